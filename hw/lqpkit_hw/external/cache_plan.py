"""Where a pattern may lie in the cache: one definition for the host and the hardware.

The cache has two direct-mapped parts. Each slot of the large one is kept for a single *hot*
pattern, the commonest in training that maps to it. The small one holds *recent* patterns of any
other kind. Both get their codes from memory on first use, so the choice of hot patterns changes
only the speed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lqpkit.feature import Feature

HOT_PER_RECENT = 8


@dataclass(frozen=True)
class Mapping:
    """A pattern's high bits are its tag. Its slot is its low bits, scrambled by the tag.

    Without the scrambling, common patterns crowd into few slots and misses are three times as many.
    """

    pattern_bits: int
    slot_bits: int

    @property
    def slots(self) -> int:
        return 1 << self.slot_bits

    @property
    def tag_bits(self) -> int:
        return max(1, self.pattern_bits - self.slot_bits)

    def tag(self, pattern: Any) -> Any:
        return pattern >> self.slot_bits

    @property
    def masks(self) -> list[int]:
        """Each bit of the slot is the parity of the pattern under one of these."""
        scrambles = {
            at: at**3 * 0x9E3779B1 >> 12 for at in range(self.slot_bits, self.pattern_bits)
        }
        return [
            1 << bit | sum((scramble >> bit & 1) << at for at, scramble in scrambles.items())
            for bit in range(self.slot_bits)
        ]

    def slots_of(self, patterns: np.ndarray) -> np.ndarray:
        parities = np.bitwise_count(patterns[:, None] & np.array(self.masks)) & 1
        return parities @ (1 << np.arange(self.slot_bits))


@dataclass(frozen=True)
class CachePlan:
    hot: Mapping
    recent: Mapping

    @classmethod
    def of(cls, feature: Feature, entries: int) -> "CachePlan":
        bits = (feature.possible_patterns - 1).bit_length()
        hot = min(bits, entries.bit_length() - 1)
        recent = max(1, ((1 << hot) // HOT_PER_RECENT).bit_length() - 1)
        return cls(Mapping(bits, hot), Mapping(bits, recent))

    def hot_tags(self, frequent: np.ndarray) -> np.ndarray:
        """The tag of each hot slot, from patterns listed commonest first."""
        patterns = np.asarray(frequent, np.int64)
        slots, commonest = np.unique(self.hot.slots_of(patterns), return_index=True)
        tags = np.zeros(self.hot.slots, np.uint32)
        tags[slots] = self.hot.tag(patterns[commonest])
        return tags
