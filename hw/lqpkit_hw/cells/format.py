"""How cells lie in a stream's beats."""

import numpy as np

from lqpkit.cells import cell_type
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.formats import Format, as_bytes, from_bytes


class CellFormat(Format):
    """Cells in raster order. Each half of a cell's histogram fills a whole number of beats."""

    def __init__(self, plan: CellPlan, octave: int = 0) -> None:
        self.plan, self.octave = plan, octave
        self._halves, self._words = plan.feature.halves, plan.feature.words
        self._padded = plan.half_beats * plan.beat_bins

    @property
    def used_bits(self) -> int:
        return self.plan.beat_bins * self.plan.field_bits

    @property
    def description(self) -> str:
        plan, padding = self.plan, self._padded - self._words
        value = "raw votes" if plan.grid.normalize == "none" else "an L1-sqrt value"
        parts = f"{self._words} bins" + (f" and {padding} zero fields" if padding else "")
        narrowest = plan.narrowest
        return (
            f"Cells of {plan.size} x {plan.size} pixels with {plan.grid.votes} votes, in raster "
            f"order, {self._halves * plan.half_beats} beats each. A beat has {plan.beat_bins} "
            f"fields of {plan.field_bits} bits, lowest bin in the low bits, each holding {value}. "
            + (f"Each half is {parts}. " if self._halves > 1 else f"A cell is {parts}. ")
            + (
                f"Frames under {narrowest << self.octave} pixels wide can hold the input back."
                if narrowest
                else "Frames this narrow hold the input back."
            )
        )

    def to_rows(self, array: np.ndarray) -> tuple[np.ndarray, int]:
        rows, columns, _ = array.shape
        fields = np.zeros((rows, columns * self._halves, self._padded), array.dtype)
        fields[..., : self._words] = array.reshape(*fields.shape[:2], self._words)
        beats = fields.reshape(rows, fields.shape[1] * self.plan.half_beats, self.plan.beat_bins)
        return as_bytes(beats, self.plan.field_bits), 0

    def from_beats(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        grid = self.plan.grid
        shape = grid.shape(height >> self.octave, width >> self.octave)
        fields = from_bytes(data, self.plan.field_bits).reshape(*shape, self._halves, self._padded)
        bins = fields[..., : self._words].astype(cell_type(grid.normalize))
        return bins.reshape(*shape, self._halves * self._words)
