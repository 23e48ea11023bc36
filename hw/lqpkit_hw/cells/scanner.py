"""Walks through a group's strips, and then through its bins, for all engines at once."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lqpkit_hw.cells.engine import StepTiming, drain_layout, step_layout
from lqpkit_hw.cells.parts import clipped, product, registered, stock, wrapped
from lqpkit_hw.cells.plan import SETTLE, CellPlan
from lqpkit_hw.cells.sequencer import job_layout
from lqpkit_hw.pipeline import data_register, delayed

ADDRESSING = 2  # clocks from the position counters to `step.address`


class Scanner(wiring.Component):
    """Starts a job every `period` clocks, if there is one and a page is free for its votes.

    Starts are a multiple of `banks` clocks apart, so that the transposer turns evenly.

    page_freed:  a pulse for each page that has been sent.
    release:     a pulse for each row of the ring that has been read for the last time.
    """

    def __init__(self, plan: CellPlan) -> None:
        self._plan, self._timing = plan, StepTiming(plan)
        super().__init__(
            {
                "jobs": In(stream.Signature(job_layout(plan))),
                "page_freed": In(1),
                "step": Out(step_layout(plan)),
                "drain": Out(drain_layout(plan)),
                "release": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        start = self._pace(m)
        column, row_ending, row_done = self._walk_across(m, start)
        job, row = Signal(job_layout(plan)), data_register(range(plan.span), "row")
        running, bank = Signal(), Signal()
        finished = row_done & row.all() & running
        with m.If(start):
            m.d.sync += [job.eq(self.jobs.p), row.eq(0), running.eq(1), bank.eq(~bank)]
        with m.Elif(row_done):
            m.d.sync += [job.rows.eq(job.rows >> 1), job.release.eq(job.release >> 1)]
            m.d.sync += [row.eq(row + 1), running.eq(running & ~row.all())]

        oldest, row_base = Signal(range(plan.ring_words)), Signal(range(plan.ring_words))
        with m.If(row_ending & job.release[0]):
            m.d.sync += oldest.eq(wrapped(oldest, plan.pitch, plan.ring_rows))
        with m.If(start):
            m.d.sync += row_base.eq(oldest)
        with m.Elif(row_done & job.rows[0]):
            m.d.sync += row_base.eq(wrapped(row_base, plan.pitch, plan.ring_rows))
        m.d.sync += self.release.eq(row_done & job.release[0])

        word = column[exact_log2(plan.word_pixels) :]
        address = registered(m, row_base + Cat(word, job.group), len(row_base), "address")
        self._send(m, "address", address, 1)
        self._send(m, "bank", bank, 0)
        self._choose_engines(m, job, column)
        self._weigh(m, row, column)
        self._drain(m, finished, bank, job.keep)
        return m

    def _send(self, m: Module, field: str, value: Any, age: int) -> None:
        """Give the engines a value that is `age` clocks behind the counters, when they need it."""
        wait = ADDRESSING + getattr(self._timing, field) - age
        assert wait >= 0
        m.d.comb += self.step[field].eq(delayed(m, value, wait, field))

    def _pace(self, m: Module) -> Any:
        plan, start = self._plan, self.jobs.ready
        phase, turns = Signal(range(plan.banks)), Signal(range(plan.period // plan.banks))
        tick = delayed(m, phase.all(), 1, "tick", reset=True)
        taken = start & self.jobs.p.keep
        free_page = stock(m, "free_page", plan.pages, plan.pages, self.page_freed, taken)
        m.d.sync += [phase.eq(phase + 1), start.eq(0)]
        with m.If(tick & (turns != 0)):
            m.d.sync += turns.eq(turns - 1)
        with m.Elif(tick & self.jobs.valid & free_page):
            m.d.sync += [start.eq(1), turns.eq(plan.period // plan.banks - 1)]
        return start

    def _walk_across(self, m: Module, start: Any) -> tuple[Any, Any, Any]:
        """The column in the strip, and flags for a row's last clock but one and its last."""
        plan, channels = self._plan, self._plan.feature.channels
        channel, column = Signal(range(channels)), Signal(range(plan.size))
        codes = plan.word_pixels * channels
        pick, row_ending, row_done = Signal(range(codes)), Signal(), Signal()
        warning_column, warning_channel = divmod(plan.size * channels - 3, channels)
        m.d.sync += [
            channel.eq(wrapped(channel, 1, channels)),
            column.eq(column + (channel == channels - 1)),
            pick.eq(wrapped(pick, 1, codes)),
            row_ending.eq((column == warning_column) & (channel == warning_channel)),
            row_done.eq(row_ending),
        ]
        with m.If(start):
            m.d.sync += Cat(channel, column, pick, row_ending, row_done).eq(0)
        self._send(m, "pick", pick, 0)
        return column, row_ending, row_done

    def _choose_engines(self, m: Module, job: Any, column: Any) -> None:
        """The run of engines whose pixel has a pattern."""
        plan, bounds = self._plan, {}
        for field, distance in ("first", job.to_first), ("end", job.to_end):
            left = registered(m, distance - column, distance.shape(), f"{field}_columns")
            bounds[field] = clipped(left[exact_log2(plan.size) :], plan.engines)
        bounds["end"] = Mux(delayed(m, job.rows[0], 1, "row_present"), bounds["end"], 0)
        for field, bound in bounds.items():
            self._send(m, field, registered(m, bound, range(plan.engines + 1), field), 2)

    def _weigh(self, m: Module, row: Any, column: Any) -> None:
        if not self._plan.bilinear:
            m.d.comb += self.step.weights[0].eq(1)
            return
        # Weights are odd, and rise by two a pixel towards a cell's centre.
        one, bits = Const(1, 1), self._plan.weight_bits
        down = Cat(one, row[:-1] ^ row[-1].replicate(len(row) - 1))
        left, right = (product(m, Cat(one, across), down) for across in (~column, column))
        self._send(m, "weights", Cat(left.value[:bits], right.value[:bits]), left.clock)

    def _drain(self, m: Module, finished: Any, bank: Any, keep: Any) -> None:
        wait = ADDRESSING + self._timing.drain + SETTLE
        begin = delayed(m, finished, wait, "drain_begins", reset=True)
        tags = delayed(m, Cat(bank, keep), wait, "tags")
        drain, clocks = self.drain, self._plan.drain_clocks
        m.d.sync += drain.position.eq(Mux(begin, 0, drain.position + 1))
        with m.If(begin):
            m.d.sync += drain.active.eq(1)
            m.d.sync += Cat(drain.bank, drain.keep).eq(tags)
        with m.Elif(drain.position == clocks - 1):
            m.d.sync += [drain.active.eq(0), drain.keep.eq(0)]
        for half, word in enumerate(drain.words):
            first = -half * self._plan.feature.words % clocks
            m.d.sync += word.eq(Mux(begin, first, wrapped(word, 1, clocks) if first else word + 1))
