"""The entry point: finds the commands, and turns failures into one line and an exit status."""

import importlib
import pkgutil
import sys
from typing import NoReturn

import click

from lqpkit.errors import CheckFailed, InputError
from lqpkit.progress import show_progress
from lqpkit_cli import commands


class Commands(click.Group):
    """Each module of `lqpkit_cli.commands` holds the command of its own name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="lqpkit")
def lqpkit() -> None:
    """Local Quantized Patterns, from photographs to a verified FPGA core.

    Start with `lqpkit demo`. MODEL is a model file, or `default` for the shipped one.
    Exit status: 0 success, 1 a check failed, 2 bad input.
    """


def main(arguments: list[str] | None = None) -> NoReturn:
    show_progress()
    try:
        sys.exit(lqpkit.main(arguments, prog_name="lqpkit", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except InputError as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except CheckFailed as error:
        _fail(str(error), 1)
    except click.Abort:
        _fail("interrupted", 130)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"lqpkit: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
