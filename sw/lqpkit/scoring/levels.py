"""One level of a detector's pyramid, as the core's registers describe it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Level:
    """The values of `scale` and `score_threshold` for a frame. It shrinks by 1 + scale / 256."""

    scale: int
    threshold: int

    def reduced(self, planes: np.ndarray) -> np.ndarray:
        """What the reducer makes of (channels, rows, columns) bytes."""
        from lqpkit.detect.reducer import STEP_ONE, reduce  # numba is slow to import

        return reduce(planes, STEP_ONE + self.scale)
