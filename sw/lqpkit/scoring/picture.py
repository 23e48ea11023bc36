"""A picture of a class map."""

import numpy as np
from matplotlib import colormaps
from matplotlib.patches import Patch

from lqpkit.files import PathLike
from lqpkit.images import ImageLike, open_image
from lqpkit.pictures import figure, plot_image
from lqpkit.scoring.answers import ClassMap

_MOST_NAMED = 20
_PALEST = 0.35


def draw_class_map(path: PathLike, image: ImageLike, answer: ClassMap) -> None:
    """The image, and beside it a colour for each class. Cells with a small margin are paler."""
    names, source, cell = answer.scorer.classes, open_image(image), answer.scorer.cell
    palette = colormaps["tab10" if len(names) <= 10 else "turbo"].resampled(max(10, len(names)))
    width, height = source.width, source.height
    rows, columns = answer.classes.shape
    with figure(path, 12, float(np.clip(5 * height / width + 0.6, 3.5, 10))) as canvas:
        left, right = canvas.subplots(1, 2)
        plot_image(left, source)
        if answer.classes.size:
            colors = palette(answer.classes)
            sureness = np.minimum((answer.margins + 1) / (np.median(answer.margins) + 1), 1)
            colors[..., 3] = _PALEST + (1 - _PALEST) * sureness
            extent = (0, columns * cell, rows * cell, 0) if cell else (0, width, height, 0)
            right.imshow(colors, interpolation="nearest", extent=extent)
        right.set(xlim=(0, width), ylim=(height, 0), title="Classes")
        right.set_axis_off()
        present = list(answer.counts)[:_MOST_NAMED]
        patches = [Patch(color=palette(names.index(name))) for name in present]
        labels = [" " + name.replace("$", r"\$") for name in present]  # or `_a` would be left out
        canvas.legend(patches, labels, loc="outside right center")
