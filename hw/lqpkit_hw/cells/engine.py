"""The engines, which count one strip each.

They stand in a chain. Each hands its inputs on through a register and so runs a clock behind the
one before, which keeps every wire short however many there are.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lqpkit_hw.beats import nested
from lqpkit_hw.cells.parts import choice_latency, chosen, registered, split
from lqpkit_hw.cells.plan import SETTLE, CellPlan
from lqpkit_hw.cells.ring import ring_words, write_layout
from lqpkit_hw.cells.sequencer import COUNTER_BANKS
from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed, ram


def step_layout(plan: CellPlan) -> data.StructLayout:
    """One code to count: where it is in the ring and in its word, and its weight for each side.

    Engines from `first` to before `end` count it. `StepTiming` says when each field is due.
    """
    return data.StructLayout(
        {
            "address": range(plan.ring_words),
            "pick": range(plan.word_pixels * plan.feature.channels),
            "first": range(plan.engines + 1),
            "end": range(plan.engines + 1),
            "bank": 1,
            "weights": nested(plan.weight_bits, plan.sides),
        }
    )


def drain_layout(plan: CellPlan) -> data.StructLayout:
    """The word of each half to read and clear.

    `position` counts the clocks of a drain, and runs on while none is `active`. Bin b of the whole
    histogram drains at position b mod `drain_clocks`, whichever half it is in.
    """
    bits = ceil_log2(plan.drain_clocks)
    words = nested(bits, plan.feature.halves)
    return data.StructLayout({"active": 1, "bank": 1, "keep": 1, "position": bits, "words": words})


class StepTiming:
    """The clocks by which each field of a step follows its `address`."""

    def __init__(self, plan: CellPlan) -> None:
        self.address = 0
        self.pick = RAM_LATENCY
        self.bank = code = self.pick + choice_latency(plan.word_pixels * plan.feature.channels)
        self.first = self.end = code - 1
        self.weights = code + 1
        self.drain = code + SETTLE  # a bin given then takes the RAM clock of this step's code


class Engine(wiring.Component):
    """Counts a code of each half a clock in one bank while it drains a bin a clock from the other.

    votes:  [side][half], `latency` clocks after `drain` names the word.
    """

    latency = 1 + 1 + RAM_LATENCY + 1

    def __init__(self, plan: CellPlan, index: int) -> None:
        self._plan, self._index = plan, index
        chain = {
            "write": write_layout(plan),
            "step": step_layout(plan),
            "drain": drain_layout(plan),
        }
        super().__init__(
            {
                **{name: In(layout) for name, layout in chain.items()},
                **{f"next_{name}": Out(layout) for name, layout in chain.items()},
                "votes": Out(nested(plan.side_bits, plan.sides, plan.feature.halves)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        for name in "write", "step", "drain":
            m.d.comb += getattr(self, f"next_{name}").eq(delayed(m, getattr(self, name), 1, name))
        step = self.next_step
        word = ring_words(m, plan, self._index, self.write, step.address)
        codes = chosen(m, split(word, plan.word_pixels * plan.feature.channels), step.pick, "code")
        valid = delayed(m, (step.first <= self._index) & (step.end > self._index), 1, "valid")
        for half, code in enumerate(split(codes, plan.feature.halves)):
            counts, increments = self._merge(m, valid, code)
            code = delayed(m, code, SETTLE, "code")
            banks = [
                self._bank(m, half, bank, counts, code, increments) for bank in range(COUNTER_BANKS)
            ]
            draining = delayed(m, self.next_drain.bank, 1 + RAM_LATENCY, "draining")
            votes = delayed(m, Mux(draining, banks[1], banks[0]), 1, "votes")
            m.d.comb += Cat(side[half] for side in self.votes).eq(votes)
        return m

    def _merge(self, m: Module, valid: Any, code: Any) -> tuple[Any, list[Any]]:
        """Let a code take over the weights of equal ones that would not yet see its new count.

        Accesses to one counter are then far enough apart, and nothing has to be forwarded. Returns
        a flag for each bank, `SETTLE` clocks after the code, and each side's increment, due when
        the count has been read.
        """
        step = self.next_step
        keys = [Cat(code, step.bank)]
        for _ in range(SETTLE):
            keys.append(delayed(m, keys[-1], 1, "key"))
        repeats = [delayed(m, valid & (key == keys[0]), 1, "repeat") for key in keys[1:]]

        # Whether each of the codes before this one counts for itself, the latest first.
        leads = data_register(SETTLE, "leads")
        taken_over = (Cat(repeats) & leads).any()
        m.d.sync += leads.eq(Cat(delayed(m, valid, 1, "was_valid") & ~taken_over, leads))
        bank = keys[2][-1]
        counts = delayed(m, Cat(leads[0] & ~bank, leads[0] & bank), 1, "counts")

        increments = []
        for weight in step.weights:
            total = delayed(m, weight, 2, "weight")
            for merged, repeat in enumerate(repeats, 2):
                bits = min((merged * ((1 << len(weight)) - 1)).bit_length(), self._plan.side_bits)
                share = delayed(m, Mux(repeat, weight, 0), 1, "share")
                total = registered(m, total + share, bits, "increment")
            increments.append(total)
        return counts, increments

    def _bank(
        self, m: Module, half: int, bank: int, counts: Any, code: Any, increments: list[Any]
    ) -> Any:
        """Build one RAM of counters, and return what it reads."""
        plan, drain, name = self._plan, self.next_drain, f"half{half}_bank{bank}"
        word = drain.words[half]
        m.submodules[name] = memory = ram(plan.sides * plan.side_bits, 1 << len(word))
        read, write = memory.read_port(), memory.write_port()
        clear = drain.active & (drain.bank == bank)
        address = registered(m, Mux(clear, word, code), len(word), f"{name}_address")
        stored = delayed(m, read.data, 1, f"{name}_stored")
        sides = zip(split(stored, plan.sides), increments, strict=True)
        sums = Cat((count + increment)[: plan.side_bits] for count, increment in sides)
        sums = Mux(delayed(m, clear, SETTLE, f"{name}_clear"), 0, sums)
        m.d.comb += [
            read.addr.eq(address),
            write.addr.eq(delayed(m, address, SETTLE, f"{name}_address")),
            write.en.eq(delayed(m, clear | counts[bank], 1 + SETTLE, f"{name}_write")),
            write.data.eq(delayed(m, sums, 1, f"{name}_sums")),
        ]
        return stored


class EngineChain(wiring.Component):
    """All engines, and the sums that join the two strips of a cell.

    cells:  [engine][half]. The first engine's follow `drain` by `latency` clocks, and each further
            engine's by one more. With bilinear votes they are for the cell left of its strip.
    """

    latency = Engine.latency + 1

    def __init__(self, plan: CellPlan) -> None:
        self._plan = plan
        super().__init__(
            {
                "write": In(write_layout(plan)),
                "step": In(step_layout(plan)),
                "drain": In(drain_layout(plan)),
                "cells": Out(nested(plan.vote_bits, plan.engines, plan.feature.halves)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        engines = [Engine(plan, index) for index in range(plan.engines)]
        inputs = Cat(self.write, self.step, self.drain)
        for index, engine in enumerate(engines):
            m.submodules[f"engine{index}"] = engine
            m.d.comb += Cat(engine.write, engine.step, engine.drain).eq(inputs)
            inputs = Cat(engine.next_write, engine.next_step, engine.next_drain)

        for index, engine in enumerate(engines):
            votes = list(engine.votes[0])
            if plan.bilinear:
                before = engines[index - 1]
                right = delayed(m, before.votes[1], 1, f"right{index}")
                right = right if index else self._carry(m, right, before.next_drain)
                votes = [a + b for a, b in zip(votes, split(right, len(votes)), strict=True)]
            m.d.comb += self.cells[index].eq(
                Cat(registered(m, half, plan.vote_bits, f"cell{index}") for half in votes)
            )
        return m

    def _carry(self, m: Module, right: Any, last_drain: Any) -> Any:
        """Keep the last engine's votes for its right-hand cell until the next group drains."""
        m.submodules.carry = carry = ram(len(Value.cast(right)), 1 << len(self.drain.position))
        read, write = carry.read_port(), carry.write_port()
        written = delayed(m, last_drain, Engine.latency, "carried")
        m.d.comb += [
            write.en.eq(written.active),
            write.addr.eq(written.position),
            write.data.eq(right),
            read.addr.eq(delayed(m, self.drain.position, Engine.latency - RAM_LATENCY, "carry_at")),
        ]
        return delayed(m, read.data, 1, "carry")
