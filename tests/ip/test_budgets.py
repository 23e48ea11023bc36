"""What Yosys makes of the delivered Verilog, for each FPGA family."""

import json

import pytest

from lqpkit.feature import Feature
from lqpkit_boards.devices import ECP5, GOWIN, ICE40, XILINX, Resources
from lqpkit_hw import CoreConfig, core_verilog
from lqpkit_hw.toolchain import run_tool
from random_models import random_model

MODEL = random_model(Feature("hvda5", "binary", words=100, sub_words=64))
CONFIG = CoreConfig(lanes=2, max_width=1920, max_height=1080, outputs=("histogram", "codes"))
BUDGETS = {
    ECP5: Resources(lut=2400, ff=3500, bram=13),
    ICE40: Resources(lut=2200, ff=3500, bram=48),
    GOWIN: Resources(lut=2400, ff=3500, bram=13),
    XILINX: Resources(lut=1750, ff=3300, bram=11),
}
# What a cell takes, by the start of its name. Carry cells and small RAMs are made of LUTs, and
# block RAM is counted in 18 kbit, or 4 kbit on iCE40.
COSTS = {
    "lut": {"LUT": 1, "SB_LUT": 1, "INV": 1, "SRL": 1, "ALU": 1, "CCU2C": 2, "TRELLIS_DPR": 6}
    | {"RAM16S": 6, "RAM32": 4, "RAM64": 4, "RAM128": 4},
    "ff": {"TRELLIS_FF": 1, "SB_DFF": 1, "DFF": 1, "FD": 1},
    "bram": {"DP": 1, "SDP": 1, "SP": 1, "PDP": 1, "SB_RAM": 1, "RAMB18": 1, "RAMB36": 2},
    "dsp": {"MULT": 1, "SB_MAC": 1, "DSP": 1},
}


def synthesise(folder, verilog, family):
    """Fails if a memory is left for the step that would build it from flip-flops."""
    (folder / "core.v").write_text(verilog)
    script = [
        "read_verilog core.v",
        f"{family.synthesis} -top lqp_core -run :map_ffram",
        "select -assert-none t:$mem*",
        f"{family.synthesis} -top lqp_core -run map_ffram:check",
        "tee -q -o cells.json stat -json",
    ]
    run_tool("yosys", ["-q", "-p", "; ".join(script)], folder)
    return json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]


def total(cells, costs):
    return sum(
        n * cost
        for kind, n in cells.items()
        for start, cost in costs.items()
        if kind.startswith(start)
    )


@pytest.mark.parametrize("family", BUDGETS, ids=lambda family: family.name)
def test_every_memory_becomes_ram_and_the_core_keeps_to_its_budget(family, tmp_path):
    cells = synthesise(tmp_path, core_verilog(MODEL, CONFIG), family)
    used = Resources(**{name: total(cells, costs) for name, costs in COSTS.items()})
    assert not used.beyond(BUDGETS[family]), used
    assert used.lut > BUDGETS[family].lut / 2 and used.bram, f"something was optimised away: {used}"
