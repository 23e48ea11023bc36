"""A memory of fixed latency and rate, for benches in Python. memory.h is its twin."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from lqpkit_sim.memory import DECERR, OKAY, PAUSE_ADDRESSES, PAUSE_DATA, SLVERR
from lqpkit_sim.script import Op, Script, Step


class Answer(NamedTuple):
    due: int
    id: int
    data: int
    response: int


class FixedMemory:
    """Answers in order, with any number of reads in flight. `pins` maps port names to values.

    It holds `image` at `base`. Other addresses get DECERR, and the next `failures` reads SLVERR.
    """

    def __init__(self, script: Script, data_bits: int) -> None:
        self._script, self._bytes = script, data_bits // 8
        self._answers: deque[Answer] = deque()
        self._next_address, self._ready, self._offering = 0, False, False
        self.image, self.base, self.failures = np.zeros(0, np.uint8), 0, 0

    def perform(self, step: Step) -> None:
        if step.op == Op.STORE:
            self.image, self.base = self._script.memory_images[step.amount], step.address
        elif step.op == Op.FAIL_READS:
            self.failures = step.amount
        elif step.op == Op.RESET and step.mask:
            self._answers.clear()
            self._offering = False

    def drive(self, pins: Any, clock: int) -> None:
        pauses = int(self._script.pauses[clock % len(self._script.pauses)])
        self._ready = clock >= self._next_address and not pauses >> PAUSE_ADDRESSES & 1
        due = self._answers and self._answers[0].due <= clock
        if due and not self._offering and not pauses >> PAUSE_DATA & 1:
            _, pins["m_axi_rid"], pins["m_axi_rdata"], pins["m_axi_rresp"] = self._answers[0]
            self._offering = pins["m_axi_rlast"] = True
        pins["m_axi_arready"], pins["m_axi_rvalid"] = self._ready, self._offering

    def sample(self, pins: Any, clock: int) -> bool:
        """Take what the clock edge sees, and return whether anything moved."""
        timing = self._script.memory
        if asked := self._ready and pins["m_axi_arvalid"] == 1:
            self._next_address = clock + timing.interval
            word = self.read(int(pins["m_axi_araddr"]))
            self._answers.append(Answer(clock + timing.latency, int(pins["m_axi_arid"]), *word))
        if answered := self._offering and pins["m_axi_rready"] == 1:
            self._answers.popleft()
            self._offering = False
        return asked or answered

    def read(self, address: int) -> tuple[int, int]:
        """Data and response. A failed read's data look like good codes, as real ones may."""
        if self.failures:
            self.failures -= 1
            return 0, SLVERR
        if not 0 <= (offset := address - self.base) <= len(self.image) - self._bytes:
            return 0, DECERR
        return int.from_bytes(self.image[offset : offset + self._bytes], "little"), OKAY
