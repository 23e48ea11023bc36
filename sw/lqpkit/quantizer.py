"""Quantizers: how a difference becomes a digit."""

from dataclasses import dataclass
from typing import NamedTuple


class Test(NamedTuple):
    """Passes where `sign * difference` exceeds a threshold; with none, where it is at least 0."""

    sign: int
    threshold: int | None  # an index into the feature's thresholds
    digit: int


@dataclass(frozen=True)
class Quantizer:
    """Each half makes its own pattern. The last test that passes gives the digit, else it is 0."""

    halves: tuple[tuple[Test, ...], ...]
    levels: tuple[int, ...]  # what each digit counts as in clustering
    default_tau: tuple[float, ...]

    @property
    def radix(self) -> int:
        return len(self.levels)


_THREE_LEVELS = (Test(+1, 0, 1), Test(-1, 0, 2))

QUANTIZERS = {
    "binary": Quantizer(((Test(+1, None, 1),),), (0, 1), ()),
    "ternary": Quantizer((_THREE_LEVELS,), (0, 1, -1), (5,)),
    "split": Quantizer(((Test(+1, 0, 1),), (Test(-1, 0, 1),)), (0, 1), (5,)),
    "five": Quantizer(
        ((*_THREE_LEVELS, Test(+1, 1, 3), Test(-1, 1, 4)),), (0, 1, -1, 2, -2), (5, 14)
    ),
}
