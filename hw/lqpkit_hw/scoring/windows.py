"""A detector's end of the stage: rows add up to windows, which meet the threshold."""

from typing import Any

import numpy as np
from amaranth.hdl import Cat, Module, Signal, signed
from amaranth.lib.wiring import In

from lqpkit.scoring.scorer import SCORE_BITS
from lqpkit_hw.beats import SIZE_BITS, SLOTS, nested
from lqpkit_hw.cells.parts import one_of, registered
from lqpkit_hw.pipeline import RAM_LATENCY, delayed
from lqpkit_hw.scoring.decisions import Decisions
from lqpkit_hw.scoring.parts import Taps, counter, put, stored
from lqpkit_hw.scoring.plan import ScorePlan


class WindowDecisions(Decisions):
    """`thresholds` holds that of each slot's frame."""

    def __init__(self, plan: ScorePlan, biases: np.ndarray, to_sums: int) -> None:
        super().__init__(plan, biases, to_sums, thresholds=In(nested(signed(SCORE_BITS), SLOTS)))
        self.latency = to_sums + 4

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        spot, column = self._locate(m)
        last = Taps(m, self.last, "last", reset=True)
        window = self._add_rows(m, last, Taps(m, column, "column"))
        score = registered(m, window + self._bias(m, 0), signed(plan.score_bits), "score")
        valid, spot = last[self._to_sums + 2], delayed(m, spot, self._to_sums + 2, "spot")

        slot = counter(m, "slot", 1, valid & spot.marks.frame_end, 0)
        threshold = delayed(m, one_of(list(self.thresholds), slot), 1, "threshold")
        fired = delayed(m, score > threshold, 1, "fired")
        score = registered(m, score, signed(SCORE_BITS), "result")
        valid, spot = last[self._to_sums + 3], delayed(m, spot, 1, "judged")

        top, left = (1 - side - plan.before for side in plan.window)
        row_end, frame_end, place = spot.marks.row_end, spot.marks.frame_end, signed(SIZE_BITS)
        x = counter(m, "x", place, valid, row_end, left)
        y = counter(m, "y", place, valid & row_end, frame_end, top)
        result = Signal.like(self.o.p)
        m.d.comb += [
            result.data.eq(Cat(x, y, score)),
            result.present.eq(~frame_end),
            result.frame_end.eq(frame_end),
            self.o.p.eq(delayed(m, result, 1, "out")),
        ]
        m.d.sync += self.o.valid.eq(valid & (spot.complete & fired | frame_end))
        return m

    def _add_rows(self, m: Module, last: Taps, column: Taps) -> Any:
        """Each row of the window adds its sum to that of the rows above, from a line earlier."""
        plan = self._plan
        total = delayed(m, self.sums[plan.units - 1], 1, "rows")
        for unit in reversed(range(plan.units - 1)):
            ready = self._to_sums + unit
            address = column[ready - RAM_LATENCY]
            above, port = stored(m, f"line{unit}", total.shape(), plan.max_columns, address)
            put(m, port, last[ready + 2], column[ready + 2], total)
            bits = plan.sum_bits((plan.units - unit) * plan.outputs)
            total = registered(m, above + self.sums[unit], signed(bits), "rows")
        return total
