"""The 2 x 2 mean that makes the next octave."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit.feature import Feature
from lqpkit_hw.beats import beat_layout, flow, nested, pixel_layout
from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed, delayed_beat, ram


class Halver(wiring.Component):
    """Halves a frame both ways, on half as many lanes (or one). Latency 4, a beat a clock.

    An odd last column or row is dropped, and an empty beat may then end the row or the frame.
    `max_beats` is the longest row that comes out.
    """

    latency = 1 + RAM_LATENCY + 1

    def __init__(self, feature: Feature, lanes: int, max_beats: int) -> None:
        self._lanes, self._max_beats = lanes, max_beats
        halved = max(1, lanes // 2)
        self._sums = nested(feature.pixel_bits + 1, halved * feature.channels)
        self._pairs = beat_layout(halved, self._sums)
        super().__init__(
            {
                "i": In(flow(pixel_layout(feature, lanes))),
                "o": Out(flow(pixel_layout(feature, halved))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid, pairs = self._add_across(m)
        m.submodules.upper_row = upper_row = ram(self._sums, self._max_beats)
        read, write = upper_row.read_port(), upper_row.write_port()
        position, lower = Signal.like(read.addr), Signal()
        with m.If(valid):
            m.d.sync += position.eq(Mux(pairs.marks.row_end, 0, position + 1))
            with m.If(pairs.marks.row_end):
                m.d.sync += lower.eq(~lower & ~pairs.marks.frame_end)
        m.d.comb += [
            read.addr.eq(position),
            write.addr.eq(position),
            write.data.eq(pairs.data),
            write.en.eq(valid & ~lower),
        ]

        wanted = valid & (lower | pairs.marks.frame_end)
        valid, pairs = delayed_beat(m, wanted, pairs, RAM_LATENCY, "lower")
        complete = delayed(m, lower, RAM_LATENCY, "complete")
        upper = delayed(m, read.data, 1, "upper")
        sums = zip(upper, pairs.data, strict=True)
        out = data_register(self.o.payload.shape(), "out")
        m.d.sync += [
            self.o.valid.eq(valid),
            out.marks.eq(pairs.marks),
            out.marks.mask.eq(Mux(complete, pairs.marks.mask, 0)),
            out.data.eq(Cat((above + below)[2:] for above, below in sums)),
        ]
        m.d.comb += self.o.payload.eq(out)
        return m

    def _add_across(self, m: Module) -> tuple[Any, Any]:
        """Sums of neighbours, each with half of the 2 that rounds the mean."""
        beat = self.i.p
        pixels, mask, ready = list(beat.data), beat.marks.mask[1::2], 1
        if self._lanes == 1:
            second, first = Signal(), data_register(beat.data[0].shape(), "first")
            with m.If(self.i.valid):
                m.d.sync += [second.eq(~second & ~beat.marks.row_end), first.eq(beat.data[0])]
            pixels, mask, ready = [first, *pixels], beat.marks.mask & second, second
        sums = [
            (left + right + 1)[: len(left) + 1]
            for both in zip(pixels[::2], pixels[1::2], strict=True)
            for left, right in zip(*both, strict=True)
        ]
        valid, pairs = Signal(), data_register(self._pairs, "pairs")
        m.d.sync += [
            valid.eq(self.i.valid & (ready | beat.marks.row_end)),
            pairs.data.eq(Cat(sums)),
            pairs.marks.mask.eq(mask),
            *(pairs.marks[mark].eq(beat.marks[mark]) for mark in ("row_end", "frame_end", "slot")),
        ]
        return valid, pairs
