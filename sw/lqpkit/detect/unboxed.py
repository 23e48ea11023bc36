"""Objects that the annotations leave out, which would otherwise be the hardest negatives."""

from collections.abc import Sequence
from dataclasses import replace

from lqpkit.detect.annotations import Annotation
from lqpkit.detect.dataset import Sample
from lqpkit.detect.detector import Detections, Detector
from lqpkit.detect.mining import NEGATIVE_MARGIN, cutoff, off_objects
from lqpkit.detect.workers import in_order
from lqpkit.progress import note, track

LEVELS = 5


def mark_unboxed(samples: Sequence[Sample], scout: Detector, share: float) -> list[Sample]:
    """Add the scout's best detections off the boxes as difficult objects, `share` for each box.

    An image with no objects at all is taken to be empty, as `--negatives` promises.
    """
    scout, label = scout.adjusted(levels=LEVELS), scout.label

    def off_boxes(sample: Sample) -> Detections:
        found = scout.detect(sample.image, NEGATIVE_MARGIN)
        return found[off_objects(found.boxes, sample.boxes(label)[0])]

    annotated = [sample for sample in samples if sample.objects]
    found = list(track(in_order(off_boxes, annotated), "Finding unboxed objects", len(annotated)))
    boxed = sum(len(sample.boxes(label)[0]) for sample in samples)
    least = cutoff([each.scores for each in found], int(share * boxed))
    likely = [each[each.scores > least] for each in found]
    note(f"  {sum(map(len, likely)):,} likely objects will not be used as negatives")
    marked = {}
    for sample, each in zip(annotated, likely, strict=True):
        boxes = each.boxes.tolist()
        added = tuple(Annotation(label, tuple(box), difficult=True) for box in boxes)
        marked[sample] = replace(sample, objects=sample.objects + added)
    return [marked.get(sample, sample) for sample in samples]
