"""The AXI4 read master that all of a core's external tables share."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lqpkit_hw.beats import flow
from lqpkit_hw.buffers import CreditFifo, SkidBuffer
from lqpkit_hw.config import MEMORY_ADDRESS_BITS, MEMORY_ALIGNMENT
from lqpkit_hw.external.image import PlacedTable
from lqpkit_hw.pipeline import data_register, delayed, delayed_beat

ID_BITS = 4
ALIGNED_BITS = exact_log2(MEMORY_ALIGNMENT)
READS_IN_FLIGHT = 500  # at least this many may be unanswered
INCREMENTING = 0b01
NORMAL_BUFFERABLE = 0b0011


def axi_read_signature(data_bits: int) -> wiring.Signature:
    """The read channels of an AXI4 master."""
    address = {"id": ID_BITS, "addr": MEMORY_ADDRESS_BITS, "len": 8, "size": 3, "burst": 2}
    address |= {"cache": 4, "prot": 3, "valid": 1}
    answer = {"id": ID_BITS, "data": data_bits, "resp": 2, "last": 1, "valid": 1}
    return wiring.Signature(
        {
            **{f"ar{name}": Out(bits) for name, bits in address.items()},
            "arready": In(1),
            **{f"r{name}": In(bits) for name, bits in answer.items()},
            "rready": Out(1),
        }
    )


def table_signature(entries: int, words: int) -> wiring.Signature:
    """Ask for patterns and get their codes, in order. A code that could not be read is all ones."""
    return wiring.Signature(
        {"patterns": Out(stream.Signature(range(entries))), "codes": In(flow(range(words + 1)))}
    )


class Reader(wiring.Component):
    """Reads a code a clock, taking the tables in turn. `base` must not change while it does.

    A `base` that is not aligned makes every code unreadable.

    Every read is one aligned beat, and all have the same ID, so that answers come in order. The ID
    changes at a reset, and answers with another ID are dropped. So it does not matter whether the
    memory was reset too, or still owes answers.
    """

    def __init__(self, tables: Sequence[PlacedTable], data_bits: int) -> None:
        self._tables, self._lane_bits = tables, exact_log2(data_bits // 8)
        super().__init__(
            {
                "axi": Out(axi_read_signature(data_bits)),
                "base": In(MEMORY_ADDRESS_BITS),
                **{
                    f"table{number}": In(table_signature(table.entries, table.words))
                    for number, table in enumerate(tables)
                },
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        note = data.StructLayout({"table": range(len(self._tables)), "byte": self._lane_bits})
        m.submodules.unanswered = unanswered = CreditFifo(note, 4, READS_IN_FLIGHT)
        clients = [getattr(self, f"table{number}") for number in range(len(self._tables))]
        self._ask(m, [client.patterns for client in clients], unanswered)
        self._answer(m, [client.codes for client in clients], unanswered.o)
        return m

    def _ask(self, m: Module, patterns: list[Any], unanswered: CreditFifo) -> None:
        axi, lane_bits = self.axi, self._lane_bits
        m.submodules.addresses = addresses = SkidBuffer(MEMORY_ADDRESS_BITS - lane_bits)
        advance = addresses.i.ready & unanswered.room
        turn = _take_turns(m, [source.valid for source in patterns], advance)
        for number, source in enumerate(patterns):
            m.d.comb += source.ready.eq(advance & (turn == number))

        # The tables' offsets are constants; `base` is added a clock later.
        places = [
            (source.payload << table.code_bytes - 1) + table.offset
            for source, table in zip(patterns, self._tables, strict=True)
        ]
        chosen, table = Signal(), data_register(turn.shape(), "table")
        place = data_register(max(map(len, places)), "place")
        address = data_register(len(addresses.i.payload), "address")
        placed = Signal()
        with m.If(advance):
            m.d.sync += [
                chosen.eq(Array(source.valid for source in patterns)[turn]),
                table.eq(turn),
                place.eq(Array(places)[turn]),
                placed.eq(chosen),
                address.eq((place + (self.base[ALIGNED_BITS:] << ALIGNED_BITS))[lane_bits:]),
            ]
        noted, note = delayed_beat(m, advance & chosen, Cat(table, place[:lane_bits]), 1, "note")
        m.d.comb += [
            unanswered.i.valid.eq(noted),
            unanswered.i.payload.eq(note),
            addresses.i.valid.eq(placed & unanswered.room),
            addresses.i.payload.eq(address),
            addresses.o.ready.eq(axi.arready),
            axi.arvalid.eq(addresses.o.valid),
            axi.araddr.eq(addresses.o.payload << lane_bits),
            axi.arlen.eq(0),
            axi.arsize.eq(lane_bits),
            axi.arburst.eq(INCREMENTING),
            axi.arcache.eq(NORMAL_BUFFERABLE),
            axi.arprot.eq(0),
        ]

    def _answer(self, m: Module, codes: list[Any], notes: Any) -> None:
        axi = self.axi
        m.submodules.answers = answers = SkidBuffer(
            data.StructLayout({"data": len(axi.rdata), "error": 1})
        )
        m.d.comb += [
            answers.i.valid.eq(axi.rvalid & self._current(m)),
            answers.i.p.data.eq(axi.rdata),
            answers.i.p.error.eq(axi.rresp[1]),  # SLVERR or DECERR
            axi.rready.eq(answers.i.ready),
            answers.o.ready.eq(notes.valid),
            notes.ready.eq(answers.o.valid),
        ]
        word, byte = answers.o.p.data, notes.p.byte
        value = data_register(16, "value")
        error, table = data_register(1, "error"), data_register(len(notes.p.table), "answered")
        arrived = Signal()
        misaligned = delayed(m, self.base[:ALIGNED_BITS].any(), 1, "misaligned")
        m.d.sync += [
            value.eq(Cat(word.word_select(byte, 8), word.word_select(byte[1:], 16)[8:])),
            error.eq(answers.o.p.error | misaligned),
            table.eq(notes.p.table),
            arrived.eq(answers.o.valid & notes.valid),
        ]
        for number, (sink, placed) in enumerate(zip(codes, self._tables, strict=True)):
            code = value[: 8 * placed.code_bytes]
            m.d.sync += [
                sink.valid.eq(arrived & (table == number)),
                sink.payload.eq(Mux(error | (code >= placed.words), Const(-1), code)),
            ]

    def _current(self, m: Module) -> Any:
        """Drive ARID, and return whether an answer is to a read made since the last reset."""
        restarted = Signal(init=1)
        identity, used = data_register(ID_BITS, "identity"), data_register(1, "identity_used")
        m.d.comb += self.axi.arid.eq(identity)
        m.d.sync += restarted.eq(0)
        with m.If(self.axi.arvalid):
            m.d.sync += used.eq(1)
        with m.If(restarted & used):
            m.d.sync += [identity.eq(identity + 1), used.eq(0)]
        return ~restarted & (self.axi.rid == identity)


def _take_turns(m: Module, wanting: list[Any], advance: Any) -> Signal:
    """A register that moves on to the next source that wants a turn, if there is one."""
    count = len(wanting)
    turn = Signal(range(count))
    with m.If(advance), m.Switch(turn):
        for current in range(count):
            with m.Case(current):
                for other in ((current - step) % count for step in range(1, count)):
                    with m.If(wanting[other]):
                        m.d.sync += turn.eq(other)
    return turn
