"""The options that `simulate` and `verify` share."""

import functools
from pathlib import Path

import click

from lqpkit_cli.core_options import Command, fitted_core_options
from lqpkit_cli.output import json_option
from lqpkit_sim.memory import MEMORY_MODELS, Memory
from lqpkit_sim.simulators import SIMULATORS

simulator_option = click.option(
    "--simulator",
    type=click.Choice(list(SIMULATORS), case_sensitive=False),
    default="cxxrtl",
    show_default=True,
    help="`cxxrtl` is compiled, and by far the fastest. The last two run under cocotb.",
)
_OPTIONS = (
    fitted_core_options,
    simulator_option,
    click.option(
        "--memory-latency",
        type=int,
        help=f"Clocks that a read of external memory takes.  [default: {Memory.latency}]",
    ),
    click.option(
        "--memory-interval",
        type=int,
        help=f"Clocks between its reads.  [default: {Memory.interval}]",
    ),
    click.option(
        "--memory-model",
        type=click.Choice(MEMORY_MODELS, case_sensitive=False),
        help="Those `fixed` numbers, or `litedram`: the ULX3S's SDRAM, under Verilator.",
    ),
    click.option("--depth", type=int, help="The bits in use, for an image that is held in 16."),
    click.option(
        "--waveform", type=click.Path(dir_okay=False, path_type=Path), help="A VCD file to write."
    ),
    json_option,
)


def simulation_options(command: Command) -> Command:
    """The command receives `core` and `as_json`; the rest are arguments of its Python function."""
    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)
