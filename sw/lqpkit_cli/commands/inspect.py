from pathlib import Path
from typing import Any

import click

import lqpkit
import lqpkit_boards
from lqpkit.errors import InputError
from lqpkit_cli.board_options import board_option
from lqpkit_cli.core_options import board_core_options
from lqpkit_cli.output import json_option, report


@click.command()
@click.argument("model")
@click.option(
    "-o",
    "--output",
    "--picture",
    "picture",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the words in this PNG, JPEG, SVG or PDF file.",
)
@board_option("Also estimate block RAM, multipliers and bandwidth on")
@board_core_options
@json_option
def inspect(
    model: str, picture: Path | None, board: str | None, core: dict[str, Any], as_json: bool
) -> None:
    """Show a model's settings and table sizes, and draw its words.

    MODEL is a model file, or `default`.
    """
    if core and not board:
        raise InputError(f"--{next(iter(core)).replace('_', '-')} needs --board")
    inspection = lqpkit.inspect(model, picture)
    lines, values = [str(inspection)], inspection.as_json() | {"picture": picture}
    if inspection.model.bands:
        lines.append(f"Wrote {picture}" if picture else "Add -o words.png to draw the words.")
    if board:
        config = lqpkit_boards.board_config(inspection.model, board, **core)
        needs = lqpkit_boards.estimate(inspection.model, config, board)
        lines.append(str(needs))
        values |= needs.as_dict()
    report("\n".join(lines), values, as_json)
