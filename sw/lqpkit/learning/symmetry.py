"""How turning or mirroring an image moves the digits of a pattern, worked out from the taps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lqpkit.errors import InputError
from lqpkit.feature import Feature
from lqpkit.geometry import Geometry, Tap

_MOST_TURNS = 24
_ROUNDING = 0.36  # how far, in pixels, rounding to quarters can put a sample from its turned twin


@dataclass(frozen=True)
class Move:
    """Digit i of the moved pattern is digit `sources[i]` of the original, times `signs[i]`."""

    sources: tuple[int, ...]
    signs: tuple[int, ...]

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return vectors[..., list(self.sources)] * np.array(self.signs, vectors.dtype)

    def then(self, other: "Move") -> "Move":
        signs = other.apply(np.array(self.signs))
        return Move(tuple(self.sources[i] for i in other.sources), tuple(signs.tolist()))


def mirror(shape: Geometry) -> Move | None:
    """The left-right mirror, if the geometry has it."""
    return _exact_move(shape, lambda x, y: (-x, y))


def symmetry_group(feature: Feature) -> list[Move]:
    """Every move that must leave a code unchanged, the identity first."""
    found = {
        "reflection": [mirror(feature.shape)],
        "rotation": [_finest_turn(feature.shape)],
    }
    found |= {"none": [], "both": found["reflection"] + found["rotation"]}
    generators = [move for move in found[feature.symmetry] if move]
    name = feature.geometry if isinstance(feature.geometry, str) else "this list of offsets"
    if len(generators) < len(found[feature.symmetry]):
        lacking = "a left-right mirror" if feature.symmetry == "reflection" else "a quarter turn"
        lacking += " and a mirror" if feature.symmetry == "both" else ""
        raise InputError(f"{name} does not map onto itself under {lacking}; use no such symmetry")
    if feature.radix == 2 and any(-1 in move.signs for move in generators):
        raise InputError(
            f"that symmetry reverses comparisons of {name}, which a {feature.quantizer} pattern "
            "cannot express; use the ternary quantizer"
        )
    return _closure(generators, feature.digits)


def _closure(generators: list[Move], digits: int) -> list[Move]:
    group = [Move(tuple(range(digits)), (1,) * digits)]
    for move in group:  # grows until nothing is new
        for generator in generators:
            if (product := move.then(generator)) not in group:
                group.append(product)
    return group


def _exact_move(shape: Geometry, transform: Callable[[int, int], tuple[int, int]]) -> Move | None:
    left, right, top, bottom = shape.margins

    def placed(taps: tuple[Tap, ...], move: Callable[[int, int], tuple[int, int]]) -> frozenset:
        # In half pixels from the window's middle, which for an even window lies between pixels.
        return frozenset(
            (move(2 * x + left - right, 2 * y + top - bottom), weight) for x, y, weight in taps
        )

    def sums(move: Callable[[int, int], tuple[int, int]]) -> list[tuple[frozenset, frozenset]]:
        return [(placed(d.sample, move), placed(d.reference, move)) for d in shape.digits]

    before, after = sums(lambda x, y: (x, y)), sums(transform)
    places = {pair[::-1]: (digit, -1) for digit, pair in enumerate(before)}
    places |= {pair: (digit, +1) for digit, pair in enumerate(before)}
    if not all(pair in places for pair in after):
        return None
    sources, signs = zip(*(places[pair] for pair in after), strict=True)
    return Move(sources, signs) if len(set(sources)) == len(sources) else None


def _finest_turn(shape: Geometry) -> Move | None:
    """The quarter turn or, for round rings, the least step of which it is a multiple."""
    quarter = _exact_move(shape, lambda x, y: (y, -x))
    for steps in range(_MOST_TURNS // 4, 1, -1):
        if quarter and (step := _rounded_turn(shape, 4 * steps)):
            powers = _closure([step], len(shape.digits))
            if len(powers) == 4 * steps and powers[steps] == quarter:
                return step
    return quarter


def _rounded_turn(shape: Geometry, turns: int) -> Move | None:
    def middle(taps: tuple[Tap, ...]) -> complex:
        return sum(complex(x, -y) * weight for x, y, weight in taps) / shape.scale

    ends = np.array([[middle(digit.sample), middle(digit.reference)] for digit in shape.digits])
    turned = ends * np.exp(2j * np.pi / turns)
    gaps = np.abs(turned[:, None] - np.vstack([ends, ends[:, ::-1]])).max(2)
    reversed_, sources = np.divmod(gaps.argmin(1), len(ends))
    if gaps.min(1).max() > _ROUNDING or len(set(sources)) < len(ends):
        return None
    return Move(tuple(sources.tolist()), tuple((1 - 2 * reversed_).tolist()))
