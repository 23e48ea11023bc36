from pathlib import Path

import click

import lqpkit
import lqpkit_boards
from lqpkit_cli.core_options import core_options
from lqpkit_cli.output import json_option, report
from lqpkit_hw.config import CoreConfig


@click.command()
@click.argument("model")
@click.option("-o", "--output", type=Path, required=True, help="Folder for results and logs.")
@click.option("--device", required=True, help="Route the core alone on a part such as ecp5-85f-8.")
@core_options
@click.option("--clock", type=float, metavar="MHZ", help="Fail unless this clock is reached.")
@click.option("--seed", type=int, default=1, show_default=True, help="Seed of the placer.")
@json_option
def build(
    model: str,
    output: Path,
    device: str,
    config: CoreConfig,
    clock: float | None,
    seed: int,
    as_json: bool,
) -> None:
    """Place and route the core, and report its speed and size."""
    built = lqpkit_boards.build_device(
        lqpkit.load(model), config, device, output, seed=seed, clock_mhz=clock
    )
    report(str(built), built.as_dict(), as_json)
