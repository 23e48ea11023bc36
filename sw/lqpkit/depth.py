"""How many bits an image's numbers stand for, and the step from one depth to another."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lqpkit.errors import InputError, require_range

DEPTH_VARIABLE = "LQPKIT_DEPTH"
SURELY_16_BITS = 1 << 14  # anything darker could be a 14-bit sensor's full range


@dataclass(frozen=True)
class Levels:
    """What one pass over an image of numbers wider than a byte shows."""

    peak: int
    widened: bool  # every value is 256 times, or every value 257 times, an 8-bit level


def survey(strips: Iterable[np.ndarray]) -> Levels:
    peak, shifted, repeated = 0, True, True
    for strip in strips:
        peak = max(peak, int(strip.max(initial=0)))
        shifted = shifted and not (strip & 255).any()
        repeated = repeated and np.array_equal(strip & 255, strip >> 8)
    return Levels(peak, shifted or repeated)


def stated_depth(depth: int | None) -> int | None:
    """The depth that the caller gave, or else the environment."""
    text = os.environ.get(DEPTH_VARIABLE, "").strip()
    if depth is None and not text:
        return None
    value = depth if depth is not None else int(text) if text.isdecimal() else text
    require_range("depth", value, 8, 16)
    return int(value)


def infer_depth(levels: Levels, pixel_bits: int, name: str) -> int:
    """The depth of an image that is held in 16 bits and does not say how many it uses."""
    if pixel_bits > 8 and levels.peak < 1 << pixel_bits:
        return pixel_bits
    if levels.widened or levels.peak >= SURELY_16_BITS:
        return 16
    least = max(8, levels.peak.bit_length())
    raise InputError(
        f"the depth of {name} is ambiguous: its 16-bit values reach only {levels.peak}, so it may "
        f"have {least} to 16 bits; state it, as in {DEPTH_VARIABLE}={least}"
    )


def pixel_type(bits: int) -> type[np.unsignedinteger]:
    return np.uint8 if bits == 8 else np.uint16


def rescale(pixels: np.ndarray, depth: int, bits: int) -> np.ndarray:
    """Drop low bits, or append zeros. Only 8 to 16 bits repeats the byte, as PNG does."""
    if bits < depth:
        pixels = pixels >> depth - bits
    elif bits > depth:
        pixels = pixels * np.uint16(257 if bits - depth == 8 else 1 << bits - depth)
    return pixels.astype(pixel_type(bits), copy=False)


def whole_numbers(array: np.ndarray, name: str) -> tuple[np.ndarray, int | None]:
    """Any numeric array as unsigned pixels, with their depth where the type implies it."""
    kind = array.dtype.kind
    if kind == "b":
        return (array != 0) * np.uint8(255), 8
    if kind not in "uif":
        raise InputError(f"{name} must hold numbers, not {array.dtype}")
    low, high = array.min(initial=0), array.max(initial=0)
    if kind == "f" and low >= 0 and high <= 1:
        return np.rint(array * np.float32(65535)).astype(np.uint16), 16
    if not (low >= 0 and float(high) <= 65535) or (kind == "f" and (array % 1).any()):
        raise InputError(
            f"{name} holds values from {low:g} to {high:g}; pixels must be whole numbers "
            "from 0 to 65535, or fractions from 0 to 1"
        )
    if high <= 255 and array.dtype.itemsize != 2:
        return array.astype(np.uint8), None
    return array.astype(np.uint16), None
