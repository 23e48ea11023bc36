"""The board's end of the protocol: checks a request, serves it, and keeps the reply."""

from collections.abc import Iterable
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from lqpkit_boards.gateware.uart import Receiver, Transmitter
from lqpkit_boards.protocol import CRC_BYTES, ESCAPE, FLAG, FLIP, TRAILER, Channel
from lqpkit_hw.pipeline import delayed, ram

PACE_BITS = 3  # a byte moves every 8 clocks at most, so nothing here has to be quick
PATIENCE_BITS = 8  # a request ends once nothing has moved for 256 clocks

# As a channel sees it. It has three clocks to show the effect of a `put` or `take` pulse.
CHANNEL = wiring.Signature(
    {
        "selected": In(1),
        "hungry": Out(1),
        "put": In(1),
        "given": In(8),
        "offering": Out(1),
        "take": In(1),
        "offer": Out(8),
        "flag": Out(1),  # the reply tells whether it was ever high
    }
)


class Link(wiring.Component):
    """Passes each request's payload to one of `channels`, and replies with what that offers.

    restart:  high while an `OPEN` request is served.
    damaged:  the last packet failed its CRC.
    """

    def __init__(self, clocks_a_bit: int, buffer_bits: int, channels: Iterable[int]) -> None:
        self.channels = {n: CHANNEL.flip().create(path=(f"channel{n}",)) for n in channels}
        self._receiver, self._transmitter = Receiver(clocks_a_bit), Transmitter(clocks_a_bit)
        self._crc = CRC32_ISO_HDLC(data_width=8).create()
        self._buffer = ram(8, 2 << buffer_bits)  # the request, then the reply
        self._write, self._read = self._buffer.write_port(), self._buffer.read_port()
        self._unread = Signal(buffer_bits, name="unread")
        self._filled = Signal(buffer_bits, name="filled")
        self._position = Signal(buffer_bits, name="position")
        self._timer = Signal(PATIENCE_BITS + 1, name="timer")
        self._sequence, self._channel = Signal(8, name="sequence"), Signal(8, name="channel")
        self._flag, self._fetched = Signal(name="flag"), Signal(8, name="fetched")
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "restart": Out(1),
                "opened": Out(1),
                "damaged": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver, m.submodules.transmitter = self._receiver, self._transmitter
        m.submodules.crc, m.submodules.buffer = self._crc, self._buffer
        m.d.comb += [self._receiver.rx.eq(self.rx), self.tx.eq(self._transmitter.tx)]
        pulses = [self._write.en, self._crc.valid, self._crc.start]
        m.d.sync += [pulse.eq(0) for pulse in pulses]
        m.d.sync += [self._timer.eq(self._timer + 1), self._fetched.eq(self._read.data)]
        tick = delayed(m, self._timer[:PACE_BITS] == (1 << PACE_BITS) - 2, 1, "tick")
        incoming, outgoing = self._unescape(m), self._escape(m)
        give, take = Signal(), Signal()
        m.d.sync += [give.eq(0), take.eq(0)]
        with m.FSM() as fsm:
            self._listen(m, *incoming)
            self._serve(m, tick, give, take)
            self._reply(m, tick, *outgoing)
        serving = delayed(m, fsm.ongoing("serve"), 1, "serving", reset=True)
        m.d.comb += self._read.addr.eq(Cat(self._position, ~serving))
        m.d.sync += self.restart.eq(serving & (self._channel == Channel.OPEN))
        m.d.sync += self.opened.eq(self.opened | self.restart)
        for number, port in self.channels.items():
            m.d.sync += [
                port.selected.eq(serving & self.opened & (self._channel == number)),
                port.put.eq(give & port.selected),
                port.take.eq(take & port.selected),
            ]
            m.d.comb += port.given.eq(self._fetched)
        return m

    def _unescape(self, m: Module) -> tuple[Signal, Signal, Signal]:
        line = self._receiver.o
        byte, arrived, ended, escaped = Signal(8), Signal(), Signal(), Signal()
        is_flag, is_escape = line.payload == FLAG, line.payload == ESCAPE
        m.d.sync += [
            arrived.eq(line.valid & ~is_flag & ~is_escape),
            ended.eq(line.valid & is_flag),
        ]
        with m.If(line.valid):
            m.d.sync += [escaped.eq(is_escape), byte.eq(line.payload ^ Mux(escaped, FLIP, 0))]
        return byte, arrived, ended

    def _listen(self, m: Module, byte: Signal, arrived: Signal, ended: Signal) -> None:
        sequence = Signal(8)
        sound = delayed(m, self._crc.match_detected & (self._unread >= CRC_BYTES), 1, "sound")
        new = (sequence != self._sequence) | ~self.opened | (self._channel == Channel.OPEN)
        new = delayed(m, new, 1, "new")
        check = [self._crc.data.eq(byte), self._crc.valid.eq(arrived)]
        with m.State("clear"):
            m.d.sync += [self._crc.start.eq(1), self._unread.eq(0), self._position.eq(0)]
            m.next = "sequence"
        for state, field, following in (
            ("sequence", sequence, "channel"),
            ("channel", self._channel, "payload"),
        ):
            with m.State(state):
                m.d.sync += [*check, field.eq(byte)]
                with m.If(arrived):
                    m.next = following
                with m.If(ended):
                    m.next = "clear"
        with m.State("payload"):
            m.d.sync += [*check, self._write.addr.eq(self._unread), self._write.data.eq(byte)]
            with m.If(arrived):
                m.d.sync += [self._write.en.eq(1), self._unread.eq(self._unread + 1)]
            with m.If(ended):
                m.d.sync += self.damaged.eq(~sound)
                m.next = "judge"
        with m.State("judge"):
            m.d.sync += self._timer.eq(0)
            with m.If(self.damaged):
                m.next = "clear"
            with m.Elif(new):
                m.d.sync += [self._sequence.eq(sequence), self._filled.eq(0), self._flag.eq(0)]
                m.next = "serve"
            with m.Else():
                m.next = "open_reply"

    def _chosen(self, m: Module, name: str) -> Any:
        """An output of the selected channel, a clock later."""
        value = 0
        for port in self.channels.values():
            value |= Mux(port.selected, getattr(port, name), 0)
        return delayed(m, value, 1, name)

    def _append(self, byte: Any) -> list[Any]:
        return [
            self._write.en.eq(1),
            self._write.addr.eq(Cat(self._filled, 1)),
            self._write.data.eq(byte),
            self._filled.eq(self._filled + 1),
        ]

    def _serve(self, m: Module, tick: Any, give: Signal, take: Signal) -> None:
        trailer_bytes = TRAILER.size // 8
        room = delayed(m, ~self._filled[trailer_bytes.bit_length() :].all(), 1, "room")
        more = delayed(m, self._unread != CRC_BYTES, 1, "more")
        hungry, offering, offer, flag = (
            self._chosen(m, name) for name in ("hungry", "offering", "offer", "flag")
        )
        with m.State("serve"):
            m.d.sync += [
                give.eq(tick & hungry & more),
                take.eq(tick & offering & room),
                self._flag.eq(self._flag | flag),
            ]
            with m.If(give):
                m.d.sync += [
                    self._position.eq(self._position + 1),
                    self._unread.eq(self._unread - 1),
                ]
            with m.If(take):
                m.d.sync += self._append(offer)
            with m.If(give | take):
                m.d.sync += self._timer[PACE_BITS:].eq(0)
            with m.If(self._timer[-1] & ~give & ~take):
                m.next = "trailer0"
        trailer = Signal(TRAILER)
        m.d.comb += [
            trailer.unread.eq(self._unread),
            trailer.sequence.eq(self._sequence),
            trailer.opened.eq(self.opened),
            trailer.flag.eq(self._flag),
        ]
        for n in range(trailer_bytes):
            with m.State(f"trailer{n}"):
                m.d.sync += [*self._append(trailer.as_value()[8 * n :]), self._position.eq(0)]
                m.next = f"trailer{n + 1}" if n + 1 < trailer_bytes else "open_reply"

    def _reply(self, m: Module, tick: Any, byte: Signal, pending: Signal, framing: Signal) -> None:
        free = delayed(m, tick & ~pending, 1, "free")
        finished = delayed(m, self._position == self._filled, 1, "finished")

        def send(value: Any, following: str, *statements: Any, flag: bool = False) -> None:
            with m.If(free):
                m.d.sync += [byte.eq(value), pending.eq(1), framing.eq(flag), *statements]
                m.next = following

        with m.State("open_reply"):
            send(FLAG, "send", self._crc.start.eq(1), flag=True)
        with m.State("send"):
            m.d.sync += self._crc.data.eq(self._fetched)
            step = self._position.eq(self._position + 1)
            send(self._fetched, "send", step, self._crc.valid.eq(1))
            with m.If(finished):
                m.next = "crc0"
        for n in range(CRC_BYTES):
            with m.State(f"crc{n}"):
                send(self._crc.crc[8 * n :], f"crc{n + 1}" if n + 1 < CRC_BYTES else "close_reply")
        with m.State("close_reply"):
            send(FLAG, "clear", flag=True)

    def _escape(self, m: Module) -> tuple[Signal, Signal, Signal]:
        """Send `byte` while it is `pending`, as it is if it is for `framing`."""
        byte, pending, framing = Signal(8), Signal(), Signal()
        line, escaped = self._transmitter.i, Signal()
        special = ~framing & ((byte == FLAG) | (byte == ESCAPE))
        with m.If(line.valid):
            m.d.sync += line.valid.eq(~line.ready)
        with m.Elif(pending):
            m.d.sync += [line.valid.eq(1), escaped.eq(special & ~escaped)]
            with m.If(special & ~escaped):
                m.d.sync += line.payload.eq(ESCAPE)
            with m.Else():
                m.d.sync += [line.payload.eq(byte ^ Mux(escaped, FLIP, 0)), pending.eq(0)]
        return byte, pending, framing
