"""Makes a whole-image histogram look like a grid of one normalised cell."""

from itertools import accumulate

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lqpkit.model import Model
from lqpkit_hw.beats import result_layout
from lqpkit_hw.buffers import CreditFifo
from lqpkit_hw.cells.normalizer import Normalizer
from lqpkit_hw.cells.plan import ROOT_BITS
from lqpkit_hw.pipeline import delayed, delayed_beat
from lqpkit_hw.scoring.parts import counter


class HistogramCell(wiring.Component):
    """A bin a clock. A band's bins wait until their total is known."""

    def __init__(self, model: Model, count_bits: int) -> None:
        self._bins, self._count_bits = [band.feature.bins for band in model.bands], count_bits
        self._total_bits = count_bits + max(f.halves - 1 for f in model.features).bit_length()
        super().__init__(
            {
                "i": In(stream.Signature(result_layout(count_bits))),
                "o": Out(stream.Signature(result_layout(ROOT_BITS))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        entry = data.StructLayout({"count": self._count_bits, "band_end": 1, "frame_end": 1})
        m.submodules.counts = counts = CreditFifo(entry, 1, max(self._bins))
        m.submodules.totals = totals = CreditFifo(self._total_bits, 2)
        m.submodules.normalizer = root = Normalizer(1, self._count_bits, self._total_bits)
        m.submodules.queue = queue = CreditFifo(self.o.p.shape(), root.latency + 2)
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        m.d.comb += self.i.ready.eq(counts.room & totals.room)
        taken = self.i.valid & self.i.ready
        index = counter(m, "bin", range(sum(self._bins)), taken, self.i.p.frame_end)
        band_end = index.matches(*(end - 1 for end in accumulate(self._bins)))
        fields = Cat(self.i.p.data, band_end, self.i.p.frame_end)
        valid, fields = delayed_beat(m, taken, fields, 1, "taken")
        total, found = Signal(self._total_bits), entry(fields)
        m.d.comb += [counts.i.valid.eq(valid), counts.i.p.eq(found)]
        m.d.comb += totals.i.p.eq(delayed(m, total + found.count, 1, "band_total"))
        m.d.sync += totals.i.valid.eq(valid & found.band_end)
        with m.If(valid):
            m.d.sync += total.eq(Mux(found.band_end, 0, total + found.count))

        closing, head = Signal(), counts.o.p  # a clock is left free for the beat that ends a frame
        step = counts.o.valid & totals.o.valid & queue.room & ~closing
        m.d.sync += closing.eq(step & head.frame_end)
        m.d.comb += [
            counts.o.ready.eq(step),
            totals.o.ready.eq(step & head.band_end),
            root.votes.eq(delayed(m, head.count, 1, "votes")),
            root.total.eq(delayed(m, totals.o.p | (totals.o.p == 0), 1, "total")),
        ]
        marks = Cat(step, head.frame_end | closing, closing)
        valid, marks = delayed_beat(m, step | closing, marks, root.latency + 1, "marks")
        m.d.comb += [queue.i.valid.eq(valid), queue.i.p.eq(Cat(root.values, marks))]
        return m
