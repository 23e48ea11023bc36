"""Hardware against model, on the user's images and on hard frames, under random stalls."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, cast

import numpy as np
from PIL import Image

from lqpkit.errors import InputError
from lqpkit.extraction import refuse_overwriting
from lqpkit.files import PathLike
from lqpkit.images import ImageLike, Source, find_images, open_image
from lqpkit.model import Model
from lqpkit.model_file import load
from lqpkit.progress import note, track
from lqpkit.scoring.job import Job, answer, check_picture
from lqpkit_hw.config import CoreConfig
from lqpkit_sim.comparison import Mismatch, compare_frames
from lqpkit_sim.fitting import fit_core
from lqpkit_sim.frames import Frame, Host
from lqpkit_sim.hard_frames import hard_frames
from lqpkit_sim.memory import Memory
from lqpkit_sim.player import play
from lqpkit_sim.recording import Recording, Waveform
from lqpkit_sim.script import Script

_BATCH_PIXELS = 1 << 21  # a run ends once it has this many, so memory does not grow with images
_QUIET_CLOCKS = 200  # at the end of a run, for a packet that should not be there to show itself


@dataclass(frozen=True)
class Verification:
    """`mismatches` counts wrong values and malformed packets. `first` is the earliest of them."""

    frames: int
    pixels: int
    mismatches: int
    first: Mismatch | None
    config: CoreConfig

    def __bool__(self) -> bool:
        return not self.mismatches


@dataclass(frozen=True, eq=False)
class _Run:
    model: Model
    config: CoreConfig
    frames: Sequence[Frame]
    simulator: str
    seed: int
    memory: Memory

    def play(self, waveform: Waveform | None = None) -> Recording:
        host = Host(self.model, self.config, Script(self.seed, memory=self.memory))
        for frame in self.frames:
            host.send(frame)
        host.await_results()
        host.script.idle(_QUIET_CLOCKS)
        return play(self.model, self.config, host.script, self.simulator, waveform)

    def mismatches(self) -> list[Mismatch]:
        return list(compare_frames(self.model, self.config, self.frames, self.play()))


def verify(
    model: Model | PathLike,
    images: ImageLike | Iterable[ImageLike] = (),
    *,
    config: CoreConfig | None = None,
    simulator: str = "cxxrtl",
    seed: int = 0,
    depth: int | None = None,
    waveform: PathLike | None = None,
    levels: int | None = None,
    picture: PathLike | None = None,
    **core: Any,
) -> Verification:
    """Check every output bit for images or folders of them. The result is true if all agree.

    The core is chosen as by `simulate`. `seed` fixes the stalls and the hard frames. `waveform` is
    a VCD file for the clocks that lead up to the first mismatch, or else for the start of the run.
    A detector reports every window of `levels` scales an octave. If all agree, `picture` gets the
    first image's class map or boxes.
    """
    listed = _listed(images)
    refuse_overwriting([model, *listed], [waveform, picture])
    model = load(model)
    memory = Memory.take(core, config)
    config = fit_core(model, (open_image(image, depth) for image in listed), config, core)
    check_picture(picture, "scores" in config.outputs)
    if picture and not listed:
        raise InputError("give an image for the picture")
    each = track(listed, "Verifying") if len(listed) > 1 else listed
    photographs = (f for i in each for f in _frames(model, config, open_image(i, depth), levels))
    count, pixels, mismatches = 0, 0, 0
    shown, first = None, None
    for number, batch in enumerate(_batches(chain(photographs, hard_frames(model, config, seed)))):
        run = _Run(model, config, batch, simulator, seed + number, memory)
        found = run.mismatches()
        count, pixels = count + len(batch), pixels + sum(frame.pixels for frame in batch)
        mismatches += sum(mismatch.count for mismatch in found)
        if found and not first:
            shown, first = _earliest_stage(run, found[0])
        shown = shown or run
    if waveform and shown:
        shown.play(Waveform.at(waveform, first.clock if first else 0))
    if picture and not first:
        source = open_image(listed[0], depth)
        answer(model, source, levels=levels).draw(picture, source)
    return Verification(count, pixels, mismatches, first, config)


def _frames(model: Model, config: CoreConfig, image: Source, levels: int | None) -> list[Frame]:
    every_window = -math.inf if config.detects(model) else None
    job = Job(model, image, "scores" in config.outputs, levels, every_window)
    return [
        Frame(pixels, f"{image.name} at level {number}" if level else image.name, None, level)
        for number, (pixels, level) in enumerate(job.frames)
    ]


def _listed(images: ImageLike | Iterable[ImageLike]) -> list[ImageLike]:
    single = isinstance(images, str | os.PathLike | Image.Image | np.ndarray | Source)
    listed: list[ImageLike] = []
    for image in cast(Iterable[ImageLike], [images] if single else images):
        listed += find_images(image) if isinstance(image, str | os.PathLike) else [image]
    return listed


def _batches(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    batch: list[Frame] = []
    pixels = 0
    for frame in frames:
        if pixels >= _BATCH_PIXELS:
            yield batch
            batch, pixels = [], 0
        batch.append(frame)
        pixels += frame.pixels
    yield batch


def _earliest_stage(run: _Run, first: Mismatch) -> tuple[_Run, Mismatch]:
    """Run again on a core that also puts out its patterns and codes, to see where it goes wrong."""
    tapped = replace(run.config, outputs=(*run.config.outputs, "patterns", "codes"))
    if tapped == run.config:
        return run, first
    note(f"Found a mismatch in {first.stage}; running again to look at the stages before it")
    again = replace(run, config=tapped)
    found = again.mismatches()
    return (again, found[0]) if found else (run, first)
