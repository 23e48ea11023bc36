"""Pixels a clock with the paper's table in external memory, beside this project's targets.

python benchmarks/external_memory.py INRIA/train INRIA/test

The codebook is learned on the first folder and the core is run on the second. Each image starts
with an empty cache, and its codes are checked against the model.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import lqpkit
from lqpkit.images import find_images
from lqpkit_sim import simulate

TRAINING_STRIDE = 20
# The settings of each memory, and the targets on photographs and on noise.
MEMORIES = {
    "40-4": ({"memory_latency": 40, "memory_interval": 4}, 0.6, 0.2),
    "100-1": ({"memory_latency": 100, "memory_interval": 1}, 0.9, 0.45),
    "litedram": ({"memory_model": "litedram"}, None, None),
}


def measure(model, name, images, settings, target):
    wall, cpu = time.perf_counter(), time.process_time()
    counts = []
    for image in images:
        run = simulate(model, image, memory="external", memory_width=16, **settings)
        if not np.array_equal(run.arrays["codes"], model.codes(image)):
            raise SystemExit(f"{name}: the hardware and the model differ")
        counts.append((run.pixels, run.cycles, run.lookups, run.memory_reads))
    pixels, cycles, lookups, reads = np.transpose(counts)
    print(
        f"{name:<22} {pixels.sum() / cycles.sum():.3f} pixels a clock (target {target or 'none'}), "
        f"slowest image {(pixels / cycles).min():.3f}, hits {1 - reads.sum() / lookups.sum():.1%}, "
        f"{cycles.sum() / reads.sum():.1f} clocks a read; {cycles.sum():,} clocks in "
        f"{time.process_time() - cpu:.0f} s of CPU and {time.perf_counter() - wall:.0f} s",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--images", type=int, default=20, help="how many of the test images")
    parser.add_argument("--model", type=Path, help="use this model instead of learning one")
    parser.add_argument("--only", nargs="+", choices=MEMORIES, default=list(MEMORIES))
    options = parser.parse_args()
    if options.model:
        model = lqpkit.load(options.model)
    else:
        training = find_images(options.train)[::TRAINING_STRIDE]
        model = lqpkit.learn(training, lqpkit.Feature(coder="table"))
    photographs = find_images(options.test)[: options.images]
    noise = np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
    for name in options.only:
        settings, on_photographs, on_noise = MEMORIES[name]
        measure(model, f"{name} noise", [noise], settings, on_noise)
        measure(model, f"{name} photographs", photographs, settings, on_photographs)


if __name__ == "__main__":
    main()
