"""The weight RAMs, the multipliers and the accumulators."""

from typing import Any

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lqpkit_hw.beats import TABLE_WRITE, flow, nested
from lqpkit_hw.cells.parts import registered, split
from lqpkit_hw.cells.plan import ROOT_BITS
from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed
from lqpkit_hw.scoring.parts import Taps, put, stored
from lqpkit_hw.scoring.plan import ScorePlan

# Block RAMs and multipliers lie in different rows of a chip, and each is slow: two registers.
TO_FACTORS = RAM_LATENCY + 1

Term = tuple[Any, Any]  # a signed value, and a carry that is still to be added to it


class Products(wiring.Component):
    """A step a clock. `sums[unit]` is complete `latency + unit` clocks after a cell's last step.

    For a classifier it is the cell's score. For a detector it covers one row of the window that
    ends at the cell: each cell's accumulators start from their left neighbours' sums.
    """

    def __init__(self, plan: ScorePlan, words: np.ndarray) -> None:
        self._plan = plan
        self._words = words.reshape(plan.units, plan.streams, plan.words, -1)
        self.latency = TO_FACTORS + 1 + ceil_log2(plan.streams * plan.width) + 1
        super().__init__(
            {
                "addresses": In(nested(range(plan.addresses), plan.streams)),
                "values": In(nested(ROOT_BITS, plan.streams, plan.width)),
                "first": In(1),
                "write": In(flow(TABLE_WRITE)),
                "sums": Out(nested(signed(plan.sum_bits(plan.outputs)), plan.units)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        addresses, values = Taps(m, self.addresses, "address"), Taps(m, self.values, "value")
        first = Taps(m, self.first, "first")
        place = self.write.p.address[: ceil_log2(self._words.size)]
        word = self.write.p.data[: plan.word_weights * plan.weight_bits]
        writes = [Taps(m, part, "write") for part in (self.write.valid, place, word)]
        for unit in range(plan.units):
            terms: list[list[Term]] = [[] for _ in range(plan.outputs)]
            for stream in range(plan.streams):
                write = [part[unit // 2 + 1] for part in writes]
                weights = self._weights(m, unit, stream, addresses[unit][stream], write)
                for at, value in enumerate(values[unit + TO_FACTORS][stream]):
                    own = weights[at * plan.outputs :][: plan.outputs]
                    for output, term in enumerate(_multiply(m, value, own)):
                        terms[output].append(term)
            total = self._accumulate(m, terms, first[unit + self.latency - 1])
            m.d.comb += self.sums[unit].eq(total)
        return m

    def _weights(
        self, m: Module, unit: int, stream: int, address: Any, write: list[Any]
    ) -> list[Any]:
        plan, (valid, place, word), weights = self._plan, write, []
        bits = ceil_log2(plan.addresses)
        for index, contents in enumerate(self._words[unit, stream]):
            number = (unit * plan.streams + stream) * plan.words + index
            init = contents[: plan.addresses].tolist()
            found, port = stored(m, f"weights{number}", len(word), len(init), address, init)
            selected = delayed(m, valid & (place[bits:] == number), 1, "selected")
            put(m, port, selected, *(delayed(m, each, 1, "put") for each in (place[:bits], word)))
            weights += split(delayed(m, found, 1, "weights"), plan.word_weights)
        return weights

    def _accumulate(self, m: Module, terms: list[list[Term]], first: Any) -> Any:
        left: Any = Const(0, signed(1))
        for output, addends in enumerate(terms):
            while len(addends) > 1:
                pairs = zip(addends[::2], addends[1::2], strict=True)
                addends = [_add(m, *pair) for pair in pairs]
            total = data_register(signed(self._plan.sum_bits(output + 1)), "total")
            m.d.sync += total.eq(_with_carry(Mux(first, left, total), *addends[0]))
            left = total
        return left


def _multiply(m: Module, value: Any, weights: list[Any]) -> list[Term]:
    """The value times each weight, a clock later. Two weights share a multiplier.

    A negative low product borrows one from the high one, and the carry pays it back.
    """
    factor, bits = Cat(value, 0).as_signed(), len(value) + len(weights[0])
    terms: list[Term] = []
    for low, high in zip(weights[::2], weights[1::2], strict=False):
        both = Cat(low, low[-1].replicate(len(value)), high).as_signed()
        product = registered(m, factor * both, 2 * bits, "products")
        terms += [
            (product[:bits].as_signed(), None),
            (product[bits:].as_signed(), product[bits - 1]),
        ]
    if len(weights) % 2:
        product = registered(m, factor * weights[-1].as_signed(), signed(bits), "product")
        terms.append((product, None))
    return terms


def _add(m: Module, left: Term, right: Term) -> Term:
    total = _with_carry(left[0], right[0], left[1])
    carry = None if right[1] is None else delayed(m, right[1], 1, "carry")
    return registered(m, total, signed(len(left[0]) + 1), "sum"), carry


def _with_carry(left: Any, right: Any, carry: Any) -> Any:
    if carry is None:
        return left + right
    return (Cat(carry, left).as_signed() + Cat(carry, right).as_signed()).shift_right(1)
