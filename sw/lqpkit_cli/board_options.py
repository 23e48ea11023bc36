"""Options of the commands that work with boards."""

from collections.abc import Callable
from typing import Any

import click

BOARD_NAMES = "ulx3s-12f, ulx3s-85f, ecp5-5g-evn, icebreaker, tang-nano-9k, arty-a7, arty-a7-100"

baud_option = click.option(
    "--baud", type=int, help="Of the serial link, the same to build and run.  [default: 1000000]"
)


def board_option(purpose: str, **details: Any) -> Callable[[Any], Any]:
    return click.option("--board", help=f"{purpose}: {BOARD_NAMES}, or module:Class.", **details)


def given(**options: Any) -> dict[str, Any]:
    """Those that the user set, so that the function's own defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}
