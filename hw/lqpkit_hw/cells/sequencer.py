"""Turns the rows that have arrived into work: a job for each group of strips."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lqpkit_hw.beats import SIZE_BITS, flow
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.cells.ring import ARRIVAL, SIZES
from lqpkit_hw.pipeline import data_register, delayed

COUNTER_BANKS = 2  # of an engine: one counts while the other drains


def job_layout(plan: CellPlan) -> data.StructLayout:
    """
    rows:      which of the strips' rows have patterns, and so are in the ring; the top one first.
    release:   which of them nothing needs afterwards.
    to_first:  the columns from the group's left edge to the first pattern, plus `size - 1`.
    to_end:    the same, to the column after the last pattern.
    keep:      the votes are wanted; otherwise the job only clears the counters.
    """
    farthest = plan.max_width + (plan.engines + 2) * plan.size + sum(plan.feature.shape.window)
    distance = signed(farthest.bit_length() + 1)
    return data.StructLayout(
        {
            "group": range(plan.max_groups),
            "rows": plan.span,
            "release": plan.span,
            "to_first": distance,
            "to_end": distance,
            "keep": 1,
        }
    )


def order_layout(plan: CellPlan) -> data.StructLayout:
    """Which engines' cells of the next page to send, or else the end of a frame."""
    engine = range(plan.engines)
    return data.StructLayout({"first": engine, "last": engine, "row_end": 1, "frame_end": 1})


