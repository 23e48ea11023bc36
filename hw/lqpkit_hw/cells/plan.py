"""How much hardware a cell stage needs to keep up with its pixels."""

from dataclasses import dataclass
from functools import cached_property

from amaranth.utils import ceil_log2

from lqpkit.cell_grid import CellGrid
from lqpkit.codebook import Band
from lqpkit.errors import InputError
from lqpkit.feature import Feature
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.status import STATUS_BITS

MAX_BEAT_BITS = 4096
MAX_ENGINES = 128
ROOT_BITS = 8  # of a normalised value
SETTLE = 3  # clocks from reading a counter to writing it back
CARRY_TRIP = 3  # clocks that the last engine's votes need to reach the first
PAGE_OVERHEAD = 40  # an upper bound on the pipeline clocks in a page's life


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def power_of_two(at_least: int) -> int:
    return 1 << ceil_log2(at_least)


@dataclass(frozen=True)
class CellPlan:
    """The dimensions of one band's cell stage. Widths and lanes are those of the band's octave.

    A *strip* is `size` columns by `span` rows. With hard votes it is a cell. With bilinear ones it
    lies between the centres of two cells, and its pixels vote for both. An *engine* counts a strip
    at one code a clock, and a *group* of strips, one for each engine, starts every `period` clocks.
    """

    feature: Feature
    grid: CellGrid
    lanes: int
    max_width: int
    cell_clocks: int  # the input brings a cell's worth of pixels in this many clocks
    max_beats: int

    @classmethod
    def of(cls, band: Band, config: CoreConfig) -> "CellPlan":
        assert config.cells
        octave = band.octave
        return cls(
            band.feature,
            config.cells,
            config.lanes_at(octave),
            config.max_width >> octave,
            (config.cells.size << octave) ** 2 // config.lanes,
            config.max_beats(octave),
        )

    def __post_init__(self) -> None:
        advice = "use fewer lanes, larger cells or fewer words"
        if self.max_width < self.size:
            raise InputError(
                f"no cell of {self.size} pixels fits in a row of {self.max_width}; raise "
                "--max-width, or use smaller cells or fewer octaves"
            )
        if self.cell_clocks < 2:
            raise InputError(
                f"a cell of {self.size} pixels would come every clock, faster than cells can "
                "leave; use fewer lanes or larger cells"
            )
        if self.beat_bins * self.field_bits > MAX_BEAT_BITS:
            raise InputError(
                f"{self.feature.bins} bins every {self.cell_clocks} clocks need a stream of "
                f"{self.beat_bins * self.field_bits} bits, over {MAX_BEAT_BITS}; {advice}"
            )
        if not self._fit:
            raise InputError(
                f"{self.feature.bins} bins every {self.cell_clocks} clocks need more than "
                f"{MAX_ENGINES} counting engines; {advice}"
            )

    # The strips

    @property
    def size(self) -> int:
        return self.grid.size

    @property
    def bilinear(self) -> bool:
        return self.grid.votes == "bilinear"

    @property
    def reach(self) -> int:
        """How far outside a cell its voters lie."""
        return self.size // 2 if self.bilinear else 0

    @property
    def span(self) -> int:
        """The side of the square of pixels that vote for a cell."""
        return self.size + 2 * self.reach

    @property
    def sides(self) -> int:
        """The cells that a strip votes for."""
        return self.span // self.size

    @property
    def scan_clocks(self) -> int:
        return self.span * self.size * self.feature.channels

    @property
    def vote_bits(self) -> int:
        return (self.grid.full_vote * self.feature.channels).bit_length()

    @property
    def side_bits(self) -> int:
        """The width of one strip's votes for one cell."""
        return (self.grid.full_vote * self.feature.channels // self.sides).bit_length()

    @property
    def weight_bits(self) -> int:
        return ((self.span - 1) ** 2).bit_length() if self.bilinear else 1

    # The engines

    @property
    def engines(self) -> int:
        return self._fit[0]

    @property
    def banks(self) -> int:
        """RAMs in the transposer, and so the words of each half that it reads at once."""
        return self._fit[1]

    @property
    def period(self) -> int:
        return self._fit[2]

    @property
    def drain_clocks(self) -> int:
        return round_up(self.feature.words, self.banks)

    @property
    def pages(self) -> int:
        """Groups that can be between the start of their count and their last beat."""
        leaving = self.engines * self.cell_beats
        life = self.scan_clocks + self.drain_clocks + self.banks + leaving + PAGE_OVERHEAD
        return power_of_two(ceil_div(life, self.period))

    @property
    def narrowest(self) -> int | None:
        """The width from which no frame holds the input back, or None if the widest does too."""
        columns = widest = self.max_width // self.size
        while columns and self._keeps_up(columns, self.engines, self.period):
            columns -= 1
        return (columns + 1) * self.size if columns < widest else None

    @cached_property
    def _fit(self) -> tuple[int, ...]:
        """Engines, banks and period, which depend on each other. Empty if nothing is enough."""
        banks = max(2, self.beat_bins)
        while banks <= max(MAX_ENGINES, self.beat_bins):
            drain = round_up(self.feature.words, banks)
            both = ceil_div(self.scan_clocks + drain + 2 * SETTLE, 2)
            shortest = round_up(max(self.scan_clocks, drain, both), banks)
            for period in shortest, shortest + banks:
                engines = self._engines_for(period)
                if engines <= min(banks, MAX_ENGINES, period - CARRY_TRIP):
                    return engines, banks, period
            banks *= 2
        return ()

    def _engines_for(self, period: int) -> int:
        """The fewest that keep up with the widest frames, and with all of a few groups or more.

        The last group of a row may be nearly empty, so the average rate is not enough. Colour,
        which takes three times the engines, settles for a smaller margin.
        """
        widest, average = self.max_width // self.size, ceil_div(period, self.cell_clocks)
        few = 2 if self.feature.channels == 1 else 3
        widths = range(min(widest, few * average), widest + 1)
        one_group = widest + self.sides - 1
        engines = round_up(max(self.sides, min(average, one_group)), self.beat_strips)
        while engines < one_group and not all(self._keeps_up(n, engines, period) for n in widths):
            engines += self.beat_strips
        return engines

    def _keeps_up(self, columns: int, engines: int, period: int) -> bool:
        groups = ceil_div(columns + self.sides - 1, engines)
        return groups * period <= columns * self.cell_clocks

    # The ring of rows

    @property
    def beat_strips(self) -> int:
        """The strips that one input beat covers."""
        return ceil_div(self.lanes, self.size)

    @property
    def word_pixels(self) -> int:
        """The pixels in a word of an engine's part of the ring."""
        return min(self.lanes, self.size)

    @property
    def strip_words(self) -> int:
        return self.size // self.word_pixels

    @property
    def max_groups(self) -> int:
        return ceil_div(self.max_beats * self.lanes + self.reach, self.engines * self.size)

    @property
    def pitch(self) -> int:
        """The words from one row to the next."""
        return self.max_groups * self.strip_words

    @property
    def ring_rows(self) -> int:
        """Those of one row of cells, and those that arrive while it is counted."""
        return self.span + self.size

    @property
    def ring_words(self) -> int:
        return self.ring_rows * self.pitch

    # The output

    @property
    def value_bits(self) -> int:
        return self.vote_bits if self.grid.normalize == "none" else ROOT_BITS

    @property
    def field_bits(self) -> int:
        return max(8, power_of_two(self.value_bits))

    @property
    def beat_bins(self) -> int:
        """Enough for a cell to leave with a clock to spare, which pays for the status beat."""
        needed = power_of_two(ceil_div(self.feature.bins, self.cell_clocks - 1))
        return max(needed, STATUS_BITS // self.field_bits)

    @property
    def cell_beats(self) -> int:
        return ceil_div(self.feature.bins, self.beat_bins)
