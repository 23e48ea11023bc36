"""What a core will need on a board, known before synthesis, and the settings that suit a board."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lqpkit.errors import InputError
from lqpkit.model import Model
from lqpkit_boards.boards import Board, find_board
from lqpkit_boards.devices import Resources
from lqpkit_boards.flow import shortage
from lqpkit_boards.gateware.pll import PLLS
from lqpkit_boards.inventory import Inventory, take_inventory
from lqpkit_boards.protocol import BAUD
from lqpkit_boards.report import usage_lines
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.image import memory_size
from lqpkit_hw.external.sdram import SDRAM_CLOCK_HZ, SDRAM_WIDTH, check_sdram
from lqpkit_hw.results import ResultPort, result_ports
from lqpkit_hw.scoring.format import ScoreFormat
from lqpkit_hw.video import video_bits

LINK_BLOCK_RAMS = 1
SMALLER_SIZES = ((1280, 720), (640, 480), (320, 200))
SMALLER_CACHES = (8192, 4096, 2048, 1024)


@dataclass(frozen=True)
class Estimate:
    """Rates are for the largest frames, back to back, at `clock_mhz`."""

    model: Model
    config: CoreConfig
    board: Board
    inventory: Inventory
    clock_mhz: float

    @property
    def used(self) -> Resources:
        return Resources(bram=self.inventory.block_rams, dsp=self.inventory.multipliers)

    @property
    def problem(self) -> str | None:
        return shortage(self.used, self.board.device)

    def as_dict(self) -> dict[str, Any]:
        config, device = self.config, self.board.device
        frames_per_s = self.clock_mhz * 1e6 / (config.max_beats() * config.max_height)
        beat_bytes = video_bits(self.model.features[0], config.lanes) // 8
        frame_bytes = beat_bytes * config.max_beats() * config.max_height
        results = {
            port.name: self._bytes_a_frame(port) for port in result_ports(self.model, config)
        }
        return {
            "board": self.board.name,
            "device": device.name,
            "fits": self.problem is None,
            "lanes": config.lanes,
            "max_width": config.max_width,
            "max_height": config.max_height,
            "bram": self.used.bram,
            "dsp": self.used.dsp,
            "spram": len(self.inventory.in_spram),
            "sdram_bytes": memory_size(self.model) if config.memory == "external" else 0,
            "capacity": asdict(device.capacity),
            "clock_mhz": self.clock_mhz,
            "mpixels_per_s": self.clock_mhz * config.lanes,
            "frames_per_s": round(frames_per_s, 1),
            "input_mbytes_per_s": beat_bytes * self.clock_mhz,
            "output_mbytes_per_s": {
                n: round(b * frames_per_s / 1e6, 3) for n, b in results.items()
            },
            "link_seconds_per_frame": round((frame_bytes + sum(results.values())) * 10 / BAUD, 2),
        }

    def _bytes_a_frame(self, port: ResultPort) -> int:
        config, band = self.config, self.model.bands[port.band]
        height, width = config.max_height >> band.octave, config.max_width >> band.octave
        if port.kind == "histogram":
            beats = self.model.bins
        elif isinstance(port.format, ScoreFormat):  # at most one for each cell
            scored = port.format.plan.cells
            beats = height * width // scored.size**2 if scored else 1
        elif port.kind == "cells" and config.cells:
            cells = (height // config.cells.size) * (width // config.cells.size)
            one_cell = np.zeros((1, 1, band.feature.bins), np.int32)
            beats = cells * port.format.to_rows(one_cell)[0].shape[1]
        else:
            beats = height * config.max_beats(band.octave)
        return beats * port.format.used_bits // 8

    def __str__(self) -> str:
        facts = self.as_dict()
        outputs = [f"{name} {rate:g}" for name, rate in facts["output_mbytes_per_s"].items()]
        lines = [
            f"On {self.board.name} ({facts['device']}), with --lanes {facts['lanes']} --max-width "
            f"{facts['max_width']} --max-height {facts['max_height']} --outputs "
            f"{','.join(self.config.outputs)}, an estimate:",
            *usage_lines(self.used, self.board.device, ("bram", "dsp")),
        ]
        if facts["spram"]:
            lines.append(f"  {facts['spram']} tables go in SPRAM, which `lqpkit run` loads")
        if facts["sdram_bytes"]:
            lines.append(
                f"  {facts['sdram_bytes'] / 2**20:g} MiB of tables go in SDRAM; each cache miss "
                "lowers the rates below"
            )
        lines += [
            f"  at {self.clock_mhz:g} MHz: {facts['mpixels_per_s']:g} Mpixel/s, "
            f"{facts['frames_per_s']:,g} frames a second",
            f"  MB/s: video {facts['input_mbytes_per_s']:g}, {', '.join(outputs)}",
            f"  over the serial link: {facts['link_seconds_per_frame']:g} s a frame",
            f"{self.problem[0].upper()}{self.problem[1:]}."
            if self.problem
            else "These fit. Logic and timing are known only after `lqpkit build`.",
        ]
        return "\n".join(lines)


def estimate(
    model: Model, config: CoreConfig, board: str | Board, clock_mhz: float | None = None
) -> Estimate:
    """The block RAM, multipliers and bandwidth of a core on a board."""
    board = find_board(board)
    config.check_model(model)
    if config.camera:
        raise InputError("a board's video comes from the serial link, so it takes no --camera")
    usual = board.default_clock_mhz
    if config.memory == "external":
        if not board.has_sdram:
            raise InputError(f"{board.name} has no SDRAM for --memory external; a ULX3S has")
        check_sdram(model, config)
        usual = SDRAM_CLOCK_HZ / 1e6
        if clock_mhz not in (None, usual):
            raise InputError(f"the SDRAM's pins are timed for a clock of {usual:g} MHz alone")
    pll = PLLS[board.device.family.name](board.oscillator_mhz, clock_mhz or usual)
    inventory = take_inventory(model, config, board.device, LINK_BLOCK_RAMS)
    return Estimate(model, config, board, inventory, pll.mhz)


def board_config(model: Model, board: str | Board, **settings: Any) -> CoreConfig:
    """A `CoreConfig` with `settings`, and otherwise the largest frames and cache that will fit.

    If nothing fits, it has the board's usual ones.
    """
    board = find_board(board)
    choices = list(dict.fromkeys(_choices(model, board, settings)))
    if len(choices) == 1:
        return choices[0]
    return next((c for c in choices if not estimate(model, c, board).problem), choices[0])


def _choices(model: Model, board: Board, settings: dict[str, Any]) -> Iterator[CoreConfig]:
    smaller = [size for size in SMALLER_SIZES if size < board.max_size]
    for width, height in [board.max_size, *smaller]:
        usual = CoreConfig.for_model(
            model, **{"max_width": width, "max_height": height, **settings}
        )
        if board.outputs and usual.outputs == ("histogram",) and "outputs" not in settings:
            usual = replace(usual, outputs=board.outputs)
        if usual.memory == "external":
            usual = replace(usual, memory_width=settings.get("memory_width", SDRAM_WIDTH))
        yield usual
        if usual.memory == "external" and "cache_entries" not in settings:
            yield from (replace(usual, cache_entries=entries) for entries in SMALLER_CACHES)
