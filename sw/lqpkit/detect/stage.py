"""One stage of latent SVM training: passes of relabelling, mining and solving."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from lqpkit.detect.detector import Detector
from lqpkit.detect.features import Features
from lqpkit.detect.mining import Choice, best_positive, hard_negatives
from lqpkit.detect.pyramid import Pyramid
from lqpkit.detect.recipe import Recipe
from lqpkit.detect.scanning import Scanner
from lqpkit.detect.svm import Svm
from lqpkit.detect.template import Examples, Template
from lqpkit.detect.training_set import TrainingSet
from lqpkit.detect.workers import in_order
from lqpkit.errors import InputError
from lqpkit.progress import track

CELL, LEVELS = 8, 10
# A pass mines every fifth level, from these in turn, so five passes see the whole pyramid once.
FIRST_LEVELS = (0, 2, 4, 1, 3)
EXAMPLE_SHARE = 0.7  # of the memory; pictures get the rest
MAX_EXAMPLES = 200_000
EASY_MARGIN = 1.15
POSITIVE_WEIGHT = 2
PARTS_COST_DIVISOR = 6
THRESHOLD_SHARE = 0.5  # of the way from the negatives' margin to the median positive

Found = list[tuple[int, Examples]]  # each with the number of its template


class Stage:
    """Once the latent choices are fixed, each template is a binary SVM of its own."""

    def __init__(
        self, templates: list[Template], features: Features, data: TrainingSet, recipe: Recipe
    ) -> None:
        self.templates, self.features, self.data, self.recipe = templates, features, data, recipe
        length = sum(template.length for template in templates)
        capacity = min(int(EXAMPLE_SHARE * recipe.memory * 1e9 / length), MAX_EXAMPLES)
        needed = 4 * len(data.boxes) + 100
        if capacity < needed:
            gigabytes = np.ceil(needed * length / EXAMPLE_SHARE / 1e7) / 100
            raise InputError(f"these examples need a memory limit of at least {gigabytes:g} GB")
        self.svms = [Svm(template.length, template.priors, capacity) for template in templates]

    def scanner(self) -> Scanner:
        components = [c for template in self.templates for c in template.components]
        return Scanner(components, padding=self.recipe.margin + 2)

    def detector(self, notes: dict[str, Any]) -> Detector:
        """Few objects give low scores, so the threshold follows the typical positive's."""
        scores = np.concatenate([svm.margins[svm.signs > 0] for svm in self.svms])
        threshold = round(THRESHOLD_SHARE * (float(np.median(scores)) + 1) - 1, 2)
        scanner = self.scanner()
        return Detector(
            self.data.label,
            self.features,
            tuple(scanner.components),
            CELL,
            LEVELS,
            padding=scanner.padding,
            threshold=threshold,
            notes=notes,
        )

    def run_pass(self, number: int, title: str) -> None:
        rng = np.random.default_rng([self.recipe.seed, number])
        self.relabel(number, f"{title}: placing positives")
        self._store(track(self._mine(number, rng), f"{title}: mining", len(self.data.samples)), -1)
        self._solve(0.02, rng)

    def relabel(self, number: int, title: str) -> None:
        """Odd passes see mirrored pictures, and the positives of the last two passes are kept."""
        for svm in self.svms:
            svm.drop_positives(number % 2)
        wanted = self.data.with_objects
        found = in_order(partial(self._positives, self.scanner(), number), wanted)
        self._store(track(found, title, len(wanted)), +1, number % 2)
        if not any(svm.count(+1) for svm in self.svms):
            raise InputError("no object is large enough for the window; try a smaller --height")

    def arrays(self) -> dict[str, np.ndarray]:
        return {k: v for n, svm in enumerate(self.svms) for k, v in svm.arrays(f"svm{n}.").items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        for number, svm in enumerate(self.svms):
            svm.restore(arrays, f"svm{number}.")

    def _mine(self, number: int, rng: np.random.Generator) -> Iterator[Found]:
        """Solve between batches, which start small while the model has seen few negatives."""
        order = rng.permutation(len(self.data.samples)).tolist()
        batch = 128 if any(svm.count(-1) for svm in self.svms) else 8
        while len(order):
            yield from in_order(partial(self._negatives, self.scanner(), number), order[:batch])
            order, batch = order[batch:], min(2 * batch, 128)
            if len(order):
                self._solve(0.2, rng)

    def _positives(self, scanner: Scanner, number: int, index: int) -> Found:
        picture, boxes, difficult = self.data.view(index, self.features.colors, number % 2 == 1)
        pyramid = Pyramid(picture, self.features, CELL, LEVELS)
        choices = [best_positive(scanner, pyramid, box) for box in boxes[~difficult]]
        return [self._examples(choice) for choice in choices if choice]

    def _negatives(self, scanner: Scanner, number: int, index: int) -> Found:
        picture, boxes, _ = self.data.view(index, self.features.colors, number % 2 == 1)
        pyramid = Pyramid(picture, self.features, CELL, LEVELS)
        stride = len(FIRST_LEVELS)
        levels = scanner.levels(pyramid)[FIRST_LEVELS[(number + index) % stride] :: stride]
        rng = np.random.default_rng([self.recipe.seed, number, index])
        choices = hard_negatives(list(scanner.scan(pyramid, levels)), boxes, rng)
        return [self._examples(choice) for choice in choices]

    def _examples(self, choice: Choice) -> tuple[int, Examples]:
        scores, windows = choice
        number, mirrored = divmod(scores.index, 1 if self.templates[0].symmetric else 2)
        return number, self.templates[number].examples(scores, windows, bool(mirrored))

    def _store(self, results: Iterable[Found], sign: int, tag: int = 0) -> None:
        for found in results:
            for number, examples in found:
                self.svms[number].add(*examples, sign, tag)

    def _solve(self, tolerance: float, rng: np.random.Generator) -> None:
        # Each further feature lengthens the examples, and so do parts, which calls for a lower C.
        cost = self.recipe.cost / len(self.features.members)
        cost /= PARTS_COST_DIVISOR if len(self.templates[0].component.parts) else 1
        costs = cost, cost * POSITIVE_WEIGHT
        for template, svm in zip(self.templates, self.svms, strict=True):
            template.update(*svm.solve(costs, tolerance, rng))
            svm.drop_easy_negatives(EASY_MARGIN)
