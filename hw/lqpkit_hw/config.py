"""The choices that, with a model, fix a core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from lqpkit.cell_grid import INTEGER_NORMS, CellGrid
from lqpkit.errors import InputError, require_choice, require_range

if TYPE_CHECKING:
    from lqpkit.model import Model

LANES = (1, 2, 4, 8, 16)
OUTPUTS = ("cells", "histogram", "codes", "patterns")  # in the order of the result ports
MEMORIES = ("onchip", "external")
WIDTH_LIMIT = 16384
HEIGHT_LIMIT = 65535
ONCHIP_TABLE_ENTRIES = 1 << 20


@dataclass(frozen=True)
class CoreConfig:
    """
    lanes:    pixels a clock.
    outputs:  the result streams; by default `cells` if a grid is given, else `histogram`.
    memory:   where direct tables live.
    name:     the top Verilog module, and the prefix of every other.
    """

    lanes: int = 1
    max_width: int = 1920
    max_height: int = 4320
    outputs: tuple[str, ...] = ()
    cells: CellGrid | None = None
    memory: str = "onchip"
    name: str = "lqp_core"

    def __post_init__(self) -> None:
        require_choice("lanes", self.lanes, LANES)
        require_range("max-width", self.max_width, 1, WIDTH_LIMIT)
        require_range("max-height", self.max_height, 1, HEIGHT_LIMIT)
        require_choice("memory", self.memory, MEMORIES)
        outputs = self.outputs or ["cells" if self.cells else "histogram"]
        for output in outputs:
            require_choice("each output", output, OUTPUTS)
        if ("cells" in outputs) != (self.cells is not None):
            raise InputError("the cells output and a cell size (--cells) go together")
        if self.cells:
            require_choice("normalize, in hardware,", self.cells.normalize, INTEGER_NORMS)
        object.__setattr__(self, "outputs", tuple(kind for kind in OUTPUTS if kind in outputs))

    def lanes_at(self, octave: int) -> int:
        return max(1, self.lanes >> octave)

    def max_beats(self, octave: int = 0) -> int:
        """The most beats in a row at an octave."""
        return -(-self.max_width // (self.lanes_at(octave) << octave))

    def check_model(self, model: Model) -> None:
        """Refuse a model that this core cannot run, with the reason."""
        if not model.bands:
            raise InputError("the model has no LQP feature to put in hardware")
        if len({(feature.color, feature.pixel_bits) for feature in model.features}) > 1:
            raise InputError("a core has one video input: all features need one colour and depth")
        height, width = model.min_size
        if self.max_width < width or self.max_height < height:
            raise InputError(f"max-width and max-height must cover the window, {width} x {height}")
        entries = max(node.entries for feature in model.features for node in feature.tree)
        if self.memory == "onchip" and entries > ONCHIP_TABLE_ENTRIES:
            raise InputError(
                f"a table of {entries:,} entries is too large for block RAM; use --memory "
                "external, or learn with --coder cascade or a smaller geometry such as circ5"
            )

    def check_frame(self, height: int, width: int) -> None:
        if width > self.max_width:
            raise InputError(
                f"the image is {width} pixels wide, wider than the core's {self.max_width}; "
                "raise --max-width"
            )
        if height > self.max_height:
            raise InputError(
                f"the image is {height} pixels high, higher than the core's {self.max_height}; "
                "raise --max-height"
            )
