"""Moves the register behind each ECP5 block RAM into the RAM, as vendor tools do.

Yosys leaves it in the fabric, where the RAM's 4 to 6 ns of clock-to-out sets the clock rate. The
RAM's own output register gives the same data in the same clock, after about 1 ns.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

Cell = dict[str, Any]
Readers = dict[int | str, list[tuple[str | None, str]]]  # each net's (cell, port); no cell: a port

_PLAIN_FLIP_FLOP = {"CEMUX": "1", "CLKMUX": "CLK", "LSRMUX": "LSR", "REGSET": "RESET"}


def absorb_output_registers(netlist: Path) -> None:
    """Rewrite a Yosys JSON netlist. A read port with an enable or a reset stays as it is."""
    design = json.loads(netlist.read_bytes())
    for module in design["modules"].values():
        rams = [cell for cell in module["cells"].values() if cell["type"] == "DP16KD"]
        readers = _readers(module) if rams else {}
        for ram in rams:
            # A 36-bit read goes through port B and comes out on the pins of both.
            wide = int(ram["parameters"]["DATA_WIDTH_A"], 2) == 36
            for sides in ["AB"] if wide else ["A", "B"]:
                _absorb(ram, sides, module["cells"], readers)
    netlist.write_text(json.dumps(design))


def _readers(module: dict[str, Any]) -> Readers:
    readers: Readers = defaultdict(list)
    for name, port in module["ports"].items():
        for net in port["bits"]:
            readers[net].append((None, name))
    for name, cell in module["cells"].items():
        for pin, nets in cell["connections"].items():
            for net in nets if cell["port_directions"][pin] != "output" else ():
                readers[net].append((name, pin))
    return readers


def _absorb(ram: Cell, sides: str, cells: dict[str, Cell], readers: Readers) -> None:
    pins, settings, side = ram["connections"], ram["parameters"], sides[-1]
    outputs = {
        pin: readers[nets[0]]
        for pin, nets in pins.items()
        if pin.startswith("DO") and pin[2] in sides and nets and readers[nets[0]]
    }
    if not (
        outputs
        and (pins[f"CE{side}"], pins[f"RST{side}"]) == (["1"], ["0"])
        and all(settings.get(f"REGMODE_{each}", "NOREG") == "NOREG" for each in sides)
        and settings.get(f"CLK{side}MUX", f"CLK{side}") == f"CLK{side}"
        and all(_one_plain_register(found, cells, pins[f"CLK{side}"]) for found in outputs.values())
    ):
        return
    for pin, [(register, _)] in outputs.items():
        pins[pin] = cells.pop(str(register))["connections"]["Q"]
    for each in sides:
        settings[f"REGMODE_{each}"], pins[f"OCE{each}"] = "OUTREG", ["1"]


def _one_plain_register(
    found: list[tuple[str | None, str]], cells: dict[str, Cell], clock: list[int]
) -> bool:
    (name, pin), *others = found
    if others or name is None or pin != "DI" or cells[name]["type"] != "TRELLIS_FF":
        return False
    settings, pins = cells[name]["parameters"], cells[name]["connections"]
    plain = all(settings[key].strip() == value for key, value in _PLAIN_FLIP_FLOP.items())
    return plain and (pins["CLK"], pins["LSR"]) == (clock, ["0"])
