"""The memory behind a simulated core's AXI4 read master."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lqpkit.errors import require_choice, require_range

MEMORY_MODELS = ("fixed", "litedram")
OKAY, SLVERR, DECERR = 0, 2, 3
PAUSE_ADDRESSES, PAUSE_DATA = 30, 31  # the memory's bits in a word of `Script.pauses`


@dataclass(frozen=True)
class Memory:
    """
    latency:   clocks from taking an address to offering its data.
    interval:  clocks from taking one address to taking the next.
    model:     `fixed`, with those two numbers, or `litedram`: the ULX3S's SDRAM and its controller.
    """

    latency: int = 40
    interval: int = 4
    model: str = "fixed"

    def __post_init__(self) -> None:
        require_range("memory-latency", self.latency, 1, 10_000)
        require_range("memory-interval", self.interval, 1, 1000)
        require_choice("memory-model", self.model, MEMORY_MODELS)


class Answer(NamedTuple):
    due: int
    id: int
    data: int
    response: int


class FixedMemory:
    """Answers in order, with any number of reads in flight. memory.h has its twin.

    It holds `image` at `base`. Other addresses get DECERR, and the next `failures` reads SLVERR.
    """

    def __init__(self, timing: Memory, data_bits: int) -> None:
        self._timing, self._bytes = timing, data_bits // 8
        self._answers: deque[Answer] = deque()
        self._next_address = 0
        self.image, self.base, self.failures = np.zeros(0, np.uint8), 0, 0
        self.ready = False
        self.offer: Answer | None = None

    def drive(self, clock: int, pause_addresses: bool = False, pause_data: bool = False) -> None:
        """Settle `ready` and `offer` for this clock."""
        self.ready = clock >= self._next_address and not pause_addresses
        if not self.offer and not pause_data and self._answers and self._answers[0].due <= clock:
            self.offer = self._answers.popleft()

    def sample(self, clock: int, arvalid: int, araddr: int, arid: int, rready: int) -> bool:
        """Take what the clock edge saw, and return whether anything moved."""
        asked, answered = bool(arvalid and self.ready), bool(self.offer and rready)
        if asked:
            self._next_address = clock + self._timing.interval
            self._answers.append(Answer(clock + self._timing.latency, arid, *self.read(araddr)))
        if answered:
            self.offer = None
        return asked or answered

    def read(self, address: int) -> tuple[int, int]:
        """Data and response. A failed read's data look like good codes, as real ones may."""
        if self.failures:
            self.failures -= 1
            return 0, SLVERR
        if not 0 <= (offset := address - self.base) < len(self.image):
            return 0, DECERR
        return int.from_bytes(self.image[offset : offset + self._bytes], "little"), OKAY

    def reset(self) -> None:
        self._answers.clear()
        self.offer = None
