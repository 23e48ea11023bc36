"""Brings each cell's bins to the multipliers, without the zeros for a detector."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lqpkit_hw.beats import nested
from lqpkit_hw.buffers import CreditFifo, SkidBuffer
from lqpkit_hw.cells.plan import ROOT_BITS
from lqpkit_hw.pipeline import data_register, delayed, delayed_beat
from lqpkit_hw.scoring.padder import CELL_MARKS, bins_layout
from lqpkit_hw.scoring.plan import ScorePlan

WAITING_BEATS = 500  # a block RAM's worth, over which busy cells and flat ones even out


class ZeroSkipper(wiring.Component):
    """Takes `width` bins a clock, and gives those that are not zero, one a clock.

    Of a cell's last beat it gives one bin in any case, for the sake of the marks.
    room:  a beat may be offered on `i` in this clock.
    """

    def __init__(self, beats: int, width: int) -> None:
        self._width, self._bin = width, bins_layout(beats * width, 1)
        beat = stream.Signature(bins_layout(beats, width), always_ready=True)
        super().__init__({"i": In(beat), "room": Out(1), "o": Out(stream.Signature(self._bin))})

    def elaborate(self, platform: object) -> Module:
        m, width = Module(), self._width
        entry = data.StructLayout({"beat": self.i.p.shape(), "filled": width})
        m.submodules.queue = queue = CreditFifo(entry, 2, WAITING_BEATS)
        m.submodules.skid = skid = SkidBuffer(self._bin)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        filled = Cat(value.any() for value in self.i.p.values)
        valid, found = delayed_beat(m, self.i.valid, Cat(self.i.p, filled), 1, "found")
        found = entry(found)
        m.d.sync += queue.i.valid.eq(valid & (found.filled.any() | found.beat.marks.last))
        m.d.comb += [queue.i.p.eq(delayed(m, found, 1, "entry")), self.room.eq(queue.room)]

        beat, sent = queue.o.p.beat, Signal(width)
        left = queue.o.p.filled & ~sent
        chosen = [left[at] & ~left[:at].any() for at in range(width)]
        final = ~(left & ~Cat(chosen)).any()
        places = [Const(at, exact_log2(width)) for at in range(width)]
        m.d.comb += [
            skid.i.valid.eq(queue.o.valid),
            skid.i.p.address.eq(Cat(_select(chosen, places), beat.address)),
            skid.i.p.values.eq(_select(chosen, beat.values)),
            skid.i.p.marks.eq(beat.marks),
            skid.i.p.marks.last.eq(beat.marks.last & final),
            queue.o.ready.eq(skid.i.ready & final),
        ]
        with m.If(queue.o.valid & skid.i.ready):
            m.d.sync += sent.eq(Mux(final, 0, sent | Cat(chosen)))
        return m


def _select(chosen: list[Any], options: Any) -> Any:
    pairs = zip(chosen, options, strict=True)
    return reduce(or_, (option & bit.replicate(len(option)) for bit, option in pairs))


class Feeder(wiring.Component):
    """A step a clock while `proceed` is high, and a cell every `plan.pace` clocks at most.

    All outputs are registers. A stream that has nothing to give has values of zero.
    first, last:  pulses on a cell's first step and on its last, with which its `marks` come.
    """

    def __init__(self, plan: ScorePlan) -> None:
        self._plan = plan
        super().__init__(
            {
                "i": In(stream.Signature(bins_layout(plan.cell_beats + 1, plan.beat_bins))),
                "proceed": In(1),
                "addresses": Out(nested(range(plan.addresses), plan.streams)),
                "values": Out(nested(ROOT_BITS, plan.streams, plan.width)),
                "first": Out(1),
                "last": Out(1),
                "marks": Out(CELL_MARKS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        sources = self._skip_zeros(m) if plan.detects else [self.i]
        resting, opened = Signal(range(-1, plan.pace), init=-1), Signal()
        closing = resting[-1] & Cat(s.valid & s.p.marks.last for s in sources).all()
        addresses = data_register(self.addresses.shape(), "addresses")
        values = data_register(self.values.shape(), "values")
        for source, address, value in zip(sources, addresses, values, strict=True):
            m.d.comb += source.ready.eq(self.proceed & (closing | ~source.p.marks.last))
            m.d.sync += value.eq(Mux(source.valid & source.ready, source.p.values, 0))
            m.d.sync += address.eq(Mux(source.valid, source.p.address, 0))

        stepping = Cat(source.valid & source.ready for source in sources).any()
        m.d.sync += [self.first.eq(stepping & ~opened), self.last.eq(self.proceed & closing)]
        with m.If(self.proceed & closing):
            m.d.sync += [resting.eq(plan.pace - 2), opened.eq(0)]
        with m.Else():
            m.d.sync += [
                resting.eq(Mux(resting[-1], -1, resting - 1)),
                opened.eq(opened | stepping),
            ]
        m.d.comb += [
            self.addresses.eq(addresses),
            self.values.eq(values),
            self.marks.eq(delayed(m, sources[0].p.marks, 1, "marks")),
        ]
        return m

    def _skip_zeros(self, m: Module) -> list[Any]:
        """The streams take the bins in turn, which gives them about equal work."""
        plan, skippers = self._plan, []
        for index in range(plan.streams):
            skipper = ZeroSkipper(plan.cell_beats + 1, plan.beat_bins // plan.streams)
            m.submodules[f"skipper{index}"] = skipper
            m.d.comb += [
                skipper.i.valid.eq(self.i.valid & self.i.ready),
                skipper.i.p.address.eq(self.i.p.address),
                skipper.i.p.values.eq(Cat(list(self.i.p.values)[index :: plan.streams])),
                skipper.i.p.marks.eq(self.i.p.marks),
            ]
            skippers.append(skipper)
        m.d.comb += self.i.ready.eq(Cat(skipper.room for skipper in skippers).all())
        return [skipper.o for skipper in skippers]
