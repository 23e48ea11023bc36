"""The status word that ends each frame's results."""

from dataclasses import dataclass
from enum import IntFlag

FAULT_BITS = 8
FRAME_NUMBER_AT = 16
STATUS_BITS = 32


class Fault(IntFlag):
    EARLY_LINE_END = 1 << 0
    LATE_LINE_END = 1 << 1
    EARLY_FRAME_START = 1 << 2
    MISSING_FRAME_START = 1 << 3
    BAD_SIZE = 1 << 4
    OVERFLOW = 1 << 5
    MEMORY_ERROR = 1 << 6


@dataclass(frozen=True)
class Status:
    frame: int  # counted from reset, modulo 2^16
    faults: Fault = Fault(0)  # noqa: RUF009 (a flag is immutable)

    @property
    def good(self) -> bool:
        return not self.faults

    def to_word(self) -> int:
        return (self.frame << FRAME_NUMBER_AT | self.faults) % (1 << STATUS_BITS)

    @classmethod
    def from_word(cls, word: int) -> "Status":
        return cls(word >> FRAME_NUMBER_AT, Fault(word % (1 << FAULT_BITS)))
