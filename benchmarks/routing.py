"""Routes the configurations of docs/performance.md, and rewrites their rows of its table.

python benchmarks/routing.py                      # every row
python benchmarks/routing.py 1-lane --seeds 1 2   # one row, with the better of two seeds
"""

import argparse
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_sample_image

import lqpkit
import lqpkit_boards
from lqpkit import CellGrid, Feature
from lqpkit.files import atomic_file
from lqpkit.scoring.heads import CELL_CLASSIFIER, WINDOW
from lqpkit_boards import BuildReport
from lqpkit_hw.config import CoreConfig

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "performance.md"
TABLE = re.compile(r"(?<=<!-- routing -->\n).*?(?=<!-- /routing -->)", re.DOTALL)
COLUMNS = (
    *("Row", "Configuration", "Device", "MHz", "Mpixel/s", "Target"),
    *("LUT", "FF", "Block RAM", "DSP", "Seed", "Yosys, nextpnr"),
)


@dataclass(frozen=True)
class Row:
    description: str
    config: CoreConfig
    mpixels_per_s: int
    device: str = "ecp5-85f-8"
    board: str | None = None
    feature: Feature | None = None  # the default model if none
    most_luts: int | None = None
    scorer: Callable[[], lqpkit.Model] | None = None  # makes a model with a head, to use instead

    def met_by(self, report: BuildReport) -> bool:
        small = self.most_luts is None or report.routed.used.lut <= self.most_luts
        return small and report.mpixels_per_s >= self.mpixels_per_s


def ten_classes() -> lqpkit.Model:
    """Weights are writable too, so any will do."""
    model, rng = lqpkit.load("default"), np.random.default_rng(0)
    arrays = {"weights": rng.normal(size=(10, model.bins)), "biases": rng.normal(size=10)}
    settings = {"classes": list("0123456789"), "cell": 8, "window": WINDOW}
    return lqpkit.Model(model.bands, lqpkit.Head(CELL_CLASSIFIER, settings, arrays))


SCORES = CoreConfig(1, 1920, 1080, outputs=("scores",))
UHD, VGA = CoreConfig(8, 3840, 2160), CoreConfig(1, 640, 480)
ROWS = {
    "16-lanes": Row("7680 x 4320, histogram", CoreConfig(16, 7680, 4320), 2000),
    "8-lanes": Row("3840 x 2160, histogram", UHD, 1300, most_luts=18_000),
    "8-lanes-slow": Row("3840 x 2160, histogram", UHD, 1000, "ecp5-85f-6", most_luts=18_000),
    "cells": Row(
        "4 lanes, 3840 x 2160, 8 x 8 bilinear cells",
        CoreConfig(4, 3840, 2160, cells=CellGrid(8)),
        600,
    ),
    "cells-l1sqrt8": Row(
        "The same, normalised",
        CoreConfig(4, 3840, 2160, cells=CellGrid(8, normalize="l1sqrt8")),
        600,
    ),
    "1-lane": Row(
        "1920 x 1080, histogram", CoreConfig(1, 1920, 1080), 125, "ecp5-12f-6", most_luts=3500
    ),
    "direct": Row(
        "1 lane, 1920 x 1080, `circ5` split, direct table in block RAM",
        CoreConfig(1, 1920, 1080),
        125,
        feature=Feature("circ5", coder="table"),
    ),
    "external": Row(
        "1 lane, 1920 x 1080, `disk5` split, direct table in external memory",
        CoreConfig(1, 1920, 1080, memory="external"),
        125,
        feature=Feature(coder="table"),
    ),
    "inspection": Row(
        "1 lane, 1920 x 1080, 10 classes on 5 x 5 cells",
        SCORES,
        125,
        "ecp5-45f-8",
        scorer=ten_classes,
    ),
    "detection": Row(
        "1 lane, 1920 x 1080, `person-root`", SCORES, 130, scorer=lambda: lqpkit.load("person-root")
    ),
    "tang-nano-9k": Row(
        "Whole board top, 1 lane, 640 x 480, histogram", VGA, 60, board="tang-nano-9k"
    ),
    "icebreaker": Row(
        "Whole board top, 1 lane, 640 x 480, codes, four tables in SPRAM",
        CoreConfig(1, 640, 480, outputs=("codes",)),
        30,
        board="icebreaker",
    ),
}


def model_for(feature: Feature | None) -> lqpkit.Model:
    """Tables are writable, so what they hold has no effect on the logic."""
    if feature is None:
        return lqpkit.load("default")
    return lqpkit.learn(load_sample_image("china.jpg")[150:250, 150:250], feature, n_jobs=1)


def route(row: Row, model: lqpkit.Model, folder: Path, seed: int) -> BuildReport:
    if row.board is None:
        return lqpkit_boards.build_device(model, row.config, row.device, folder, seed=seed)
    try:
        return lqpkit_boards.build_board(model, row.config, row.board, folder, seed=seed)
    except lqpkit_boards.TimingMissed as missed:
        return missed.report


def table_line(name: str, row: Row, report: BuildReport) -> str:
    used, capacity = report.routed.used, report.device.capacity
    target = f"{row.mpixels_per_s:,}" + (f" in {row.most_luts:,} LUT" if row.most_luts else "")
    cells = [
        f"`{name}`",
        row.description,
        report.device.name,
        f"{report.routed.fmax_mhz:.1f}",
        f"{report.mpixels_per_s:,.0f}",
        f"{target}: {'met' if row.met_by(report) else 'missed'}",
        f"{used.lut:,} ({used.lut / capacity.lut:.0%})",
        f"{used.ff:,}",
        f"{used.bram} of {capacity.bram}",
        str(used.dsp),
        str(report.seed),
        ", ".join(report.tools.values()),
    ]
    return f"| {' | '.join(cells)} |"


def update_page(page: Path, name: str, line: str) -> None:
    text = page.read_text()
    table = TABLE.search(text)
    if not table:
        sys.exit(f"{page} has no table between <!-- routing --> and <!-- /routing -->")
    lines = {old.split("`")[1]: old for old in table[0].splitlines()[2:]} | {name: line}
    heading = [f"| {' | '.join(COLUMNS)} |", "|---" * len(COLUMNS) + "|"]
    body = "\n".join([*heading, *(lines[known] for known in ROWS if known in lines), ""])
    with atomic_file(page) as scratch:
        scratch.write_text(text[: table.start()] + body + text[table.end() :])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="the best one is kept")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "routing", help="for logs")
    parser.add_argument("--page", type=Path, default=PAGE, help="the page with the table")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    lqpkit.show_progress()
    missed = []
    for name in options.rows or ROWS:
        row = ROWS[name]
        model = row.scorer() if row.scorer else model_for(row.feature)
        reports = [route(row, model, options.folder / f"{name}-{n}", n) for n in options.seeds]
        best = max(reports, key=lambda report: report.mpixels_per_s)
        print(f"{name}: {best}", flush=True)
        update_page(options.page, name, table_line(name, row, best))
        if not row.met_by(best):
            missed.append(name)
    sys.exit(f"Targets missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
