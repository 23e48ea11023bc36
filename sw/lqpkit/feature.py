"""The one description of a feature, which drives the model, the hardware and the checks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Real

from lqpkit.errors import InputError, require_choice, require_range
from lqpkit.geometry import Geometry, Offset, build_geometry
from lqpkit.quantizer import QUANTIZERS, Quantizer, Test
from lqpkit.tree import Tree, cascade_tree, check_tree, direct_tree

CODERS = ("auto", "table", "cascade", "uniform")
COLORS = ("grey", "rgb")
SYMMETRIES = ("none", "reflection", "rotation", "both")
MAX_WORDS = 4096
MAX_OCTAVES = 6
MAX_TABLE_ENTRIES = 1 << 26
AUTO_TABLE_ENTRIES = 1 << 13


@dataclass(frozen=True)
class Feature:
    """What to compare around each pixel, and how to code the result.

    geometry:   a name such as `disk5`, or (x, y) offsets, also as text: "1,0 0,-1.5".
    quantizer:  `binary`, `ternary`, `split` or `five`.
    tau:        the threshold in 8-bit grey levels, at any depth; two for `five`.
    words:      codes in each half of the histogram.
    coder:      `table`, `cascade`, `uniform` (the fixed table of LBP and LTP, which sets `words`),
                or `auto`: a table for small patterns and a cascade for large ones.
    sub_words:  codes of each inner table of a cascade.
    subpixel:   offsets are rounded to 1 / `subpixel` of a pixel.
    symmetry:   the turns or mirrorings of a pattern that must share its code.
    inclusive:  a difference equal to the threshold passes it, as in LTP.
    """

    geometry: str | tuple[Offset, ...] = "disk5"
    quantizer: str = "split"
    tau: float | tuple[float, ...] | None = None
    words: int = 100
    coder: str = "auto"
    sub_words: int = 64
    octaves: int = 1
    color: str = "grey"
    pixel_bits: int = 8
    subpixel: int = 4
    symmetry: str = "none"
    inclusive: bool = False

    def __post_init__(self) -> None:
        require_choice("quantizer", self.quantizer, QUANTIZERS)
        require_choice("coder", self.coder, CODERS)
        require_choice("color", self.color, COLORS)
        require_choice("symmetry", self.symmetry, SYMMETRIES)
        require_choice("subpixel", self.subpixel, [1 << bits for bits in range(9)])
        require_range("words", self.words, 2, MAX_WORDS)
        require_range("sub-words", self.sub_words, 2, 256)
        require_range("octaves", self.octaves, 1, MAX_OCTAVES)
        require_range("pixel-bits", self.pixel_bits, 8, 16)
        # Equal features must compare, hash and serialise equally, however they were spelled.
        for name in ("words", "sub_words", "octaves", "pixel_bits", "subpixel"):
            object.__setattr__(self, name, int(getattr(self, name)))
        object.__setattr__(self, "geometry", _plain_geometry(self.geometry))
        object.__setattr__(self, "tau", _plain_tau(self.tau, self.quantizer))
        if self.coder == "uniform":
            object.__setattr__(self, "words", self.digits * (self.digits - 1) + 3)
        self._check_coder()

    def _check_coder(self) -> None:
        if self.coder == "uniform" and (self.radix != 2 or self.symmetry != "none"):
            raise InputError("the uniform coder needs a binary or split quantizer and no symmetry")
        if self.symmetry != "none" and not self.direct:
            raise InputError("symmetry is compiled into a direct table: use the table coder")
        if self.direct and self.possible_patterns > MAX_TABLE_ENTRIES:
            raise InputError(
                f"a direct table of {self.radix}^{self.digits} entries is over the limit of 2^26; "
                "use the cascade coder"
            )
        most = self.tree[-1].entries
        if self.words > most:
            raise InputError(f"this coder tells only {most} patterns apart, so use fewer words")

    @cached_property
    def shape(self) -> Geometry:
        return build_geometry(self.geometry, self.subpixel)

    @property
    def rule(self) -> Quantizer:
        return QUANTIZERS[self.quantizer]

    @property
    def digits(self) -> int:
        return len(self.shape.digits)

    @property
    def radix(self) -> int:
        return self.rule.radix

    @property
    def possible_patterns(self) -> int:
        return int(self.radix**self.digits)

    @property
    def has_pattern_numbers(self) -> bool:
        """Whether a whole pattern fits one 64-bit number."""
        return self.possible_patterns <= 1 << 64

    @property
    def min_size(self) -> tuple[int, int]:
        """Rows and columns of the smallest image that holds the window at every octave."""
        rows, columns = self.shape.window
        return rows << self.octaves - 1, columns << self.octaves - 1

    @property
    def halves(self) -> int:
        return len(self.rule.halves)

    @property
    def channels(self) -> int:
        return 3 if self.color == "rgb" else 1

    @property
    def bins(self) -> int:
        """Histogram bins of one octave."""
        return self.halves * self.words

    @cached_property
    def direct(self) -> bool:
        """Whether one table holds the code of every pattern."""
        if self.coder == "auto":
            return self.possible_patterns <= AUTO_TABLE_ENTRIES or self.symmetry != "none"
        return self.coder != "cascade"

    @cached_property
    def tree(self) -> Tree:
        if self.direct:
            return direct_tree(self.digits, self.radix, self.words)
        angles = [digit.angle for digit in self.shape.digits]
        return cascade_tree(angles, self.radix, self.words, self.sub_words)

    @property
    def table_bits(self) -> int:
        """The size of one octave's tables."""
        return self.halves * sum(node.entries * node.word_bits for node in self.tree)

    @cached_property
    def thresholds(self) -> tuple[int, ...]:
        """Tau in sixteenths of a pixel's least step."""
        # An 8-bit level widens to 16 bits as 256 or 257 times itself. Taking the larger step for
        # a strict test and the smaller for an inclusive one leaves ties as they were in both.
        level = 2 ** (self.pixel_bits - 8) if self.inclusive else (2**self.pixel_bits - 1) / 255
        assert isinstance(self.tau, tuple)
        return tuple(round(round(16 * tau) * level) for tau in self.tau)

    def pinned(self, shape: Geometry, tree: Tree, thresholds: tuple[int, ...]) -> "Feature":
        """This feature as a model file spelled it out, whatever this release would derive."""
        shape.check()
        check_tree(tree, len(shape.digits), self.radix, self.words)
        in_range = all(0 <= threshold < 16 << self.pixel_bits for threshold in thresholds)
        if len(thresholds) != len(self.thresholds) or not in_range:
            raise InputError("the thresholds do not fit the quantizer")
        feature = replace(self)
        vars(feature).update(shape=shape, tree=tree, thresholds=thresholds)
        vars(feature)["direct"] = len(tree) == 1 and self.coder != "cascade"
        return feature

    def limit(self, test: Test, thresholds: Sequence[int] | None = None) -> int:
        """The test passes where `test.sign * (sample - reference)` is greater than this.

        The hardware passes its run-time thresholds through the same expression.
        """
        if test.threshold is None:
            return -1
        threshold = (self.thresholds if thresholds is None else thresholds)[test.threshold]
        return (threshold << (self.shape.scale // 16).bit_length() - 1) - int(self.inclusive)


def _plain_geometry(geometry: str | Iterable[Offset]) -> str | tuple[Offset, ...]:
    if isinstance(geometry, str) and "," not in geometry:
        return geometry.strip().lower()
    try:
        if isinstance(geometry, str):
            numbers = [float(part) for part in re.findall(r"[^\s,;()\[\]]+", geometry)]
            geometry = list(zip(numbers[::2], numbers[1::2], strict=True))
        return tuple((float(x), float(y)) for x, y in geometry)
    except (TypeError, ValueError):
        raise InputError('offsets must be pairs of numbers, such as "1,0 0,-1.5"') from None


def _plain_tau(tau: object, quantizer: str) -> tuple[float, ...]:
    default = QUANTIZERS[quantizer].default_tau
    if tau is None or not default:
        tau = default
    values = tuple(tau) if isinstance(tau, Iterable) else (tau,)
    if len(values) != len(default):
        raise InputError(f"the {quantizer} quantizer takes {len(default)} tau, not {len(values)}")
    if not all(isinstance(value, Real) and 0 <= float(value) <= 255 for value in values):
        raise InputError(f"tau must be from 0 to 255 grey levels, not {tau!r}")
    if any(low >= high for low, high in pairwise(values)):
        raise InputError(f"the second tau must be larger than the first, not {tau!r}")
    return tuple(float(value) for value in values)
