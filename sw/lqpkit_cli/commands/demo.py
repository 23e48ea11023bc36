from pathlib import Path

import click

import lqpkit_sim
from lqpkit_cli.output import json_option, report
from lqpkit_hw.config import LANES


@click.command()
@click.argument("images", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=Path,
    default="lqpkit-demo",
    show_default=True,
    help="The folder to write.",
)
@click.option(
    "--lanes", type=click.Choice(LANES), default=8, show_default=True, help="Pixels a clock."
)
@json_option
def demo(images: tuple[Path, ...], output: Path, lanes: int, as_json: bool) -> None:
    """Learn, simulate, verify and write Verilog, in one go.

    It uses the two photographs inside scikit-learn, or your own images or folders. The first run
    on a machine also compiles its tools, which takes a few minutes.
    """
    from lqpkit_sim.demonstration import ARRAYS, MODEL, PICTURE, VERILOG

    result = lqpkit_sim.demo(output, images, lanes)
    run, check = result.simulation, result.verification
    files = {
        MODEL: "the model, for `lqpkit inspect`, `verilog` and `build`",
        PICTURE: "the image, with the hardware's code map and histogram",
        ARRAYS: "those as arrays",
        VERILOG: "the IP core, with its datasheet and test bench",
    }
    lines = [
        f"{run.pixels:,} pixels took {run.cycles:,} clocks: {run.pixels_per_clock:.2f} a clock.",
        f"The hardware equals the model: {check.mismatches} mismatches in {check.frames} frames.",
        *(f"  {output / name!s:<{len(str(output)) + 14}}{about}" for name, about in files.items()),
    ]
    values = {name: getattr(run, name) for name in ("pixels", "cycles", "input_stalls")}
    report("\n".join(lines), {**values, "mismatches": check.mismatches, "folder": output}, as_json)
