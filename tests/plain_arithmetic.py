"""The arithmetic of docs/arithmetic.md, stated slowly and with none of the package's code.

Images are (channels, rows, columns). Values are exact fractions of a pixel's least step.
"""

import math
import re
from fractions import Fraction

import numpy as np


def ring(radius):
    turns = [2 * math.pi * point / (8 * radius) for point in range(8 * radius)]
    return [(radius * math.cos(t), -radius * math.sin(t)) for t in turns]


def square_ring(r):
    """From due east, up the right side and on round anticlockwise."""
    path = [(r, -i) for i in range(r)] + [(r - i, -r) for i in range(2 * r)]
    path += [(-r, i - r) for i in range(2 * r)] + [(i - r, r) for i in range(2 * r)]
    return path + [(r, r - i) for i in range(r)]


def offset_pairs(geometry):
    """The (sample, reference) offsets of each digit."""
    if not isinstance(geometry, str):
        return [(offset, (0, 0)) for offset in geometry]
    name, diameter, opposed = re.fullmatch(r"([a-z]+)(\d+)(cs)?", geometry).groups()
    reach = int(diameter) // 2
    steps = [*range(-reach, 0), *range(1, reach + 1)]
    strips = {
        "h": [(i, 0) for i in steps],
        "v": [(0, i) for i in steps],
        "d": [(i, i) for i in steps],
        "a": [(-i, i) for i in steps],
    }
    runs = {
        "disk": [ring(radius) for radius in range(1, reach + 1)],
        "circ": [ring(reach)],
        "square": [square_ring(radius) for radius in range(1, reach + 1)],
    }.get(name) or [strips[letter] for letter in name]
    if opposed:
        return [((x, y), (-x, -y)) for run in runs for x, y in run[: len(run) // 2]]
    return [(offset, (0, 0)) for run in runs for offset in run]


def rounded(offset, subpixel):
    steps = int(abs(offset) * subpixel + 0.5)
    return Fraction(steps if offset > 0 else -steps, subpixel)


class Outside(Exception):
    pass


def pixel(plane, x, y):
    if not (0 <= y < plane.shape[0] and 0 <= x < plane.shape[1]):
        raise Outside
    return int(plane[y, x])


def sample(plane, x, y):
    return sum(
        (1 - abs(x - column)) * (1 - abs(y - row)) * pixel(plane, column, row)
        for row in {math.floor(y), math.ceil(y)}
        for column in {math.floor(x), math.ceil(x)}
    )


def haar_differences(plane, x, y):
    blocks = [
        [pixel(plane, x + left + i, y + top + j) for j in (0, 1) for i in (0, 1)]
        for top in (-2, 0)
        for left in (-2, 0)
    ]
    blocks.append([Fraction(sum(block), 4) for block in blocks])
    return [s for a, b, c, d in blocks for s in (a + b - c - d, a + c - b - d, a + d - b - c)]


def differences(plane, x, y, feature):
    if feature.geometry == "haar4":
        return haar_differences(plane, x, y)

    def at(offset):
        across, down = (rounded(value, feature.subpixel) for value in offset)
        return sample(plane, x + across, y + down)

    return [at(offset) - at(reference) for offset, reference in offset_pairs(feature.geometry)]


def quantize(difference, feature):
    """The digit of each half."""
    bits = feature.pixel_bits
    level = 2 ** (bits - 8) if feature.inclusive else Fraction(2**bits - 1, 255)
    taus = [Fraction(round(round(16 * tau) * level), 16) for tau in feature.tau]
    above, below = (
        sum(d >= tau if feature.inclusive else d > tau for tau in taus)
        for d in (difference, -difference)
    )
    if feature.quantizer == "binary":
        return [int(difference >= 0)]
    if feature.quantizer == "split":
        return [above, below]
    return [max(0, 2 * above - 1, 2 * below)]


def digits(planes, feature):
    """{(channel, y, x): digits of each half}, for the pixels whose samples are all inside."""
    found = {}
    for channel, y, x in np.ndindex(planes.shape):
        try:
            values = differences(planes[channel], x, y, feature)
        except Outside:
            continue
        found[channel, y, x] = list(zip(*(quantize(v, feature) for v in values), strict=True))
    return found


def number(values, radices):
    return sum(value * math.prod(radices[:k]) for k, value in enumerate(values))


def code(pattern, tree, tables, at=-1):
    node = tree[at]
    inputs = [code(pattern, tree, tables, child) for child in node.children]
    return int(tables[at][number(inputs or [pattern[k] for k in node.digits], node.radices)])


def codes(found, band):
    tree = band.feature.tree
    return {
        where: [code(p, tree, book.tables) for p, book in zip(halves, band.codebooks, strict=True)]
        for where, halves in found.items()
    }


def as_array(found):
    """(channels, halves, rows, columns, ...)"""
    channels, rows, columns = (sorted(set(axis)) for axis in zip(*found, strict=True))
    nested = [[[found[c, y, x] for x in columns] for y in rows] for c in channels]
    return np.moveaxis(np.array(nested, object), 3, 1)


def histogram(coded, feature, inside=lambda x, y: True):
    counts = np.zeros(feature.bins, int)
    for (_, y, x), halves in coded.items():
        for half, word in enumerate(halves):
            counts[half * feature.words + word] += inside(x, y)
    return counts


def halve(planes):
    channels, rows, columns = planes.shape
    result = np.zeros((channels, rows // 2, columns // 2), planes.dtype)
    for c, y, x in np.ndindex(result.shape):
        result[c, y, x] = (int(planes[c, 2 * y : 2 * y + 2, 2 * x : 2 * x + 2].sum()) + 2) >> 2
    return result


def cells(coded, feature, height, width, size, votes):
    def weight(x, i):
        if votes == "hard":
            return int(x // size == i)
        return max(0, 2 * size - abs(2 * x + 1 - (2 * size * i + size)))

    result = np.zeros((height // size, width // size, feature.bins), int)
    for (_, y, x), halves in coded.items():
        for row, column in np.ndindex(result.shape[:2]):
            if vote := weight(y, row) * weight(x, column):
                for half, word in enumerate(halves):
                    result[row, column, half * feature.words + word] += vote
    return result


def l1sqrt8(cell):
    total = sum(map(int, cell))
    return [min(255, math.isqrt((int(votes) << 16) // total)) if total else 0 for votes in cell]
