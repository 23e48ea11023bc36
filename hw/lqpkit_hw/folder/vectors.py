"""The frames of the Verilog test bench, and the model's answers to them."""

import hashlib
from dataclasses import dataclass

import numpy as np

from lqpkit.images import Source, open_image, planes
from lqpkit.model import Model
from lqpkit.scoring.job import seen_image
from lqpkit.scoring.levels import Level
from lqpkit.scoring.scorer import LOWEST_THRESHOLD
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.driver import RegisterWrites, Write
from lqpkit_hw.results import Region, ResultPort, expected_array, result_ports
from lqpkit_hw.scoring.plan import scored_size
from lqpkit_hw.status import Status
from lqpkit_hw.video import pack_video, video_bits


@dataclass(frozen=True)
class Beats:
    """A stream as `$readmemh` reads it: TLAST, TUSER and TDATA from the high bits down."""

    prefix: str
    data_bits: int
    user_bits: int
    words: list[int]

    @property
    def file(self) -> str:
        return f"tb_{self.prefix}.hex"

    @property
    def bits(self) -> int:
        return 1 + self.user_bits + self.data_bits

    @property
    def text(self) -> str:
        return "".join(f"{word:0{-(-self.bits // 4)}x}\n" for word in self.words)

    def extend(self, data: np.ndarray, user: np.ndarray, last: np.ndarray) -> None:
        for payload, flags, ends in zip(data, user.tolist(), last.tolist(), strict=True):
            marks = ends << self.user_bits | flags
            self.words.append(marks << self.data_bits | int.from_bytes(payload.tobytes(), "little"))


@dataclass(frozen=True)
class Frame:
    image: Source  # after any reducer
    region: Region | None
    writes: list[Write]
    beats: range  # its place in the video
    level: Level | None


@dataclass(frozen=True)
class Vectors:
    frames: list[Frame]
    video: Beats
    results: list[Beats]


def make_vectors(model: Model, config: CoreConfig) -> Vectors:
    """Two small frames of different sizes, the second with a region."""
    feature, writes = model.features[0], RegisterWrites(model, config)
    lanes = 1 if config.camera else config.lanes
    video = Beats("cam" if config.camera else "s_axis", video_bits(feature, lanes), 1, [])
    frames = []
    for number in range(2):
        height, width = _size(model, config, number)
        image = _image(model, height, width)
        region = (1, 1, width - 2, height * 3 // 4) if number and min(height, width) > 2 else None
        beats, start = pack_video(planes(image, feature), feature, lanes), len(video.words)
        video.extend(beats.data, beats.user, beats.last)
        place = range(start, len(video.words))
        level = Level(number, LOWEST_THRESHOLD) if config.detects(model) else None
        settings = [*(writes.level(level) if level else ()), *writes.frame(height, width, region)]
        seen = seen_image(model, planes(image, feature), level)
        frames.append(Frame(seen, region, settings, place, level))
    ports = result_ports(model, config)
    return Vectors(frames, video, [_results(model, config, port, frames) for port in ports])


def _size(model: Model, config: CoreConfig, number: int) -> tuple[int, int]:
    rows, columns = model.min_size
    cell = config.cells.size << max(band.octave for band in model.bands) if config.cells else 0
    scored_rows, scored_columns = scored_size(model, config)
    height = max(rows + 8, cell * (2 - number), scored_rows) + number
    width = max(columns + 16, cell * 2, scored_columns) + 1 + number * config.lanes
    return min(height, config.max_height), min(width, config.max_width)


def _image(model: Model, height: int, width: int) -> Source:
    """Noise that fades from full contrast to none. A hash makes it the same with any NumPy."""
    feature = model.features[0]
    bits, shape = feature.pixel_bits, (height, width, feature.channels)
    noise = hashlib.shake_128(repr(shape).encode()).digest(2 * int(np.prod(shape)))
    fade = 16 - bits + np.arange(height)[:, None, None] * 8 // height
    pixels = (np.frombuffer(noise, "<i2").reshape(shape) >> fade) + (1 << bits - 1)
    if bits == 8:
        return open_image(pixels.astype(np.uint8))
    return open_image(pixels.astype(np.uint16), bits)


def _results(model: Model, config: CoreConfig, port: ResultPort, frames: list[Frame]) -> Beats:
    beats = Beats(port.prefix, port.format.data_bits, port.format.user_bits, [])
    for number, frame in enumerate(frames):
        array = expected_array(model, config, port, frame.image, frame.region, frame.level)
        packet = port.format.encode(array, Status(number))
        beats.extend(packet.data, packet.user, np.arange(len(packet.user))[::-1] == 0)
    return beats
