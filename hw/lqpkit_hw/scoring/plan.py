"""The dimensions of a scoring stage, and where its weights lie."""

from dataclasses import dataclass, replace

import numpy as np

from lqpkit.model import Model
from lqpkit.scoring.quantization import quantize
from lqpkit.scoring.scorer import Scorer, WindowScorer
from lqpkit_hw.cells.plan import CellPlan, ceil_div, power_of_two
from lqpkit_hw.config import CoreConfig

SPARSE_STREAMS = 2
WORD_BITS = 32  # of the table write port
LEAST_PACE = 6  # clocks from reading a partial sum until it can be read again


@dataclass(frozen=True)
class ScorePlan:
    """A cell's bins go to the multipliers on `streams`, each bringing `width` bins a clock.

    A classifier has one wide stream. A detector has two narrow ones, which skip zeros.
    A *unit* multiplies every stream by the weights of `outputs` sums: one class's, or those of the
    windows along one row. Each unit works a clock after the one before.
    """

    detects: bool
    classes: int
    window: tuple[int, int]
    before: int  # cells of padding above and to the left
    after: int  # and below and to the right
    bins: int
    weight_bits: int
    cell_bound: int
    score_bits: int
    cells: CellPlan | None  # none where the whole image is one cell

    @classmethod
    def of(cls, model: Model, config: CoreConfig) -> "ScorePlan":
        scorer, cells = quantize(model), None
        if scorer.grid:
            with_cells = replace(config, outputs=("cells",), cells=scorer.grid)
            cells = CellPlan.of(model.bands[0], with_cells)
        before, after = 0, scorer.window[0] // 2
        if isinstance(scorer, WindowScorer):
            before = after = scorer.padding
        return cls(
            isinstance(scorer, WindowScorer),
            len(scorer.biases),
            scorer.window,
            before,
            after,
            model.bins,
            scorer.weight_bits,
            scorer.cell_bound,
            scorer.score_bits,
            cells,
        )

    @property
    def beat_bins(self) -> int:
        return self.cells.beat_bins if self.cells else 1

    @property
    def cell_beats(self) -> int:
        """The beat after these is that of a cell outside the image."""
        return ceil_div(self.bins, self.beat_bins)

    @property
    def max_columns(self) -> int:
        """With the padding."""
        inside = self.cells.max_width // self.cells.size if self.cells else 1
        return self.before + inside + self.after

    @property
    def pace(self) -> int:
        """The fewest clocks for a cell. Its classes are compared one a clock."""
        return max(LEAST_PACE, self.classes)

    @property
    def streams(self) -> int:
        return SPARSE_STREAMS if self.detects else 1

    @property
    def width(self) -> int:
        return 1 if self.detects else self.beat_bins

    @property
    def addresses(self) -> int:
        return (self.cell_beats + 1) * self.beat_bins // (self.streams * self.width)

    @property
    def units(self) -> int:
        return self.window[0] if self.detects else self.classes

    @property
    def outputs(self) -> int:
        return self.window[1] if self.detects else 1

    @property
    def word_weights(self) -> int:
        return min(WORD_BITS // self.weight_bits, self.width * self.outputs)

    @property
    def words(self) -> int:
        """The RAMs that a unit has for each stream."""
        return ceil_div(self.width * self.outputs, self.word_weights)

    def sum_bits(self, cells: int) -> int:
        return (cells * self.cell_bound).bit_length() + 1

    def weight_words(self, scorer: Scorer) -> np.ndarray:
        """The weights table: each unit's, each stream's RAMs, a power of two apart."""
        weights = scorer.weights.astype(np.int64)
        # A detector's last row comes first, so a row reads its partial sums before they change.
        weights = weights[::-1] if self.detects else weights[:, None]
        fields = np.zeros((self.units, self.outputs, self.cell_beats + 1, self.beat_bins), np.int64)
        fields.reshape(self.units, self.outputs, -1)[..., : self.bins] = weights[..., : self.bins]
        if self.detects:
            fields[..., -1, 0] = weights[..., -1]
            # A pair is the one factor low + 2^13 high, in which a negative low borrows from high.
            fields[:, 1::2] -= fields[:, :-1:2] < 0
        shape = self.units, self.outputs, self.addresses, self.streams, self.width
        ordered = fields.reshape(shape).transpose(0, 3, 2, 4, 1)
        rows = ordered.reshape(self.units * self.streams, self.addresses, -1)
        spare = power_of_two(self.addresses) - self.addresses, -rows.shape[2] % self.word_weights
        rows = np.pad(rows % (1 << self.weight_bits), ((0, 0), (0, spare[0]), (0, spare[1])))
        places = 1 << self.weight_bits * np.arange(self.word_weights)
        words = rows.reshape(*rows.shape[:2], self.words, -1) @ places
        return words.transpose(0, 2, 1).astype(np.uint32).ravel()

    def bias_words(self, scorer: Scorer) -> np.ndarray:
        return (scorer.biases % (1 << self.score_bits)).astype(np.uint32)


def scored_size(model: Model, config: CoreConfig) -> tuple[int, int]:
    """Rows and columns of pixels that hold a few windows of cells, or zeros if none is scored."""
    plan = ScorePlan.of(model, config) if "scores" in config.outputs else None
    if not plan or not plan.cells:
        return 0, 0
    rows, columns = (max(2, side + 1 - plan.before - plan.after) for side in plan.window)
    return rows * plan.cells.size, columns * plan.cells.size