class Sequencer(wiring.Component):
    """Works a job ahead of the engines, so its own few clocks a step do not show.

    A frame that ends before its rows are all there gets no further row of cells after the one that
    found it out. The first jobs after a reset clear the counters.
    """

    def __init__(self, plan: CellPlan) -> None:
        self._plan = plan
        super().__init__(
            {
                "sizes": In(SIZES),
                "arrivals": In(stream.Signature(ARRIVAL)),
                "jobs": Out(stream.Signature(job_layout(plan))),
                "orders": Out(flow(order_layout(plan))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        arrival, slot, ended = self.arrivals, Signal(), Signal()
        size = delayed(m, self.sizes[slot], 1, "size")
        rows, groups = _Rows(m, plan, size.height), _Groups(m, plan, size.width)
        to_clear = Signal(COUNTER_BANKS, init=(1 << COUNTER_BANKS) - 1)  # a bit for each bank
        needs_row = rows.has_patterns & ~ended
        at = _one_hot_states(
            m,
            clear=(to_clear[0], "clear", "wait"),
            wait=(arrival.valid, "open", "wait"),
            open=(1, "next_cells", None),
            next_cells=(rows.finished, "close", "take_row"),
            take_row=(needs_row & ~arrival.valid, "take_row", "add_row"),
            add_row=(rows.complete, "measure", "take_row"),
            measure=(1, "issue", None),
            issue=(self.jobs.valid, "issue", "next_group"),
            next_group=(groups.last, "next_cells", "measure"),
            close=(ended, "wait", "close"),
        )
        actions = rows.open, groups.open, rows.add, groups.advance
        states = at.open, at.next_cells, at.add_row, at.next_group
        for state, action in zip(states, actions, strict=True):
            with m.If(state):
                action()

        m.d.comb += arrival.ready.eq(at.take_row & needs_row | at.close & ~ended)
        rows.note(needs_row & arrival.p.row)
        with m.If(at.close & ended):
            m.d.sync += [ended.eq(0), slot.eq(~slot)]
        with m.Elif(arrival.valid & arrival.ready & arrival.p.frame_end):
            m.d.sync += ended.eq(1)

        job, order = data_register(job_layout(plan), "job"), Signal(order_layout(plan))
        with m.If(~self.jobs.valid):
            m.d.sync += [self.jobs.valid.eq(at.issue | to_clear[0]), to_clear.eq(to_clear >> 1)]
            groups.describe(job, rows)
            with m.If(to_clear[0]):
                m.d.sync += [job.rows.eq(0), job.release.eq(0), job.keep.eq(0)]
        with m.Elif(self.jobs.ready):
            m.d.sync += self.jobs.valid.eq(0)
        groups.describe_order(order)
        m.d.comb += [order.frame_end.eq(at.close), self.jobs.p.eq(job)]
        m.d.comb += self.orders.p.eq(delayed(m, order, 1, "order"))
        m.d.sync += self.orders.valid.eq(at.issue & ~self.jobs.valid | at.close & ended)
        return m


def _one_hot_states(m: Module, **states: tuple[Any, str, str | None]) -> Any:
    """A register for each state, so that wide enables need no decoding. The first is the start.

    A state is a test, the next state if it passes, and the next if it fails.
    """
    at = Signal(data.StructLayout(dict.fromkeys(states, 1)), init={next(iter(states)): 1})
    for name in states:
        ways = [at[state] & test for state, (test, to, _) in states.items() if to == name]
        ways += [at[state] & ~test for state, (test, _, to) in states.items() if to == name]
        m.d.sync += at[name].eq(Cat(ways).any())
    return at


class _Rows:
    """The `span` rows of one row of cells, gathered one at a time from above the image down."""

    def __init__(self, m: Module, plan: CellPlan, height: Any) -> None:
        self._m, self._plan, self._height = m, plan, height
        self.present = data_register(plan.span, "rows_present")
        self._missing, self._found = data_register(1, "row_missing"), data_register(1, "row_found")
        # Each counts down, and its sign says that it has run out.
        above = plan.feature.shape.margins.top + plan.reach
        self._above = data_register(range(-1, above + 1), "rows_above")
        self._remaining = data_register(signed(SIZE_BITS + 2), "rows_remaining")
        self._wanted = data_register(range(-1, plan.span), "rows_wanted")
        self._cell_rows = data_register(signed(SIZE_BITS + 1), "cell_rows")
        self.has_patterns = self._above[-1] & ~self._remaining[-1]
        self.complete = self._wanted[-1]
        self.finished = self._cell_rows[-1] | self._missing

    def open(self) -> None:
        plan, margins = self._plan, self._plan.feature.shape.margins
        self._m.d.sync += [
            self._above.eq(margins.top + plan.reach - 1),
            self._remaining.eq(self._height + (plan.reach - margins.bottom - 1)),
            self._wanted.eq(plan.span - 2),
            self._cell_rows.eq(self._height[exact_log2(plan.size) :] - 1),
            self._missing.eq(0),
        ]

    def note(self, found: Any) -> None:
        self._m.d.sync += self._found.eq(found)

    def add(self) -> None:
        self._m.d.sync += [
            self.present.eq(Cat(self.present[1:], self._found)),
            self._missing.eq(self._missing | self.has_patterns & ~self._found),
            self._above.eq(Mux(self._above[-1], -1, self._above - 1)),
            self._remaining.eq(self._remaining - 1),
            self._wanted.eq(Mux(self.complete, self._plan.size - 2, self._wanted - 1)),
        ]
        with self._m.If(self.complete):
            self._m.d.sync += self._cell_rows.eq(self._cell_rows - 1)


class _Groups:
    """The groups of one row of cells, from left to right."""

    def __init__(self, m: Module, plan: CellPlan, width: Any) -> None:
        self._m, self._plan, self._width = m, plan, width[: plan.max_width.bit_length()]
        layout = job_layout(plan)
        self._group = data_register(layout["group"].shape, "group")
        self._to_first = data_register(layout["to_first"].shape, "to_first")
        self._to_end = data_register(layout["to_end"].shape, "to_end")
        # The row's last strip, counted from this group's first.
        self._last_strip = data_register(range(plan.max_groups * plan.engines), "last_strip")
        self.last = delayed(m, self._last_strip < plan.engines, 1, "last_group")

    def open(self) -> None:
        plan, margins = self._plan, self._plan.feature.shape.margins
        offset = plan.reach + plan.size - 1
        self._m.d.sync += [
            self._group.eq(0),
            self._to_first.eq(margins.left + offset),
            self._to_end.eq(self._width + (offset - margins.right)),
            self._last_strip.eq(self._width[exact_log2(plan.size) :] + (plan.sides - 2)),
        ]

    def advance(self) -> None:
        plan = self._plan
        self._m.d.sync += [
            self._group.eq(self._group + 1),
            self._to_first.eq(self._to_first - plan.engines * plan.size),
            self._to_end.eq(self._to_end - plan.engines * plan.size),
            self._last_strip.eq(self._last_strip - plan.engines),
        ]

    def describe(self, job: Any, rows: _Rows) -> None:
        spent = Mux(rows.finished, rows.present, rows.present[: self._plan.size])
        self._m.d.sync += [
            job.group.eq(self._group),
            job.rows.eq(rows.present),
            job.release.eq(Mux(self.last, spent, 0)),
            job.to_first.eq(self._to_first),
            job.to_end.eq(self._to_end),
            job.keep.eq(1),
        ]

    def describe_order(self, order: Any) -> None:
        # An engine completes the cell on its strip's left, and a row's first strip has none.
        self._m.d.comb += [
            order.first.eq((self._group == 0) & self._plan.bilinear),
            order.last.eq(Mux(self.last, self._last_strip, self._plan.engines - 1)),
            order.row_end.eq(self.last),
        ]
