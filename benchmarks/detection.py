"""The detectors against their speed targets, on one thread.

    python benchmarks/detection.py [DETECTOR...]

With no DETECTOR, it times the shipped ones and FHOG detectors of the same shapes. The peers are
pyfhog and, if `opencv-python-headless<5` is installed, OpenCV's people detector.
"""

import sys
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
import pyfhog
from model_speed import Seconds, best, report
from PIL import Image
from skimage import data

import lqpkit
from lqpkit.detect import Detector, load_detector
from lqpkit.detect.cell_feature import Learned
from lqpkit.detect.features import Features
from lqpkit.detect.hog import fhog
from lqpkit.detect.initial import PART_SIDE, with_parts
from lqpkit.detect.star import Component


def photograph(width: int, height: int) -> np.ndarray:
    return np.array(Image.fromarray(data.stereo_motorcycle()[0]).resize((width, height)))


def time_fhog(image: np.ndarray) -> None:
    ours = best(lambda: fhog(np.ascontiguousarray(image.transpose(2, 0, 1))))
    peer = best(partial(pyfhog.extract_fhog_features, image))
    size, ratio = f"{image.shape[1]} x {image.shape[0]}", peer.cpu / ours.cpu
    report(f"pyfhog, {size}", str(peer))
    report(f"FHOG, {size}", f"{ours} {ratio:.1f} x pyfhog", "1 x", ratio >= 1)


def on_fhog(detector: Detector, parts: int = 0) -> Detector:
    """Its window on FHOG, or a mirrored pair with parts. Weights do not affect the time."""
    features, [own, *_] = Features({"fhog": Learned()}), detector.components
    root = Component(own.root[..., -32:], own.box)
    components = (with_parts(root, parts, PART_SIDE),) * 2 if parts else (root,)
    return replace(detector, features=features, components=components, threshold=np.inf)


def time_scan(name: str, detector: Detector, image: np.ndarray, target: float = 0) -> Seconds:
    seconds = best(partial(detector.detect, image), runs=5)
    report(name, str(seconds), f"{target} s" if target else "", not target or seconds.cpu < target)
    return seconds


def time_opencv(image: np.ndarray, ours: Seconds) -> None:
    import cv2

    cv2.setNumThreads(1)
    people = cv2.HOGDescriptor()
    people.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    peer = best(partial(people.detectMultiScale, image, winStride=(8, 8), scale=2**0.1), runs=5)
    ratio = peer.cpu / ours.cpu
    report("OpenCV's people detector", f"{peer} {ratio:.1f} x as long", "1 x", ratio >= 1)


def main(names: list[str]) -> None:
    lqpkit.set_threads(1)
    image = photograph(640, 480)
    for name in names:
        time_scan(name, load_detector(name), image)
    if names:
        return
    time_fhog(image)
    time_fhog(photograph(1920, 1080))
    root = load_detector("person-root")
    time_scan("person-root", root, image, 0.25)
    time_scan("person", load_detector("person"), image)
    time_scan("FHOG with parts", on_fhog(root, parts=8), image, 0.5)
    fhog_root = time_scan("FHOG root", on_fhog(root), image)
    if find_spec("cv2"):
        time_opencv(image, fhog_root)


if __name__ == "__main__":
    main(sys.argv[1:])
