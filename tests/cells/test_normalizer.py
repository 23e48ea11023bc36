from math import isqrt

import numpy as np
from amaranth.sim import Simulator

from lqpkit_hw.cells.normalizer import Normalizer


def test_roots_are_exact_on_both_sides_of_every_step():
    rng, cases = np.random.default_rng(0), [(0, 1), (1, 1), (65535, 65535), (1, 65535)]
    for root in range(1, 257):
        total = int(rng.integers(1, 1 << 16))
        least = -(-root * root * total >> 16)
        cases += [(least, total), (least - 1, total)]
    normalizer, found = Normalizer(1, 16, 16), []

    async def testbench(ctx):
        for votes, total in cases + cases[: normalizer.latency]:
            ctx.set(normalizer.votes[0], votes)
            ctx.set(normalizer.total, total)
            found.append(ctx.get(normalizer.values[0]))
            await ctx.tick()

    simulator = Simulator(normalizer)
    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()
    expected = [min(255, isqrt((votes << 16) // total)) for votes, total in cases]
    assert found[normalizer.latency :] == expected
