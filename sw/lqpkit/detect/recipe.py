"""Every setting of a detector's training."""

from dataclasses import dataclass

from lqpkit.errors import InputError, require_choice, require_range
from lqpkit.feature import Feature

CODEBOOKS = ("positives", "negatives", "pooled", "both")
MAX_PARTS = 8


@dataclass(frozen=True)
class Recipe:
    """What to train.

    features:    names joined by `+`, such as `lqp+fhog`.
    lqp:         the patterns that `lqp` stands for. `lbp` and `ltp` take the first one's colour.
    codebook:    the windows that codebooks come from; `both` gives two side by side.
    nearest:     the words that a pattern votes for in `lqp-soft`.
    components:  1 is a symmetric root; 2, 4 and 6 are mirrored pairs. With parts, 2 by default.
    height:      of the smallest object, in pixels. By default the boxes decide.
    margin:      cells of background round the object in the root.
    cost:        the SVM's C for one feature and no parts.
    passes:      rounds of relabelling and mining in the last stage.
    unboxed:     about how many objects the annotations miss, for each one that they box.
    memory:      gigabytes for stored examples and pictures together.
    """

    features: str = "lqp"
    lqp: tuple[Feature, ...] = (Feature(),)
    codebook: str = "positives"
    nearest: int = 3
    components: int | None = None
    parts: int = 0
    height: int | None = None
    margin: int = 1
    cost: float = 0.01
    passes: int = 5
    memory: float = 3.0
    seed: int = 0
    unboxed: float = 0.0

    def __post_init__(self) -> None:
        require_choice("codebook", self.codebook, CODEBOOKS)
        if self.components is not None:
            require_choice("components", self.components, (1, 2, 4, 6)[self.parts > 0 :])
        require_range("parts", self.parts, 0, MAX_PARTS)
        require_range("nearest", self.nearest, 1, 16)
        require_range("margin", self.margin, 0, 4)
        require_range("passes", self.passes, 1, 100)
        require_range("seed", self.seed, 0, 2**63 - 1)
        if self.height is not None:
            require_range("height", self.height, 16, 256)
        if not 0 <= self.unboxed <= 10:
            raise InputError("unboxed must be from 0 to 10")
        for name in ("cost", "memory"):
            if not 0 < getattr(self, name) <= 1024:
                raise InputError(f"{name} must be above 0 and at most 1024")

    @property
    def pairs(self) -> int:
        """Mirrored pairs of components: none for a symmetric root."""
        return self.components // 2 if self.components else int(self.parts > 0)
