"""Runs the core at full rate on generated frames, and holds what it did to the model."""

import time
from dataclasses import dataclass

from lqpkit.errors import require_range
from lqpkit.images import open_image
from lqpkit.scoring.levels import Level
from lqpkit.scoring.scorer import LOWEST_THRESHOLD
from lqpkit_boards.connection import Watchdog
from lqpkit_boards.pattern import pattern_frames, signature
from lqpkit_boards.session import Session
from lqpkit_hw.cells.format import CellFormat
from lqpkit_hw.results import expected_array
from lqpkit_hw.status import Status

MOST_FRAMES = 15
MOST_PIXELS = 1 << 19  # of a frame, by default
FULL_RATE_CLOCKS = 512  # frames shorter than this, or than their histogram, may stall
PIPELINE_CLOCKS = 256
CELL_DRAIN_ROWS = 3  # of cells
SLOWEST_MEMORY = 200  # clocks for a pixel


@dataclass(frozen=True)
class SelfTest:
    """`clocks` run from the first pixel in to the last result out. A pass has no `problems`."""

    frames: int
    width: int
    height: int
    clocks: int
    input_stalls: int
    mpixels_per_s: float
    signatures: dict[str, int]
    problems: list[str]

    def __str__(self) -> str:
        return (
            f"Self-test {'FAILED' if self.problems else 'passed'}: {self.frames} frames of "
            f"{self.width} x {self.height} in {self.clocks:,} clocks with {self.input_stalls:,} "
            f"stalls, which is {self.mpixels_per_s:,.1f} Mpixel/s."
        )


def run_self_test(
    session: Session, frames: int = 3, size: tuple[int, int] | None = None
) -> SelfTest:
    """`size` is (width, height). By default, frames are as wide as the core allows."""
    require_range("frames", frames, 1, MOST_FRAMES)
    config, link = session.config, session.connection
    rows = max(session.model.min_size[0], min(config.max_height, MOST_PIXELS // config.max_width))
    width, height = size or (config.max_width, rows)
    first = session.frames
    level = Level(0, LOWEST_THRESHOLD) if config.detects(session.model) else None
    session.start_frames(height, width, level=level, generated=frames)
    expected = _signatures(session, range(first, first + frames), height, width, level)

    beats, drain = frames * height * -(-width // config.lanes), _drain_clocks(session, width)
    hopeless, watch = SLOWEST_MEMORY * (beats * config.lanes + frames * drain), Watchdog()
    while not (status := link.status(len(session.ports))).done:
        watch.note(status.clocks < hopeless)
        time.sleep(0.01)

    found = dict(zip(expected, status.signatures, strict=True))
    problems = [
        f"the signature of {name} is {found[name]:08x}, but the model's is {value:08x}"
        for name, value in expected.items()
        if found[name] != value
    ]
    full_rate = _never_stalls(session, width) and beats // frames >= max(FULL_RATE_CLOCKS, drain)
    if status.clocks < beats or (full_rate and (status.stalls or status.clocks > beats + drain)):
        problems.append(
            f"{beats:,} beats took {status.clocks:,} clocks with {status.stalls:,} stalls, but "
            f"should take up to {beats + drain:,} with none"
        )
    rate = frames * height * width / max(1, status.clocks) * link.clock_mhz
    return SelfTest(frames, width, height, status.clocks, status.stalls, rate, found, problems)


def _drain_clocks(session: Session, width: int) -> int:
    """The most from a frame's last pixel to its last result."""
    model, config = session.model, session.config
    clocks = PIPELINE_CLOCKS + model.bins * ("histogram" in config.outputs)
    if config.cells:
        rows = CELL_DRAIN_ROWS * config.cells.size << max(band.octave for band in model.bands)
        clocks += rows * -(-width // config.lanes)
    return clocks


def _never_stalls(session: Session, width: int) -> bool:
    cells = [port.format for port in session.ports if isinstance(port.format, CellFormat)]
    wide = all(0 < (each.plan.narrowest or 0) <= width >> each.octave for each in cells)
    return wide and session.config.memory == "onchip" and "scores" not in session.config.outputs


def _signatures(
    session: Session, numbers: range, height: int, width: int, level: Level | None
) -> dict[str, int]:
    model, config = session.model, session.config
    images = pattern_frames(model.features[0], config.lanes, len(numbers), height, width)
    images = images[:, 0] if images.shape[1] == 1 else images.transpose(0, 2, 3, 1)
    sources = [open_image(image, model.features[0].pixel_bits) for image in images]
    return {
        port.name: signature(
            [
                port.format.encode(
                    expected_array(model, config, port, source, None, level), Status(number)
                )
                for number, source in zip(numbers, sources, strict=True)
            ]
        )
        for port in session.ports
    }
