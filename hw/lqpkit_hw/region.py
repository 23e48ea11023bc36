"""Limits the histogram to a rectangle."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lqpkit.codebook import Band
from lqpkit_hw.beats import REGION, SLOTS, code_layout, flow, nested
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.pipeline import data_register, delayed, delayed_beat


class RegionMask(wiring.Component):
    """Clears the mask of codes outside each slot's region. Latency 3, a beat a clock."""

    latency = 3

    def __init__(self, band: Band, config: CoreConfig) -> None:
        self._band, self._config = band, config
        self._lanes = config.lanes_at(band.octave)
        codes = flow(code_layout(band.feature, self._lanes))
        super().__init__({"i": In(codes), "o": Out(codes), "regions": In(nested(REGION, SLOTS))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        octave, top = self._band.octave, self._band.feature.shape.margins.top
        chosen = Mux(self.i.p.marks.slot, self.regions[1], self.regions[0])
        region = data.View(REGION, delayed(m, chosen, 1, "region"))
        valid, beat = delayed_beat(m, self.i.valid, self.i.payload, 1, "counted")

        column = Signal(range(self._config.max_beats(octave) + 1))
        row = Signal(range((self._config.max_height >> octave) + 1), init=top)
        with m.If(valid):
            m.d.sync += column.eq(Mux(beat.marks.row_end, 0, column + 1))
            with m.If(beat.marks.row_end):
                m.d.sync += row.eq(Mux(beat.marks.frame_end, top, row + 1))

        def lanes_from(edge: Signal, name: str) -> Cat:
            """The lanes at or right of an edge, one clock later."""
            lane_bits = exact_log2(self._lanes)
            edge_lane, edge_beat = edge[octave:][:lane_bits], edge[octave + lane_bits :]
            reached = delayed(m, column >= edge_beat, 1, f"{name}_reached")
            partly = delayed(m, column == edge_beat, 1, f"{name}_partly")
            early = Cat(edge_lane > lane for lane in range(self._lanes))
            return Cat(reached & ~(partly & lane) for lane in delayed(m, early, 1, f"{name}_early"))

        across = lanes_from(region.left, "left") & ~lanes_from(region.right, "right")
        below_top = delayed(m, row >= region.top[octave:], 1, "below_top")
        above_bottom = delayed(m, row < region.bottom[octave:], 1, "above_bottom")
        valid, beat = delayed_beat(m, valid, beat, 1, "compared")

        out = data_register(self.o.payload.shape(), "out")
        m.d.sync += [
            self.o.valid.eq(valid),
            out.eq(beat),
            out.marks.mask.eq(Mux(below_top & above_bottom, beat.marks.mask & across, 0)),
        ]
        m.d.comb += self.o.payload.eq(out)
        return m
