"""A model: bands of learned tables, and what they make of an image."""

from dataclasses import dataclass

from lqpkit.codebook import Band
from lqpkit.feature import Feature


@dataclass(frozen=True, eq=False)
class Model:
    bands: tuple[Band, ...]  # feature by feature, each from octave 0 upwards

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(band.feature for band in self.bands if band.octave == 0)

    @property
    def bins(self) -> int:
        return sum(band.feature.bins for band in self.bands)
