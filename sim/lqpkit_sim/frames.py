"""Frames as a host sends them: settings first, then pixels, back to back."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lqpkit.images import Source, planes
from lqpkit.model import Model
from lqpkit.scoring.levels import Level
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.driver import RegisterWrites, Write
from lqpkit_hw.external.image import memory_image
from lqpkit_hw.results import Region
from lqpkit_hw.video import pack_video
from lqpkit_sim.script import Script, beat_rows


@dataclass(frozen=True, eq=False)
class Frame:
    """`planes` is (channels, rows, columns), at the model's depth. A detector takes a `level`."""

    planes: np.ndarray
    name: str = "frame"
    region: Region | None = None
    level: Level | None = None

    @classmethod
    def of(cls, image: Source, model: Model, region: Region | None = None) -> "Frame":
        return cls(planes(image, model.features[0]), image.name, region)

    @property
    def pixels(self) -> int:
        return self.planes[0].size

    @property
    def size(self) -> tuple[int, int]:
        return self.planes.shape[1], self.planes.shape[2]


class Host:
    """Adds to `script` what a driver and a camera would do."""

    def __init__(self, model: Model, config: CoreConfig, script: Script) -> None:
        self.model, self.config, self.script = model, config, script
        self.writes = RegisterWrites(model, config)
        self.started = 0  # frames since the last reset, each of which must bring packets
        self._settings: object = None
        self.store(model)

    def beats(self, frame: Frame) -> np.ndarray:
        video = pack_video(frame.planes, self.model.features[0], self.config.lanes)
        return beat_rows(video.data, video.user, video.last)

    def send(self, frame: Frame) -> int:
        """Returns the number of the frame's first beat."""
        self.set_frame(*frame.size, frame.region, frame.level)
        return self.send_beats(self.beats(frame))

    def send_beats(self, beats: np.ndarray, frames: int = 1) -> int:
        """Any video, in which the core is to find that many frames."""
        self.started += frames
        return self.script.send(beats)

    def set_frame(
        self, height: int, width: int, region: Region | None = None, level: Level | None = None
    ) -> None:
        """Change the settings as soon as the frame before has taken its own."""
        if self._settings != (height, width, region, level):
            self._settings = height, width, region, level
            self.write(self.writes.level(level) if level else ())
            *staged, commit = self.writes.frame(height, width, region)
            self.write(staged)
            self.await_start()
            self.write([commit])

    def load(self, model: Model, *, discard: bool = False) -> None:
        """Swap in a model of the same shape, once the frames sent so far are through."""
        self.hold(discard=discard)
        self.write_model(model)

    def write_model(self, model: Model) -> None:
        """The rest of `load`, after `hold`."""
        self.store(model)
        self.write(self.writes.model(model))
        self.write(self.writes.release())

    def store(self, model: Model) -> None:
        if self.config.memory == "external":
            self.script.store(memory_image(model), self.config.memory_base)

    def hold(self, *, discard: bool = False) -> None:
        status = self.writes.registers["status"]
        self.await_start()
        self.write(self.writes.hold(discard=discard))
        self.script.poll(status.address, status.pack(held=1), status.pack(held=1))

    def reset(self, clocks: int = 1, *, memory_too: bool = False) -> None:
        self.script.reset(clocks, memory_too=memory_too)
        self.started, self._settings = 0, None

    def write(self, writes: Iterable[Write]) -> None:
        for address, value in writes:
            self.script.write(address, value)

    def read(self, register: str) -> int:
        """Returns the step, for `Recording.value`."""
        return self.script.read(self.writes.registers[register].address)

    def await_start(self) -> None:
        self.script.poll(self.writes.registers["frames_started"].address, self.started)

    def await_results(self) -> None:
        self.script.await_packets(self.started)
