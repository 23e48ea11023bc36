"""The ULX3S's memory under Verilator: `Sdram`, LiteDRAM's controller and its model of the chip."""

import ctypes
import shutil
import weakref
from functools import cache
from pathlib import Path

import numpy as np

from lqpkit.errors import CheckFailed, InputError
from lqpkit.progress import step
from lqpkit_hw.external import sdram
from lqpkit_hw.verilog import to_verilog
from lqpkit_sim.builds import cached_build, run_compiler
from lqpkit_sim.native import cpp_source

LOAD_LIMIT = 1 << 18  # larger images are put straight into the chip: 32 MiB would take minutes
START_CLOCKS = 20_000
WORD_CLOCKS = 20
_SETTINGS = '`verilator_config\npublic_flat_rw -module "*" -var "chip_bank*"\n'


class SimulatedSdram:
    """A compiled bench clocks it by calling `clock_edge` with `handle`."""

    def __init__(self) -> None:
        self._library, self._hung = _library(), False
        self.handle = ctypes.c_void_p(self._library.open_chip())
        self.clock_edge = ctypes.cast(self._library.clock_edge, ctypes.c_void_p)
        weakref.finalize(self, self._library.close_chip, self.handle)

    def store(self, image: np.ndarray, base: int) -> None:
        """Wait for initialisation, then write an image through the controller if it is small."""
        words, first = image.view("<u2"), base // 2
        loaded = len(words) if len(image) <= LOAD_LIMIT else 0
        numbers = map(ctypes.c_int64, (first, loaded, START_CLOCKS + WORD_CLOCKS * loaded))
        self._hung |= not self._library.load_words(self.handle, words.ctypes, *numbers)
        if not loaded:
            self._preload(words, first)

    def check(self) -> None:
        if self._hung:
            raise CheckFailed("the SDRAM controller hung while it was being loaded")
        if count := self._library.broken_timings(self.handle):
            raise CheckFailed(f"LiteDRAM's model of the chip saw {count} broken timings")

    def _preload(self, words: np.ndarray, first: int) -> None:
        pages = words.reshape(-1, 1 << sdram.COLUMN_BITS)
        rows, banks = np.divmod((first >> sdram.COLUMN_BITS) + np.arange(len(pages)), sdram.BANKS)
        banks ^= sdram.bank_shuffle(rows)
        for bank in range(sdram.BANKS):
            pointer = self._library.bank_words(self.handle, ctypes.c_int64(bank))
            chip = np.ctypeslib.as_array(pointer, (1 << sdram.ROW_BITS, pages.shape[1]))
            chip[rows[banks == bank]] = pages[banks == bank]


@cache
def _library() -> ctypes.CDLL:
    if not shutil.which("verilator"):
        raise InputError("--memory-model litedram needs Verilator 5, which is not on the PATH")
    block = sdram.Sdram()
    sources = {"sdram.vlt": _SETTINGS, "sdram.v": to_verilog(block, "sdram") + block.verilog}
    sources |= {name: cpp_source(name) for name in ("sdram.cc", "sdram.h")}
    flags = f"-fPIC -include sdram.h -DVL_PRINTF=count_complaint -DADDRESS_BITS={sdram.PLACE.size}"
    command = ["verilator", "--cc", "--exe", "--build", "--no-timing", "--top-module", "sdram"]
    command += ["-Wno-fatal", "-Wno-lint", "-Wno-style", "-O3", "--Mdir", ".", "-o", "sdram.so"]
    command += ["-CFLAGS", flags, "-LDFLAGS", "-shared", "sdram.vlt", "sdram.v", "sdram.cc"]
    # The system's compiler, since the one that came with Verilator may need a newer C++ library.
    command += ["-MAKEFLAGS", "CXX=c++ LINK=c++"]

    def make(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text)
        with step("Compiling LiteDRAM with Verilator, once"):
            run_compiler(command, folder)

    library = ctypes.CDLL(str(cached_build("sdram.so", [*sources.values(), *command], make)))
    library.open_chip.restype = ctypes.c_void_p
    library.broken_timings.restype = ctypes.c_int64
    library.bank_words.restype = ctypes.POINTER(ctypes.c_uint16)
    return library
