"""A result port's beats: sent to the link or, in a self-test, folded into a signature."""

from functools import reduce
from operator import xor
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lqpkit_boards.gateware.link import CHANNEL
from lqpkit_boards.pattern import SIGNATURE_POLYNOMIAL
from lqpkit_boards.protocol import FRAMES
from lqpkit_hw.beats import packet_layout
from lqpkit_hw.formats import Format
from lqpkit_hw.pipeline import data_register, delayed
from lqpkit_hw.status import STATUS_BITS

FOLD = 4  # words that one clock adds up


class Sink(wiring.Component):
    """The link gets the bytes of each beat that are in use, and its flag marks a packet's end.

    While `testing`, it takes a beat a clock. `digest` is the signature of the beats since `clear`,
    and `packets` counts their frames.
    """

    def __init__(self, format: Format) -> None:
        self._format = format
        super().__init__(
            {
                "i": In(stream.Signature(packet_layout(format.data_bits, format.user_bits))),
                "link": Out(CHANNEL),
                "testing": In(1),
                "clear": In(1),
                "digest": Out(32),
                "packets": Out(FRAMES["frames"].shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat, fresh = data_register(self.i.payload.shape(), "beat"), Signal()
        empty, used_bytes = Signal(init=1), self._format.used_bits // 8
        remaining = Signal(range(-1, max(used_bytes, STATUS_BITS // 8)))  # less 2
        m.d.comb += [
            self.i.ready.eq(empty),
            self.link.offering.eq(~empty),
            self.link.offer.eq(beat.data),
            self.link.flag.eq(self.link.take & beat.last & (remaining < 0)),
        ]
        m.d.sync += fresh.eq(empty & self.i.valid)
        with m.If(empty):
            m.d.sync += [
                beat.eq(self.i.payload),
                empty.eq(~self.i.valid | self.testing),
                remaining.eq(Mux(self.i.p.last, STATUS_BITS // 8 - 2, used_bytes - 2)),
            ]
        with m.Elif(self.link.take):
            m.d.sync += [
                beat.data.eq(beat.data[8:]),
                empty.eq(remaining < 0),
                remaining.eq(remaining - 1),
            ]
        self._sign(m, fresh, beat)
        return m

    def _sign(self, m: Module, valid: Any, beat: Any) -> None:
        """As `pattern.signature` does."""
        words = [Cat(beat.user, Const(0, 31 - len(beat.user)), beat.last)]
        words += [beat.data.word_select(n, 32) for n in range(len(beat.data) // 32)]
        words, last = [word.rotate_left(n) for n, word in enumerate(words)], beat.last
        while len(words) > 2:
            groups = [words[at : at + FOLD] for at in range(0, len(words), FOLD)]
            words = [delayed(m, reduce(xor, group), 1, "folded") for group in groups]
            valid, last = delayed(m, valid, 1, "valid", reset=True), delayed(m, last, 1, "last")
        with m.If(self.clear):
            m.d.sync += [self.digest.eq(0), self.packets.eq(0)]
        with m.Elif(valid):
            feedback = Mux(self.digest[0], SIGNATURE_POLYNOMIAL, 0)
            m.d.sync += self.digest.eq(reduce(xor, words, self.digest[1:] ^ feedback))
            m.d.sync += self.packets.eq(self.packets + last)
