"""Python's side of the memory in the compiled bench."""

import ctypes
from ctypes import c_int64, c_void_p

from lqpkit_hw.config import CoreConfig
from lqpkit_sim.memory import DECERR, PAUSE_ADDRESSES, PAUSE_DATA, SLVERR
from lqpkit_sim.native import cpp_source
from lqpkit_sim.script import Script

_Store = ctypes.CFUNCTYPE(None, c_int64, c_int64)


class _Setup(ctypes.Structure):
    """`MemorySetup` of memory.h."""

    _fields_ = (
        ("store", _Store),
        *((name, c_void_p) for name in ("sdram_edge", "sdram", "image")),
        *((name, c_int64) for name in ("size", "base", "latency", "interval")),
    )


def memory_glue(config: CoreConfig) -> str:
    """The C++ that must come before bench.cc."""
    defines = {
        "MEMORY_BYTES": config.memory_width // 8 if config.memory == "external" else 0,
        "PAUSE_ADDRESSES": PAUSE_ADDRESSES,
        "PAUSE_DATA": PAUSE_DATA,
        "SLVERR": SLVERR,
        "DECERR": DECERR,
    }
    lines = "".join(f"#define {name} {value}\n" for name, value in defines.items())
    return lines + cpp_source("sdram.h") + cpp_source("memory.h")


class CompiledMemory:
    """The bench takes `address`. Call `check` after the run."""

    def __init__(self, script: Script) -> None:
        self._images, timing = script.memory_images, script.memory
        self._setup = _Setup(_Store(self._store), latency=timing.latency, interval=timing.interval)
        self.address = ctypes.addressof(self._setup)
        self._sdram = None
        if timing.model == "litedram":
            from lqpkit_sim.sdram import SimulatedSdram

            self._sdram = sdram = SimulatedSdram()
            self._setup.sdram_edge, self._setup.sdram = sdram.clock_edge, sdram.handle

    def check(self) -> None:
        if self._sdram:
            self._sdram.check()

    def _store(self, number: int, base: int) -> None:
        image = self._images[number]
        self._setup.image, self._setup.size, self._setup.base = image.ctypes.data, len(image), base
        if self._sdram:
            self._sdram.store(image, base)
