from pathlib import Path

import click

import lqpkit
from lqpkit.feature import Feature
from lqpkit_cli.feature_options import SEVERAL, feature_options, jobs_option
from lqpkit_cli.output import json_option, report


@click.command(epilog=SEVERAL)
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model file to write.",
)
@feature_options
@jobs_option
@json_option
def learn(
    paths: tuple[Path, ...],
    output: Path,
    features: tuple[Feature, ...],
    seed: int,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Learn a model from images or folders of images.

    The presets `lbp` and `ltp` have fixed tables and need no PATH.
    """
    model = lqpkit.learn(paths, features, seed=seed, n_jobs=jobs or -1)
    model.save(output)
    bits = sum(band.feature.table_bits for band in model.bands)
    report(
        f"Wrote {output}: {model.bins} bins, {bits / 1000:,.0f} kbit of tables",
        {"model": output, "bins": model.bins, "table_bits": bits},
        as_json,
    )
