"""The pieces of the link and the self-test that need no compiled simulator."""

import numpy as np
import pytest
from amaranth.sim import Simulator

from lqpkit.errors import InputError
from lqpkit_boards import pattern, protocol
from lqpkit_boards.gateware.pll import Ecp5Pll, GowinPll, Ice40Pll, XilinxPll
from lqpkit_boards.gateware.top import clocks_a_bit
from lqpkit_boards.gateware.uart import Receiver


def test_a_frame_ends_in_the_published_crc_of_its_packet():
    assert protocol.frame(b"123456789") == b"~123456789" + (0xCBF43926).to_bytes(4, "little") + b"~"


def test_any_packet_survives_framing_and_damage_never_makes_another():
    rng = np.random.default_rng(0)
    for _ in range(300):
        packet = rng.choice([0x7E, 0x7D, 0x5E, 0x5D, 0, 255], rng.integers(1, 20)).tolist()
        body = bytearray(protocol.frame(bytes(packet))[1:-1])
        assert protocol.FLAG not in body
        assert protocol.unframe(bytes(body)) == bytes(packet)
        at = rng.integers(len(body))
        assert protocol.unframe(bytes(body[:at] + body[at + 1 :])) in (None, bytes(packet))
        body[at] ^= 1 << rng.integers(8)
        assert protocol.unframe(bytes(body)) is None


def test_the_noise_is_prbs31():
    bits = pattern.noise(5000)
    assert np.array_equal(bits[31:], bits[:-31] ^ bits[3:-28])
    assert 0.45 < bits.mean() < 0.55


@pytest.mark.parametrize("sender_period", [24.3, 25, 25.7])
def test_the_receiver_follows_a_sender_that_is_almost_3_percent_off(sender_period):
    sent, got = [0x00, 0xFF, 0x55, 0x80, 0x01, 0x7E], []
    line = [1, *(bit for byte in sent for bit in (0, *(byte >> n & 1 for n in range(8)), 1)), 1]
    receiver = Receiver(25)

    async def bench(ctx):
        for clock in range(int(len(line) * sender_period)):
            ctx.set(receiver.rx, line[int(clock / sender_period)])
            *_, valid, byte = await ctx.tick().sample(receiver.o.valid, receiver.o.payload)
            got.extend([byte] * valid)

    simulator = Simulator(receiver)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert got == sent


def test_a_baud_rate_that_the_clock_cannot_make_is_refused():
    assert clocks_a_bit(30, 115_200) == 260
    with pytest.raises(InputError, match="4,000,000 baud cannot be made from 30 MHz"):
        clocks_a_bit(30, 4_000_000)


# The first four are what ecppll, icepll and gowin_pll choose.
@pytest.mark.parametrize(
    ("kind", "oscillator", "wanted", "made", "dividers"),
    [
        (Ecp5Pll, 25, 100, 100, (1, 4, 6)),
        (Ecp5Pll, 25, 50, 50, (1, 2, 12)),
        (Ice40Pll, 12, 30, 30, (1, 80, 32)),
        (GowinPll, 27, 60, 60, (9, 20, 16)),
        (XilinxPll, 100, 125, 125, (1, 10, 8)),
        (Ecp5Pll, 25, 95, 87.5, (2, 7, 7)),
    ],
)
def test_a_pll_makes_the_fastest_clock_up_to_the_one_wanted(
    kind, oscillator, wanted, made, dividers
):
    pll = kind(oscillator, wanted)
    assert (pll.mhz, pll.dividers) == (made, dividers)
