"""One image as the frames that a core must see, and their results as one answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lqpkit.errors import InputError, require_choice
from lqpkit.files import PathLike
from lqpkit.images import ImageLike, Source, open_image, planes
from lqpkit.model import Model, Region
from lqpkit.model_file import load
from lqpkit.scoring.answers import Answer, ClassMap
from lqpkit.scoring.heads import DETECTOR, head_kind
from lqpkit.scoring.levels import Level
from lqpkit.scoring.quantization import class_scorer, quantize
from lqpkit.scoring.scorer import WindowScorer

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")


class Job:
    """`frames` holds (channels, rows, columns) pixels and, for a detector, their `Level`.

    scored:     whether the core puts out scores.
    levels:     a detector's scales in each octave, if not its own.
    threshold:  likewise, in the units of the trained detector.
    """

    def __init__(
        self,
        model: Model,
        image: Source,
        scored: bool = True,
        levels: int | None = None,
        threshold: float | None = None,
    ) -> None:
        image.require_size(*model.min_size)
        self._model, self._replay = model, None
        self.frames: Sequence[tuple[np.ndarray, Level | None]]
        if scored and head_kind(model) == DETECTOR:
            from lqpkit.scoring.replay import Replay  # the detector is slow to import

            self._replay = Replay(model, image, levels, threshold)
            self.frames = self._replay.frames
        elif levels is not None or threshold is not None:
            raise InputError("--levels and --threshold are for a detector that puts out scores")
        else:
            self.frames = [(planes(image, model.features[0]), None)]

    def answer(self, results: Sequence[np.ndarray]) -> Answer:
        """From the `scores` array of each frame."""
        if self._replay:
            return self._replay.answer(results)
        return ClassMap(class_scorer(self._model), results[0][..., 0], results[0][..., 1])


def check_picture(picture: PathLike | None, scored: bool) -> None:
    """Refuse, before the long work, a picture that could not be drawn."""
    if picture:
        if not scored:
            raise InputError("a picture needs a linear classifier or a detector, and its scores")
        require_choice("a picture's suffix", Path(picture).suffix.lower(), PICTURE_SUFFIXES)


def seen_image(model: Model, pixels: np.ndarray, level: Level | None) -> Source:
    """A frame as the stages behind the reducer see it."""
    reduced = level.reduced(pixels) if level else pixels
    return open_image(reduced.transpose(1, 2, 0), model.features[0].pixel_bits)


def frame_scores(
    model: Model, seen: ImageLike, region: Region | None = None, level: Level | None = None
) -> np.ndarray:
    """The `scores` array of one frame, from its `seen_image`."""
    scorer = quantize(model)
    if isinstance(scorer, WindowScorer):
        return scorer.decide(scorer.values(seen), level.threshold if level else None)
    return scorer.decide(scorer.values(seen, region))


def answer(
    model: Model | PathLike,
    image: ImageLike,
    *,
    levels: int | None = None,
    threshold: float | None = None,
    region: Region | None = None,
) -> Answer:
    """The classes or the objects that the hardware finds, worked out by the model."""
    loaded = load(model)
    quantize(loaded)
    job = Job(loaded, open_image(image), True, levels, threshold)
    seen = ((seen_image(loaded, pixels, level), level) for pixels, level in job.frames)
    return job.answer([frame_scores(loaded, frame, region, level) for frame, level in seen])
