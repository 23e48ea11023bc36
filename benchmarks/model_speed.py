"""The software model against its speed, memory and start-up targets.

    python benchmarks/model_speed.py [speed] [geometries] [threads] [memory] [startup]

Needs scikit-image, for its LBP and its photographs. Each time is the best of several runs.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import lqpkit
from lqpkit import Feature

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from random_models import random_model

GEOMETRIES = (
    "disk5 disk3 disk7 circ5 square3 square5 square7 haar4 "
    "h3 h5 h7 v7 d7 a7 hv5 hv7 da7 hvda5 hvda7 disk5cs hvda9cs"
)


class Seconds(NamedTuple):
    cpu: float
    wall: float

    def __str__(self) -> str:
        return f"{1000 * self.cpu:8.3f} ms CPU {1000 * self.wall:8.3f} ms wall"


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best(work: Callable[[], object], runs: int = 9, calls: int = 1) -> Seconds:
    work()
    times = []
    for _ in range(runs):
        cpu, wall = cpu_seconds(), time.perf_counter()
        for _ in range(calls):
            work()
        times.append((cpu_seconds() - cpu, time.perf_counter() - wall))
    return Seconds(*np.min(times, axis=0) / calls)


def report(name: str, figure: str, target: str = "", met: bool = True) -> None:
    verdict = f"  [{target}: {'met' if met else 'MISSED'}]" if target else ""
    print(f"{name:<28}{figure}{verdict}", flush=True)


def photograph(height: int, width: int, color: str = "grey") -> np.ndarray:
    from skimage import data

    tile = lqpkit.read_image(data.astronaut(), color)
    return tile[np.arange(height) % 512][:, np.arange(width) % 512].copy()


def speed() -> None:
    from skimage.feature import local_binary_pattern

    default = lqpkit.load("default")
    lbp = lqpkit.learn([], Feature("disk3", "binary", coder="uniform"))
    large = photograph(1080, 1920)
    small = large[100:164, 200:264].copy()
    peer = partial(local_binary_pattern, P=8, R=1, method="nri_uniform")
    theirs = {
        large.size: best(partial(peer, large), 3),
        small.size: best(partial(peer, small), 9, 9),
    }
    report("scikit-image LBP, 1080p", str(theirs[large.size]))
    report("scikit-image LBP, 64 x 64", str(theirs[small.size]))
    for name, work, image, times in [
        ("histogram, 1080p", default.histogram, large, 20),
        ("histogram, 64 x 64", default.histogram, small, 10),
        ("LBP histogram, 1080p", lbp.histogram, large, 50),
        ("histogram, flat", default.histogram, np.zeros_like(large), 0),
        ("histogram, noise", default.histogram, np.random.default_rng(0).permuted(large), 0),
        ("histogram, from RGB", default.histogram, photograph(1080, 1920, "rgb"), 0),
        ("codes, 1080p", default.codes, large, 0),
        ("cells, 1080p", default.cells, large, 8),
        ("cells, l1sqrt8", partial(default.cells, normalize="l1sqrt8"), large, 0),
        ("cells, l1sqrt", partial(default.cells, normalize="l1sqrt"), large, 0),
    ]:
        pixels = image.shape[0] * image.shape[1]
        ours = best(partial(work, image), calls=100 if image is small else 1)
        rate, ratio = pixels / ours.cpu / 1e6, theirs[pixels].cpu / ours.cpu
        least_rate = 60 if work == default.cells else 0
        target = f"{times}x" * bool(times) + f" and {least_rate} Mpixel/s" * bool(least_rate)
        figure = f"{ours} {rate:6.0f} Mpixel/s {ratio:6.1f}x"
        report(name, figure, target, ratio >= times and rate >= least_rate)


def geometries() -> None:
    image, disk5 = photograph(1080, 1920), 0.0
    for geometry in GEOMETRIES.split():
        feature = Feature(geometry, words=min(100, 2 ** Feature(geometry, words=2).digits))
        seconds = best(partial(random_model(feature).histogram, image), 5)
        each = seconds.cpu / feature.digits
        disk5 = disk5 or each
        figure = f"{seconds} {each / disk5:5.2f}x disk5 for each of {feature.digits} samples"
        report(f"{geometry} split", figure, "2x at most", each <= 2 * disk5)


def threads() -> None:
    model = lqpkit.load("default")
    for name, image in ("1080p", photograph(1080, 1920)), ("4K", photograph(2160, 3840)):
        walls = []
        for count in 2, 1:
            lqpkit.set_threads(count)
            walls.append(best(partial(model.histogram, image), 25).wall)
        gain = walls[1] / walls[0]
        report(f"two threads, {name}", f"{gain:.2f}x, by wall time", "1.7x", gain >= 1.7)


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def extra_megabytes(kind: str, file: Path) -> float:
    """In a fresh process, how far loading the model and counting raise the peak past the image."""
    shape = (10_000, 10_000, 3) if kind == "RGB array" else (10_000, 10_000)
    image = file if kind == "PNG file" else np.random.default_rng(0).integers(0, 256, shape, "u1")
    before = peak_megabytes() + (100 if image is file else 0)
    lqpkit.set_threads(8)
    lqpkit.load("default").histogram(image)
    return peak_megabytes() - before


def memory() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "large.png"
        Image.fromarray(photograph(10_000, 10_000)).save(file, compress_level=1)
        for kind in "grey array", "RGB array", "PNG file":
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                extra = fresh.submit(extra_megabytes, kind, file).result()
            figure = f"{extra:.0f} MB beyond the image, with the compiler, on 8 threads"
            report(f"100 Mpixel {kind}", figure, "100 MB", extra < 100)


def startup() -> None:
    program = str(Path(sys.executable).with_name("lqpkit"))
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(photograph(200, 200)).save(Path(folder) / "in.png")
        # Python's bytecode is one of the caches that the first run warms.
        settings = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        run = partial(subprocess.run, cwd=folder, env=settings, check=True, capture_output=True)
        extract = "extract default in.png -o out.npz"
        for name, arguments, limit in [
            ("--help", "--help", 0.3),
            ("extract", extract, 1.5),
            ("extract --cells 8", f"{extract} --cells 8", 1.5),
        ]:
            seconds = best(partial(run, [program, *arguments.split()]), 3)
            report(name, str(seconds), f"{limit} s wall", seconds.wall < limit)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, geometries, threads, memory, startup)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    lqpkit.set_threads(1)
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
