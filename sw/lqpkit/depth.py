"""How many bits an image's numbers stand for, and the step from one depth to another."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lqpkit.errors import InputError, require_range

DEPTH_VARIABLE = "LQPKIT_DEPTH"
SURELY_16_BITS = 1 << 14  # anything darker could be a 14-bit sensor's full range

Holder = Literal["file", "words", "numbers", "fractions"]  # words are 16-bit integers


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


def infer_depth(levels: Levels, pixel_bits: int, name: str, holder: Holder) -> int:
    """The depth of an image that is held in more than a byte and does not say what it uses."""
    fits = levels.peak < 1 << pixel_bits
    if fits and pixel_bits > 8:
        # A dark 16-bit copy would fit too. An array is a frame for the core, so it is exempt.
        if not (holder == "file" and levels.widened and levels.peak):
            return pixel_bits
    elif fits and holder == "numbers":
        return 8
    elif levels.widened or levels.peak >= SURELY_16_BITS:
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


def holds_fractions(array: np.ndarray, name: str) -> bool:
    """Whether white is 1. Refuses numbers that cannot be pixels."""
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} must hold numbers, not {array.dtype}")
    low, high = float(array.min(initial=0)), float(array.max(initial=0))
    fractions = array.dtype.kind in "bf" and high <= 1
    whole = array.dtype.kind != "f" or fractions or not any((row % 1).any() for row in array)
    if not (low >= 0 and high <= 65535 and whole):
        raise InputError(
            f"{name} holds values from {low:g} to {high:g}; pixels must be whole numbers "
            "from 0 to 65535, or fractions from 0 to 1"
        )
    return fractions


def as_16_bits(numbers: np.ndarray, holder: Holder) -> np.ndarray:
    if holder == "fractions":
        numbers = np.rint(numbers * np.float32(65535))
    return numbers.astype(np.uint16, copy=False)
