"""The coder whose direct tables are in external memory."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lqpkit.codebook import Band
from lqpkit_hw.adders import Adders, Term
from lqpkit_hw.beats import SLOTS, marks_layout, nested
from lqpkit_hw.buffers import CreditFifo
from lqpkit_hw.coder import Coder
from lqpkit_hw.external.cache import Codes, Tags, ticket_layout
from lqpkit_hw.external.cache_plan import CachePlan
from lqpkit_hw.external.reader import table_signature
from lqpkit_hw.pipeline import data_register, delayed, delayed_beat

WAITING = 256  # look-ups that can wait for memory, at the least, before the source is held back


class ExternalCoder(Coder):
    """Looks up one pattern a clock in each half's cache, and asks `tables` for those that miss.

    A beat takes a clock for each lane and channel. `write` reaches the tags of the hot patterns.

    in_flight:   the clocks for which beats may still come after `room` has fallen.
    invalidate:  a pulse that forgets every cached code.
    looking_up:  high for one clock each time that every half looks up a pattern.
    """

    latency = 1 + Codes.latency + 4

    def __init__(self, band: Band, lanes: int, in_flight: int, cache_entries: int) -> None:
        feature = self._feature = band.feature
        self._lanes, self._in_flight, self._steps = lanes, in_flight, lanes * feature.channels
        self._plan = CachePlan.of(feature, cache_entries)
        self._tags = [Tags(self._plan, codebook.frequent) for codebook in band.codebooks]
        table = table_signature(feature.possible_patterns, feature.words)
        more = {"invalidate": In(1), "looking_up": Out(1)}
        super().__init__(band, lanes, tables=Out(table).array(feature.halves), **more)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        feature, proceed = self._feature, Signal()
        valid, marks, present, patterns = self._one_by_one(m, proceed)
        adders = Adders()
        indices = [
            adders.mixed_radix([Term(d, feature.radix - 1) for d in half], feature.tree[0].radices)
            for half in patterns
        ]
        m.d.sync += adders.statements
        present = delayed(m, valid & present, indices[0].clock, "present", reset=True)
        m.d.sync += self.looking_up.eq(present)
        for half, (tags, index) in enumerate(zip(self._tags, indices, strict=True)):
            m.submodules[f"tags{half}"] = tags
            m.d.comb += [tags.i.valid.eq(present), tags.i.payload.eq(index.value)]

        to_tickets = indices[0].clock + self._tags[0].latency
        tickets = nested(ticket_layout(self._plan), feature.halves)
        entry = data.StructLayout({"marks": marks_layout(self._lanes), "tickets": tickets})
        # Counting the queue's own stages keeps all that it holds within its depth.
        ahead = (self._in_flight if self._steps == 1 else 1) + to_tickets + CreditFifo.latency
        m.submodules.waiting = waiting = CreditFifo(entry, ahead, WAITING)
        valid, marks = delayed_beat(m, valid, marks, to_tickets, "looked_up")
        m.d.comb += [
            waiting.i.valid.eq(valid),
            waiting.i.p.marks.eq(marks),
            waiting.i.p.tickets.eq(Cat(tags.ticket for tags in self._tags)),
            proceed.eq(waiting.room),
        ]
        fetched = [self._fetch(m, half, waiting.depth) for half in range(feature.halves)]
        self._gather(m, *self._redeem(m, waiting.o, fetched))
        return m

    def _one_by_one(self, m: Module, proceed: Signal) -> tuple[Any, Any, Any, Any]:
        """The valid bit, marks, mask bit and patterns of one lane and channel a clock."""
        if self._steps == 1:
            m.d.comb += self.room.eq(proceed)
            return self.i.valid, self.i.p.marks, self.i.p.marks.mask, self.i.p.data[0][0]
        m.submodules.beats = beats = CreditFifo(self.i.p.shape(), self._in_flight)
        wiring.connect(m, wiring.flipped(self.i), beats.i)
        beat, stepping = beats.o.p, beats.o.valid & proceed
        step, last = self._count_steps(m, stepping, "taken")
        m.d.comb += [self.room.eq(beats.room), beats.o.ready.eq(proceed & last)]
        halves = self.i.p.data[0][0].shape()
        patterns = nested(halves, self._steps)(beat.data.as_value())[step]
        present = Cat(bit.replicate(self._feature.channels) for bit in beat.marks.mask)
        return (
            *delayed_beat(m, stepping, beat.marks, 1, "step_marks"),
            delayed(m, present.bit_select(step, 1), 1, "step_present"),
            delayed(m, patterns, 1, "step_patterns"),
        )

    def _count_steps(self, m: Module, stepping: Any, name: str) -> tuple[Signal, Signal]:
        step = Signal(range(self._steps), name=f"{name}_step")
        last = Signal(init=self._steps == 1, name=f"{name}_last")
        if self._steps > 1:
            with m.If(stepping):
                m.d.sync += [step.eq(Mux(last, 0, step + 1)), last.eq(step == self._steps - 2)]
        return step, last

    def _fetch(self, m: Module, half: int, depth: int) -> Any:
        """The stream of codes for a half's misses. Its queues have a place for every ticket."""
        tags, table = self._tags[half], self.tables[half]
        misses = m.submodules[f"misses{half}"] = CreditFifo(table.patterns.p.shape(), 0, depth - 2)
        codes = m.submodules[f"fetched{half}"] = CreditFifo(table.codes.p.shape(), 0, depth - 2)
        wiring.connect(m, tags.missed, misses.i)
        wiring.connect(m, misses.o, wiring.flipped(table.patterns))
        wiring.connect(m, wiring.flipped(table.codes), codes.i)

        written = self.write.valid & (self.write.p.table == half)
        write = delayed(m, self.write.payload, 1, f"write{half}")
        m.d.comb += [
            tags.owners.write.eq(delayed(m, written, 1, f"written{half}")),
            tags.owners.write_index.eq(write.address),
            tags.owners.write_word.eq(write.data),
        ]
        # A failed read has a slot already. Hits on it fail too, until the cache has forgotten it.
        unreadable = table.codes.valid & table.codes.payload.all()
        m.d.sync += tags.invalidate.eq(self.invalidate | tags.owners.write | unreadable)
        return codes.o

    def _redeem(self, m: Module, waiting: Any, fetched: list[Any]) -> tuple[Any, Any, Any]:
        """Turn tickets into codes in order, as their reads come back."""
        tickets, proceed = waiting.p.tickets, delayed(m, self.proceed, 1, "proceed")
        arrived = Cat(~t.miss | codes.valid for t, codes in zip(tickets, fetched, strict=True))
        m.d.comb += waiting.ready.eq(proceed & arrived.all())
        redeeming, found = waiting.valid & waiting.ready, []
        for half, (ticket, source) in enumerate(zip(tickets, fetched, strict=True)):
            codes = m.submodules[f"codes{half}"] = Codes(self._plan, len(source.payload))
            m.d.comb += [
                codes.i.valid.eq(redeeming),
                codes.i.payload.eq(ticket),
                codes.fetched.eq(source.payload),
                source.ready.eq(redeeming & ticket.miss),
            ]
            found.append(codes.code)
        return *delayed_beat(m, redeeming, waiting.p.marks, Codes.latency, "redeemed"), Cat(found)

    def _gather(self, m: Module, valid: Any, marks: Any, codes: Any) -> None:
        """Collect a beat's codes. One that could not be read fails its frame, and leaves as 0."""
        feature = self._feature
        layout = nested(range(feature.words + 1), self._lanes, feature.channels * feature.halves)
        beat = data_register(layout, "gathered")
        _, last = self._count_steps(m, valid, "gathered")
        with m.If(valid):
            m.d.sync += beat.eq(Cat(beat.as_value()[len(codes) :], codes))
        valid, marks = delayed_beat(m, valid & last, marks, 1, "whole")

        code_bits = len(Value.cast(self.o.p.data[0][0][0]))
        clean = Cat(Mux(code.all(), 0, code)[:code_bits] for lane in beat for code in lane)
        unread = Cat(Cat(code.all() for code in lane).any() for lane in beat) & marks.mask
        unread = delayed(m, unread, 1, "unread")
        valid, marks = delayed_beat(m, valid, marks, 1, "checked")
        m.d.sync += self.failed.eq(
            Cat(valid & unread.any() & (marks.slot == s) for s in range(SLOTS))
        )
        valid, marks = delayed_beat(m, valid, marks, 2, "reported")
        m.d.comb += [
            self.o.valid.eq(valid),
            self.o.p.marks.eq(marks),
            self.o.p.data.eq(delayed(m, clean, 3, "clean")),
        ]
