"""The CORE options, shared by every command that makes hardware."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from lqpkit.cell_grid import CELL_SIZES, INTEGER_NORMS, VOTES, CellGrid
from lqpkit.errors import InputError
from lqpkit_hw.config import LANES, MEMORIES, MEMORY_WIDTHS, OUTPUTS, CoreConfig

Command = Callable[..., Any]


def core_options(command: Command) -> Command:
    """Add the CORE options. The command receives `core`, the settings that were given."""
    return _with_options(_given(command), "", "histogram, or cells with --cells")


def fitted_core_options(command: Command) -> Command:
    """The same for a command that has images."""
    return _with_options(
        _given(command), ", or what the images need", "histogram,codes and any cells"
    )


def board_core_options(command: Command) -> Command:
    """The same for a command that may have a board, which has defaults of its own."""
    return _with_options(
        _given(command), ", or what suits the board", "histogram, or cells with --cells"
    )


def _given(command: Command) -> Command:
    @functools.wraps(command)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        core = _take_settings(options)
        return command(*arguments, core=core, **options)

    return wrapper


def _names(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _address(text: str) -> int:
    return int(text, 0)


def _option(name: str, kind: Any, help: str, default: object, **details: Any) -> Any:
    shown = "" if default is None else f"  [default: {default}]"
    if isinstance(kind, tuple):
        kind = click.Choice(kind, case_sensitive=False)
    return click.option(name, type=kind, help=help + shown, **details)


def _with_options(command: Command, or_fitted: str, outputs: str) -> Command:
    options = [
        _option("--lanes", LANES, "Pixels a clock.", CoreConfig.lanes),
        _option("--max-width", int, "The widest frame.", f"{CoreConfig.max_width}{or_fitted}"),
        _option("--max-height", int, "The tallest frame.", f"{CoreConfig.max_height}{or_fitted}"),
        _option(
            "--outputs",
            _names,
            f"Result streams, with commas between: {', '.join(OUTPUTS)}.",
            f"{outputs}; scores for a linear classifier or a detector",
            multiple=True,
            metavar="NAMES",
        ),
        _option("--cells", CELL_SIZES, "Put out a histogram for each cell of this side.", None),
        _option("--votes", VOTES, "How a pixel votes for cells.", CellGrid.votes),
        _option("--normalize", INTEGER_NORMS, "Raw votes, or 8-bit L1-sqrt.", CellGrid.normalize),
        _option("--memory", MEMORIES, "Where direct tables live.", CoreConfig.memory),
        _option("--memory-width", MEMORY_WIDTHS, "Bits of read data.", CoreConfig.memory_width),
        _option(
            "--memory-base",
            _address,
            "Where external tables start, as in 0x80000000.",
            0,
            metavar="ADDRESS",
        ),
        _option(
            "--cache-entries", int, "Cache size for each external table.", CoreConfig.cache_entries
        ),
        _option("--name", str, "The name of the top Verilog module.", CoreConfig.name),
    ]
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _take_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the CORE options, and return those that were given as arguments of `CoreConfig`."""
    options["outputs"] = tuple(name for names in options["outputs"] for name in names) or None
    grid = {name: value for name in ("votes", "normalize") if (value := options.pop(name))}
    if options["cells"]:
        options["cells"] = CellGrid(options["cells"], **grid)
    elif grid:
        raise InputError(f"--{next(iter(grid))} is a setting of cells, so it needs --cells")
    for name in "memory_width", "memory_base", "cache_entries":
        if options[name] is not None and options["memory"] != "external":
            raise InputError(f"--{name.replace('_', '-')} needs --memory external")
    taken = {field.name: options.pop(field.name, None) for field in fields(CoreConfig)}
    return {name: value for name, value in taken.items() if value is not None}
