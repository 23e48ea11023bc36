"""The choices that, with a model, fix a core."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lqpkit.cell_grid import INTEGER_NORMS, CellGrid
from lqpkit.errors import InputError, require_choice, require_range
from lqpkit.scoring.heads import DETECTOR, decides_on_chip, head_kind
from lqpkit_hw.names import check_module_name

if TYPE_CHECKING:
    from lqpkit.feature import Feature
    from lqpkit.model import Model

LANES = (1, 2, 4, 8, 16)
OUTPUTS = ("scores", "cells", "histogram", "codes", "patterns")  # in the order of the ports
MEMORIES = ("onchip", "external")
WIDTH_LIMIT = 16384
HEIGHT_LIMIT = 65535
ONCHIP_TABLE_ENTRIES = 1 << 20
MEMORY_WIDTHS = (16, 32, 64, 128, 256, 512)
MEMORY_ADDRESS_BITS = 32
MEMORY_ALIGNMENT = 4096
CACHE_ENTRIES = tuple(1 << bits for bits in range(4, 17))


def has_direct_table(feature: Feature) -> bool:
    """A cascade of one table counts too, since a core must take either in place of the other."""
    return len(feature.tree) == 1


def check_memory_base(base: int) -> None:
    require_range("memory-base", base, 0, (1 << MEMORY_ADDRESS_BITS) - 1)
    if base % MEMORY_ALIGNMENT:
        raise InputError(f"memory-base must be a multiple of {MEMORY_ALIGNMENT:#x}, not {base:#x}")


@dataclass(frozen=True)
class CoreConfig:
    """
    lanes:    pixels a clock.
    outputs:  the result streams; by default `cells` if a grid is given, else `histogram`.
    memory:   where direct tables live.
    name:     the top Verilog module, and the prefix of every other.

    For external memory:
    memory_width:   bits of AXI read data.
    memory_base:    the address of the memory image after a reset.
    cache_entries:  hot patterns cached for each table. An eighth as many more hold recent ones.
    camera:   take video from a parallel camera bus, with its own clock, instead of `s_axis`.
    """

    lanes: int = 1
    max_width: int = 1920
    max_height: int = 4320
    outputs: tuple[str, ...] = ()
    cells: CellGrid | None = None
    memory: str = "onchip"
    name: str = "lqp_core"
    memory_width: int = 32
    memory_base: int = 0
    cache_entries: int = 1 << 14
    camera: bool = False

    def __post_init__(self) -> None:
        require_choice("lanes", self.lanes, LANES)
        require_range("max-width", self.max_width, 1, WIDTH_LIMIT)
        require_range("max-height", self.max_height, 1, HEIGHT_LIMIT)
        require_choice("memory", self.memory, MEMORIES)
        require_choice("memory-width", self.memory_width, MEMORY_WIDTHS)
        require_choice("cache-entries", self.cache_entries, CACHE_ENTRIES)
        check_memory_base(self.memory_base)
        check_module_name(self.name)
        outputs = self.outputs or ["cells" if self.cells else "histogram"]
        for output in outputs:
            require_choice("each output", output, OUTPUTS)
        if ("cells" in outputs) != (self.cells is not None):
            raise InputError("the cells output and a cell size (--cells) go together")
        if self.cells:
            require_choice("normalize, in hardware,", self.cells.normalize, INTEGER_NORMS)
        object.__setattr__(self, "outputs", tuple(kind for kind in OUTPUTS if kind in outputs))

    @classmethod
    def for_model(cls, model: Model, **settings: Any) -> CoreConfig:
        """With these settings. A classifier or detector puts out `scores` unless they say not."""
        if decides_on_chip(model) and not settings.get("outputs"):
            settings["outputs"] = ("scores", *(["cells"] if settings.get("cells") else []))
        return cls(**settings)

    def detects(self, model: Model) -> bool:
        """Whether the core has a reducer, and a threshold for scores."""
        return "scores" in self.outputs and head_kind(model) == DETECTOR

    def is_external(self, feature: Feature) -> bool:
        """Whether a feature's tables are in external memory. Those of a cascade never are."""
        return self.memory == "external" and has_direct_table(feature)

    def lanes_at(self, octave: int) -> int:
        return max(1, self.lanes >> octave)

    def max_beats(self, octave: int = 0) -> int:
        """The most beats in a row at an octave."""
        return -(-self.max_width // (self.lanes_at(octave) << octave))

    def check_model(self, model: Model) -> None:
        """Refuse a model that this core cannot run, with the reason."""
        if "scores" in self.outputs:
            from lqpkit.scoring.quantization import quantize  # it needs NumPy

            quantize(model)
        if self.detects(model) and self.lanes > 1:
            raise InputError("a detector takes one pixel a clock; leave out --lanes")
        if not model.bands:
            raise InputError("the model has no LQP feature to put in hardware")
        if len({(feature.color, feature.pixel_bits) for feature in model.features}) > 1:
            raise InputError("a core has one video input: all features need one colour and depth")
        height, width = model.min_size
        if self.max_width < width or self.max_height < height:
            raise InputError(f"max-width and max-height must cover the window, {width} x {height}")
        if self.memory == "external" and not any(map(self.is_external, model.features)):
            raise InputError(
                "--memory external is for direct tables, but this model is a cascade, which fits "
                "on chip; leave the option out, or learn with --coder table"
            )
        if self.memory == "external":
            from lqpkit_hw.external.image import check_fit  # which needs NumPy, and this module

            check_fit(model, self.memory_base)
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
