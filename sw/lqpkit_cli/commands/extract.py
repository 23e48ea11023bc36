from pathlib import Path

import click

import lqpkit
from lqpkit.cell_grid import CELL_SIZES, NORMS, VOTES, CellGrid
from lqpkit.errors import InputError
from lqpkit_cli.image_options import region_option
from lqpkit_cli.output import json_option, report

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("model")
@click.argument("image", type=_FILE)
@click.option("-o", "--output", required=True, type=_FILE, help="The .npz file to write.")
@click.option("--cells", type=click.Choice(CELL_SIZES), help="Add a histogram for each cell.")
@click.option("--votes", type=click.Choice(VOTES), help="How pixels vote.  [default: bilinear]")
@click.option("--normalize", type=click.Choice(NORMS), help="Of each cell.  [default: none]")
@region_option
@click.option(
    "--outputs",
    metavar="NAMES",
    multiple=True,
    help="Only some of patterns, codes, histogram and cells, with commas between.",
)
@click.option("--depth", type=int, help="The bits in use, for an image that is held in 16.")
@click.option("--picture", type=_FILE, help="Also draw the image, codes and histogram here.")
@json_option
def extract(
    model: str,
    image: Path,
    output: Path,
    cells: int | None,
    votes: str | None,
    normalize: str | None,
    region: tuple[int, ...] | None,
    outputs: tuple[str, ...],
    depth: int | None,
    picture: Path | None,
    as_json: bool,
) -> None:
    """Compute an image's patterns, codes and histogram in software.

    MODEL is a model file, or `default`. With several features or octaves, the histogram is their
    concatenation, and the later arrays are named codes_1, codes_2 and so on.
    """
    if not cells and (votes or normalize):
        raise InputError("--votes and --normalize are settings of cells, so they need --cells")
    grid = cells and CellGrid(cells, votes or CellGrid.votes, normalize or CellGrid.normalize)
    arrays = lqpkit.extract(
        model,
        image,
        output,
        cells=grid or None,
        region=region,
        outputs=" ".join(outputs).lower().replace(",", " ").split() or None,
        depth=depth,
        picture=picture,
    )
    shapes = {name: array.shape for name, array in arrays.items()}
    lines = [f"  {name:<12} {shapes[name]} {array.dtype}" for name, array in arrays.items()]
    report("\n".join([f"Wrote {output}", *lines]), {"output": output, "arrays": shapes}, as_json)
