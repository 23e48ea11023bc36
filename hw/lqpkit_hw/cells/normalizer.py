"""L1-sqrt to 8 bits: min(255, isqrt((votes << 16) // total))."""

from itertools import accumulate
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import SIZE_BITS, nested
from lqpkit_hw.cells.parts import clipped, one_of, product, registered
from lqpkit_hw.cells.plan import ROOT_BITS, CellPlan
from lqpkit_hw.pipeline import delayed


def total_bits(plan: CellPlan) -> int:
    return (plan.grid.full_vote * plan.feature.channels * plan.feature.halves).bit_length()


def cell_total(m: Module, plan: CellPlan, sizes: Any, beats: Any) -> tuple[Any, int]:
    """The sum of all bins of each beat's cell, or 1 if that is 0, and the clocks that it takes.

    Every pixel with a pattern votes, so the sum follows from where the cell lies in its frame, and
    is known before any bin has been read.
    """
    margins, marks = plan.feature.shape.margins, beats.p
    slot = Signal()
    x, y = Signal(range(plan.max_width + 1)), Signal(SIZE_BITS)
    with m.If(beats.valid & marks.row_end):
        m.d.sync += [x.eq(0), y.eq(Mux(marks.frame_end, 0, y + plan.size))]
        m.d.sync += slot.eq(slot ^ marks.frame_end)
    with m.Elif(beats.valid & marks.cell_end):
        m.d.sync += x.eq(x + plan.size)

    size = sizes[slot]
    across = _weight_sum(m, plan, x, size.width[: len(x)], margins.left, margins.right)
    down = _weight_sum(m, plan, y, size.height, margins.top, margins.bottom)
    total = product(m, across, down, plan.feature.channels * plan.feature.halves)
    at_least_one = total.value | (total.value == 0)
    return registered(m, at_least_one, total_bits(plan), "total"), _SUM_CLOCKS + total.clock + 1


_SUM_CLOCKS = 6


def _weight_sum(m: Module, plan: CellPlan, corner: Any, side: Any, low: int, high: int) -> Any:
    """Along one axis, the weights for the cell at `corner` of all but the margins' pixels."""
    span = plan.span
    weights = [span - abs(2 * at + 1 - span) if plan.bilinear else 1 for at in range(span)]
    sums = list(accumulate(weights, initial=0))
    bits, distance = sums[-1].bit_length(), signed(max(len(side), 8) + 2)
    corner, side = delayed(m, corner, 1, "corner"), delayed(m, side, 1, "side")

    def weight_before(edge: Any, offset: int, name: str) -> Any:
        pixels = registered(m, edge - corner, distance, name)
        pixels = registered(m, pixels + offset, distance, name)
        pixels = registered(m, clipped(pixels, span), range(span + 1), name)
        return delayed(m, one_of([Const(value, bits) for value in sums], pixels), 1, name)

    inside = weight_before(side, plan.reach - high, "end") - weight_before(
        0, plan.reach + low, "start"
    )
    return registered(m, inside, bits, "weight_sum")


class Normalizer(wiring.Component):
    """A beat a clock. `total` is at least 1, and at least each of `votes`."""

    latency = 2 * ROOT_BITS + 2

    def __init__(self, bins: int, vote_bits: int, total_bits: int) -> None:
        super().__init__(
            {
                "votes": In(nested(vote_bits, bins)),
                "total": In(total_bits),
                "values": Out(nested(ROOT_BITS, bins)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        totals = [self.total]
        for _ in range(2 * ROOT_BITS - 1):
            totals.append(delayed(m, totals[-1], 1, "total"))
        for votes, value in zip(self.votes, self.values, strict=True):
            m.d.comb += value.eq(_root(m, _quotient_bits(m, votes, totals)))
        return m


def _quotient_bits(m: Module, votes: Any, totals: list[Any]) -> list[Any]:
    """The binary fraction votes / total, highest bit first, bit n being n + 1 clocks late.

    A remainder that went negative is not restored: the next step adds instead of subtracting.
    Where votes equal the total every bit is 1, which is the saturation that the root needs.
    """
    bits, remainder, subtract = [], votes, Const(1, 1)
    width = len(totals[0]) + 1
    for total in totals:
        addend = Cat(total, Const(0, 1)) ^ subtract.replicate(width)
        remainder = registered(m, Cat(subtract, remainder)[:width] + addend, width, "remainder")
        subtract = ~remainder[-1]
        bits.append(subtract)
    return bits


def _root(m: Module, bits: list[Any]) -> Any:
    """The integer root of a number whose bits come one a clock. A root bit takes two clocks."""
    root, remainder = Cat(), Cat()
    for high, low in zip(bits[::2], bits[1::2], strict=True):
        radicand = Cat(low, delayed(m, high, 1, "high_bit"), remainder)
        trial = registered(m, radicand - Cat(1, 0, root), signed(len(root) + 4), "trial")
        fits, radicand = ~trial[-1], delayed(m, radicand, 1, "radicand")
        root = delayed(m, Cat(fits, delayed(m, root, 1, "root")), 1, "root")
        remainder = registered(m, Mux(fits, trial, radicand), len(root) + 1, "rest")
    return root
