"""Plays a script on a core, in any of the simulators."""

import importlib
from contextlib import ExitStack
from dataclasses import replace

from lqpkit.errors import InputError, require_choice
from lqpkit.files import atomic_file
from lqpkit.model import Model
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.sdram import check_sdram
from lqpkit_hw.results import result_ports
from lqpkit_sim.recording import Recording, Waveform
from lqpkit_sim.script import Script
from lqpkit_sim.simulators import SIMULATORS


def play(
    model: Model,
    config: CoreConfig,
    script: Script,
    simulator: str = "cxxrtl",
    waveform: Waveform | None = None,
) -> Recording:
    """Power up a core that holds `model`, and run the script to its end or until it hangs."""
    require_choice("simulator", simulator, SIMULATORS)
    config.check_model(model)
    if config.camera:
        raise InputError("the benches drive s_axis; simulate the core without its camera adapter")
    if script.memory.model == "litedram":
        check_sdram(model, config)
        if simulator != "cxxrtl":
            raise InputError("LiteDRAM runs under Verilator beside a core in --simulator cxxrtl")
    module, function = SIMULATORS[simulator].split(":")
    back_end = getattr(importlib.import_module(f"lqpkit_sim.{module}"), function)
    with ExitStack() as outputs:
        if waveform:
            waveform = replace(waveform, path=outputs.enter_context(atomic_file(waveform.path)))
        trace = back_end(model, config, script, waveform)
    return Recording(script, result_ports(model, config), trace)
