"""How cells lie in a stream's beats."""

import numpy as np

from lqpkit.cells import cell_type
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.formats import Format, as_bytes, from_bytes


class CellFormat(Format):
    """Cells in raster order. Each starts a beat, and zeros fill its last one."""

    def __init__(self, plan: CellPlan, octave: int = 0) -> None:
        self.plan, self.octave = plan, octave
        self._bins, self._fields = plan.feature.bins, plan.cell_beats * plan.beat_bins

    @property
    def used_bits(self) -> int:
        return self.plan.beat_bins * self.plan.field_bits

    @property
    def description(self) -> str:
        plan, narrowest = self.plan, self.plan.narrowest
        value = "raw votes" if plan.grid.normalize == "none" else "L1-sqrt values"
        narrow = f"under {narrowest << self.octave} pixels wide" if narrowest else "this narrow"
        return (
            f"Cells of {plan.size} x {plan.size} pixels with {plan.grid.votes} votes, in raster "
            f"order, {plan.cell_beats} beats each. A beat has {plan.beat_bins} {value} of "
            f"{plan.field_bits} bits, the lowest bin in the low bits. Fields after a cell's "
            f"{self._bins} bins are zero. Frames {narrow} can hold the input back."
        )

    def to_rows(self, array: np.ndarray) -> tuple[np.ndarray, int]:
        plan, (rows, columns, _) = self.plan, array.shape
        fields = np.pad(array, ((0, 0), (0, 0), (0, self._fields - self._bins)))
        beats = fields.reshape(rows, columns * plan.cell_beats, plan.beat_bins)
        return as_bytes(beats, plan.field_bits), 0

    def from_beats(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        grid = self.plan.grid
        shape = grid.shape(height >> self.octave, width >> self.octave)
        fields = from_bytes(data, self.plan.field_bits).reshape(*shape, self._fields)
        return fields[..., : self._bins].astype(cell_type(grid.normalize))
