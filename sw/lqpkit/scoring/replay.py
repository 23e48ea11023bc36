"""The host's side of detection: a frame for each pyramid level, and the merging of the boxes."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lqpkit.detect.boxes import clip
from lqpkit.detect.detector import Detections, Detector
from lqpkit.detect.pyramid import Pyramid
from lqpkit.detect.reducer import STEP_ONE, level_step, reduced_length
from lqpkit.detect.storage import load_detector
from lqpkit.images import Source, planes
from lqpkit.model import Model
from lqpkit.scoring.answers import Objects
from lqpkit.scoring.levels import Level
from lqpkit.scoring.quantization import window_scorer


class Replay:
    """`frames` holds each level's octave of the image, and the registers that make the level."""

    def __init__(
        self, model: Model, image: Source, levels: int | None, threshold: float | None
    ) -> None:
        self._scorer, self._detector = window_scorer(model), _detector(model, levels)
        detector, color = self._detector, model.features[0].color
        picture = {color: planes(image, model.features[0])}
        self._pyramid = pyramid = Pyramid(
            picture, detector.features, detector.cell, detector.levels
        )
        least = self._scorer.integer_threshold(
            detector.threshold if threshold is None else threshold
        )
        self.frames: list[tuple[np.ndarray, Level]] = []
        for level in detector.scanner.levels(pyramid) or [0]:
            phase = level % detector.levels
            octave, step = pyramid.picture(level - phase)[color], level_step(phase, detector.levels)
            size = [reduced_length(side, step) for side in octave.shape[1:]]
            if np.greater_equal(size, model.min_size).all():
                self.frames.append((octave, Level(step - STEP_ONE, least)))

    def answer(self, results: Sequence[np.ndarray]) -> Objects:
        """From each frame's (windows, 3) rows, columns and scores."""
        detector, pyramid = self._detector, self._pyramid
        windows = np.vstack([np.insert(found, 0, n, axis=1) for n, found in enumerate(results)])
        pitches = np.array([pyramid.pitch(level) for level in range(len(results))])
        cells = windows[:, (2, 1, 2, 1)] + detector.components[0].box
        boxes = clip(cells * pitches[windows[:, :1]], pyramid.height, pyramid.width)
        scores, count = windows[:, 3] / self._scorer.scale, len(windows)
        found = Detections(boxes, scores, np.zeros(count, int), np.zeros((count, 0, 4)))
        fits = np.greater_equal(pyramid.shape(0), self._scorer.window).all()
        visible = np.flatnonzero(fits & (boxes[:, 2:] > boxes[:, :2]).all(1))
        return Objects(windows, detector.merge(found[visible]))


@lru_cache(maxsize=4)
def _detector(model: Model, levels: int | None) -> Detector:
    return load_detector(model).adjusted(levels=levels)
