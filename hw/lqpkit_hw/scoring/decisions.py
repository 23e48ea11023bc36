"""What the two ends of the scoring stage, for classes and for windows, have in common."""

from typing import Any

import numpy as np
from amaranth.hdl import Module, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import TABLE_WRITE, flow, nested, result_layout
from lqpkit_hw.pipeline import delayed
from lqpkit_hw.scoring.format import RESULT_BITS
from lqpkit_hw.scoring.padder import CELL_MARKS
from lqpkit_hw.scoring.parts import counter, put, stored
from lqpkit_hw.scoring.plan import ScorePlan

# `complete`: a whole window ends at this cell.
SPOT = data.StructLayout({"marks": CELL_MARKS, "left": 1, "top": 1, "complete": 1})


class Decisions(wiring.Component):
    """Sums of cells in, and results out at most `latency` clocks after a cell's `last` step.

    sums:   as `Products` gives them, `to_sums` clocks after `last` and its `marks`.
    write:  the table of biases.
    """

    latency: int

    def __init__(self, plan: ScorePlan, biases: np.ndarray, to_sums: int, **more: Any) -> None:
        self._plan, self._biases, self._to_sums = plan, biases, to_sums
        super().__init__(
            {
                "last": In(1),
                "marks": In(CELL_MARKS),
                "sums": In(nested(signed(plan.sum_bits(plan.outputs)), plan.units)),
                "write": In(flow(TABLE_WRITE)),
                "o": Out(flow(result_layout(RESULT_BITS))),
                **more,
            }
        )

    def _locate(self, m: Module) -> tuple[Any, Any]:
        """The `SPOT` and the column of the cell that is at its `last` step."""
        plan, marks, spot = self._plan, self.marks, Signal(SPOT)
        rows, columns = (side - 1 for side in plan.window) if plan.detects else (plan.after,) * 2
        column = counter(m, "column", range(plan.max_columns + 1), self.last, marks.row_end)
        row = Signal(range(rows + 2))  # it stops once windows are complete
        with m.If(self.last & marks.frame_end):
            m.d.sync += row.eq(0)
        with m.Elif(self.last & marks.row_end & (row <= rows)):
            m.d.sync += row.eq(row + 1)
        complete = delayed(m, (row >= rows) & (column >= columns), 1, "complete")
        m.d.comb += [
            spot.marks.eq(marks),
            spot.left.eq(delayed(m, column == 0, 1, "left")),
            spot.top.eq(delayed(m, row == 0, 1, "top")),
            spot.complete.eq(complete & ~marks.frame_end),
        ]
        return spot, column

    def _bias(self, m: Module, label: Any) -> Any:
        """That of a class, two clocks later."""
        init, write = self._biases.tolist(), self.write
        bias, port = stored(m, "biases", self._plan.score_bits, len(init), label, init)
        put(m, port, write.valid, write.p.address, write.p.data)
        return bias.as_signed()
