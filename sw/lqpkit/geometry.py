"""Geometries: which weighted sums of pixels each digit of a pattern compares."""

import math
import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from lqpkit.errors import InputError

MAX_REACH = 15
MAX_DIGITS = 128
NAMES = "diskN, circN, squareN, haar4, or strips such as h5, hv7, hvda5 and hvda9cs"

Offset = tuple[float, float]  # x to the right, y down

_STRIPS = {"h": (1, 0), "v": (0, 1), "d": (1, 1), "a": (-1, 1)}
_NAME = re.compile(r"(disk|circ|square|(?=[hvda])h?v?d?a?)(\d{1,3})(cs)?")


class Tap(NamedTuple):
    x: int
    y: int
    weight: int


class Margins(NamedTuple):
    """How many pixels at each edge of an image have no pattern."""

    left: int
    right: int
    top: int
    bottom: int


@dataclass(frozen=True)
class Digit:
    """The difference `sample - reference`. Both are sums of pixels with positive weights."""

    sample: tuple[Tap, ...]
    reference: tuple[Tap, ...]
    angle: float  # in turns, anticlockwise from east; the cascade groups digits by it


@dataclass(frozen=True)
class Geometry:
    digits: tuple[Digit, ...]  # digit 0 is the least significant
    scale: int  # the weight of one whole pixel: a power of two, at least 16

    @cached_property
    def margins(self) -> Margins:
        taps = [Tap(0, 0, 0), *(t for d in self.digits for t in d.sample + d.reference)]
        xs, ys = [tap.x for tap in taps], [tap.y for tap in taps]
        return Margins(-min(xs), max(xs), -min(ys), max(ys))

    @cached_property
    def window(self) -> tuple[int, int]:
        """Rows and columns of the smallest image that has a pattern."""
        left, right, top, bottom = self.margins
        return top + bottom + 1, left + right + 1

    def check(self) -> None:
        """Refuse a stored geometry that no name or list of offsets could have given."""
        sums = [taps for digit in self.digits for taps in (digit.sample, digit.reference)]
        if (
            self.scale not in [1 << bits for bits in range(4, 17)]
            or max(self.margins) > MAX_REACH
            or any(tap.weight <= 0 for taps in sums for tap in taps)
            or not all(0 < sum(tap.weight for tap in taps) <= 2 * self.scale for taps in sums)
        ):
            raise InputError("the geometry's taps are out of range")


@cache
def build_geometry(layout: str | tuple[Offset, ...], subpixel: int = 4) -> Geometry:
    """The geometry of a name or a list of offsets, which are rounded to 1 / `subpixel`."""
    scale = max(16, subpixel**2)
    if layout == "haar4":
        return Geometry(_haar_digits(scale), scale)
    offsets, opposed = _named_offsets(layout) if isinstance(layout, str) else (layout, False)
    if not 1 <= len(offsets) <= MAX_DIGITS:
        raise InputError(f"a geometry has 1 to {MAX_DIGITS} samples, not {len(offsets)}")
    digits = []
    for x, y in offsets:
        if not (abs(x) <= MAX_REACH and abs(y) <= MAX_REACH):
            raise InputError(f"offset {x:g},{y:g} is not within {MAX_REACH} pixels of the centre")
        sample = _bilinear_taps(x, y, subpixel, scale)
        reference = _bilinear_taps(-x * opposed, -y * opposed, subpixel, scale)
        if sample == reference:
            raise InputError(f"offset {x:g},{y:g} rounds to the centre, so it compares nothing")
        digits.append(Digit(sample, reference, _angle(x, y)))
    return Geometry(tuple(digits), scale)


def _named_offsets(name: str) -> tuple[tuple[Offset, ...], bool]:
    match = _NAME.fullmatch(name)
    if not match:
        raise InputError(f"unknown geometry {name!r}; use {NAMES}")
    shape, diameter, opposed = match[1], int(match[2]), bool(match[3])
    if diameter % 2 == 0 or not 3 <= diameter <= 2 * MAX_REACH + 1:
        raise InputError(f"the diameter of {name} must be odd, from 3 to {2 * MAX_REACH + 1}")
    reach = diameter // 2
    if shape in ("disk", "circ", "square"):
        ring = _square_ring if shape == "square" else _round_ring
        runs = [ring(radius) for radius in range(reach if shape == "circ" else 1, reach + 1)]
    else:
        steps = [step for step in range(-reach, reach + 1) if step]
        runs = [
            [(x * step, y * step) for step in steps] for x, y in map(_STRIPS.__getitem__, shape)
        ]
    # The second half of each ring or strip lies opposite its first half.
    return tuple(at for run in runs for at in (run[: len(run) // 2] if opposed else run)), opposed


def _round_ring(radius: int) -> list[Offset]:
    angles = [math.tau * point / (8 * radius) for point in range(8 * radius)]
    return [(radius * math.cos(angle), -radius * math.sin(angle)) for angle in angles]


def _square_ring(radius: int) -> list[Offset]:
    span = range(-radius, radius + 1)
    ring: list[Offset] = [(x, y) for y in span for x in span if max(abs(x), abs(y)) == radius]
    return sorted(ring, key=lambda offset: _angle(*offset))


def _angle(x: float, y: float) -> float:
    return round(math.atan2(-y, x) / math.tau, 9) % 1


def _bilinear_taps(x: float, y: float, subpixel: int, scale: int) -> tuple[Tap, ...]:
    def neighbours(offset: float) -> list[tuple[int, int]]:
        # Halves round away from the centre, which keeps a symmetric geometry symmetric.
        steps = int(math.copysign(math.floor(abs(offset) * subpixel + 0.5), offset))
        pixel, fraction = divmod(steps, subpixel)
        return [(pixel, subpixel - fraction), (pixel + 1, fraction)]

    return tuple(
        Tap(column, row, across * down * scale // subpixel**2)
        for row, down in neighbours(y)
        for column, across in neighbours(x)
        if across and down
    )


def _haar_digits(scale: int) -> tuple[Digit, ...]:
    def haar_sums(x: int, y: int, side: int, angle: float) -> list[Digit]:
        def quarter(column: int, row: int) -> tuple[Tap, ...]:
            return tuple(
                Tap(x + column * side + across, y + row * side + down, scale // side**2)
                for down in range(side)
                for across in range(side)
            )

        a, b, c, d = quarter(0, 0), quarter(1, 0), quarter(0, 1), quarter(1, 1)
        return [Digit(a + b, c + d, angle), Digit(a + c, b + d, angle), Digit(a + d, b + c, angle)]

    corners = [haar_sums(x, y, 1, _angle(x + 1, y + 1)) for y in (-2, 0) for x in (-2, 0)]
    return tuple(digit for block in (*corners, haar_sums(-2, -2, 2, 0.5)) for digit in block)
