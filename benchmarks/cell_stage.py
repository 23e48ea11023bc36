"""Measures the cell core of the default model: stalls, latency, and LUTs on AMD 7-series.

python benchmarks/cell_stage.py stalls
python benchmarks/cell_stage.py xilinx --lanes 4 --normalize l1sqrt8
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import lqpkit
from lqpkit import CellGrid
from lqpkit.cell_grid import INTEGER_NORMS
from lqpkit_hw import CoreConfig, core_verilog
from lqpkit_hw.toolchain import run_tool
from lqpkit_sim.comparison import compare_frames
from lqpkit_sim.frames import Frame, Host
from lqpkit_sim.player import play
from lqpkit_sim.script import Script

MOST_LINE_TIMES = 24
MOST_LUTS_A_LANE = 6400
# LUTs that each 7-series primitive occupies (AMD UG474).
LUT_SITES = {
    **{f"LUT{inputs}": 1 for inputs in range(1, 7)},
    **{"INV": 1, "SRL16E": 1, "SRLC32E": 1, "RAM32X1D": 2, "RAM64X1D": 2},
    **{"RAM32M": 4, "RAM64M": 4, "RAM128X1D": 4, "RAM256X1S": 4},
}


def contents(height: int, width: int) -> dict[str, np.ndarray]:
    photograph = Image.fromarray(load_sample_image("china.jpg")).convert("L")
    return {
        "flat": np.full((height, width), 128, np.uint8),
        "photograph": np.asarray(photograph.resize((width, height))),
        "noise": np.random.default_rng(0).integers(0, 256, (height, width), np.uint8),
    }


def stalls(model: lqpkit.Model, config: CoreConfig, height: int, width: int) -> bool:
    """Three frames back to back, with an always-ready sink."""
    frames = [Frame(image[None], name) for name, image in contents(height, width).items()]
    host = Host(model, config, Script())
    starts = [host.send(frame) for frame in frames]
    host.await_results()
    recording = play(model, config, host.script)
    wrong = sum(found.count for found in compare_frames(model, config, frames, recording))
    last_pixels = recording.sent[np.array([*starts[1:], len(recording.sent)]) - 1]
    last_cells = np.array([packet.clocks[-2] for packet in recording.packets["cells"]])
    lines = (last_cells - last_pixels).max() / -(-width // config.lanes)
    print(
        f"{config.lanes} lanes, {width} x {height}: {recording.input_stalls} input stalls, "
        f"last cell {lines:.1f} line times after the last pixel, {wrong} mismatches"
    )
    return not wrong and not recording.input_stalls and lines <= MOST_LINE_TIMES


def xilinx(model: lqpkit.Model, config: CoreConfig) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "core.v").write_text(core_verilog(model, config))
        synthesis = f"synth_xilinx -noiopad -top {config.name}"
        script = f"read_verilog core.v; {synthesis}; flatten; tee -o stat.json stat -json"
        run_tool("yosys", ["-q", "-p", script], folder)
        cells = json.loads((folder / "stat.json").read_text())["design"]["num_cells_by_type"]
    luts = sum(count * LUT_SITES.get(name, 0) for name, count in cells.items())
    print(f"{config.lanes} lanes: {luts:,} LUTs, {luts // config.lanes:,} a lane; {cells}")
    return luts <= MOST_LUTS_A_LANE * config.lanes


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=("stalls", "xilinx"))
    parser.add_argument("--lanes", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--normalize", choices=INTEGER_NORMS, default="none")
    parser.add_argument("--sizes", nargs="+", default=["3840x2160", "640x480"], metavar="WxH")
    options = parser.parse_args()

    model, met = lqpkit.load("default"), []
    for lanes in options.lanes:
        config = CoreConfig(lanes, 3840, 2160, cells=CellGrid(8, normalize=options.normalize))
        if options.measure == "xilinx":
            met.append(xilinx(model, config))
            continue
        for size in options.sizes:
            width, height = map(int, size.split("x"))
            met.append(stalls(model, config, height, width))
    sys.exit(0 if all(met) else "A target was missed")


if __name__ == "__main__":
    main()
