from pathlib import Path
from typing import Any

import click

import lqpkit
import lqpkit_hw
from lqpkit_cli.core_options import core_options
from lqpkit_cli.output import json_option, report
from lqpkit_hw.config import CoreConfig


@click.command()
@click.argument("model")
@click.option("-o", "--output", type=Path, required=True, help="The folder to write.")
@core_options
@click.option(
    "--camera",
    is_flag=True,
    help="Take video from a parallel camera bus on its own clock, not from AXI4-Stream.",
)
@json_option
def verilog(model: str, output: Path, core: dict[str, Any], as_json: bool) -> None:
    """Write the IP core as a folder that needs no Python.

    It holds the Verilog, a datasheet, a C header, the table image, a FuseSoC core file, example
    constraints and a self-checking test bench.
    """
    loaded = lqpkit.load(model)
    config = CoreConfig.for_model(loaded, **core)
    files = lqpkit_hw.write_ip(loaded, output, config)
    report(
        f"Wrote {len(files)} files to {output}. The top module is {config.name}, and "
        f"{config.name}.md describes it.\n"
        "To check it, run this there: iverilog -g2005 -s tb *.v && vvp a.out",
        {"folder": output, "top": config.name, "files": [file.name for file in files]},
        as_json,
    )
