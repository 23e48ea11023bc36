"""Whole-image histograms: one frame counts while the one before is read out."""

from itertools import product
from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lqpkit.model import Model
from lqpkit_hw.beats import SLOTS, code_layout, flow, result_layout
from lqpkit_hw.buffers import CreditFifo
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.counters import Counters
from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed, delayed_beat, ram

WAYS = 4  # what one clock can choose from


class Histogram(wiring.Component):
    """Counts the codes on `band0`, `band1`... and sends each frame's bins on `o`, one a clock.

    It never holds its inputs back: each slot has its own counters, and a slot is not used again
    until its bins have left. Counters run on from frame to frame, and a bin is the growth of
    their sum since it was last read. That is exact, since they are wide enough for one frame,
    and it saves a port for clearing.

    A reset while the core is `occupied` leaves counts unread. Both slots are then read once to no
    one, and `room` stays low meanwhile.
    """

    def __init__(self, model: Model, config: CoreConfig) -> None:
        self._bands = model.bands
        self._lanes = [config.lanes_at(band.octave) for band in model.bands]
        channels = model.features[0].channels
        self._bits = (config.max_width * config.max_height * channels).bit_length()
        self._bins = model.bins
        self._words = [band.feature.words for band in model.bands for _ in band.codebooks]
        self._adding = ceil_log2(config.lanes * channels)
        inputs = {
            f"band{index}": In(flow(code_layout(band.feature, lanes)))
            for index, (band, lanes) in enumerate(zip(model.bands, self._lanes, strict=True))
        }
        results = stream.Signature(result_layout(self._bits))
        super().__init__({**inputs, "o": Out(results), "occupied": In(1), "room": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        place = Signal(
            data.StructLayout(
                {
                    "slot": 1,
                    "half": range(len(self._words)),  # counted through all bands
                    "word": range(max(self._words)),
                    "bin": range(self._bins),
                    "last": 1,
                    "wanted": 1,
                }
            )
        )
        peek = delayed(m, place, 1, "peek")
        totals = [total for band in range(len(self._bands)) for total in self._count(m, band, peek)]
        clocks = 1 + Counters.latency + self._adding
        for low in range(0, len(place.half), ceil_log2(WAYS)):
            choice = delayed(m, place.half[low:][: ceil_log2(WAYS)], clocks, "choice")
            groups = [Array(totals[at : at + WAYS]) for at in range(0, len(totals), WAYS)]
            totals = [delayed(m, group[choice].as_value(), 1, "chosen") for group in groups]
            clocks += 1

        m.submodules.queue = queue = CreditFifo(self.o.payload.shape(), clocks + 1)
        unread = data_register(1, "unread")  # it must outlive a reset
        step = self._scan(m, place, queue.room, unread)
        read_out = self._subtract_last_reading(m, step, place, totals[0], clocks, queue.i)
        m.d.sync += unread.eq(self.occupied | unread & ~self.room)
        with m.If(read_out | ~unread):
            m.d.sync += self.room.eq(1)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        return m

    def _count(self, m: Module, index: int, peek: Any) -> list[Any]:
        """For each half, the sum over lanes and channels of the counters at `peek`."""
        feature, codes = self._bands[index].feature, getattr(self, f"band{index}")
        word_bits, sums = feature.tree[-1].word_bits, []
        counted = delayed(m, Mux(codes.valid, codes.p.marks.mask, 0), 1, "counted", reset=True)
        beat = delayed(m, codes.payload, 1, "beat")
        for half in range(feature.halves):
            totals = []
            for lane, channel in product(range(self._lanes[index]), range(feature.channels)):
                counters = Counters(word_bits + 1, self._bits)
                m.submodules[f"counters{index}_{half}_{lane}_{channel}"] = counters
                m.d.comb += [
                    counters.count.eq(counted[lane]),
                    counters.address.eq(Cat(beat.data[lane][channel][half], beat.marks.slot)),
                    counters.peek.eq(Cat(peek.word[:word_bits], peek.slot)),
                ]
                totals.append(counters.total)
            for _ in range(self._adding):
                pairs: Any = (
                    sum(totals[at + 1 : at + 2], totals[at]) for at in range(0, len(totals), 2)
                )
                totals = [delayed(m, pair[: self._bits], 1, "sum") for pair in pairs]
            sums.append(totals[0])
        return sums

    def _scan(self, m: Module, place: Any, room: Any, unread: Any) -> Any:
        """Walk `place` through the bins of each slot that is complete; return when it moves."""
        scanning, finishing = Signal(), Signal()
        step = scanning & room
        complete = []
        for index in range(len(self._bands)):
            codes = getattr(self, f"band{index}")
            ended = codes.valid & codes.p.marks.frame_end
            ended, slot = delayed_beat(m, ended, codes.p.marks.slot, Counters.settle, "ended")
            waiting = Signal(SLOTS, name=f"waiting{index}")
            for each in range(SLOTS):
                with m.If(ended & (slot == each)):
                    m.d.sync += waiting[each].eq(1)
                with m.Elif(step & place.last & place.wanted & (place.slot == each)):
                    m.d.sync += waiting[each].eq(0)
            complete.append(waiting.bit_select(place.slot, 1))

        with m.If(~scanning):
            m.d.sync += scanning.eq(Cat(complete).all() | unread & ~place.wanted)
            m.d.sync += place.wanted.eq(place.wanted | ~unread)
        with m.If(step):
            m.d.sync += [
                place.word.eq(place.word + 1),
                place.bin.eq(place.bin + 1),
                place.last.eq(place.bin == self._bins - 2),
                finishing.eq(place.word == Array(words - 2 for words in self._words)[place.half]),
            ]
            with m.If(finishing):
                m.d.sync += [place.word.eq(0), place.half.eq(place.half + 1), finishing.eq(0)]
            with m.If(place.last):
                m.d.sync += [
                    scanning.eq(0),
                    place.half.eq(0),
                    place.bin.eq(0),
                    place.last.eq(0),
                    place.slot.eq(~place.slot),
                    place.wanted.eq(place.wanted | place.slot),
                ]
        return step

    def _subtract_last_reading(
        self, m: Module, step: Any, place: Any, total: Any, clocks: int, out: Any
    ) -> Any:
        """Put each bin on `out`, and return a pulse when slot 1 has been read to its end."""
        m.submodules.readings = readings = ram(self._bits, SLOTS * self._bins)
        read, write = readings.read_port(), readings.write_port()
        valid, early = delayed_beat(m, step, place, clocks - RAM_LATENCY, "asked")
        valid, place = delayed_beat(m, valid, early, RAM_LATENCY, "found")
        result = data_register(self.o.payload.shape(), "result")
        m.d.comb += [
            read.addr.eq(Cat(early.slot, early.bin)),
            write.addr.eq(Cat(place.slot, place.bin)),
            write.data.eq(total),
            write.en.eq(valid),
            out.payload.eq(result),
        ]
        m.d.sync += [
            out.valid.eq(valid & place.wanted),
            result.data.eq(total - delayed(m, read.data, 1, "last_reading")),
            result.present.eq(1),
            result.frame_end.eq(place.last),
        ]
        return valid & place.last & place.slot
