"""Pipelined sums with constant weights, which share every common part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Value

from lqpkit_hw.pipeline import data_register


@dataclass(frozen=True, eq=False)
class Term:
    """An unsigned value of at most `top`, which is ready `clock` clocks after the inputs."""

    value: Any
    top: int
    clock: int = 0


Shifted = tuple[Term, int]  # the term times 2 to the given power


class Adders:
    """Collects the clocked `statements` of a network with one adder between registers.

    They are collected before elaboration, so that a component can state its latency.
    """

    def __init__(self) -> None:
        self.statements: list[Any] = []
        self._delays: dict[Term, Term] = {}
        self._sums: dict[tuple[Term, Term, int], Term] = {}

    def register(self, value: Any, bits: int, name: str) -> Any:
        register = data_register(bits, f"{name}{len(self.statements)}")
        self.statements.append(register.eq(value))
        return register

    def at(self, term: Term, clock: int) -> Any:
        """The term's value, delayed until `clock`."""
        while term.clock < clock:
            if term not in self._delays:
                value = self.register(term.value, len(term.value), "delay")
                self._delays[term] = Term(value, term.top, term.clock + 1)
            term = self._delays[term]
        return term.value

    def aligned(self, terms: Sequence[Term]) -> Any:
        """The terms side by side, when the last of them is ready."""
        clock = max(term.clock for term in terms)
        return Cat(self.at(term, clock) for term in terms)

    def weighted(self, terms: Sequence[tuple[Term, int]]) -> Shifted:
        """The sum of terms times positive weights.

        Adding bit plane by bit plane makes 3a + b into (a + b) + 2a, and a + 3b shares its a + b.
        """
        planes = []
        for bit in range(max(weight for _, weight in terms).bit_length()):
            if plane := [(term, bit) for term, weight in terms if weight >> bit & 1]:
                planes.append(self._total(plane))
        return self._total(planes)

    def mixed_radix(self, digits: Sequence[Term], radices: Sequence[int]) -> Term:
        """The number with these digits, the first being least significant."""
        if len(digits) == 1:
            return digits[0]
        middle = len(digits) // 2
        low = self.mixed_radix(digits[:middle], radices[:middle])
        high = self.mixed_radix(digits[middle:], radices[middle:])
        return self.weighted([(low, 1), (high, math.prod(radices[:middle]))])[0]

    def _total(self, parts: Sequence[Shifted]) -> Shifted:
        if len(parts) == 1:
            return parts[0]
        middle = len(parts) // 2
        (low, low_shift), (high, high_shift) = (
            self._total(parts[:middle]),
            self._total(parts[middle:]),
        )
        key = low, high, high_shift - low_shift
        if key not in self._sums:
            self._sums[key] = self._add(*key)
        return self._sums[key], low_shift

    def _add(self, low: Term, high: Term, shift: int) -> Term:
        clock, top = max(low.clock, high.clock), low.top + (high.top << shift)
        below, above = Value.cast(self.at(low, clock)), self.at(high, clock)
        if len(below) <= shift:
            return Term(Cat(below, Const(0, shift - len(below)), above), top, clock)
        total = Cat(below[:shift], below[shift:] + above)
        return Term(self.register(total, top.bit_length(), "sum"), top, clock + 1)
