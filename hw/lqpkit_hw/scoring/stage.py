"""The scoring stage, joined up."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lqpkit.model import Model
from lqpkit.scoring.quantization import quantize
from lqpkit_hw.beats import SLOTS, TABLE_WRITE, flow, nested, result_layout
from lqpkit_hw.buffers import CreditFifo
from lqpkit_hw.cells.plan import ceil_div
from lqpkit_hw.pipeline import delayed, delayed_beat
from lqpkit_hw.scoring.classes import ClassDecisions
from lqpkit_hw.scoring.feeder import Feeder
from lqpkit_hw.scoring.format import RESULT_BITS
from lqpkit_hw.scoring.padder import Padder
from lqpkit_hw.scoring.plan import ScorePlan
from lqpkit_hw.scoring.products import Products
from lqpkit_hw.scoring.whole_image import HistogramCell
from lqpkit_hw.scoring.windows import WindowDecisions


class ScoreStage(wiring.Component):
    """Normalised cells or a histogram in, and results out as `ScoreFormat` lays them out.

    A full output holds the input back, so that no result is ever dropped.

    slots:  the settings of each slot's frame, with the size that it has after any reducer.
    write:  table `first_table` holds the weights, and the next one the biases.
    """

    def __init__(self, model: Model, plan: ScorePlan, source: Any, settings: Any) -> None:
        self._model, self._plan = model, plan
        super().__init__(
            {
                "i": In(stream.Signature(source)),
                "slots": In(nested(settings, SLOTS)),
                "write": In(flow(TABLE_WRITE)),
                "first_table": In(TABLE_WRITE["table"].shape),
                "o": Out(stream.Signature(result_layout(RESULT_BITS))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, scorer = Module(), self._plan, quantize(self._model)
        m.submodules.feeder = feeder = Feeder(plan)
        m.submodules.products = products = Products(plan, plan.weight_words(scorer))
        kind = WindowDecisions if plan.detects else ClassDecisions
        m.submodules.decisions = decisions = kind(plan, plan.bias_words(scorer), products.latency)
        in_flight = ceil_div(2 + decisions.latency, plan.pace) + 1  # a result a cell at most
        m.submodules.queue = queue = CreditFifo(self.o.p.shape(), in_flight)
        wiring.connect(m, self._padded_cells(m), feeder.i)
        wiring.connect(m, decisions.o, queue.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        m.d.comb += [
            feeder.proceed.eq(delayed(m, queue.room, 1, "proceed")),
            products.addresses.eq(feeder.addresses),
            products.values.eq(feeder.values),
            products.first.eq(feeder.first),
            decisions.last.eq(feeder.last),
            decisions.marks.eq(feeder.marks),
            decisions.sums.eq(products.sums),
        ]
        if plan.detects:
            for threshold, slot in zip(decisions.thresholds, self.slots, strict=True):
                m.d.comb += threshold.eq(slot.score_threshold)
        for table, part in enumerate((products, decisions)):
            chosen = self.write.valid & (self.write.p.table == self.first_table + table)
            valid, write = delayed_beat(m, chosen, self.write.p, 1, f"write{table}")
            m.d.comb += [part.write.valid.eq(valid), part.write.p.eq(write)]
        return m

    def _padded_cells(self, m: Module) -> Any:
        plan, cells = self._plan, wiring.flipped(self.i)
        m.submodules.padder = padder = Padder(plan)
        if plan.cells:
            for columns, slot in zip(padder.columns, self.slots, strict=True):
                m.d.comb += columns.eq(slot.width >> exact_log2(plan.cells.size))
        else:
            m.submodules.whole_image = whole = HistogramCell(self._model, len(self.i.p.data))
            wiring.connect(m, cells, whole.i)
            cells = whole.o
        wiring.connect(m, cells, padder.i)
        return padder.o
