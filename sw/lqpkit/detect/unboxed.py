"""Objects that the annotations leave out, which would otherwise be the hardest negatives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lqpkit.detect.annotations import Annotation
from lqpkit.detect.boxes import overlaps
from lqpkit.detect.dataset import Sample
from lqpkit.detect.detector import Detections, Detector
from lqpkit.detect.mining import NEGATIVE_OVERLAP
from lqpkit.detect.workers import in_order
from lqpkit.progress import note, track

LEVELS = 5
MARGIN = -1  # a window that scores less is never mined


def mark_unboxed(samples: Sequence[Sample], scout: Detector, share: float) -> list[Sample]:
    """Add the scout's best detections off the boxes as difficult objects, `share` for each box.

    An image with no objects at all is taken to be empty, as `--negatives` promises.
    """
    scout, label = scout.adjusted(levels=LEVELS), scout.label

    def off_boxes(sample: Sample) -> Detections:
        found = scout.detect(sample.image, MARGIN)
        on_object = overlaps(found.boxes, sample.boxes(label)[0]).max(axis=1, initial=0)
        return found[on_object < NEGATIVE_OVERLAP]

    annotated = [sample for sample in samples if sample.objects]
    found = list(track(in_order(off_boxes, annotated), "Finding unboxed objects", len(annotated)))
    ranked = np.sort(np.concatenate([[-np.inf], *(each.scores for each in found)]))[::-1]
    boxed = sum(len(sample.boxes(label)[0]) for sample in samples)
    least = ranked[min(int(share * boxed), len(ranked) - 1)]
    note(f"  {np.count_nonzero(ranked > least):,} likely objects will not be used as negatives")
    marked = {}
    for sample, each in zip(annotated, found, strict=True):
        boxes = each.boxes[each.scores > least].tolist()
        added = tuple(Annotation(label, tuple(box), difficult=True) for box in boxes)
        marked[sample] = replace(sample, objects=sample.objects + added)
    return [marked.get(sample, sample) for sample in samples]
