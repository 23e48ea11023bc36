"""Drives a core's registers over any bus."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple, Protocol

import numpy as np

from lqpkit.cell_grid import INTEGER_NORMS, VOTES, CellGrid
from lqpkit.errors import CheckFailed, InputError, require_range
from lqpkit.model import Model
from lqpkit.progress import track
from lqpkit.scoring.levels import Level
from lqpkit.scoring.quantization import window_scorer
from lqpkit_hw.config import MEMORIES, OUTPUTS, CoreConfig, check_memory_base
from lqpkit_hw.external.image import check_fit, memory_image
from lqpkit_hw.registers import (
    Access,
    identity_registers,
    memory_registers,
    register_map,
    shape_fingerprint,
    threshold_name,
)
from lqpkit_hw.results import Region
from lqpkit_hw.tables import TableImage, table_images

Thresholds = Sequence[Sequence[int]]  # for each feature, in the units of `Feature.thresholds`


class Bus(Protocol):
    """32-bit accesses at byte addresses, counted from the core's base."""

    def read(self, address: int) -> int: ...

    def write(self, address: int, value: int) -> None: ...


class Write(NamedTuple):
    address: int
    value: int


class RegisterWrites:
    """The driver's operations as plain lists of writes, for hosts that replay them."""

    def __init__(self, model: Model, config: CoreConfig) -> None:
        self.config, self.shape = config, shape_fingerprint(model, config)
        self.registers = register_map(model, config)
        self._threshold_counts = [len(feature.thresholds) for feature in model.features]

    def one(self, name: str, **fields: int) -> Write:
        """Fields that are left out are 0."""
        register = self.registers[name]
        bits = {field.name: field.bits for field in register.fields}
        for field, value in fields.items():
            require_range(f"{name}.{field}", value, 0, (1 << bits[field]) - 1)
        return Write(register.address, register.pack(**fields))

    def frame(
        self,
        height: int,
        width: int,
        region: Region | None = None,
        thresholds: Thresholds | None = None,
    ) -> list[Write]:
        """Set up the frames that start from now on. Thresholds stay as they are unless given."""
        x, y, region_width, region_height = region or (0, 0, width, height)
        return [
            self.one("frame_size", width=width, height=height),
            self.one("region_start", left=x, top=y),
            self.one("region_end", right=x + region_width, bottom=y + region_height),
            *([self.one("commit")] if thresholds is None else self.thresholds(thresholds)),
        ]

    def level(self, level: Level) -> list[Write]:
        """A detector's scale and threshold. They take effect with the next `frame`."""
        return [self.one("scale", value=level.scale), self._score_threshold(level.threshold)]

    def _score_threshold(self, threshold: int) -> Write:
        require_range("a score threshold", threshold, -(1 << 31), (1 << 31) - 1)
        return self.one("score_threshold", value=threshold % (1 << 32))

    def thresholds(self, thresholds: Thresholds) -> list[Write]:
        if [len(values) for values in thresholds] != self._threshold_counts:
            raise InputError(f"the core's features take {self._threshold_counts} thresholds")
        writes = [
            self.one(threshold_name(feature, index), value=value)
            for feature, values in enumerate(thresholds)
            for index, value in enumerate(values)
        ]
        return [*writes, self.one("commit")]

    def hold(self, *, discard: bool = False) -> list[Write]:
        """Admit no new frame. Wait for `held` in the status register before sending `model`."""
        discard = discard or self.config.camera  # a camera cannot wait
        return [self.one("control", hold=1, discard=discard)]

    def model(self, model: Model, base: int | None = None) -> list[Write]:
        """Another model's tables and thresholds, and the `base` of its memory image if it moves."""
        if shape_fingerprint(model, self.config) != self.shape:
            raise InputError(
                "the model's shape is not the core's: only tables and thresholds can be loaded"
            )
        images = enumerate(table_images(model, self.config))
        writes = [write for index, image in images for write in self._table(index, image)]
        if base is not None:
            check_memory_base(base)
            check_fit(model, base)
            writes.append(self.one("memory_base", value=base))
        if self.config.detects(model):
            writes.append(self._score_threshold(window_scorer(model).threshold))
        return writes + self.thresholds([feature.thresholds for feature in model.features])

    def release(self) -> list[Write]:
        return [self.one("control")]

    def _table(self, index: int, image: TableImage) -> Iterator[Write]:
        yield self.one("table_select", value=index)
        yield self.one("table_address")
        yield from map(Write, repeat(self.registers["table_data"].address), image.words.tolist())


