"""Numbers the beats of each cell, and surrounds the grid with cells outside the image."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lqpkit.scoring.scorer import VALUE_MAX
from lqpkit_hw.beats import SLOTS, nested, result_layout
from lqpkit_hw.buffers import SkidBuffer
from lqpkit_hw.cells.parts import one_of
from lqpkit_hw.cells.plan import ROOT_BITS
from lqpkit_hw.pipeline import data_register, delayed
from lqpkit_hw.scoring.plan import ScorePlan

# The other marks count only on a cell's `last` beat. A frame ends with a cell of its own.
CELL_MARKS = data.StructLayout({"last": 1, "outside": 1, "row_end": 1, "frame_end": 1})


def bins_layout(addresses: int, width: int) -> data.StructLayout:
    return data.StructLayout(
        {"address": range(addresses), "values": nested(ROOT_BITS, width), "marks": CELL_MARKS}
    )


class Padder(wiring.Component):
    """A beat a clock. An outside cell is one beat, and a frame without cells gets none.

    columns:  the cells across each slot's frame.
    """

    def __init__(self, plan: ScorePlan) -> None:
        self._plan, self._beat = plan, bins_layout(plan.cell_beats + 1, plan.beat_bins)
        super().__init__(
            {
                "i": In(stream.Signature(result_layout(plan.beat_bins * ROOT_BITS))),
                "columns": In(nested(range(plan.max_columns + 1), SLOTS)),
                "o": Out(stream.Signature(self._beat)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        m.submodules.skid = skid = SkidBuffer(self._beat)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        out, marks, ended = skid.i, skid.i.p.marks, self.i.valid & self.i.p.frame_end
        slot, below = Signal(), Signal()
        rows = data_register(range(max(plan.before, plan.after) + 1), "rows")  # still to be added
        run, ends_row = data_register(range(-1, plan.max_columns), "run"), data_register(1, "ends")
        columns = delayed(m, one_of(list(self.columns), slot), 1, "columns")
        m.d.comb += [out.p.address.eq(plan.cell_beats), out.p.values[0].eq(VALUE_MAX)]
        m.d.comb += [marks.last.eq(1), marks.outside.eq(1)]

        def add_outside(cells: Any, to_row_end: bool) -> None:
            m.d.sync += [run.eq(cells - 2), ends_row.eq(to_row_end)]  # negative at the last one
            m.next = "outside"

        with m.FSM():
            with m.State("between frames"):
                m.d.sync += [rows.eq(plan.before), below.eq(0)]
                with m.If(ended):
                    m.next = "frame end"
                with m.Elif(self.i.valid):
                    m.next = "between rows"
            with m.State("between rows"):
                with m.If(rows != 0):
                    m.d.sync += rows.eq(rows - 1)
                    add_outside(columns + (plan.before + plan.after), True)
                with m.Elif(below):
                    m.next = "frame end"
                with m.Elif(ended):
                    m.d.sync += [rows.eq(plan.after), below.eq(1)]
                with m.Elif(self.i.valid):
                    m.next = "inside"
                    if plan.before:
                        add_outside(plan.before, False)
            with m.State("outside"):
                m.d.comb += [out.valid.eq(1), marks.row_end.eq(ends_row & run[-1])]
                with m.If(out.ready):
                    m.d.sync += run.eq(run - 1)
                    with m.If(run[-1] & ends_row):
                        m.next = "between rows"
                    with m.Elif(run[-1]):
                        m.next = "inside"
            with m.State("inside"):
                self._pass_on(m, out)
                with m.If(ended):
                    m.next = "frame end"
                with m.Elif(self.i.valid & out.ready & self.i.p.row_end):
                    m.next = "between rows"
                    if plan.after:
                        add_outside(plan.after, True)
            with m.State("frame end"):
                m.d.comb += [out.valid.eq(1), self.i.ready.eq(out.ready)]
                m.d.comb += [marks.row_end.eq(1), marks.frame_end.eq(1)]
                with m.If(out.ready):
                    m.d.sync += slot.eq(~slot)
                    m.next = "between frames"
        return m

    def _pass_on(self, m: Module, out: Any) -> None:
        plan, given = self._plan, self.i.p
        beat, last = Signal(range(plan.cell_beats)), Signal(init=plan.cell_beats == 1)
        m.d.comb += [
            out.valid.eq(self.i.valid & given.present),
            self.i.ready.eq(out.ready & given.present),
            out.p.address.eq(beat),
            out.p.values.eq(given.data),
            out.p.marks.last.eq(last),
            out.p.marks.outside.eq(0),
            out.p.marks.row_end.eq(given.row_end & (plan.after == 0)),
        ]
        with m.If(out.valid & out.ready & last):
            m.d.sync += [beat.eq(0), last.eq(last.init)]
        with m.Elif(out.valid & out.ready):
            m.d.sync += [beat.eq(beat + 1), last.eq(beat + 2 == plan.cell_beats)]
