"""Generates the Verilog of a LiteDRAM controller for the ULX3S's SDRAM. Needs the `litedram` extra.

LiteDRAM serves the requests of one port a bank at a time, so there is a port for each bank.
"""

import math
from functools import cache
from typing import Any

import migen
from litedram.core.controller import LiteDRAMController
from litedram.core.crossbar import LiteDRAMCrossbar
from litedram.init import get_sdram_phy_init_sequence
from litedram.modules import MT48LC16M16
from litedram.phy.gensdrphy import GENSDRPHY
from litedram.phy.model import SDRAM_VERBOSE_STD, SDRAMPHYModel
from litex.build.lattice.common import lattice_ecp5_trellis_special_overrides
from migen.fhdl import verilog

PINS = {"a": 13, "ba": 2, "cs_n": 1, "cke": 1, "ras_n": 1, "cas_n": 1, "we_n": 1, "dm": 2, "dq": 16}
COMMAND_GAP = 8  # clocks after each step of initialisation: more than tRFC, tRP and tMRD
WAIT_UNIT = 10e-9  # LiteDRAM's waits count loops of a CPU; this makes the first the 200 us it needs


@cache
def controller_verilog(name: str, clock_hz: float, simulated: bool) -> str:
    """With pins on an ECP5 or, if `simulated`, with LiteDRAM's model of the chip inside.

    The model's banks are the memories `chip_bank0` to `chip_bank3`. It prints any broken timing.
    """
    top = migen.Module()
    top.clock_domains.cd_sys = migen.ClockDomain("sys")
    chip = MT48LC16M16(clock_hz, "1:1")
    pads = migen.Record(list(PINS.items()), name="pin")
    phy = GENSDRPHY(pads, clock_hz)
    ports = {top.cd_sys.clk, top.cd_sys.rst}
    if simulated:
        phy = SDRAMPHYModel(chip, phy.settings, clk_freq=clock_hz, verbosity=SDRAM_VERBOSE_STD)
        _name_banks(phy)
    else:
        ports.update(pads.flatten())

    controller = migen.ResetInserter()(
        LiteDRAMController(phy.settings, chip.geom_settings, chip.timing_settings, clock_hz)
    )
    crossbar = LiteDRAMCrossbar(controller.interface)
    top.submodules += phy, controller, crossbar
    initialized = _port(ports, "initialized")
    top.comb += controller.reset.eq(~initialized)
    steps = _initialize(top, phy, chip, clock_hz, initialized)
    top.comb += migen.If(initialized, *controller.dfi.connect(phy.dfi)).Else(*steps)
    _add_bank_ports(top, crossbar, chip, ports)
    overrides = lattice_ecp5_trellis_special_overrides
    return str(verilog.convert(top, ports, name, special_overrides=overrides))


def _port(ports: set[Any], name: str, bits: int = 1) -> Any:
    signal = migen.Signal(bits, name_override=name)
    ports.add(signal)
    return signal


def _initialize(top: Any, phy: Any, chip: Any, clock_hz: float, done: Any) -> list[Any]:
    """Play LiteDRAM's start-up sequence, which is otherwise a CPU's job; return what drives DFI."""
    phase, commands, clock = phy.dfi.p0, {}, 1
    sequence, _ = get_sdram_phy_init_sequence(phy.settings, chip.timing_settings)
    for _, address, bank, command, wait in sequence:
        lines = [n for n in ("cs", "ras", "cas", "we") if f"DFII_COMMAND_{n.upper()}" in command]
        commands[clock] = [phase.address.eq(address), phase.bank.eq(bank)]
        commands[clock] += [getattr(phase, f"{line}_n").eq(0) for line in lines]
        clock += COMMAND_GAP + math.ceil(wait * WAIT_UNIT * clock_hz)
    timer = migen.Signal(max=clock + 1)
    top.sync += migen.If(timer == clock, done.eq(1)).Else(timer.eq(timer + 1))
    return [phase.cke.eq(1), migen.Case(timer, commands)]


def _add_bank_ports(top: Any, crossbar: Any, chip: Any, ports: set[Any]) -> None:
    geometry = chip.geom_settings
    column, row = _port(ports, "column", geometry.colbits), _port(ports, "row", geometry.rowbits)
    write = _port(ports, "write")
    write_data, read_data = (_port(ports, f"{n}_data", PINS["dq"]) for n in ("write", "read"))
    valid, ready, written, read = (
        _port(ports, name, chip.nbanks) for name in ("valid", "ready", "written", "read")
    )
    for bank in range(chip.nbanks):
        port = crossbar.get_port()
        top.comb += [
            port.cmd.valid.eq(valid[bank]),
            port.cmd.we.eq(write),
            port.cmd.addr.eq(migen.Cat(column, migen.C(bank, geometry.bankbits), row)),
            ready[bank].eq(port.cmd.ready),
            port.wdata.data.eq(write_data),
            port.wdata.we.eq(0b11),
            written[bank].eq(port.wdata.ready),
            read[bank].eq(port.rdata.valid),
        ]
    top.comb += read_data.eq(port.rdata.data)


def _name_banks(model: Any) -> None:
    banks = [module for _, module in model._submodules if hasattr(module, "activate_row")]
    for number, bank in enumerate(banks):
        for special in bank._fragment.specials:
            if isinstance(special, migen.Memory):
                special.name_override = f"chip_bank{number}"
