"""The last stages: results become packets that end in a status."""

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import SLOTS, flow, nested, packet_layout, result_layout
from lqpkit_hw.buffers import CreditFifo, SkidBuffer
from lqpkit_hw.formats import Format, LaneFormat
from lqpkit_hw.pipeline import data_register
from lqpkit_hw.status import FAULT_BITS, FRAME_NUMBER_AT, STATUS_BITS


class LaneQueue(wiring.Component):
    """Lays out codes or patterns as `LaneFormat` says, and queues them. A beat a clock."""

    def __init__(self, beat: data.StructLayout, format: LaneFormat, in_flight: int) -> None:
        self._format = format
        results = result_layout(format.used_bits, format.flag_bits)
        self._queue = CreditFifo(beat, in_flight)
        super().__init__({"i": In(flow(beat)), "o": Out(stream.Signature(results)), "room": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = self._queue
        wiring.connect(m, wiring.flipped(self.i), queue.i)
        beat, result = queue.o.p, self.o.p
        fields = [
            Cat(Mux(valid, half, 0), Const(0, self._format.field_bits - len(Value.cast(half))))
            for lane, valid in zip(beat.data, beat.marks.mask, strict=True)
            for channel in lane
            for half in channel
        ]
        m.d.comb += [
            self.room.eq(queue.room),
            self.o.valid.eq(queue.o.valid),
            queue.o.ready.eq(self.o.ready),
            result.data.eq(Cat(fields)),
            result.flags.eq(beat.marks.mask),
            result.present.eq(beat.marks.mask.any()),
            result.row_end.eq(beat.marks.row_end),
            result.frame_end.eq(beat.marks.frame_end),
        ]
        return m


class Packer(wiring.Component):
    """Adds the markers, and a status beat after each frame. Latency 1, a beat a clock.

    faults:  those of each slot's frame.
    done:    a pulse on a slot when its status has been taken.
    """

    def __init__(self, results: data.StructLayout, format: Format) -> None:
        self._packet = packet_layout(format.data_bits, format.user_bits)
        super().__init__(
            {
                "i": In(stream.Signature(results)),
                "o": Out(stream.Signature(self._packet)),
                "faults": In(nested(FAULT_BITS, SLOTS)),
                "done": Out(SLOTS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.skid = skid = SkidBuffer(self._packet)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        result, packet = self.i.p, skid.i.p
        frame = Signal(STATUS_BITS - FRAME_NUMBER_AT)
        closing, frame_start, row_start = Signal(), Signal(init=1), Signal(init=1)
        faults = data_register(FRAME_NUMBER_AT, "frame_faults")
        m.d.sync += [faults.eq(self.faults[frame[0]]), self.done.eq(0)]

        with m.If(closing):
            m.d.comb += [
                skid.i.valid.eq(1),
                packet.data.eq(Cat(faults, frame)),
                packet.user.eq(frame_start),
                packet.last.eq(1),
            ]
            with m.If(skid.i.ready):
                m.d.sync += [closing.eq(0), frame_start.eq(1), row_start.eq(1), frame.eq(frame + 1)]
                m.d.sync += self.done.eq(1 << frame[0])
        with m.Else():
            m.d.comb += [
                self.i.ready.eq(skid.i.ready),
                skid.i.valid.eq(self.i.valid & result.present),
                packet.data.eq(result.data),
                packet.user.eq(Cat(frame_start, row_start, result.flags)),
            ]
            with m.If(self.i.valid & skid.i.ready):
                m.d.sync += [
                    closing.eq(result.frame_end),
                    frame_start.eq(frame_start & ~result.present),
                    row_start.eq(row_start & ~result.present | result.row_end),
                ]
        return m
