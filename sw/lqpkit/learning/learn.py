"""Learning a model, one level of every coder tree for each pass over the images."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from lqpkit.codebook import Band, Codebook
from lqpkit.errors import InputError, require_range
from lqpkit.feature import Feature
from lqpkit.images import ImageLike
from lqpkit.learning.counting import Draft, Place, count_inputs, distinct_patterns
from lqpkit.learning.kmeans import one_thread
from lqpkit.learning.quantize import distinct_orbits, quantize_node, quantize_patterns
from lqpkit.learning.symmetry import symmetry_group
from lqpkit.learning.tables import node_inputs
from lqpkit.learning.training_set import Images, training_set
from lqpkit.learning.uniform import uniform_codebook
from lqpkit.model import Model
from lqpkit.presets import Features, as_features
from lqpkit.progress import track
from lqpkit.tree import Tree

FREQUENT_PATTERNS = 1 << 16


def learn(
    images: Images = (),
    features: Features = Feature(),  # noqa: B008 (it is frozen)
    *,
    seed: int = 0,
    n_jobs: int | None = -1,
    spare_words: bool = False,
) -> Model:
    """Learn codebooks for each feature at each of its octaves.

    images:       files, folders or arrays, singly or in any iterable. They are read as a stream.
    features:     a `Feature`, several to concatenate, or the name of a preset.
    seed:         the same seed and images give the same model, in any order and on any `n_jobs`.
    n_jobs:       as in joblib, whose current backend does the work.
    spare_words:  let a cascade have more words than the images have distinct patterns.
    """
    require_range("seed", seed, 0, 2**64 - 1)
    features = as_features(features)
    if not features:
        raise InputError("give at least one feature to learn")
    for feature in features:
        symmetry_group(feature)  # refuses an impossible symmetry before any image is read
    drafts = [Draft(feature, octave) for feature in features for octave in range(feature.octaves)]
    learned = [draft for draft in drafts if draft.feature.coder != "uniform"]
    passes = max((_depth(draft.feature.tree) for draft in learned), default=0)
    frequent: dict[Place, np.ndarray] = {}
    rereads = any(not draft.feature.direct for draft in learned)
    with training_set(images, rereads) as training:
        for level in range(1, passes + 1):
            stage = f" ({level} of {passes})" if passes > 1 else ""
            counts = count_inputs(learned, training, f"Counting patterns{stage}", n_jobs)
            if level == 1:
                _require_patterns(learned, counts, training, spare_words)
                frequent = {p: _frequent(counts[p]) for p in counts if learned[p[0]].feature.direct}
            _learn_level(learned, counts, seed, f"Clustering{stage}", n_jobs)
    bands = iter([_band(draft, number, frequent) for number, draft in enumerate(learned)])
    return Model(
        tuple(_uniform_band(d) if d.feature.coder == "uniform" else next(bands) for d in drafts)
    )


def _depth(tree: Tree, at: int = -1) -> int:
    return 1 + max((_depth(tree, child) for child in tree[at].children), default=0)


def _require_patterns(
    drafts: list[Draft], counts: dict[Place, np.ndarray], images: Iterable[ImageLike], spare: bool
) -> None:
    for number, draft in enumerate(drafts):
        feature = draft.feature
        for half in range(feature.halves if feature.direct or not spare else 0):
            leaves = [counts[number, half, at] for at in draft.ready]
            found = int(max(np.count_nonzero(leaf) for leaf in leaves))
            if feature.symmetry != "none":
                found = distinct_orbits(feature, np.flatnonzero(leaves[0]))
            elif found < feature.words and len(leaves) > 1:
                found = distinct_patterns(draft, half, images, feature.words)
            if found < feature.words:
                where = f" at octave {draft.octave + 1}" if draft.octave else ""
                where += " up to symmetry" if feature.symmetry != "none" else ""
                raise InputError(
                    f"the images have fewer distinct patterns ({found}{where}) than words "
                    f"({feature.words}); use more varied images, fewer words or a lower tau"
                )


def _learn_level(
    drafts: list[Draft],
    counts: dict[Place, np.ndarray],
    seed: int,
    description: str,
    n_jobs: int | None,
) -> None:
    places = list(counts)
    jobs = [_job(drafts[p[0]], p[1], p[2], counts.pop(p), seed) for p in places]
    # BLAS has one thread count for the process, so a job's limit must not end during another job.
    with one_thread(), Parallel(n_jobs, prefer="threads", return_as="generator") as parallel:
        results = track(parallel(delayed(job)() for job in jobs), description, len(jobs))
        for (number, half, at), (table, centres) in zip(places, results, strict=True):
            drafts[number].tables[half, at], drafts[number].centres[half, at] = table, centres


def _job(
    draft: Draft, half: int, at: int, counts: np.ndarray, seed: int
) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    feature, node = draft.feature, draft.feature.tree[at]
    rng = np.random.default_rng([seed, draft.octave, half, at])
    if not feature.direct:
        inputs = node_inputs(feature, node, {c: draft.centres[half, c] for c in node.children})
        return partial(quantize_node, inputs, counts, node.words, rng)
    patterns = np.flatnonzero(counts)
    return partial(quantize_patterns, feature, patterns, counts[patterns], rng)


def _frequent(counts: np.ndarray) -> np.ndarray:
    patterns = np.flatnonzero(counts)
    order = np.argsort(-counts[patterns], kind="stable")
    return patterns[order[:FREQUENT_PATTERNS]].astype(np.uint32)


def _band(draft: Draft, number: int, frequent: dict[Place, np.ndarray]) -> Band:
    def codebook(half: int) -> Codebook:
        nodes = range(len(draft.feature.tree))
        return Codebook(
            tuple(draft.tables[half, at] for at in nodes),
            tuple(draft.centres[half, at] for at in nodes),
            frequent.get((number, half, 0), np.zeros(0, np.uint32)),
        )

    return Band(draft.feature, draft.octave, tuple(map(codebook, range(draft.feature.halves))))


def _uniform_band(draft: Draft) -> Band:
    feature = draft.feature
    return Band(feature, draft.octave, (uniform_codebook(feature),) * feature.halves)
