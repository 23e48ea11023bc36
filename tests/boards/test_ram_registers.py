import json

import pytest

from lqpkit_boards.ram_registers import absorb_output_registers

CLOCK = 2


def cell(kind, parameters, outputs, **pins):
    return {
        "type": kind,
        "parameters": parameters,
        "port_directions": {pin: "output" if pin in outputs else "input" for pin in pins},
        "connections": {pin: [net] for pin, net in pins.items()},
    }


def flip_flop(source, target, enable="1 ", start="RESET", clock=CLOCK, reset="0"):
    settings = {"CEMUX": enable, "CLKMUX": "CLK", "LSRMUX": "LSR", "REGSET": start}
    return cell("TRELLIS_FF", settings, ["Q"], CLK=clock, LSR=reset, DI=source, Q=target)


def absorbed(folder, behind_b, width=4, enable="1"):
    """A RAM with a plain register on side A, and the given cells on side B."""
    pins = {"CLKA": CLOCK, "CLKB": CLOCK, "CEA": "1", "CEB": enable, "RSTA": "0", "RSTB": "0"}
    ram = cell(
        "DP16KD", {"DATA_WIDTH_A": f"{width:032b}"}, ["DOA0", "DOB0"], DOA0=10, DOB0=11, **pins
    )
    cells = {"ram": ram, "a": flip_flop(10, 20), **behind_b}
    netlist = folder / "netlist.json"
    netlist.write_text(json.dumps({"modules": {"top": {"ports": {}, "cells": cells}}}))
    absorb_output_registers(netlist)
    cells = json.loads(netlist.read_text())["modules"]["top"]["cells"]
    ram = cells.pop("ram")
    modes = [ram["parameters"].get(f"REGMODE_{side}", "NOREG") for side in "AB"]
    return modes, ram["connections"]["DOA0"] + ram["connections"]["DOB0"], set(cells)


@pytest.mark.parametrize("width", [4, 36])
def test_plain_registers_move_into_the_ram(tmp_path, width):
    assert absorbed(tmp_path, {"b": flip_flop(11, 21)}, width) == (["OUTREG"] * 2, [20, 21], set())


@pytest.mark.parametrize(
    ("behind_b", "enable"),
    [
        ({"b": flip_flop(11, 21, enable="CE")}, "1"),
        ({"b": flip_flop(11, 21, start="SET")}, "1"),
        ({"b": flip_flop(11, 21, clock=3)}, "1"),
        ({"b": flip_flop(11, 21, reset=4)}, "1"),
        ({"b": flip_flop(11, 21), "c": cell("LUT4", {}, ["Z"], A=11, Z=22)}, "1"),
        ({"b": flip_flop(11, 21)}, 5),
    ],
)
def test_anything_else_leaves_the_whole_read_port_alone(tmp_path, behind_b, enable):
    narrow, wide = (absorbed(tmp_path, behind_b, width, enable) for width in (4, 36))
    assert narrow == (["OUTREG", "NOREG"], [20, 11], set(behind_b))
    assert wide == (["NOREG", "NOREG"], [10, 11], {"a", *behind_b})
