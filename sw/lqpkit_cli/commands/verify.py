from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import lqpkit_sim
from lqpkit.errors import CheckFailed
from lqpkit_cli.output import report
from lqpkit_cli.scoring_options import levels_option
from lqpkit_cli.simulation_options import simulation_options


@click.command()
@click.argument("model")
@click.argument("images", metavar="[IMAGE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="Seed of the stalls and the hard frames.",
)
@click.option("--picture", type=Path, help="Draw the first image's class map or boxes.")
@levels_option
@simulation_options
def verify(
    model: str, images: tuple[Path, ...], core: dict[str, Any], as_json: bool, **options: Any
) -> None:
    """Check that the hardware equals the model, bit for bit.

    The images, or folders of them, go through the core back to back, under random input gaps and
    back-pressure, followed by hard frames: flat, checkerboard, noise, ties, smallest and widest.
    On a mismatch it names the first stage and pixel that differ, and --waveform shows the clocks
    that lead up to it. A detector is checked on every window of every level of the pyramid.
    """
    result = lqpkit_sim.verify(model, images, **options, **core)
    values = {name: getattr(result, name) for name in ("mismatches", "frames", "pixels")}
    report(
        f"{result.mismatches:,} mismatches in {result.frames} frames of {result.pixels:,} pixels "
        f"({', '.join(result.config.outputs)})",
        {**values, "first_mismatch": result.first and asdict(result.first)},
        as_json,
    )
    if result.first:
        raise CheckFailed(f"the first mismatch is in {result.first}")
