"""The bilinear reducer, which makes a pyramid level as `lqpkit.detect.reducer.reduce` does."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit.feature import Feature
from lqpkit_hw.adders import Adders, Term
from lqpkit_hw.beats import SCALE_BITS, SIZE_BITS, SLOTS, flow, nested, pixel_layout
from lqpkit_hw.cells.parts import one_of, registered, split
from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed
from lqpkit_hw.scoring.parts import Taps, counter, put, stored

SHARE_BITS = 4
ONE = 1 << SCALE_BITS
AT_PIXEL = ONE - (ONE >> SHARE_BITS)  # the phase of an output that lies on the present pixel
BLEND_CLOCKS = 4


class Reducer(wiring.Component):
    """Shrinks each frame by 1 + `scale` / 256, on one lane. A beat a clock.

    As after a `Halver`, an empty beat may end a row or the frame.

    started:  a pulse with each frame's first beat.
    reduced:  `slots` with the sizes that come out. They settle before a frame's first beat leaves.
    """

    latency = SIZE_BITS + 1
    _TO_PHASES = latency - 2 * BLEND_CLOCKS - 2

    def __init__(self, feature: Feature, max_width: int, settings: Any) -> None:
        self._feature, self._max_width = feature, max_width
        pixels, slots = flow(pixel_layout(feature, 1)), nested(settings, SLOTS)
        super().__init__(
            {
                "i": In(pixels),
                "started": In(1),
                "slots": In(slots),
                "o": Out(pixels),
                "reduced": Out(slots),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._reduce_sizes(m)
        valid, beat = Taps(m, self.i.valid, "valid", reset=True), Taps(m, self.i.p, "beat")
        now = self._TO_PHASES
        across, down = self._phases(m, valid, beat, now)

        early = now - RAM_LATENCY
        column = counter(m, "x", range(self._max_width), valid[early], beat[early].marks.row_end)
        position = Taps(m, column, "x")
        pixel = Value.cast(beat[now].data)
        above, port = stored(m, "line", len(pixel), self._max_width, position[0])
        put(m, port, valid[now], position[RAM_LATENCY], pixel)
        channels = self._feature.channels
        tall = _blend(m, split(above, channels), split(pixel, channels), down.share)
        left = [data_register(len(value), "left") for value in tall]
        with m.If(valid[now + BLEND_CLOCKS]):
            m.d.sync += Cat(left).eq(Cat(tall))
        sums = _blend(m, left, tall, delayed(m, across.share, BLEND_CLOCKS, "share"))
        rounded = Cat((total + ONE // 2)[SCALE_BITS:][: self._feature.pixel_bits] for total in sums)

        wanted = [delayed(m, axis.due, 1, "due") & axis.inside for axis in (across, down)]
        marks, out = beat[now + 1].marks, Signal.like(self.i.p.marks)
        m.d.comb += [out.eq(marks), out.mask.eq(marks.mask & wanted[0] & wanted[1])]
        sent = valid[now + 1] & (out.mask | marks.row_end & wanted[1] | marks.frame_end)
        rest = self.latency - now - 1
        m.d.comb += [
            self.o.valid.eq(delayed(m, sent, rest, "sent", reset=True)),
            self.o.p.marks.eq(delayed(m, out, rest, "marks")),
            self.o.p.data.eq(delayed(m, rounded, 2, "pixel")),
        ]
        return m

    def _phases(self, m: Module, valid: Taps, beat: Taps, now: int) -> tuple["_Axis", "_Axis"]:
        """Where the next output lies, across and down, for the beat that is `now` clocks late."""
        slot = self.slots.shape().elem_shape(one_of(list(self.slots), beat[now - 3].marks.slot))
        scale = Taps(m, slot.scale, "scale")
        last_row = delayed(m, delayed(m, slot.height, 1, "height") - 1, 1, "last_row")
        early, marks = beat[now - 1].marks, beat[now].marks
        row = counter(m, "y", SIZE_BITS, valid[now - 1] & early.row_end, early.frame_end)
        at_bottom = delayed(m, row == last_row, 1, "at_bottom")
        row_start, frame_start = Signal(init=1), Signal(init=1)
        with m.If(valid[now - 1]):
            m.d.sync += [row_start.eq(early.row_end), frame_start.eq(early.frame_end)]
        step = valid[now]
        across = _Axis(m, scale, row_start, step, marks.row_end)
        return across, _Axis(m, scale, frame_start, step & marks.row_end, at_bottom)

    def _reduce_sizes(self, m: Module) -> None:
        m.d.comb += self.reduced.eq(self.slots)
        for index, (given, reduced) in enumerate(zip(self.slots, self.reduced, strict=True)):
            start = self.started & (self.i.p.marks.slot == index)
            steps = Signal(range(-1, SIZE_BITS), init=-1)  # left, less 1
            with m.If(start):
                m.d.sync += steps.eq(SIZE_BITS - 1)
            with m.Elif(~steps[-1]):
                m.d.sync += steps.eq(steps - 1)
            for side in "width", "height":
                m.d.comb += reduced[side].eq(
                    _divide(m, given[side], given.scale, start, ~steps[-1])
                )


class _Axis:
    """Follows the outputs along one axis. An output is made when the pixel after it arrives.

    due:     an output lies after the pixel before this one, and not after this one.
    share:   of that earlier pixel, in sixteenths.
    inside:  a clock later, that the output's footprint ends within the frame.
    """

    def __init__(self, m: Module, scale: Taps, restart: Any, step: Any, at_end: Any) -> None:
        phase = data_register(SCALE_BITS + 1, "phase")
        first = registered(m, AT_PIXEL + (scale[1] >> 1), len(phase), "first_phase")
        limit = registered(m, AT_PIXEL - (scale[2] + 1 >> 1), SCALE_BITS, "limit")
        extra = scale[3]
        with m.If(restart):
            m.d.sync += phase.eq(first)
        with m.Elif(step):
            m.d.sync += phase.eq(Mux(phase[-1], phase[:-1], phase[:-1] + extra))
        self.due, self.share = ~phase[-1], ~phase[SCALE_BITS - SHARE_BITS : SCALE_BITS]
        self.inside = delayed(m, ~at_end | (phase[:-1] <= limit), 1, "inside")


def _blend(m: Module, earlier: list[Any], present: list[Any], share: Any) -> list[Any]:
    """share x earlier + (16 - share) x present. Each bit of the share chooses between the two."""
    adders, sums = Adders(), []
    for before, now in zip(earlier, present, strict=True):
        choices = [now, *(Mux(bit, before, now) for bit in share)]
        terms = [
            Term(adders.register(c, len(now), "choice"), (1 << len(now)) - 1, 1) for c in choices
        ]
        weights = [1, *(1 << bit for bit in range(SHARE_BITS))]
        total, _ = adders.weighted(list(zip(terms, weights, strict=True)))
        sums.append(adders.at(total, BLEND_CLOCKS))
    m.d.sync += adders.statements
    return sums


def _divide(m: Module, length: Any, scale: Any, start: Any, running: Any) -> Any:
    """256 x length // (256 + scale), a bit a clock. The quotient shifts in behind the dividend."""
    rest, bits = data_register(SCALE_BITS + 1, "rest"), data_register(SIZE_BITS, "quotient")
    trial = Signal(signed(SCALE_BITS + 3))
    m.d.comb += trial.eq(Cat(bits[-1], rest) - Cat(scale, 1))
    with m.If(start):
        m.d.sync += Cat(bits, rest).eq(Cat(Const(0, SCALE_BITS), length))
    with m.Elif(running):
        m.d.sync += [
            bits.eq(Cat(~trial[-1], bits)),
            rest.eq(Mux(trial[-1], Cat(bits[-1], rest), trial)),
        ]
    return bits
