from pathlib import Path
from typing import Any

import click

import lqpkit
import lqpkit_boards
from lqpkit_cli.board_options import baud_option, given
from lqpkit_cli.image_options import region_option
from lqpkit_cli.output import json_option, report
from lqpkit_cli.scoring_options import levels_option, threshold_option


@click.command()
@click.argument("model")
@click.argument("images", metavar="[IMAGE]...", nargs=-1, type=Path)
@click.option("--port", required=True, help="The board's serial port, such as /dev/ttyUSB0.")
@baud_option
@click.option("-o", "--output", type=Path, help="An .npz file for one image, or else a folder.")
@click.option(
    "--picture", type=Path, help="Draw class maps or boxes: a file for one image, or a folder."
)
@levels_option
@threshold_option
@region_option
@click.option(
    "--compare/--no-compare", default=True, show_default=True, help="Check against the model."
)
@click.option("--self-test", is_flag=True, help="First run generated frames at the full rate.")
@json_option
def run(model: str, images: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Send images through a board, and get its results.

    The board must hold a bitstream from `lqpkit build --board`, for MODEL or another of the same
    shape. MODEL's tables are loaded first. With no board at hand, start `lqpkit virtual`.
    """
    result = lqpkit_boards.run(lqpkit.load(model), images, **given(**options))
    report(str(result), result.as_dict(), as_json)
    result.check()
