"""Clock counts, simulator speeds and the times of `verify` and `demo`, beside their targets.

python benchmarks/simulation.py [clocks] [verify] [speeds] [demo] [cold]

`cold` runs the demo with empty caches; with `--zig` it also does without the system's compiler.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import lqpkit
from lqpkit_hw.config import LANES
from lqpkit_sim import simulate

WIDTH, HEIGHT = 1920, 1080
COMMAND = [sys.executable, "-c", "from lqpkit_cli.main import main; main()"]
CACHES = ("LQPKIT_CACHE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "ZIG_GLOBAL_CACHE_DIR")


def cpu_time():
    return sum(os.times()[:4])


@contextmanager
def timed(name, target=""):
    wall, cpu = time.perf_counter(), cpu_time()
    yield
    seconds = f"{time.perf_counter() - wall:.1f} s, {cpu_time() - cpu:.1f} s of CPU"
    print(f"{name:<36}{seconds}{target and f' (target {target})'}", flush=True)


def photograph():
    return Image.fromarray(load_sample_image("china.jpg")).resize((WIDTH, HEIGHT))


def run(*arguments, **settings):
    command = [*COMMAND, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, **settings})


def clocks(options, folder):
    model = lqpkit.load("default")
    noise = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH), np.uint8)
    contents = {"flat": np.full_like(noise, 128), "photograph": photograph(), "noise": noise}
    for lanes in options.lanes:
        for name, image in contents.items():
            result = simulate(model, image, lanes=lanes)
            if not np.array_equal(result.arrays["histogram"], model.histogram(image)):
                raise SystemExit(f"{name}: the hardware and the model differ")
            print(
                f"{lanes:>2} lanes, {name:<11}{result.cycles:>10,} clocks, "
                f"{result.cycles * lanes / result.pixels:.4f} x pixels / lanes (target 1.01), "
                f"{result.input_stalls} stalls",
                flush=True,
            )


def verify(options, folder):
    photograph().save(folder / "1080p.png")
    for lanes in options.lanes:
        run("verify", "default", "--lanes", lanes)
        with timed(f"verify 1080p, {lanes} lanes, cached", "5 s"):
            run("verify", "default", folder / "1080p.png", "--lanes", lanes)


def speeds(options, folder):
    """The difference of two runs leaves out building and starting."""
    image = np.asarray(photograph())
    for simulator, rows in {"cxxrtl": 1080, "amaranth": 7, "icarus": 7, "verilator": 9}.items():
        with timed(f"{simulator}, first run"):
            simulate("default", image[:5, :5], simulator=simulator)
        runs = []
        for part in image[:5, :5], image[:rows]:
            start = cpu_time()
            runs.append((simulate("default", part, simulator=simulator).cycles, cpu_time() - start))
        cycles, seconds = np.subtract(runs[1], runs[0])
        print(f"{simulator + ', 1 lane':<36}{cycles / seconds:,.0f} clocks a CPU second")


def demo(options, folder):
    run("demo", "-o", folder)
    with timed("demo, warm", "30 s"):
        run("demo", "-o", folder)


def cold(options, folder):
    settings = {name: str(folder / name) for name in CACHES}
    if options.zig:
        settings["CXX"] = f"'{sys.executable}' -m ziglang c++"
    with timed(f"demo, cold{', ziglang' * options.zig}", "240 s"):
        run("demo", "-o", folder / "demo", **settings)


def main():
    parts = {part.__name__: part for part in (clocks, verify, speeds, demo, cold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; by default all")
    parser.add_argument("--lanes", type=int, nargs="+", choices=LANES, default=LANES)
    parser.add_argument("--zig", action="store_true")
    options = parser.parse_args()
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
