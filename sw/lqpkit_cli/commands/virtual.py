from contextlib import suppress
from typing import Any

import click

import lqpkit
import lqpkit_boards
import lqpkit_sim
from lqpkit.progress import note
from lqpkit_cli.board_options import board_option
from lqpkit_cli.core_options import board_core_options
from lqpkit_cli.output import json_option, report


@click.command()
@click.argument("model")
@board_option("The board to simulate", default="ulx3s-85f", show_default=True)
@board_core_options
@json_option
def virtual(model: str, board: str, core: dict[str, Any], as_json: bool) -> None:
    """Start a simulated board on a pseudo-terminal, for `lqpkit run` to talk to.

    It prints the name of its port, and runs until Ctrl-C.
    """
    loaded = lqpkit.load(model)
    config = lqpkit_boards.board_config(loaded, board, **core)
    with lqpkit_sim.VirtualPort(lqpkit_boards.virtual_top(loaded, config, board)) as port:
        report(port.name, {"port": port.name}, as_json)
        note(
            f"A virtual {board} waits there until Ctrl-C. In another terminal, try:\n"
            f"  lqpkit run {model} --self-test --port {port.name}"
        )
        with suppress(KeyboardInterrupt):
            port.wait()
