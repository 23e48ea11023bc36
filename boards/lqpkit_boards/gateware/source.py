"""Video for the core: from the link, or generated at a beat a clock."""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import Out
from amaranth.utils import ceil_log2

from lqpkit.feature import Feature
from lqpkit_boards import pattern
from lqpkit_boards.gateware.link import CHANNEL
from lqpkit_boards.protocol import FRAMES
from lqpkit_hw.pipeline import data_register, delayed
from lqpkit_hw.video import video_bits


class Source(wiring.Component):
    """
    setup:     takes `frames`. They start as the request ends, and `preparing` is high until then.
    pixels:    takes the bytes of each beat, unless the frames are generated.
    finished:  the last beat has been taken.
    """

    def __init__(self, feature: Feature, lanes: int) -> None:
        self._feature, self._components = feature, lanes * feature.channels
        beat = StructLayout({"data": video_bits(feature, lanes), "user": 1, "last": 1})
        super().__init__(
            {
                "setup": Out(CHANNEL),
                "pixels": Out(CHANNEL),
                "o": Out(stream.Signature(beat)),
                "frames": Out(FRAMES),
                "preparing": Out(1),
                "finished": Out(1, init=1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        frames, step = self.frames, self.o.valid & self.o.ready
        beats, rows, begun = (Signal.like(frames[name]) for name in ("beats", "rows", "frames"))
        last_frame = Signal()
        m.d.comb += [self.setup.hungry.eq(1), self.o.p.last.eq(beats < 0)]
        m.d.sync += self.preparing.eq(self.setup.selected)
        with m.If(self.setup.put):
            m.d.sync += frames.eq(Cat(frames.as_value()[8:], self.setup.given))

        with m.If(self.preparing):
            m.d.sync += [beats.eq(frames.beats), rows.eq(frames.rows), begun.eq(1)]
            m.d.sync += [self.o.p.user.eq(1), self.finished.eq(0)]
        with m.Elif(step):
            m.d.sync += [beats.eq(Mux(beats < 0, frames.beats, beats - 1)), self.o.p.user.eq(0)]
            with m.If(beats < 0):
                m.d.sync += rows.eq(Mux(rows < 0, frames.rows, rows - 1))
                with m.If(rows < 0):
                    m.d.sync += [begun.eq(begun + 1), self.o.p.user.eq(1)]
                    m.d.sync += self.finished.eq(last_frame)
        m.d.sync += last_frame.eq(begun == frames.frames)

        gathered, complete = self._gather(m)
        ending = step & (beats < 0) & (rows < 0) & last_frame
        generating = frames.generated & ~self.preparing & ~self.finished & ~ending
        m.d.sync += self.o.valid.eq(generating | complete | self.o.valid & ~self.o.ready)
        m.d.comb += self.o.p.data.eq(Mux(frames.generated, self._generate(m, step, rows), gathered))
        return m

    def _gather(self, m: Module) -> tuple[Any, Any]:
        """A beat from the link, and a pulse as its last byte comes."""
        gathered = data_register(len(self.o.p.data), "gathered")
        last_byte = len(gathered) // 8 - 1
        count = Signal(range(last_byte + 1))
        m.d.comb += self.pixels.hungry.eq(~self.o.valid & ~self.finished)
        with m.If(self.pixels.put):
            m.d.sync += gathered.eq(Cat(gathered[8:], self.pixels.given))
            m.d.sync += count.eq(Mux(count == last_byte, 0, count + 1))
        return gathered, self.pixels.put & delayed(m, count == last_byte, 1, "last_byte")

    def _generate(self, m: Module, step: Any, rows: Any) -> Any:
        pixel_bits = self._feature.pixel_bits
        bits = self._components * pixel_bits
        spread = 1 << ceil_log2(-(-bits // pattern.NEAR))
        noise = data_register(pattern.FAR * spread, "noise")
        with m.If(self.preparing):
            m.d.sync += noise.eq(Cat(Const(bit, 1) for bit in pattern.noise(len(noise)).tolist()))
        with m.Elif(step):
            near = noise[(pattern.FAR - pattern.NEAR) * spread :]
            m.d.sync += noise.eq(Cat(noise[bits:], noise[:bits] ^ near[:bits]))
        masks = Array(Const(mask, pixel_bits) for mask in pattern.kept_bits(pixel_bits))
        band = rows[pattern.BAND_BITS :][: ceil_log2(len(masks))]
        return noise[:bits] & masks[band].as_value().replicate(self._components)
