"""The star model: a root filter, and movable parts at twice its resolution."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

import numpy as np
from numba import njit

REACH = 4  # a part moves at most this many of its cells each way


@dataclass(frozen=True, eq=False)
class Component:
    """One view of an object. A filter's last bin weighs the cells that lie outside the image.

    root:        (rows, columns, bins + 1).
    box:         the object's left, top, right and bottom, in cells from the root's corner.
    bias:        added to the score in the first octave that is scanned, and in the others.
    parts:       (parts, rows, columns, bins + 1); none in a single root.
    anchors:     (parts, 2): row and column at rest, in part cells from the root's corner.
    deformation: (parts, 4): the cost of dy^2, dy, dx^2 and dx from the anchor.
    """

    root: np.ndarray
    box: np.ndarray
    bias: np.ndarray = field(default_factory=lambda: np.zeros(2, np.float32))
    parts: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 0, 0), np.float32))
    anchors: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    deformation: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))

    @property
    def window(self) -> tuple[int, int]:
        """Rows and columns of cells."""
        return self.root.shape[0], self.root.shape[1]

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {prefix + item.name: getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> "Component":
        return cls(*(arrays[prefix + item.name] for item in fields(cls)))

    def mirrored(self, mirror: np.ndarray) -> "Component":
        """The component that gives a window the score that this one gives its mirror image."""
        columns, (left, top, right, bottom) = self.window[1], self.box
        anchors = self.anchors * (1, -1) + (0, 2 * columns - self.parts.shape[2])
        return Component(
            reflect(self.root, mirror.T),
            np.array([columns - right, top, columns - left, bottom]),
            self.bias,
            reflect(self.parts, mirror.T) if len(self.parts) else self.parts,
            anchors,
            self.deformation * np.array([1, 1, 1, -1], np.float32),
        )


def reflect(cells: np.ndarray, mirror: np.ndarray) -> np.ndarray:
    """Reverse the columns of (..., columns, bins), and map the bins through a matrix."""
    return (cells.reshape(-1, len(mirror)) @ mirror).reshape(cells.shape)[..., ::-1, :]


def move_costs(deformation: np.ndarray) -> np.ndarray:
    """(2, moves, parts): what each move from -REACH to REACH costs, down and then across."""
    moves = np.arange(-REACH, REACH + 1)[:, None]
    costs = [moves**2 * deformation[:, k] + moves * deformation[:, k + 1] for k in (0, 2)]
    return np.array(costs, np.float32)


def distance_transform(responses: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The best response less its cost, for each anchor at least REACH from the edges."""
    rows, columns, parts = responses.shape
    down, across = np.tile(costs, columns)
    out = np.empty((rows - 2 * REACH, (columns - 2 * REACH) * parts), np.float32)
    _best_moves(responses.reshape(rows, -1), parts, down, across, out)
    return out.reshape(len(out), -1, parts)


@njit(cache=True, nogil=True, fastmath=True)
def _best_moves(
    responses: np.ndarray, parts: int, down: np.ndarray, across: np.ndarray, out: np.ndarray
) -> None:
    # The cost is separable. With so few moves, trying each on a whole row beats lower envelopes.
    line = np.empty(responses.shape[1], np.float32)
    for y in range(len(out)):
        line[:] = out[y] = np.float32(-1e30)
        for move in range(2 * REACH + 1):
            _keep_better(line, responses[y + move], down[move])
        for move in range(2 * REACH + 1):
            _keep_better(out[y], line[move * parts :], across[move])


@njit(cache=True, nogil=True, fastmath=True)
def _keep_better(best: np.ndarray, scores: np.ndarray, costs: np.ndarray) -> None:
    for index in range(len(best)):
        best[index] = max(best[index], scores[index] - costs[index])


@njit(cache=True, nogil=True)
def best_displacements(
    responses: np.ndarray, costs: np.ndarray, anchors: np.ndarray, first: int
) -> np.ndarray:
    """The moves behind `distance_transform` at (windows, parts, 2) anchors, from lane `first`."""
    moves = np.zeros_like(anchors)
    for window in range(anchors.shape[0]):
        for part in range(anchors.shape[1]):
            y, x = anchors[window, part]
            lane, best = first + part, -np.inf
            for dy in range(2 * REACH + 1):
                for dx in range(2 * REACH + 1):
                    score = (
                        responses[y + dy, x + dx, lane] - costs[0, dy, lane] - costs[1, dx, lane]
                    )
                    if score > best:
                        best = score
                        moves[window, part] = dy - REACH, dx - REACH
    return moves
