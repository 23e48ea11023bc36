"""A classifier's end of the stage: a cell's classes pass one a clock, are summed and compared."""

from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data
from amaranth.utils import ceil_log2

from lqpkit.scoring.scorer import SCORE_BITS
from lqpkit_hw.cells.parts import registered
from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed
from lqpkit_hw.scoring.decisions import SPOT, Decisions
from lqpkit_hw.scoring.parts import Taps, counter, put, stored
from lqpkit_hw.scoring.plan import ScorePlan

WAYS = 4  # sums that one clock gathers
TO_PARTIALS = RAM_LATENCY + 1


class ClassDecisions(Decisions):
    def __init__(self, plan: ScorePlan, biases: np.ndarray, to_sums: int) -> None:
        super().__init__(plan, biases, to_sums)
        self._to_cells = to_sums + -(-ceil_log2(plan.classes) // ceil_log2(WAYS))
        self._to_windows = self._to_cells + 1 + 2 * (plan.window[0] > 1)
        self.latency = self._to_windows + plan.classes + 1

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        valid, turn = self._turns(m)
        # A turn is named a clock after `last`, so tap n - 1 is in step with a sum n clocks late.
        clock = self._to_cells - 1
        bias = self._bias(m, turn[clock - TO_PARTIALS].label)
        bias = delayed(m, Mux(turn[clock - 1].spot.marks.outside, 0, bias), 1, "bias")
        score = registered(m, self._in_turn(m) + bias, signed(plan.sum_bits(2)), "cell_score")
        if plan.window[0] > 1:
            early = clock + 1 - TO_PARTIALS
            row_end = turn[early].final & turn[early].spot.marks.row_end
            places = (plan.max_columns + 1) * plan.classes
            place = counter(m, "place", range(places), valid[early], row_end)
            top, left = turn[clock].spot.top, turn[clock + 1].spot.left
            score = self._slide(m, "down", score, place, places, top, valid[clock + 2])
            label = turn[early + 1].label
            score = self._slide(m, "across", score, label, plan.classes, left, valid[clock + 3])
        self._compare(m, score, valid, turn, self._to_windows - 1)
        return m

    def _turns(self, m: Module) -> tuple[Taps, Taps]:
        """Name each class of a cell in turn."""
        classes = self._plan.classes
        layout = data.StructLayout({"spot": SPOT, "label": range(classes), "first": 1, "final": 1})
        turn, valid = data_register(layout, "turn"), Signal()
        spot, _ = self._locate(m)
        m.d.sync += [valid.eq(self.last | valid & ~turn.final), turn.first.eq(self.last)]
        with m.If(self.last):
            m.d.sync += [turn.spot.eq(spot), turn.label.eq(0), turn.final.eq(0)]
        with m.Elif(~turn.final):
            m.d.sync += [turn.label.eq(turn.label + 1), turn.final.eq(turn.label == classes - 2)]
        return Taps(m, valid, "valid", reset=True), Taps(m, turn, "turn")

    def _in_turn(self, m: Module) -> Any:
        """The units finish a clock apart, so their sums can share one bus."""
        last = Taps(m, self.last, "last", reset=True)
        sums = [Mux(last[self._to_sums + unit], total, 0) for unit, total in enumerate(self.sums)]
        while len(sums) > 1:
            groups = [sums[at : at + WAYS] for at in range(0, len(sums), WAYS)]
            sums = [delayed(m, reduce(or_, group), 1, "gathered") for group in groups]
        return sums[0]

    def _slide(
        self, m: Module, name: str, score: Any, address: Any, depth: int, restart: Any, done: Any
    ) -> Any:
        """A clock later, the sum of the score and the ones that came before it at its address.

        `address` leads the score by `TO_PARTIALS` clocks and `restart` by one; `done` lags by one.
        """
        side = self._plan.window[0]
        shapes = [signed(len(score) + ceil_log2(count)) for count in range(1, side + 1)]
        layout = data.StructLayout({f"sum{n}": shape for n, shape in enumerate(shapes[:-1])})
        old, port = stored(m, name, layout.size, depth, address)
        old = layout(registered(m, Mux(restart, 0, old), layout.size, f"{name}_old"))
        addends = [0, *(old[member] for member in layout.members)]
        sums = [registered(m, score + a, s, name) for a, s in zip(addends, shapes, strict=True)]
        put(m, port, done, delayed(m, address, TO_PARTIALS + 1, f"{name}_place"), Cat(sums[:-1]))
        return sums[-1]

    def _compare(self, m: Module, score: Any, valid: Taps, turn: Taps, clock: int) -> None:
        best, second = (data_register(score.shape(), name) for name in ("best", "second"))
        label = data_register(len(turn[0].label), "best_label")
        with m.If(turn[clock].first):
            m.d.sync += [best.eq(score), second.eq(-1 << len(score) - 1), label.eq(0)]
        with m.Elif(score > best):
            m.d.sync += [best.eq(score), second.eq(best), label.eq(turn[clock].label)]
        with m.Elif(score > second):
            m.d.sync += second.eq(score)

        spot, result = turn[clock + 1].spot, data_register(self.o.p.shape(), "result")
        finished = valid[clock + 1] & turn[clock + 1].final
        m.d.sync += [
            self.o.valid.eq(finished & (spot.complete | spot.marks.frame_end)),
            result.data[:SCORE_BITS].eq(label),
            result.data[SCORE_BITS:].eq((best - second)[: len(score)]),
            result.present.eq(spot.complete),
            result.row_end.eq(spot.marks.row_end),
            result.frame_end.eq(spot.marks.frame_end),
        ]
        m.d.comb += self.o.p.eq(result)
