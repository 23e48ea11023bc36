"""Engines give one bin of many cells a clock. Beats hold many bins of one cell."""

from functools import cache
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from lqpkit_hw.beats import nested
from lqpkit_hw.cells.engine import drain_layout
from lqpkit_hw.cells.parts import CHOICE_BITS, choice_latency, chosen, one_of, registered, split
from lqpkit_hw.cells.plan import CellPlan, ceil_div
from lqpkit_hw.pipeline import RAM_LATENCY, delayed, ram


def place_layout(plan: CellPlan) -> data.StructLayout:
    """One beat of one cell. `slice` is the beat modulo those that a drain's positions fill."""
    return data.StructLayout(
        {
            "beat": range(plan.cell_beats),
            "slice": ceil_log2(plan.drain_clocks) - exact_log2(plan.beat_bins),
            "engine": exact_log2(plan.banks),
            "page": exact_log2(plan.pages),
        }
    )


class Transposer(wiring.Component):
    """Stores each kept group's cells in the next page. Position p goes to RAM p mod `banks`.

    Engines run a clock apart, so in any clock their votes are all for different RAMs.

    drain:   `lead` clocks ahead of the first engine's `cells`.
    filled:  a pulse when a page is complete.
    bins:    those at `place`, `latency` clocks later.
    """

    def __init__(self, plan: CellPlan, lead: int) -> None:
        self._plan, self._lead = plan, lead
        self._slices = plan.banks // plan.beat_bins
        self.latency = RAM_LATENCY + choice_latency(self._slices) + 1
        super().__init__(
            {
                "drain": In(drain_layout(plan)),
                "cells": In(nested(plan.vote_bits, plan.engines, plan.feature.halves)),
                "filled": Out(1),
                "place": In(place_layout(plan)),
                "bins": Out(nested(plan.vote_bits, plan.beat_bins)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, place = Module(), self._plan, self.place
        page = Signal.like(place.page)
        ending = self.drain.keep & (self.drain.position == plan.drain_clocks - 2)
        last = delayed(m, ending, 1, "last", reset=True)
        with m.If(last):
            m.d.sync += page.eq(page + 1)

        # RAM 0 takes position 0 of engine after engine, then position `banks` likewise, so the
        # first engine's position is its address. Every further RAM does the same a clock later.
        rotation = choice_latency(plan.banks)
        first = self._lead + 1 + rotation
        addresses = [Cat(self.drain.position, page)]
        enables = [self.drain.keep]
        for _ in range(first + plan.banks - 1):
            addresses.append(delayed(m, addresses[-1], 1, "address"))
            enables.append(delayed(m, enables[-1], 1, "enable"))
        filled = delayed(m, last, first + plan.banks - 1, "filled", reset=True)
        m.d.comb += self.filled.eq(filled)

        slice_bits, words = exact_log2(self._slices), []
        for bank, votes in enumerate(self._rotate(m, addresses)):
            m.submodules[f"bank{bank}"] = memory = ram(len(votes), 1 << len(addresses[0]))
            read, write = memory.read_port(), memory.write_port()
            m.d.comb += [
                write.en.eq(enables[first + bank]),
                write.addr.eq(addresses[first + bank]),
                write.data.eq(votes),
                read.addr.eq(Cat(place.engine, place.slice[slice_bits:], place.page)),
            ]
            words.append(delayed(m, read.data, 1, f"word{bank}"))
        index = delayed(m, place.slice[:slice_bits], RAM_LATENCY, "slice")
        self._pick_halves(m, chosen(m, split(Cat(words), self._slices), index, "positions"))
        return m

    def _pick_halves(self, m: Module, positions: Any) -> None:
        """Each position holds a bin of every half. Keep the one that falls in this beat, if any."""
        plan, feature = self._plan, self._plan.feature
        beat = delayed(m, self.place.beat, self.latency - 2, "beat")

        @cache
        def from_beat(first: int) -> Any:
            return delayed(m, beat >= first, 1, f"from_beat{first}")

        for field, position in enumerate(split(positions, plan.beat_bins)):
            value, *later = split(position, feature.halves)
            for half, votes in enumerate([*later, 0], 1):
                first = ceil_div(half * feature.words - field, plan.beat_bins)
                if first < plan.cell_beats:
                    value = Mux(from_beat(first), votes, value)
            m.d.comb += self.bins[field].eq(registered(m, value, plan.vote_bits, "bin"))

    def _rotate(self, m: Module, addresses: list[Any]) -> list[Any]:
        """Give RAM j the votes of engine (t - j) mod `banks`, where the first is at position t."""
        banks, bits = self._plan.banks, exact_log2(self._plan.banks)
        cells = [delayed(m, Value.cast(cell), 1, "arrived") for cell in self.cells]
        unused = Const(0, len(cells[0]))
        lanes = [(cells + [unused] * banks)[-lane % banks] for lane in range(banks)]
        for stage, low in enumerate(range(0, bits, CHOICE_BITS)):
            digit = slice(low, min(low + CHOICE_BITS, bits))
            turned = []
            for lane in range(banks):
                # Each lane works t out from its own RAM's address, so no select has many loads.
                t = addresses[self._lead + stage + lane][:bits] + lane
                select = delayed(m, t[digit], 1, f"turn{stage}")
                options = [lanes[(lane - (by << low)) % banks] for by in range(1 << len(select))]
                turned.append(delayed(m, one_of(options, select), 1, f"turned{stage}"))
            lanes = turned
        return lanes
