"""A component's weights as one vector for the SVM, and a window as one example."""

from dataclasses import replace

import numpy as np

from lqpkit.detect.filters import Region
from lqpkit.detect.scanning import ScoreMap
from lqpkit.detect.star import Component, reflect
from lqpkit.detect.svm import ONE, to_bytes

# The scale of an extra feature sets how lightly its weight is regularised.
BIAS_SCALE = 2.0
MOVE_SCALE = 0.3
LEAST_STIFFNESS = 0.005

Examples = tuple[np.ndarray, np.ndarray]  # rows of bytes, and their extras


class Template:
    """One set of weights. It is a symmetric component, or a component and its mirror image.

    Examples are stored less `centre`, a typical cell, because the solver then converges sooner.
    """

    def __init__(
        self, component: Component, symmetric: bool, mirror: np.ndarray, centre: np.ndarray
    ) -> None:
        self.component, self.symmetric, self.mirror = component, symmetric, mirror
        self.centre = to_bytes(centre) / np.float32(ONE)
        self.length = component.root.size + component.parts.size
        stiffness = np.tile([LEAST_STIFFNESS / MOVE_SCALE, 0], 2 * len(component.parts))
        self.priors = np.concatenate([[0, 0], stiffness])

    @property
    def components(self) -> list[Component]:
        if self.symmetric:
            return [self.component]
        return [self.component, self.component.mirrored(self.mirror)]

    def examples(self, scores: ScoreMap, windows: np.ndarray, mirrored: bool) -> Examples:
        """Windows of the component, or of its mirror image, in the order of the weights."""
        count, shape = len(windows), self.component.window
        cells = [
            np.stack(
                [scores.cells.window(Region(y, x, *shape)) for y, x in scores.corners(windows)]
            )
        ]
        corners, moves = scores.part_corners(windows)
        if scores.parts:
            size, fine = self.component.parts.shape[1:3], scores.parts.cells
            cells.append(
                np.stack([fine.window(Region(*at, *size)) for at in corners.reshape(-1, 2)])
            )
        if self.symmetric:
            cells = [(block + reflect(block, self.mirror)) / 2 for block in cells]
        elif mirrored:
            cells, moves = [reflect(block, self.mirror) for block in cells], moves * (1, -1)
        rows = np.hstack([to_bytes(block - self.centre).reshape(count, -1) for block in cells])
        # Only in the first octave do the parts see smaller cells, which may need another bias.
        first_octave = scores.parts is not None and scores.level < scores.pyramid.levels
        costs = np.stack([moves**2, moves], axis=-1).reshape(count, -1)
        return rows, np.hstack(
            [np.tile([BIAS_SCALE, first_octave], (count, 1)), -MOVE_SCALE * costs]
        )

    def update(self, weights: np.ndarray, extras: np.ndarray) -> None:
        """Take the SVM's solution."""
        old = self.component
        bias = BIAS_SCALE * extras[0] - (weights.reshape(-1, len(self.centre)) @ self.centre).sum()
        root = weights[: old.root.size].reshape(old.root.shape)
        self.component = replace(
            old,
            root=(root + reflect(root, self.mirror.T)) / 2 if self.symmetric else root,
            bias=np.array([bias + extras[1], bias], np.float32),
            parts=weights[old.root.size :].reshape(old.parts.shape),
            deformation=(MOVE_SCALE * extras[2:]).reshape(-1, 4).astype(np.float32),
        )
