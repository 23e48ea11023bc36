"""The register map. The hardware, the driver, the C header and the datasheet all come from it."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from lqpkit.cell_grid import INTEGER_NORMS, VOTES
from lqpkit.model import Model
from lqpkit.scoring.quantization import quantize, window_scorer
from lqpkit_hw.beats import SCALE_BITS, SIZE_BITS, thresholds_layout
from lqpkit_hw.config import MEMORIES, OUTPUTS, CoreConfig
from lqpkit_hw.external.image import memory_size
from lqpkit_hw.status import Fault
from lqpkit_hw.tables import table_images

ADDRESS_BITS = 12
WORD_BITS = 32
MAGIC = int.from_bytes(b"LQP")
MAP_VERSION = 1
THRESHOLDS_AT = 0x100


class Access(Enum):
    CONSTANT = "constant"
    STATUS = "read"
    COUNTER = "counter"  # read only; wraps
    CONTROL = "read, write"
    SETTING = "read, write, commit"  # reaches the core with the next write to `commit`
    STICKY = "read, write 1 to clear"
    COMMAND = "write"  # reads as 0

    @property
    def writable(self) -> bool:
        return "write" in self.value


@dataclass(frozen=True)
class Field:
    name: str
    bits: int = 1
    reset: int = 0


@dataclass(frozen=True)
class Register:
    """Fields are packed from bit 0 upwards. One that is `kept` is not cleared by a reset."""

    address: int
    name: str
    access: Access
    fields: Sequence[Field]
    meaning: str
    kept: bool = False

    @property
    def reset(self) -> int:
        return self.pack(**{field.name: field.reset for field in self.fields})

    def placed_fields(self) -> Iterator[tuple[Field, int]]:
        """Each field with the position of its lowest bit."""
        shift = 0
        for field in self.fields:
            yield field, shift
            shift += field.bits

    def pack(self, **values: int) -> int:
        shifts = {field.name: shift for field, shift in self.placed_fields()}
        return sum(int(value) << shifts[name] for name, value in values.items())

    def unpack(self, word: int) -> dict[str, int]:
        return {f.name: (word >> shift) % (1 << f.bits) for f, shift in self.placed_fields()}


def number(bits: int = WORD_BITS, reset: int = 0) -> list[Field]:
    """The fields of a register that holds one number."""
    return [Field("value", bits, reset)]


def shape_fingerprint(model: Model, config: CoreConfig | None = None) -> int:
    """Equal for models that differ only in their tables and thresholds."""
    shapes = [
        (
            band.octave,
            (f.geometry, f.subpixel, f.quantizer, int(f.inclusive), f.color, f.pixel_bits),
            [(node.digits, node.children, node.words) for node in f.tree],
        )
        for band in model.bands
        for f in [band.feature]
    ]
    scorer = repr(quantize(model).shape) if config and "scores" in config.outputs else ""
    return zlib.crc32((repr(shapes) + scorer).encode())


def threshold_name(feature: int, index: int) -> str:
    return f"threshold_{feature}_{index}"


def register_map(model: Model, config: CoreConfig) -> dict[str, Register]:
    registers = [
        *identity_registers(config, shape_fingerprint(model, config)),
        *_RUNNING,
        *_frame_settings(config),
        *_table_port(model, config),
        *(memory_registers(config, memory_size(model)) if config.memory == "external" else ()),
        *_thresholds(model),
        *(_detection(model) if config.detects(model) else ()),
    ]
    return {register.name: register for register in sorted(registers, key=lambda r: r.address)}


def identity_registers(config: CoreConfig, shape: int) -> list[Register]:
    """Their addresses and fields are the same in every core."""
    grid = config.cells
    options = [
        Field("lanes", 8, config.lanes),
        Field("cell_size", 8, grid.size if grid else 0),
        *(Field(kind, 1, kind in config.outputs) for kind in OUTPUTS),
        Field("hard_votes", 1, VOTES.index(grid.votes) if grid else 0),
        Field("normalized", 1, INTEGER_NORMS.index(grid.normalize) if grid else 0),
        Field("external", 1, MEMORIES.index(config.memory)),
        Field("camera", 1, config.camera),
    ]
    identity = [Field("version", 8, MAP_VERSION), Field("magic", 24, MAGIC)]
    fixed = Access.CONSTANT
    return [
        Register(0x00, "identity", fixed, identity, "`LQP` and the version of this map."),
        Register(0x04, "shape", fixed, number(reset=shape), "Fingerprint of the model's shape."),
        Register(0x08, "options", fixed, options, "What the core was built with."),
        Register(0x0C, "max_size", fixed, _max_size(config), "The largest frame."),
    ]


def _max_size(config: CoreConfig) -> list[Field]:
    return _pair("width", "height", config.max_width, config.max_height)


def _pair(low: str, high: str, low_reset: int, high_reset: int) -> list[Field]:
    return [Field(low, SIZE_BITS, low_reset), Field(high, SIZE_BITS, high_reset)]


_EVENTS = [
    *(Field(str(fault.name).lower()) for fault in Fault),
    *map(Field, ("frame_finished", "frame_dropped", "bad_access")),
]
_RUNNING = [
    Register(
        0x10,
        "control",
        Access.CONTROL,
        [Field("hold"), Field("discard")],
        "`hold` admits no new frame. Input then waits or, with `discard`, is dropped.",
    ),
    Register(
        0x14,
        "status",
        Access.STATUS,
        [Field("idle"), Field("held"), Field("reloaded")],
        "No frame is inside; tables may be written; some were written since power-up.",
    ),
    Register(0x18, "events", Access.STICKY, _EVENTS, "What has happened since it was cleared."),
    Register(0x1C, "irq_enable", Access.CONTROL, _EVENTS, "The events that hold `irq` high."),
    Register(0x20, "frames_started", Access.COUNTER, number(), "Frames that took their settings."),
    Register(0x24, "frames_finished", Access.COUNTER, number(), "Frames with a status sent."),
    Register(0x28, "frames_bad", Access.COUNTER, number(), "Those whose status has a fault."),
    Register(0x2C, "frames_dropped", Access.COUNTER, number(), "Frames dropped under `discard`."),
    Register(0x30, "bad_accesses", Access.COUNTER, number(16), "Transfers answered with SLVERR."),
]


def _frame_settings(config: CoreConfig) -> list[Register]:
    most = (1 << SIZE_BITS) - 1
    start, end = _pair("left", "top", 0, 0), _pair("right", "bottom", most, most)
    return [
        Register(0x40, "commit", Access.COMMAND, [], "Any write hands over all settings at once."),
        Register(0x44, "frame_size", Access.SETTING, _max_size(config), "In pixels."),
        Register(0x48, "region_start", Access.SETTING, start, "The histogram's first pixel."),
        Register(0x4C, "region_end", Access.SETTING, end, "One past its last column and row."),
    ]


def _table_port(model: Model, config: CoreConfig) -> list[Register]:
    images = table_images(model, config)
    select = number(len(images).bit_length())
    address = number(max([1, *((len(image.words) - 1).bit_length() for image in images)]))
    word = number(max([1, *(image.bits for image in images)]))
    return [
        Register(0x50, "table_select", Access.CONTROL, select, "The table to write."),
        Register(0x54, "table_address", Access.CONTROL, address, "Goes up with each word."),
        Register(0x58, "table_data", Access.COMMAND, word, "One word. Refused unless `held`."),
    ]


def memory_registers(config: CoreConfig, size: int) -> list[Register]:
    options = [Field("width", 12, config.memory_width), Field("cache", 20, config.cache_entries)]
    base, fixed = number(reset=config.memory_base), Access.CONSTANT
    return [
        Register(0x60, "memory_options", fixed, options, "Read data bits, and cache entries."),
        Register(0x64, "memory_size", fixed, number(reset=size), "Bytes in the memory image."),
        Register(0x68, "memory_base", Access.SETTING, base, "Its address, 4 KiB aligned.", True),
        Register(
            0x6C, "memory_invalidate", Access.COMMAND, [], "Empties the cache, as does `hold`."
        ),
        Register(0x70, "memory_lookups", Access.COUNTER, number(), "Patterns looked up."),
        Register(0x74, "memory_reads", Access.COUNTER, number(), "Those that missed the cache."),
    ]


def _detection(model: Model) -> list[Register]:
    threshold = number(reset=window_scorer(model).threshold % (1 << WORD_BITS))
    address, setting = THRESHOLDS_AT + 4 * len(_thresholds(model)), Access.SETTING
    return [
        Register(0x80, "scale", setting, number(SCALE_BITS), "Shrinks frames by 1 + value / 256."),
        Register(address, "score_threshold", setting, threshold, "Signed; windows beat it.", True),
    ]


def _thresholds(model: Model) -> list[Register]:
    registers: list[Register] = []
    for position, feature in enumerate(model.features):
        bits = thresholds_layout(feature).elem_shape
        for index, threshold in enumerate(feature.thresholds):
            address, name = THRESHOLDS_AT + 4 * len(registers), threshold_name(position, index)
            meaning = f"Tau {index} of feature {position}, in sixteenths of a pixel step."
            fields = number(bits, threshold)
            registers.append(Register(address, name, Access.SETTING, fields, meaning, kept=True))
    return registers
