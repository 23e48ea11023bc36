"""Measures what docs/scoring.md reports. Clock counts are exact, and no time is measured.

python benchmarks/scoring.py textures KTH-TIPS           # accuracy lost, over random halves
python benchmarks/scoring.py people IMAGES ANNOTATIONS   # AP lost
python benchmarks/scoring.py equal IMAGES                # the detector's core against the model
python benchmarks/scoring.py rates IMAGES                # its clocks for a frame and a pyramid
python benchmarks/scoring.py stalls KTH-TIPS             # the inspection core at 1920 x 1080
"""

import argparse
import sys
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

import lqpkit
from lqpkit import classify, detect, scoring
from lqpkit.classify.dataset import Dataset, held_out
from lqpkit.images import find_images
from lqpkit_hw import CoreConfig
from lqpkit_sim import Frame, Host, Script, play, simulate, verify
from lqpkit_sim.comparison import compare_frames

HD, VGA = (1080, 1920), (480, 640)


def textures(options: argparse.Namespace) -> bool:
    """The shipped codebook serves every fold, so that only the classifier differs."""
    everything, codebook = classify.read_classes(options.images), lqpkit.load("default")
    trainers = {
        "whole images": lambda part: classify.train(part, codebook, "linear"),
        "cells": lambda part: classify.train_cells(part, codebook),
    }
    met = True
    for name, train in trainers.items():
        losses = [
            scoring.classifier_loss(train(part(everything, ~tested)), part(everything, tested))
            for tested in held_out(everything, "halves", options.count or 10)
        ]
        floats, integers = np.mean([(loss.floats, loss.integers) for loss in losses], 0)
        print(f"{name}, {len(losses)} halves. {scoring.Loss(losses[0].measure, floats, integers)}")
        met &= floats - integers <= 0.5
    return met


def part(dataset: Dataset, chosen: np.ndarray) -> Dataset:
    paths = [dataset.paths[n] for n in np.flatnonzero(chosen)]
    return replace(dataset, paths=paths, labels=dataset.labels[chosen])


def people(options: argparse.Namespace) -> bool:
    samples = detect.read_dataset(options.images, options.annotations)
    loss = scoring.detector_loss("person-root", samples, options.levels)
    print(f"{len(samples)} images. {loss}")
    return loss.points <= 1 and loss.integers >= 78


def equal(options: argparse.Namespace) -> bool:
    """The smallest files, which are the quickest to simulate."""
    images = sorted(find_images(options.images), key=lambda path: path.stat().st_size)
    result = verify("person-root", images[: options.count or 20], levels=options.levels or 5)
    print(f"{result.mismatches} mismatches in {result.frames} frames of {result.pixels:,} pixels")
    return bool(result)


def rates(options: argparse.Namespace) -> bool:
    """Every window fires, and the figures include the wait for the last result."""
    model, count = lqpkit.load("person-root"), options.count or 3
    photographs = find_images(options.images)
    frames = {f"photographs {n}": mosaic(photographs[n::count], HD) for n in range(count)}
    frames["the busiest patch"] = np.tile(busiest(model, photographs[::8]), (17, 30))[: HD[0]]
    every_window = scoring.Level(0, scoring.quantize(model).integer_threshold(-np.inf))
    for name, image in frames.items():
        counts = stream(model, [Frame(image[None], name, None, every_window)])
        filled = np.count_nonzero(model.cells(image, normalize="l1sqrt8"), 2).mean()
        show(f"1920 x 1080, {name}, {filled:.0f} bins a cell", *counts)
        pyramid = simulate(model, corner(image), levels=5, threshold=-np.inf)
        show("  its corner as a 640 x 480 pyramid", pyramid.cycles, pyramid.input_stalls)
    return True


def corner(image: np.ndarray) -> np.ndarray:
    return image[: VGA[0], : VGA[1]]


def show(name: str, clocks: int, waits: int) -> None:
    needed = f"60 a second at {60 * clocks / 1e6:.1f} MHz"
    print(f"{name}: {clocks:,} clocks, {waits:,} input stalls; {needed}", flush=True)


def stalls(options: argparse.Namespace) -> bool:
    model = classify.train_cells(options.images, lqpkit.load("default"))
    image = mosaic(find_images(options.images)[::13], HD)
    clocks, waits = stream(model, [Frame(image[None]), Frame(image[None, ::-1].copy())])
    print(f"Two frames of 1920 x 1080 in {clocks:,} clocks, with {waits} input stalls")
    return not waits


def stream(model: lqpkit.Model, frames: list[Frame]) -> tuple[int, int]:
    """The clocks and the input stalls of frames sent back to back, whose results must be right."""
    config = CoreConfig.for_model(model)
    host = Host(model, config, Script())
    for frame in frames:
        host.send(frame)
    host.await_results()
    recording = play(model, config, host.script)
    for mismatch in compare_frames(model, config, frames, recording):
        sys.exit(str(mismatch))
    return recording.last_clock - int(recording.sent[0]) + 1, recording.input_stalls


def mosaic(paths: list[Path], size: tuple[int, int]) -> np.ndarray:
    """Images side by side at their own size. Enlarging one would empty its cells."""
    images, canvas, top = cycle(paths), np.zeros(size, np.uint8), 0
    while top < size[0]:
        row = []
        while sum(image.shape[1] for image in row) < size[1]:
            row.append(lqpkit.read_image(next(images), "grey"))
        height = min(size[0] - top, *(len(image) for image in row))
        canvas[top : top + height] = np.hstack([image[:height] for image in row])[:, : size[1]]
        top += height
    return canvas


def busiest(model: lqpkit.Model, paths: list[Path]) -> np.ndarray:
    """The 64 x 64 pixels whose cells have the most bins in use: more than noise has."""
    found = []
    for path in paths:
        image = lqpkit.read_image(path, "grey")
        filled = np.count_nonzero(model.cells(image, normalize="l1sqrt8"), 2)
        sums = np.lib.stride_tricks.sliding_window_view(filled, (8, 8)).sum((2, 3))
        top, left = 8 * np.array(np.unravel_index(sums.argmax(), sums.shape))
        found.append((sums.max(), image[top : top + 64, left : left + 64]))
    return max(found, key=lambda pair: pair[0])[1]


def main() -> None:
    parts = {each.__name__: each for each in (textures, people, equal, rates, stalls)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("images", type=Path)
    parser.add_argument("annotations", type=Path, nargs="?")
    parser.add_argument("--levels", type=int, help="scales in each octave")
    parser.add_argument("--count", type=int, help="halves, images or mosaics")
    options = parser.parse_args()
    if (options.part == "people") != bool(options.annotations):
        parser.error("annotations go with `people`")
    sys.exit(0 if parts[options.part](options) else "A target was missed")


if __name__ == "__main__":
    main()
