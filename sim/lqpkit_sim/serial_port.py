"""Any Verilog design with a UART, in compiled simulation behind a pseudo-terminal."""

import ctypes
import os
import select
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Protocol, Self

from lqpkit.errors import InputError
from lqpkit_sim.native import compile_design, cpp_name, cpp_source

_SLICE = 1024  # clocks between looks at the terminal
_QUIET_CLOCKS = 1 << 18  # the clock stops once the line has been quiet for so long
_POWER_UP_CLOCKS = 32


class SerialDesign(Protocol):
    """`clock`, `rx`, `tx` and the keys of `held`, which stay at their values, name its ports."""

    @property
    def verilog(self) -> str: ...
    @property
    def top(self) -> str: ...
    @property
    def clock(self) -> str: ...
    @property
    def rx(self) -> str: ...
    @property
    def tx(self) -> str: ...
    @property
    def clocks_a_bit(self) -> int: ...
    @property
    def held(self) -> Mapping[str, int]: ...


class VirtualPort:
    """Inside `with`, a thread runs the design, and any serial program can open `name`.

    The baud rate that the program asks for is ignored.
    """

    def __init__(self, design: SerialDesign) -> None:
        if not hasattr(os, "openpty"):
            raise InputError("a virtual board needs a pseudo-terminal; on Windows, use WSL")
        held = (f"put(top.{cpp_name(pin)}, {level});" for pin, level in design.held.items())
        defines = {
            "RX": cpp_name(design.rx),
            "TX": cpp_name(design.tx),
            "CLOCKS_A_BIT": design.clocks_a_bit,
            "POWER_UP_CLOCKS": _POWER_UP_CLOCKS,
            "HOLD_PINS": " ".join(held),
        }
        glue = "".join(f"#define {name} {value}\n" for name, value in defines.items())
        glue += cpp_source("serial_line.cc")
        self._compiled = compile_design(design.verilog, design.top, design.clock, glue)
        self._stop = threading.Event()
        self.clocks = 0

    def __enter__(self) -> Self:
        import tty

        # The far end stays open too, so that programs can come and go.
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.name = os.ttyname(self._theirs)
        self._stop.clear()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self.wait()
        os.close(self._ours)
        os.close(self._theirs)

    def wait(self) -> None:
        """Block for as long as the design runs."""
        self._thread.join()

    def _serve(self) -> None:
        library = self._compiled.library
        library.open_line.restype = ctypes.c_void_p
        line = ctypes.c_void_p(library.open_line(self._compiled.contents.ctypes))
        out, counts = ctypes.create_string_buffer(_SLICE), (ctypes.c_int64 * 2)()
        waiting, quiet = b"", 0
        while not self._stop.is_set():
            asleep = quiet >= _QUIET_CLOCKS
            if not waiting and select.select([self._ours], [], [], 0.05 * asleep)[0]:
                waiting = os.read(self._ours, 4096)
            elif asleep:
                continue
            counts[0] = len(waiting)
            library.advance(line, ctypes.c_int64(_SLICE), waiting, out, counts)
            self.clocks += _SLICE
            quiet = 0 if waiting or counts[1] else quiet + _SLICE
            waiting = waiting[counts[0] :]
            if counts[1]:
                with suppress(BlockingIOError):  # a line with no listener loses its bytes
                    os.write(self._ours, out.raw[: counts[1]])
        library.close_line(line)
