from pathlib import Path
from typing import Any

import click

import lqpkit_sim
from lqpkit_cli.image_options import region_option
from lqpkit_cli.output import report
from lqpkit_cli.scoring_options import levels_option, threshold_option
from lqpkit_cli.simulation_options import simulation_options

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("model")
@click.argument("image", type=_FILE)
@click.option("-o", "--output", type=_FILE, help="The .npz file for the hardware's arrays.")
@click.option("--picture", type=_FILE, help="Draw a classifier's map or a detector's boxes.")
@levels_option
@threshold_option
@region_option
@simulation_options
def simulate(
    model: str,
    image: Path,
    output: Path | None,
    core: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Stream an image through the hardware, and count the clocks.

    MODEL is a model file, or `default`. The arrays are named and shaped as by `extract`.
    A classifier gives `classes` and `margins`. A detector gets a frame for each level of its
    pyramid, and gives `windows`, `boxes` and `box_scores`.
    """
    result = lqpkit_sim.simulate(model, image, output, **options, **core)
    shapes = {name: array.shape for name, array in result.arrays.items()}
    lines = [
        f"{result.pixels:,} pixels in {result.cycles:,} clocks: {result.pixels_per_clock:.3f} "
        f"a clock, with {result.input_stalls:,} input stalls",
        *([f"Wrote {output}"] if output else []),
        *(f"  {name:<12} {shapes[name]} {array.dtype}" for name, array in result.arrays.items()),
    ]
    counts = ["pixels", "cycles", "input_stalls", "pixels_per_clock"]
    if result.config.memory == "external":
        counts += ("lookups", "memory_reads", "hit_rate")
        lines.insert(
            1,
            f"{result.memory_reads:,} memory reads for {result.lookups:,} look-ups: "
            f"hit rate {result.hit_rate:.1%}",
        )
    values = {name: getattr(result, name) for name in counts}
    if result.answer:
        lines.append(str(result.answer))
        values |= {"frames": result.frames, **result.answer.as_dict()}
    report("\n".join(lines), {**values, "output": output, "arrays": shapes}, as_json)
