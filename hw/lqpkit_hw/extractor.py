"""Computes the digits of each lane's pattern, for any geometry and quantizer."""

import math
from itertools import groupby, product
from typing import Any

from amaranth.hdl import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit.feature import Feature
from lqpkit.geometry import Digit, Tap
from lqpkit.quantizer import Test
from lqpkit_hw.adders import Adders, Shifted, Term
from lqpkit_hw.beats import SLOTS, flow, nested, pattern_layout, thresholds_layout, window_layout
from lqpkit_hw.pipeline import pass_marks


class Extractor(wiring.Component):
    """Windows in, patterns out, a beat a clock. The latency depends on the geometry's weights.

    thresholds: the feature's thresholds for each slot's frame.
    """

    def __init__(self, feature: Feature, lanes: int) -> None:
        super().__init__(
            {
                "i": In(flow(window_layout(feature, lanes))),
                "o": Out(flow(pattern_layout(feature, lanes))),
                "thresholds": In(nested(thresholds_layout(feature), SLOTS)),
            }
        )
        self._feature, self._margins = feature, feature.shape.margins
        self._adders = Adders()
        self._pixels: dict[tuple[int, int, int], Term] = {}
        self._limits: dict[int | None, Term] = {}
        self._bounds: dict[tuple[Shifted, int, int | None], Term] = {}
        self._digits = [
            self._quantize(tests, digit, lane, channel)
            for lane, channel in product(range(lanes), range(feature.channels))
            for tests, digit in product(feature.rule.halves, feature.shape.digits)
        ]
        self.latency = max(digit.clock for digit in self._digits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.o.p.data.eq(self._adders.aligned(self._digits))
        m.d.sync += self._adders.statements
        pass_marks(m, self.i, self.o, self.latency)
        return m

    def _quantize(self, tests: tuple[Test, ...], digit: Digit, lane: int, channel: int) -> Term:
        sample, reference = (self._sum(t, lane, channel) for t in (digit.sample, digit.reference))
        outcomes = [self._passes(test, sample, reference) for test in tests]
        if len(tests) == 1:
            return outcomes[0]
        clock, value = max(outcome.clock for outcome in outcomes), 0
        for test, outcome in zip(tests, outcomes, strict=True):
            value = Mux(self._adders.at(outcome, clock), test.digit, value)
        top = self._feature.radix - 1
        return Term(self._adders.register(value, top.bit_length(), "digit"), top, clock + 1)

    def _sum(self, taps: tuple[Tap, ...], lane: int, channel: int) -> Shifted:
        """Down each column and then across, so that lanes and samples share interpolations."""
        columns = []
        for x, group in groupby(sorted(taps), key=lambda tap: tap.x):
            column = list(group)
            common = math.gcd(*(tap.weight for tap in column))
            pixels = [(self._pixel(lane + x, t.y, channel), t.weight // common) for t in column]
            total, shift = self._adders.weighted(pixels)
            columns.append((total, common << shift))
        return self._adders.weighted(columns)

    def _pixel(self, x: int, y: int, channel: int) -> Term:
        value = self.i.p.data[x + self._margins.left][y + self._margins.top][channel]
        return self._pixels.setdefault((x, y, channel), Term(value, (1 << len(value)) - 1))

    def _passes(self, test: Test, sample: Shifted, reference: Shifted) -> Term:
        """Both signs come down to `sample > bound`, in which the sample's zero bits drop out."""
        (value, shift), bound = sample, self._bound(test, reference)
        clock = max(value.clock, bound.clock)
        high_bits = self._adders.at(bound, clock).as_signed().shift_right(shift)
        exceeds = (high_bits - self._adders.at(value, clock))[len(high_bits) - 1]
        if test.sign < 0:
            exceeds = ~exceeds
        return Term(self._adders.register(exceeds, 1, "passed"), 1, clock + 1)

    def _bound(self, test: Test, reference: Shifted) -> Term:
        """In two's complement, and wide enough to take any sample away from."""
        key = reference, test.sign, test.threshold
        if key not in self._bounds:
            (value, shift), limit = reference, self._limit(test)
            clock = max(value.clock, limit.clock)
            centre = self._adders.at(value, clock).shift_left(shift)
            offset = self._adders.at(limit, clock).as_signed()
            # sample < centre - limit is the opposite of sample > centre - limit - 1.
            bound = centre + (offset if test.sign > 0 else ~offset)
            top = (value.top << shift) + limit.top + 1
            register = self._adders.register(bound, top.bit_length() + 1, "bound")
            self._bounds[key] = Term(register, top, clock + 1)
        return self._bounds[key]

    def _limit(self, test: Test) -> Term:
        """In two's complement, since an inclusive test of zero has the limit -1."""
        if test.threshold not in self._limits:
            feature, slot = self._feature, self.i.p.marks.slot
            thresholds: Any = [
                Mux(slot, *pair) for pair in zip(*self.thresholds[::-1], strict=True)
            ]
            top = max(0, feature.limit(test, [(16 << feature.pixel_bits) - 1] * len(thresholds)))
            limit = self._adders.register(
                feature.limit(test, thresholds), top.bit_length() + 1, "limit"
            )
            self._limits[test.threshold] = Term(limit, top, 1)
        return self._limits[test.threshold]
