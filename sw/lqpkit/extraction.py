"""`lqpkit extract` as a function."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from lqpkit.cell_grid import CellGrid
from lqpkit.errors import InputError
from lqpkit.files import PathLike
from lqpkit.images import ImageLike, open_image
from lqpkit.model import Model, Region
from lqpkit.model_file import load, save_arrays


def extract(
    model: PathLike | Model,
    image: ImageLike,
    output: PathLike | None = None,
    *,
    cells: CellGrid | None = None,
    region: Region | None = None,
    outputs: Collection[str] | None = None,
    depth: int | None = None,
    picture: PathLike | None = None,
) -> dict[str, np.ndarray]:
    """`Model.extract`, which can also save the arrays as an .npz file and draw a picture."""
    refuse_overwriting([model, image], [output, picture])
    model, source = load(model), open_image(image, depth)
    arrays = model.extract(source, cells, region, outputs)
    if picture is not None:
        from lqpkit.pictures import draw_extraction  # Matplotlib is slow to import

        draw_extraction(picture, source, model.codes(source), model.histogram(source, region))
    if output is not None:
        save_arrays(output, arrays)
    return arrays


def refuse_overwriting(inputs: list[object], outputs: list[PathLike | None]) -> None:
    given = [Path(path).resolve() for path in inputs if isinstance(path, str | Path)]
    for output in outputs:
        if output is not None and Path(output).exists() and Path(output).resolve() in given:
            raise InputError(f"{output} is an input; write to another file")
