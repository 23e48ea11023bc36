"""Make the shipped `default` model from photographs that come with scikit-image.

Each is CC0 or in the public domain; docs/learning.md credits them.
"""

import argparse
from importlib.resources import files
from pathlib import Path

import lqpkit
from lqpkit.model_file import SHIPPED

PHOTOGRAPHS = (
    "astronaut.png",
    "brick.png",
    "camera.png",
    "chelsea.png",
    "coffee.png",
    "grass.png",
    "gravel.png",
    "rocket.jpg",
    "text.png",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED / "default.npz")
    output = parser.parse_args().output
    lqpkit.show_progress()
    paths = [str(files("skimage") / "data" / name) for name in PHOTOGRAPHS]
    lqpkit.learn(paths, lqpkit.Feature(), seed=0).save(output)


if __name__ == "__main__":
    main()
