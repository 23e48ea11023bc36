"""Speed and memory of learning, on one thread, from the photographs inside scikit-image.

python benchmarks/learning.py [--plain]
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from skimage import data
from sklearn.cluster import KMeans

import lqpkit
from lqpkit import Feature
from lqpkit.learning import kmeans, tables

DISTINCT = 670_000
DIRECT = Feature("disk5", "binary", coder="table")
PEAK_MEMORY = """
import sys, numpy, lqpkit
rng = numpy.random.default_rng(0)
images = (rng.integers(256, size=(512, 512), dtype="u1") for _ in range(int(sys.argv[1])))
lqpkit.learn(images, lqpkit.Feature(sys.argv[2]), n_jobs=1)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@contextmanager
def timed(title: str, target: str = "") -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{title:<58}{wall:7.2f} s wall {cpu:7.2f} s CPU  {target}", flush=True)


def photographs() -> list[np.ndarray]:
    names = "astronaut brick camera chelsea coffee grass gravel rocket text".split()  # noqa: SIM905
    return [getattr(data, name)() for name in names]


def counted_patterns(photos: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The vectors and counts of the first 670,000 distinct `disk5` patterns in the photographs."""
    model = lqpkit.learn(features=Feature("disk5", "binary", coder="uniform"))
    views = [np.rot90(photo, turns) for turns in range(4) for photo in photos]
    patterns = np.concatenate([model.patterns(view).ravel() for view in views])
    end = np.sort(np.unique(patterns, return_index=True)[1])[DISTINCT]
    distinct, counts = np.unique(patterns[:end], return_counts=True)
    return tables.vectors(tables.node_inputs(DIRECT, DIRECT.tree[0]), distinct), counts


def mean_error(points: np.ndarray, counts: np.ndarray, centres: np.ndarray) -> float:
    table = tables.compile_table(tables.node_inputs(DIRECT, DIRECT.tree[0]), centres)
    words = table[(points > 0) @ (1 << np.arange(DIRECT.digits))]
    return np.average((((points - centres[words]) / 256) ** 2).sum(1), weights=counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plain", action="store_true", help="also time plain k-means (minutes)")
    plain, photos = parser.parse_args().plain, photographs()
    points, counts = counted_patterns(photos)
    with timed(f"100 words from {len(points):,} patterns, 10 starts", "target 60 s"):
        centres = kmeans.cluster(points, counts, 100, np.random.default_rng(0))
    print(f"  mean squared error {mean_error(points, counts, centres):.4f}")
    if plain:
        with kmeans.one_thread(), timed("the same by KMeans(100, n_init=10) on every pattern"):
            means = KMeans(100, n_init=10, random_state=0)
            means.fit(points.astype(np.float32), sample_weight=counts)
        print(
            f"  mean squared error {mean_error(points, counts, means.cluster_centers_.round()):.4f}"
        )
    ternary = Feature("circ5", "ternary", coder="table")
    for feature, target in ((DIRECT, "target 1 s"), (ternary, "")):
        with timed(f"compiling a {feature.radix}^{feature.digits} table of 100 words", target):
            inputs = tables.node_inputs(feature, feature.tree[0])
            tables.compile_table(inputs, centres[:, : feature.digits])
    for name, features in (("default", Feature()), ("paper", "paper"), ("best", "best")):
        with timed(f"learning `{name}` from {len(photos)} photographs"):
            lqpkit.learn(photos, features, n_jobs=1)
    for count in (30, 300):
        command = [sys.executable, "-c", PEAK_MEMORY, str(count), "disk7"]
        peak = int(subprocess.run(command, check=True, capture_output=True).stdout) / 1000
        print(f"peak memory, disk7 cascade from a generator of {count} images: {peak:.0f} MB")


if __name__ == "__main__":
    main()
