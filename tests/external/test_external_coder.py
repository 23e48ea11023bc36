"""The coder and its read master alone, clock by clock, on patterns chosen to collide."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from amaranth.hdl import Module
from amaranth.sim import Simulator

from lqpkit import Feature, Model
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.cache_plan import CachePlan
from lqpkit_hw.external.coder import ExternalCoder
from lqpkit_hw.external.image import memory_image
from lqpkit_hw.external.memory import MemoryLink
from lqpkit_sim.amaranth_bench import Pins
from lqpkit_sim.fixed_memory import FixedMemory
from lqpkit_sim.memory import Memory
from lqpkit_sim.script import Script
from random_models import random_model

FEATURE = Feature("disk3", "binary", words=100, coder="table")
CONFIG = CoreConfig(memory="external", cache_entries=16, memory_base=0x8000_3000)
IN_FLIGHT = 20


def run(patterns, timing, frequent=(), failures=0, stalls=0.0):
    """Returns the right codes, those that came, the failures, the reads and the clocks."""
    (band,) = random_model(FEATURE).bands
    codebook = replace(band.codebooks[0], frequent=np.array(frequent, np.uint32))
    model = Model((replace(band, codebooks=(codebook,)),))
    m = Module()
    m.submodules.coder = coder = ExternalCoder(model.bands[0], 1, IN_FLIGHT, CONFIG.cache_entries)
    m.submodules.link = link = MemoryLink(model, CONFIG, [coder])
    script = Script(0 if stalls else None, memory=timing)
    axi, memory = link.port.axi, FixedMemory(script, CONFIG.memory_width)
    memory.image, memory.base = memory_image(model), CONFIG.memory_base
    memory.failures = failures
    rng, seen = np.random.default_rng(0), {"codes": [], "failed": [], "reads": 0, "lookups": 0}

    async def bench(ctx):
        rooms, proceeds, sent, clock = [0] * IN_FLIGHT, [], 0, 0
        ports = {f"m_axi_{name}": getattr(axi, name) for name in axi.signature.members}
        pins = Pins(SimpleNamespace(**ports), ctx)
        ctx.set(coder.i.p.marks.mask, 1)
        while len(seen["codes"]) < len(patterns):
            assert clock < 100 * len(patterns) + 1000, "the coder hung"
            # The source obeys `room` as late as it may.
            rooms.append(ctx.get(coder.room))
            sending = rooms[clock] and sent < len(patterns)
            ctx.set(coder.i.valid, sending)
            if sending:
                ctx.set(coder.i.p.data.as_value(), int(patterns[sent]))
                sent += 1
            proceeds.append(rng.random() >= stalls)
            ctx.set(coder.proceed, proceeds[-1])
            memory.drive(pins, clock)
            memory.sample(pins, clock)
            seen["reads"] += ctx.get(axi.arvalid & axi.arready)
            seen["lookups"] += ctx.get(link.port.lookups)
            if ctx.get(coder.failed):
                seen["failed"].append(clock + 1)
            if ctx.get(coder.o.valid):
                assert proceeds[clock - coder.latency]
                seen["codes"].append((clock, ctx.get(coder.o.p.data.as_value())))
            await ctx.tick()
            clock += 1

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen["lookups"] == len(patterns)
    clocks, codes = np.array(seen["codes"]).T
    right = codes == codebook.tables[0][patterns]
    return right, np.isin(clocks, seen["failed"]), seen["reads"], clocks[-1]


def plain_cache_misses(patterns, frequent):
    plan, patterns = CachePlan.of(FEATURE, CONFIG.cache_entries), np.array(patterns)
    owners, held, misses = plan.hot_tags(frequent), {}, 0
    for pattern, hot, recent in zip(
        patterns, plan.hot.slots_of(patterns), plan.recent.slots_of(patterns), strict=True
    ):
        place = ("hot", hot) if owners[hot] == plan.hot.tag(pattern) else ("recent", recent)
        misses += held.get(place) != pattern
        held[place] = pattern
    return misses


@pytest.mark.parametrize("stalls", [0, 0.4])
def test_codes_are_right_and_reads_are_those_of_a_plain_cache(stalls):
    rng = np.random.default_rng(1)
    common = rng.permutation(256)[:12]
    patterns = rng.choice(common, 1200)
    right, failed, reads, _ = run(patterns, Memory(30, 8), common[:4], stalls=stalls)
    assert right.all() and not failed.any()
    assert reads == plain_cache_misses(patterns, common[:4]) > 300


def test_repeats_of_a_miss_in_flight_share_its_read():
    right, _, reads, clocks = run(np.tile([201, 77], 150), Memory(200, 1), [77])
    assert right.all() and reads == 2
    assert clocks < 300 + 200 + 70


def test_a_miss_every_clock_costs_the_latency_only_once():
    patterns = np.arange(1000) * 37 % 256
    right, _, reads, clocks = run(patterns, Memory(300, 1))
    assert right.all() and reads > 900
    assert clocks < 1000 + 300 + 70


def test_a_failed_read_fails_its_sharers_and_is_then_forgotten():
    right, failed, _, _ = run(np.full(400, 201), Memory(30, 1), failures=1)
    assert failed[0] and (right | failed).all()
    assert not failed[100:].any()


def test_the_commonest_pattern_of_each_slot_is_the_hot_one():
    plan, frequent = CachePlan.of(Feature(coder="table"), 1 << 6), np.arange(5000) * 3301
    owners, slots = plan.hot_tags(frequent), plan.hot.slots_of(frequent)
    for slot in range(64):
        assert owners[slot] == frequent[slots == slot][0] >> 6
    # A slot and a tag name one pattern.
    assert len({*zip(slots, plan.hot.tag(frequent), strict=True)}) == len(frequent)
