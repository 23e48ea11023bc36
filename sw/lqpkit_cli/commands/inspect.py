from pathlib import Path

import click

import lqpkit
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
@json_option
def inspect(model: str, picture: Path | None, as_json: bool) -> None:
    """Show a model's settings and table sizes, and draw its words.

    MODEL is a model file, or `default`.
    """
    inspection = lqpkit.inspect(model, picture)
    lines = [str(inspection)]
    if inspection.model.bands:
        lines.append(f"Wrote {picture}" if picture else "Add -o words.png to draw the words.")
    report("\n".join(lines), inspection.as_json() | {"picture": picture}, as_json)