def read_config(bus: Bus) -> CoreConfig:
    """What the core on a bus was built with, but for its name."""
    registers = {register.name: register for register in identity_registers(CoreConfig(), 0)}
    found = bus.read(registers["identity"].address)
    if found != registers["identity"].reset:
        raise CheckFailed(f"no LQP core of this version answers: its identity reads {found:#010x}")
    options, size = (
        registers[name].unpack(bus.read(registers[name].address))
        for name in ("options", "max_size")
    )
    votes, norm = VOTES[options["hard_votes"]], INTEGER_NORMS[options["normalized"]]
    config = CoreConfig(
        lanes=options["lanes"],
        max_width=size["width"],
        max_height=size["height"],
        outputs=tuple(kind for kind in OUTPUTS if options[kind]),
        cells=CellGrid(options["cell_size"], votes, norm) if options["cell_size"] else None,
        memory=MEMORIES[options["external"]],
        camera=bool(options["camera"]),
    )
    if not options["external"]:
        return config
    built = memory_registers(config, 0)[0]
    memory = built.unpack(bus.read(built.address))
    return replace(config, memory_width=memory["width"], cache_entries=memory["cache"])


class Driver:
    """Controls the core on `bus`, after checking that it was built for a model of this shape."""

    def __init__(self, bus: Bus, model: Model) -> None:
        self.bus, self.config = bus, read_config(bus)
        self.writes = RegisterWrites(model, self.config)
        self._min_size = model.min_size
        if self.read("shape")["value"] != self.writes.shape:
            raise InputError("the core was built for a model of another shape; build it again")

    def read(self, name: str) -> dict[str, int]:
        register = self.writes.registers[name]
        return register.unpack(self.bus.read(register.address))

    def send(self, writes: Iterable[Write]) -> None:
        for address, value in writes:
            self.bus.write(address, value)

    def set_frame(
        self,
        height: int,
        width: int,
        region: Region | None = None,
        thresholds: Thresholds | None = None,
    ) -> None:
        self.config.check_frame(height, width)
        rows, columns = self._min_size
        if height < rows or width < columns:
            raise InputError(f"a frame must cover the window, {columns} x {rows}")
        self.send(self.writes.frame(height, width, region, thresholds))

    def load_model(
        self,
        model: Model,
        *,
        discard: bool = False,
        timeout: float = 5.0,
        store: Callable[[np.ndarray], None] | None = None,
        base: int | None = None,
    ) -> None:
        """Swap models between frames. Input waits meanwhile or, with `discard`, is dropped.

        External tables need `store`, which writes the bytes that it is given into memory while the
        core is held, or the `base` at which `memory_image(model)` lies already, or both.
        """
        if (self.config.memory == "external") != (store is not None or base is not None):
            raise InputError("give `store` or `base` if, and only if, the tables are external")
        writes, before = self.writes.model(model, base), self.read("control")
        self.send(self.writes.hold(discard=discard))
        deadline = time.monotonic() + timeout
        while not self.read("status")["held"]:
            if time.monotonic() > deadline:
                self.send([self.writes.one("control", **before)])
                raise CheckFailed("a frame is still in the core: its source or sink has stopped")
        self.send(track(writes, "Loading tables"))
        if store:  # after a table word, so that the core knows of the load if it is reset
            store(memory_image(model))
        self.send(self.writes.release())

    def counters(self) -> dict[str, int]:
        registers = self.writes.registers.values()
        return {r.name: self.bus.read(r.address) for r in registers if r.access is Access.COUNTER}

    def take_events(self) -> set[str]:
        """The names of the events since the last call. Clearing them lowers `irq`."""
        events = self.read("events")
        self.send([self.writes.one("events", **events)])
        return {name for name, happened in events.items() if happened}

    def enable_interrupt(self, *events: str) -> None:
        self.send([self.writes.one("irq_enable", **dict.fromkeys(events, 1))])
