"""Several features, trained and tested alike."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from lqpkit.detect.checkpoint import remove_checkpoint, run_identity
from lqpkit.detect.dataset import Sample, choose_label, class_names
from lqpkit.detect.detector import Detector
from lqpkit.detect.evaluation import evaluate
from lqpkit.detect.features import feature_names
from lqpkit.detect.precision import Curve
from lqpkit.detect.recipe import MAX_PARTS, Recipe
from lqpkit.detect.storage import load_detector
from lqpkit.detect.studies import PARTS
from lqpkit.detect.training import train
from lqpkit.errors import InputError
from lqpkit.files import PathLike
from lqpkit.progress import note


@dataclass(frozen=True, eq=False)
class Comparison:
    curves: dict[str, dict[str, Curve]]  # by features, then by class

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "features": row,
                "ap": fmean(curve.ap for curve in curves.values()),
                "ap_all_points": fmean(curve.ap_all_points for curve in curves.values()),
                "classes": {label: curve.ap for label, curve in curves.items()},
            }
            for row, curves in self.curves.items()
        ]

    def __str__(self) -> str:
        """A Markdown table of 11-point AP."""
        labels = list(next(iter(self.curves.values())))
        mean = len(labels) > 1
        lines = [["Features", *labels, *["Mean"] * mean]]
        for record in self.records():
            values = [*record["classes"].values(), *[record["ap"]] * mean]
            lines.append([record["features"], *(f"{value:.1f}" for value in values)])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def compare(
    rows: Sequence[str],
    training: Sequence[Sample],
    testing: Sequence[Sample],
    recipe: Recipe | None = None,
    labels: Sequence[str] = (),
    folder: PathLike | None = None,
) -> Comparison:
    """Train and test each row, such as `lqp+fhog` or `fhog:parts`, on each class.

    The detectors are kept in `folder`, and a later call trains only those that are missing.
    """
    trained_on = {sample.image.resolve() for sample in training}
    if both := [sample.image for sample in testing if sample.image.resolve() in trained_on]:
        raise InputError(f"{both[0]} is in both the training set and the test set")
    recipes = {row: _row_recipe(row, recipe or Recipe()) for row in rows}
    wanted = labels or class_names(training)
    wanted = [choose_label(testing, choose_label(training, label)) for label in wanted]
    curves: dict[str, dict[str, Curve]] = {row: {} for row in recipes}
    for row, own in recipes.items():
        for label in wanted:
            start = time.process_time()
            detector = _trained(training, own, label, folder)
            seconds = time.process_time() - start
            curve = curves[row][label] = evaluate(detector, testing)
            note(f"{row}, {label}: {curve.ap:.1f} AP, after {seconds:.0f} CPU seconds of training")
    return Comparison(curves)


def _row_recipe(row: str, recipe: Recipe) -> Recipe:
    features = "+".join(feature_names(row.removesuffix(PARTS)))
    if not row.endswith(PARTS):
        return replace(recipe, features=features)
    components = 2 * max(recipe.pairs, 1)
    return replace(
        recipe, features=features, parts=recipe.parts or MAX_PARTS, components=components
    )


def _trained(
    samples: Sequence[Sample], recipe: Recipe, label: str, folder: PathLike | None
) -> Detector:
    if folder is None:
        return train(samples, recipe, label)
    words = [recipe.features, "parts" * bool(recipe.parts), "".join(filter(str.isalnum, label))]
    stem = "-".join([*filter(None, words), run_identity(samples, label, recipe)[:8]])
    path, checkpoint = Path(folder, f"{stem}.npz"), Path(folder, f"{stem}.checkpoint")
    if not path.is_file():
        train(samples, recipe, label, checkpoint=checkpoint).save(path)
        remove_checkpoint(checkpoint)
    return load_detector(path)
