"""A detector against a data set."""

from collections.abc import Callable, Sequence

from lqpkit.detect.dataset import Sample, choose_label
from lqpkit.detect.detector import Detections, Detector
from lqpkit.detect.precision import Curve, match
from lqpkit.detect.storage import load_detector
from lqpkit.detect.workers import in_order
from lqpkit.files import PathLike
from lqpkit.images import ImageLike
from lqpkit.progress import track

LOWEST_SCORE = -1.5  # well past the margin of the negatives, so that recall is complete


def evaluate(
    detector: Detector | PathLike,
    samples: Sequence[Sample],
    label: str | None = None,
    find: Callable[[ImageLike, float], Detections] | None = None,
) -> Curve:
    """The precision-recall curve on the objects of the detector's class, or of `label`.

    `find` takes the place of `Detector.detect`.
    """
    loaded = load_detector(detector)
    wanted = choose_label(samples, label or loaded.label)

    def judge(sample: Sample) -> Curve:
        found = (find or loaded.detect)(sample.image, LOWEST_SCORE)
        return match(found.boxes, found.scores, *sample.boxes(wanted))

    return Curve.joined(track(in_order(judge, samples), "Detecting", len(samples)))
