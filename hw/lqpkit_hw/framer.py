"""Turns a video stream that may be faulty into frames with trustworthy marks."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lqpkit.model import Model
from lqpkit_hw.beats import SLOTS, flow, nested, pixel_layout, settings_layout, video_layout
from lqpkit_hw.buffers import SkidBuffer, WideSkidBuffer
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.pipeline import data_register, delayed
from lqpkit_hw.status import FAULT_BITS, Fault

NARROW_BITS = 64  # of pixels in a beat; more spread too far across a chip for one enable


class Framer(wiring.Component):
    """Counts beats against the frame size. Latency 1 from `proceed`, a beat a clock.

    An early marker starts the new line or frame at once. After a late one, beats are dropped until
    it comes. A frame that is cut short, has a bad size or lacks its start ends in an empty beat.

    proceed:  the stages behind have room.
    busy:     the slots whose frames are still in the core.
    slots:    the settings of each slot's frame.
    closed:   no frame can start.
    started, dropped, faults: pulses, in step with `o`.
    """

    latency = 1

    def __init__(self, model: Model, config: CoreConfig) -> None:
        self._config, self._min_size = config, model.min_size
        feature, settings = model.features[0], settings_layout(model, config.detects(model))
        super().__init__(
            {
                "i": In(stream.Signature(video_layout(feature, config.lanes))),
                "o": Out(flow(pixel_layout(feature, config.lanes))),
                "settings": In(settings),
                "slots": Out(nested(settings, SLOTS)),
                "proceed": In(1),
                "busy": In(SLOTS),
                "hold": In(1),
                "discard": In(1),
                "closed": Out(1),
                "started": Out(1),
                "dropped": Out(1),
                "faults": Out(FAULT_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        kind = WideSkidBuffer if len(self.i.p.data.as_value()) > NARROW_BITS else SkidBuffer
        m.submodules.skid = skid = kind(self.i.payload.shape())
        wiring.connect(m, wiring.flipped(self.i), skid.i)
        beat, offered = skid.o.p, skid.o.valid & self.proceed

        active = Signal()  # inside a frame
        skipping = Signal()  # waiting for a late line end
        excused = Signal()  # beats outside a frame belong to one that is already accounted for
        admit, reject = Signal(), Signal()  # what happens to the next frame; it waits if neither
        slot = Signal(init=1)

        # Frames sample the settings through one register, in step with what is derived from them.
        staged = delayed(m, self.settings, 1, "staged")
        size_ok = delayed(m, self._size_ok(), 1, "size_ok")
        slots = data_register(self.slots.shape(), "slots")
        m.d.comb += self.slots.eq(slots)
        for index in range(SLOTS):
            with m.If(admit & ~active & (slot != index)):
                m.d.sync += slots[index].eq(staged)

        arriving = offered & ~active & admit
        opening = arriving & (beat.first | ~excused)
        cut_short = offered & active & beat.first
        step = offered & Mux(active, ~beat.first & ~skipping, admit & beat.first & size_ok)
        m.d.comb += skid.o.ready.eq(self.proceed & Mux(active, ~beat.first, admit | reject))

        lanes, row_end = self._config.lanes, Signal()
        columns = self.settings.width, self._config.max_width, lanes
        rows = self.settings.height, self._config.max_height, 1
        last_beat = _at_last(m, "beat", *columns, active, step, row_end)
        last_row = _at_last(m, "row", *rows, active, step & row_end, 0)
        m.d.comb += row_end.eq(last_beat | beat.last)
        frame_end = row_end & last_row

        with m.If(step):
            m.d.sync += [active.eq(~frame_end), skipping.eq(last_beat & ~beat.last)]
        with m.Elif(offered & (beat.first | beat.last)):
            m.d.sync += [active.eq(active & ~beat.first), skipping.eq(0)]
        with m.If(step):
            m.d.sync += excused.eq(~beat.last)
        with m.Elif(offered & ~active & (admit | reject)):
            m.d.sync += excused.eq(1)
        with m.If(opening):
            m.d.sync += slot.eq(~slot)
        m.d.sync += [
            admit.eq(~self.hold & ~self.busy.bit_select(~slot, 1) & ~opening),
            reject.eq(self.hold & self.discard),
            self.started.eq(opening),
            self.dropped.eq(offered & ~active & reject & (beat.first | ~excused)),
        ]
        m.d.comb += self.closed.eq(~admit & ~self.started)

        spill = self.settings.width[: exact_log2(lanes)]
        last_mask = Cat(1, *((spill == 0) | (spill > lane) for lane in range(1, lanes)))
        last_mask = _for_frame(m, "last_mask", last_mask, active)[0]
        too_few = (last_mask & ~beat.filled)[1:].any() if self._config.camera else 0
        too_many = (beat.filled & ~last_mask)[1:].any() if self._config.camera else 0
        faults = {
            Fault.EARLY_LINE_END: step & beat.last & (~last_beat | too_few),
            Fault.LATE_LINE_END: step & last_beat & (~beat.last | too_many),
            Fault.EARLY_FRAME_START: cut_short,
            Fault.MISSING_FRAME_START: opening & ~beat.first,
            Fault.BAD_SIZE: arriving & beat.first & ~size_ok,
            Fault.OVERFLOW: step & beat.lost,
        }
        for fault, seen in faults.items():
            m.d.sync += self.faults[exact_log2(fault)].eq(seen)

        out = data_register(self.o.payload.shape(), "out")
        m.d.sync += [
            self.o.valid.eq(step | opening | cut_short),
            out.data.eq(beat.data),
            out.marks.mask.eq(Mux(step, Mux(last_beat, last_mask, -1), 0)),
            out.marks.row_end.eq(~step | row_end),
            out.marks.frame_end.eq(~step | frame_end),
            out.marks.slot.eq(slot ^ ~active),
        ]
        m.d.comb += self.o.payload.eq(out)
        return m

    def _size_ok(self) -> Any:
        (min_height, min_width), size = self._min_size, self.settings
        width_ok = (size.width >= min_width) & (size.width <= self._config.max_width)
        return width_ok & (size.height >= min_height) & (size.height <= self._config.max_height)


def _for_frame(m: Module, name: str, value: Any, active: Any) -> tuple[Any, Any]:
    """A value derived from the settings: from a frame's first beat on, and from its second on."""
    staged = delayed(m, value, 1, name)
    kept = data_register(len(value), f"{name}_kept")
    with m.If(~active):
        m.d.sync += kept.eq(staged)
    return Mux(active, kept, staged), kept


def _at_last(
    m: Module, name: str, size: Any, limit: int, stride: int, active: Any, step: Any, restart: Any
) -> Any:
    """Whether the next `step` is the last of those that cover `size`, `stride` at a time.

    The answer is a register, compared one step ahead, except on a frame's first beat.
    """
    bits = max(1, ((limit - 1) // stride).bit_length())
    last_index = (size - 1)[exact_log2(stride) :][:bits]
    last_index = _for_frame(m, f"last_{name}_index", last_index, active)[1]
    single = _for_frame(m, f"one_{name}", size <= stride, active)[0]
    double = delayed(m, size <= 2 * stride, 1, f"two_{name}s")
    following, at_last = data_register(bits, f"next_{name}"), data_register(1, f"last_{name}")

    with m.If(step & restart):
        m.d.sync += [following.eq(1), at_last.eq(single)]
    with m.Elif(~active):
        m.d.sync += [following.eq(Mux(step, 2, 1)), at_last.eq(Mux(step, double, single))]
    with m.Elif(step):
        m.d.sync += [following.eq(following + 1), at_last.eq(following == last_index)]
    return Mux(active, at_last, single)
