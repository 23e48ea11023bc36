"""Training a detector: a symmetric root, then mirrored pairs, then parts."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from lqpkit.codebook import Band
from lqpkit.detect import initial
from lqpkit.detect.cell_feature import Lesson, read_picture
from lqpkit.detect.checkpoint import Checkpoint, Snapshot, run_identity
from lqpkit.detect.dataset import Sample, choose_label
from lqpkit.detect.detector import Detector
from lqpkit.detect.features import Features, feature_names
from lqpkit.detect.recipe import Recipe
from lqpkit.detect.stage import CELL, EXAMPLE_SHARE, Stage
from lqpkit.detect.star import Component
from lqpkit.detect.svm import ONE
from lqpkit.detect.template import Template
from lqpkit.detect.training_set import TrainingSet
from lqpkit.detect.unboxed import mark_unboxed
from lqpkit.errors import InputError
from lqpkit.files import PathLike
from lqpkit.model import Model
from lqpkit.model_file import load
from lqpkit.progress import note, step

EARLY_PASSES = 2  # of each stage before the last
FACING_EXAMPLES = 2000


def train(
    samples: Sequence[Sample],
    recipe: Recipe | None = None,
    label: str | None = None,
    model: Model | PathLike | None = None,
    checkpoint: PathLike | None = None,
) -> Detector:
    """Train on the objects of one class. `model` gives `lqp` a ready codebook.

    Each pass is saved in the folder `checkpoint`, from which the same call resumes.
    The result depends on the seed, and not on interruptions or the number of threads.
    """
    recipe = recipe or Recipe()
    if not {"lqp", "lqp-soft", "lqp-cells"} & {*feature_names(recipe.features)} and model:
        raise InputError(f"a model is given, but {recipe.features} has no use for a codebook")
    given = load(model).bands if model else ()
    label = choose_label(samples, label)
    if recipe.unboxed:
        shapes = recipe.components if recipe.pairs > 1 else None
        quick = replace(recipe, components=shapes, parts=0, passes=EARLY_PASSES, unboxed=0)
        note("Training a quick detector, to find the objects that have no box")
        samples = mark_unboxed(samples, train(samples, quick, label, model), recipe.unboxed)
    data = TrainingSet(samples, label, (1 - EXAMPLE_SHARE) * recipe.memory * 1e9)
    saved = Checkpoint(checkpoint, run_identity(samples, label, recipe, given))
    now = saved.load() or _start(data, recipe, given)
    plan = _plan(recipe)
    stage = _stage(now, plan[max(now.done - 1, 0)], data, recipe)
    saved.restore(stage)
    for number, name in list(enumerate(plan))[now.done :]:
        if number and name != plan[number - 1]:
            now = replace(now, components=_grown(stage, name, recipe))
            stage = _stage(now, name, data, recipe)
        stage.run_pass(number, f"Pass {number + 1} of {len(plan)} ({name})")
        counts = [sum(svm.count(sign) for svm in stage.svms) for sign in (+1, -1)]
        note(f"  {counts[0]:,} positives and {counts[1]:,} hard negatives")
        now = replace(now, done=number + 1, components=[t.component for t in stage.templates])
        saved.save(now, stage)
    notes = {"recipe": asdict(recipe), "images": len(samples), "objects": len(data.boxes)}
    return stage.detector(notes)


def _plan(recipe: Recipe) -> list[str]:
    """The stage of each pass."""
    *early, last = ["root", "pairs", "parts"][: 1 + (recipe.pairs > 0) + (recipe.parts > 0)]
    return [name for name in early for _ in range(EARLY_PASSES)] + [last] * recipe.passes


def _start(data: TrainingSet, recipe: Recipe, given: tuple[Band, ...]) -> Snapshot:
    shapes = max(recipe.pairs, 1)
    roots = initial.blank_roots(data.boxes, shapes, CELL, recipe.height, recipe.margin)
    with step("Learning the features"):
        rng = np.random.default_rng(recipe.seed)
        positives, negatives = data.windows(roots[shapes // 2], CELL, rng)
        settings = recipe.lqp, recipe.codebook, given, recipe.seed, recipe.nearest
        window = None if recipe.pairs else roots[0].window
        lesson = Lesson(positives, negatives, *settings, CELL, window)
        features = Features.learn(recipe.features, lesson)
        mirror = features.mirror(lesson.positives, CELL)
        cells = [
            features.cells(read_picture(window, features.colors), CELL).reshape(-1, features.bins)
            for window in lesson.positives[:100] + lesson.negatives[:100]
        ]
    centre = np.append(np.concatenate(cells).mean(axis=0), np.float32(0))
    blank = [replace(r, root=np.zeros((*r.window, len(centre)), np.float32)) for r in roots]
    return Snapshot(0, features, mirror, (centre + centre @ mirror) / 2, blank)


def _stage(now: Snapshot, name: str, data: TrainingSet, recipe: Recipe) -> Stage:
    templates = [Template(c, name == "root", now.mirror, now.centre) for c in now.components]
    return Stage(templates, now.features, data, recipe)


def _grown(stage: Stage, name: str, recipe: Recipe) -> list[Component]:
    """The components that the next stage starts from."""
    roots = [template.component for template in stage.templates]
    if name == "parts":
        side = min(initial.PART_SIDE, *(2 * min(root.window) for root in roots))
        return [initial.with_parts(root, recipe.parts, side) for root in roots]
    # A symmetric stage's examples are folded, so take the positives again, as they are.
    unfolded = [Template(t.component, False, t.mirror, t.centre) for t in stage.templates]
    pairs = Stage(unfolded, stage.features, stage.data, recipe)
    pairs.relabel(0, "Finding which way the objects face")
    rng, faced = np.random.default_rng(recipe.seed), []
    for root, template, svm in zip(roots, unfolded, pairs.svms, strict=True):
        rows = svm.rows[: min(svm.count(+1), FACING_EXAMPLES)].reshape(-1, *root.root.shape)
        cells = rows / np.float32(ONE) + template.centre
        faced.append(initial.facing(root, cells, template.mirror, rng) if len(rows) else root)
    return faced
