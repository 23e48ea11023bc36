from pathlib import Path
from typing import Any

import click

import lqpkit
import lqpkit_boards
from lqpkit.errors import InputError
from lqpkit.progress import note
from lqpkit_cli.board_options import baud_option, board_option, given
from lqpkit_cli.core_options import board_core_options
from lqpkit_cli.output import json_option, report
from lqpkit_hw.config import CoreConfig


@click.command()
@click.argument("model")
@click.option("-o", "--output", type=Path, required=True, help="The folder for results and logs.")
@board_option("Make a bitstream for")
@click.option("--device", help="Instead, route the core alone on a part such as ecp5-85f-8.")
@board_core_options
@click.option(
    "--clock",
    "clock_mhz",
    type=float,
    metavar="MHZ",
    help="The clock to meet.  [default: the board's; none for --device]",
)
@click.option("--seed", type=int, default=1, show_default=True, help="Seed of the placer.")
@baud_option
@click.option("--program", is_flag=True, help="Load the bitstream with openFPGALoader.")
@json_option
def build(
    model: str,
    output: Path,
    board: str | None,
    device: str | None,
    core: dict[str, Any],
    baud: int | None,
    program: bool,
    as_json: bool,
    **effort: Any,
) -> None:
    """Make a board's bitstream, or route the core alone, and report speed and size.

    MODEL is a model file, or `default`. Timing is the router's estimate. A design that does not
    fit, or misses its clock, ends with exit status 1.
    """
    if bool(board) == bool(device):
        raise InputError("give either --board, for a bitstream, or --device, for the core alone")
    loaded, link = lqpkit.load(model), given(baud=baud, program=program or None)
    built: Any
    if board:
        config = lqpkit_boards.board_config(loaded, board, **core)
        size = f"{config.max_width} x {config.max_height}"
        note(f"Building for frames of up to {size}, with outputs: {', '.join(config.outputs)}")
        built = lqpkit_boards.build_board(loaded, config, board, output, **link, **effort)
    elif link:
        raise InputError(f"--{next(iter(link))} needs --board")
    else:
        config = CoreConfig.for_model(loaded, **core)
        built = lqpkit_boards.build_device(loaded, config, str(device), output, **effort)
    sizes = {
        name: getattr(config, name) for name in ("lanes", "max_width", "max_height", "outputs")
    }
    report(str(built), built.as_dict() | sizes | {"board": board}, as_json)
