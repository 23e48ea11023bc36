"""The cache of one table, in two stages with a queue between them.

`Tags` decides hit or miss at once, and claims a slot for a code that has yet to arrive. `Codes`
works through the same look-ups later, in the same order. By the time it meets a hit, the miss that
claimed the slot has filled it, so repeated misses merge without any list of pending reads.
"""

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import flow
from lqpkit_hw.external.cache_plan import CachePlan, Mapping
from lqpkit_hw.lookup import LookupTable
from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed, delayed_beat, ram


def ticket_layout(plan: CachePlan) -> data.StructLayout:
    """What `Tags` tells `Codes` about a look-up."""
    return data.StructLayout({"slot": plan.hot.slot_bits, "hot": 1, "miss": 1})


def _slot(mapping: Mapping, pattern: Value) -> Value:
    return Cat((pattern & mask).xor() for mask in mapping.masks)


class Directory(wiring.Component):
    """Tells whether a slot's last `claim` had the same tag. A claim a clock.

    A reset or `invalidate` empties the slots, one a clock, unless they are empty already. Until
    that ends, every claim is a `miss` and leaves no trace.
    """

    latency = RAM_LATENCY + 1

    def __init__(self, slot_bits: int, tag_bits: int) -> None:
        super().__init__(
            {
                "claim": In(1),
                "slot": In(slot_bits),
                "tag": In(tag_bits),
                "invalidate": In(1),
                "miss": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        entry = Cat(self.tag, 1)
        m.submodules.entries = entries = ram(len(entry), 1 << len(self.slot))
        read, write = entries.read_port(), entries.write_port()
        sweeping, position = self._sweep(m)
        m.d.comb += [
            read.addr.eq(self.slot),
            write.en.eq(delayed(m, sweeping | self.claim, 1, "writing")),
            write.addr.eq(delayed(m, Mux(sweeping, position, self.slot), 1, "written_slot")),
            write.data.eq(delayed(m, Cat(self.tag, ~sweeping), 1, "written_entry")),
        ]

        # The claim before this one is being written just as this one reads.
        collides = delayed(m, write.en & (write.addr == self.slot), 1, "collides")
        repeats = delayed(m, write.data == entry, 1, "repeats")
        trust_ram = delayed(m, ~delayed(m, sweeping, 1, "swept") & ~collides, 1, "trust_ram")
        forwarded = delayed(m, collides & repeats, 1, "forwarded")
        wanted = Cat(delayed(m, self.tag, RAM_LATENCY, "wanted"), 1) if len(self.tag) else 1
        found = trust_ram & (delayed(m, read.data, 1, "stored") == wanted)
        claimed = delayed(m, self.claim, RAM_LATENCY, "claimed", reset=True)
        m.d.sync += self.miss.eq(claimed & ~found & ~forwarded)
        return m

    def _sweep(self, m: Module) -> tuple[Signal, Signal]:
        asked, sweeping, position = Signal(init=1), Signal(), Signal(len(self.slot))
        used = data_register(1, "used")  # like the RAM that it describes, it outlives a reset
        m.d.sync += asked.eq(self.invalidate)
        with m.If(sweeping):
            m.d.sync += position.eq(position + 1)
            with m.If(position.all()):
                m.d.sync += [sweeping.eq(0), used.eq(0)]
        with m.Elif(asked):
            m.d.sync += sweeping.eq(used | self.claim)
        with m.If(self.claim & ~sweeping):
            m.d.sync += used.eq(1)
        return sweeping, position


class Tags(wiring.Component):
    """A `ticket` for the pattern in each clock, and on `missed` the patterns to be read.

    owners:  the tag of each hot slot. After a write to it, `invalidate`.
    """

    def __init__(self, plan: CachePlan, frequent: np.ndarray) -> None:
        self._plan = plan
        self.owners = LookupTable(plan.hot_tags(frequent), plan.hot.tag_bits, readers=1)
        self.latency = 1 + self.owners.latency + 1 + Directory.latency + 1
        super().__init__(
            {
                "i": In(flow(plan.hot.pattern_bits)),
                "invalidate": In(1),
                "ticket": Out(ticket_layout(plan)),
                "missed": Out(flow(plan.hot.pattern_bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        hot, recent = self._plan.hot, self._plan.recent
        m.submodules.owners = owners = self.owners
        m.submodules.filled = filled = Directory(hot.slot_bits, 0)
        m.submodules.seen = seen = Directory(recent.slot_bits, recent.tag_bits)
        hot_slot = delayed(m, _slot(hot, self.i.payload), 1, "hot_slot")
        m.d.comb += owners.index[0].eq(hot_slot)

        valid, pattern = delayed_beat(m, self.i.valid, self.i.payload, 1 + owners.latency, "asked")
        is_hot = owners.word[0] == hot.tag(pattern)
        m.d.sync += [filled.claim.eq(valid & is_hot), seen.claim.eq(valid & ~is_hot)]
        m.d.comb += [
            filled.slot.eq(delayed(m, hot_slot, owners.latency + 1, "owned_slot")),
            seen.slot.eq(delayed(m, _slot(recent, pattern), 1, "recent_slot")),
            filled.invalidate.eq(self.invalidate),
            seen.invalidate.eq(self.invalidate),
        ]
        pattern = delayed(m, pattern, 1, "claiming")
        m.d.comb += seen.tag.eq(recent.tag(pattern))

        place = Cat(Mux(filled.claim, filled.slot, seen.slot), filled.claim)
        m.d.sync += self.missed.valid.eq(filled.miss | seen.miss)
        m.d.comb += [
            self.ticket.eq(
                Cat(delayed(m, place, Directory.latency + 1, "place"), self.missed.valid)
            ),
            self.missed.payload.eq(delayed(m, pattern, Directory.latency + 1, "missed")),
        ]
        return m


class Codes(wiring.Component):
    """The `code` of each valid ticket. A miss comes with its `fetched` code, which is kept."""

    latency = 1 + RAM_LATENCY + 1

    def __init__(self, plan: CachePlan, code_bits: int) -> None:
        self._plan = plan
        super().__init__(
            {"i": In(flow(ticket_layout(plan))), "fetched": In(code_bits), "code": Out(code_bits)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ticket = delayed(m, self.i.payload, 1, "ticket")
        fetched = delayed(m, self.fetched, 1, "fetched")
        stored = []
        for name, mapping, is_hot in ("recent", self._plan.recent, 0), ("hot", self._plan.hot, 1):
            codes = m.submodules[name] = ram(len(self.code), mapping.slots)
            read, write = codes.read_port(), codes.write_port()
            fill = self.i.valid & self.i.p.miss & (self.i.p.hot == is_hot)
            m.d.comb += [
                read.addr.eq(ticket.slot),
                write.en.eq(delayed(m, fill, 1, f"fill_{name}")),
                write.addr.eq(ticket.slot),
                write.data.eq(fetched),
            ]
            stored.append(delayed(m, read.data, 1, f"stored_{name}"))
        hot, miss = delayed(m, Cat(ticket.hot, ticket.miss), RAM_LATENCY, "source")
        code = Mux(miss, delayed(m, fetched, RAM_LATENCY, "fresh"), Mux(hot, stored[1], stored[0]))
        m.d.comb += self.code.eq(delayed(m, code, 1, "code"))
        return m
