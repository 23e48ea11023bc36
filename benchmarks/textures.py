"""Texture accuracy of the presets, beside the LQP paper's figures and this project's targets.

python benchmarks/textures.py KTH-TIPS2-a
python benchmarks/textures.py KTH-TIPS --protocol halves --only ltp best
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from lqpkit import Feature, presets
from lqpkit.classify import Classifier, compare, read_classes
from lqpkit.classify.settings import CODEBOOK_IMAGES, PROTOCOLS
from lqpkit.classify.training import codebooks
from lqpkit.images import find_images

CLASSIFIERS = {
    "3-NN": Classifier("knn"),
    "3-NN, raw counts": Classifier("knn", normalize="none"),
    "linear": Classifier("linear"),
}
PAPER = presets.paper[0]
# The paper codes R, G and B into one histogram, for LBP and LTP too.
ROWS = {
    "lbp": (replace(presets.lbp[0], color="rgb"), "paper 58.7"),
    "ltp": (replace(presets.ltp[0], color="rgb"), "paper 60.7"),
    "paper": (PAPER, "paper 64.2"),
    "default": (Feature(), ""),
    "best": (presets.best, "targets 71 and 79"),
}
# To look for the gap to the paper: its feature on the quicker cascade, and one change to it each.
CASCADE = replace(PAPER, coder="cascade")
VARIANTS = {
    "cascade": (CASCADE, ""),
    "100-words": (replace(CASCADE, words=100), ""),
    "300-words": (replace(CASCADE, words=300), ""),
    "grey": (replace(CASCADE, color="grey"), ""),
    "exact-offsets": (replace(CASCADE, subpixel=256), ""),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--protocol", choices=PROTOCOLS, default="samples")
    parser.add_argument("--only", nargs="+", choices=[*ROWS, *VARIANTS], default=list(ROWS))
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--codebook-images", type=int, default=CODEBOOK_IMAGES)
    parser.add_argument("--codebooks-from", type=Path, help="learn once, from another folder")
    parser.add_argument("--jobs", dest="n_jobs", type=int, default=-1)
    options = vars(parser.parse_args())
    dataset, names = read_classes(options.pop("folder")), options.pop("only")
    elsewhere = options.pop("codebooks_from")
    for name in names:
        features, published = (ROWS | VARIANTS)[name]
        wall, cpu = time.perf_counter(), time.process_time()
        if elsewhere:
            sample = options["seed"], options["codebook_images"], options["n_jobs"]
            features = codebooks(find_images(elsewhere), features, *sample)
        results = compare(dataset, features, list(CLASSIFIERS.values()), **options)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        beside = f" (KTH-TIPS-2a: {published})" if published else ""
        print(f"{name}{beside}: {results[0].table_bits / 1000:,.0f} kbit, ", end="")
        print(f"{wall:.0f} s wall, {cpu:.0f} s CPU")
        for title, result in zip(CLASSIFIERS, results, strict=True):
            folds = " ".join(f"{fold:.1f}" for fold in result.folds)
            print(f"  {title:<17}{result.accuracy:5.1f}%  folds {folds}", flush=True)


if __name__ == "__main__":
    main()
