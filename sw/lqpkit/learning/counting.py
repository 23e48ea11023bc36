"""One pass over the images: how often each input of each table that is ready to learn occurs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from lqpkit.errors import InputError
from lqpkit.feature import Feature
from lqpkit.images import ImageLike, Source, open_image
from lqpkit.kernels import leaf_indices
from lqpkit.parallel import map_batches
from lqpkit.strips import row_strips

_DENSE_ENTRIES = 1 << 16

Place = tuple[int, int, int]  # a draft, a half and a node of its tree
Tally = tuple[Place, np.ndarray | slice, np.ndarray]  # indices, and their counts


@dataclass
class Draft:
    """A band under construction, leaves first. Tables and centres are keyed by (half, node)."""

    feature: Feature
    octave: int
    tables: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)
    centres: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    @property
    def ready(self) -> list[int]:
        """The nodes that have no table yet, but whose children have."""
        return [
            at
            for at, node in enumerate(self.feature.tree)
            if (0, at) not in self.tables and all((0, c) in self.tables for c in node.children)
        ]

    def leaves(self, source: Source) -> Iterator[list[np.ndarray]]:
        """Each strip's leaf indices: a (channels, halves, rows, columns) array for each leaf."""
        feature, extra = self.feature, self.feature.shape.window[0] - 1
        source.require_size(*feature.min_size)
        rows = (source.height >> self.octave) - extra
        for top, bottom in row_strips(0, rows, source.width << self.octave):
            planes = source.rows(
                top, bottom + extra, feature.color, feature.pixel_bits, self.octave
            )
            yield leaf_indices(planes, feature)


def count_inputs(
    drafts: Sequence[Draft], images: Iterable[ImageLike], description: str, n_jobs: int | None
) -> dict[Place, np.ndarray]:
    """A count for every entry of every ready table."""
    totals = {
        (number, half, at): np.zeros(draft.feature.tree[at].entries, np.int64)
        for number, draft in enumerate(drafts)
        for half in range(draft.feature.halves)
        for at in draft.ready
    }
    counted = False
    for tallies in map_batches(partial(_tally, drafts), images, description, n_jobs):
        counted = True
        for place, indices, counts in tallies:
            totals[place][indices] += counts
    if not counted:
        raise InputError("there are no images to learn from")
    return totals


def distinct_patterns(draft: Draft, half: int, images: Iterable[ImageLike], enough: int) -> int:
    """How many different patterns there are. Counting stops at `enough`."""
    seen: set[tuple[int, ...]] = set()
    for image in images:
        for leaves in draft.leaves(open_image(image)):
            seen.update(zip(*(leaf[:, half].ravel().tolist() for leaf in leaves), strict=True))
            if len(seen) >= enough:
                return len(seen)
    return len(seen)


def _tally(drafts: Sequence[Draft], images: list[ImageLike]) -> list[Tally]:
    dense: dict[Place, np.ndarray] = {}
    sparse: list[Tally] = []
    for source in map(open_image, images):
        for number, draft in enumerate(drafts):
            for half, at, indices in _ready_indices(draft, source):
                place, entries = (number, half, at), draft.feature.tree[at].entries
                if entries > _DENSE_ENTRIES:
                    sparse.append((place, *np.unique(indices, return_counts=True)))
                else:
                    dense[place] = np.bincount(indices, minlength=entries) + dense.get(place, 0)
    return sparse + [(place, slice(None), counts) for place, counts in dense.items()]


def _ready_indices(draft: Draft, source: Source) -> Iterator[tuple[int, int, np.ndarray]]:
    tree, ready = draft.feature.tree, draft.ready
    leaf_number = {at: n for n, at in enumerate(a for a, n in enumerate(tree) if not n.children)}

    def indices(leaves: list[np.ndarray], half: int, at: int) -> np.ndarray:
        if not tree[at].children:
            return leaves[leaf_number[at]][:, half].ravel()
        low, high = (
            draft.tables[half, child].take(indices(leaves, half, child), mode="wrap")
            for child in tree[at].children
        )
        return high * np.uint16(tree[at].radices[0]) + low

    for leaves in draft.leaves(source) if ready else ():
        for half in range(draft.feature.halves):
            for at in ready:
                yield half, at, indices(leaves, half, at)
