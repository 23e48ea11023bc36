"""What a command prints: text for people, or with `--json` one object and the text aside."""

import json
from collections.abc import Mapping

import click

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object; other text goes to stderr."
)


def report(text: str, values: Mapping[str, object], as_json: bool) -> None:
    click.echo(text, err=as_json)
    if as_json:
        click.echo(json.dumps(values, default=str))
