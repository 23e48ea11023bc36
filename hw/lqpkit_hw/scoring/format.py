"""How classes and detections lie in a stream's beats."""

import numpy as np

from lqpkit_hw.formats import Format, as_bytes, from_bytes
from lqpkit_hw.scoring.plan import ScorePlan

RESULT_BITS = 64


class ScoreFormat(Format):
    used_bits = RESULT_BITS

    def __init__(self, plan: ScorePlan) -> None:
        self.plan = plan


class ClassFormat(ScoreFormat):
    """Its array is `ClassScorer.decide`."""

    @property
    def description(self) -> str:
        cells, side = self.plan.cells, self.plan.window[0]
        beats = "One beat, for the histogram of the frame's region"
        if cells:
            beats = (
                f"A beat for each cell of {cells.size} x {cells.size} pixels, in raster order, "
                f"from the {side} x {side} cells round it"
            )
        return (
            f"{beats}. Bits 31:0 are the best of {self.plan.classes} classes, counted from 0, and "
            "bits 63:32 its lead over the next best."
        )

    def to_rows(self, array: np.ndarray) -> tuple[np.ndarray, int]:
        return as_bytes(array, 32), 0

    def from_beats(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        shape = self.plan.cells.grid.shape(height, width) if self.plan.cells else (1, 1)
        return from_bytes(data, 32).astype(np.int32).reshape(*shape, 2)


class WindowFormat(ScoreFormat):
    """Its array is `WindowScorer.decide`. A frame's windows count as one row."""

    @property
    def description(self) -> str:
        rows, columns = self.plan.window
        return (
            f"A beat for each window of {columns} x {rows} cells whose score is above "
            "`score_threshold`, in raster order. Bits 15:0 are the column of its top left cell and "
            f"bits 31:16 the row, both from {-self.plan.before} upwards, and bits 63:32 the score. "
            "All three are signed. The frame is first reduced as `scale` says."
        )

    def to_rows(self, array: np.ndarray) -> tuple[np.ndarray, int]:
        fields = as_bytes(array[:, 1::-1], 16), as_bytes(array[:, 2:], 32)
        return np.hstack(fields)[None], 0

    def from_beats(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        places, scores = from_bytes(data[:, :4], 16), from_bytes(data[:, 4:], 32)
        return np.hstack([places[:, ::-1].astype(np.int16), scores.astype(np.int32)])


def score_format(plan: ScorePlan) -> ScoreFormat:
    return WindowFormat(plan) if plan.detects else ClassFormat(plan)
