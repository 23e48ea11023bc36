"""A detector over image files."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from lqpkit.detect.detector import Detections, Detector
from lqpkit.detect.drawing import draw_detections
from lqpkit.detect.workers import in_order
from lqpkit.errors import InputError
from lqpkit.files import PathLike
from lqpkit.images import find_images, open_image
from lqpkit.progress import track


def detect_files(
    detector: Detector, paths: PathLike | Iterable[PathLike], pictures: PathLike | None = None
) -> dict[Path, Detections]:
    """The objects in files and folders. `pictures` is a file for one image, or else a folder."""
    images = list(dict.fromkeys(find_images(paths)))
    targets = _targets(images, Path(pictures)) if pictures else {}

    def work(path: Path) -> Detections:
        source = open_image(path)
        found = detector.detect(source)
        if targets:
            draw_detections(targets[path], source, found)
        return found

    results = in_order(work, images)
    if len(images) > 1:
        results = track(results, "Detecting", len(images))
    return dict(zip(images, results, strict=True))


def _targets(images: list[Path], output: Path) -> dict[Path, Path]:
    if len(images) == 1 and output.suffix and not output.is_dir():
        targets = {images[0]: output}
    else:
        targets = {image: output / f"{image.stem}.png" for image in images}
    repeated, times = Counter(targets.values()).most_common(1)[0]
    if times > 1:
        raise InputError(f"{times} images would be drawn as {repeated}; give them in separate runs")
    if lost := {path.resolve() for path in images} & {path.resolve() for path in targets.values()}:
        raise InputError(f"the picture would replace the image {min(lost)}")
    return targets
