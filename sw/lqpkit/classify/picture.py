"""A picture of a confusion matrix."""

import numpy as np

from lqpkit.classify.evaluation import Evaluation
from lqpkit.files import PathLike
from lqpkit.pictures import figure

_MOST_NUMBERED_CLASSES = 48


def save_confusion(evaluation: Evaluation, path: PathLike) -> None:
    """Draw, for each true class, the percentage of its test images given to each class."""
    classes = evaluation.classes
    shares = 100 * evaluation.confusion / evaluation.confusion.sum(1, keepdims=True)
    side = min(3 + 0.35 * len(classes), 20)
    with figure(path, side, side) as canvas:
        axes = canvas.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        axes.set_xticks(range(len(classes)), classes, rotation=90, parse_math=False)
        axes.set_yticks(range(len(classes)), classes, parse_math=False)
        axes.set(xlabel="predicted", ylabel="true", title=f"{evaluation.accuracy:.1f}% right")
        if len(classes) <= _MOST_NUMBERED_CLASSES:
            for row, column in np.argwhere(shares > 0.5):
                share = shares[row, column]
                color = "white" if share > 55 else "black"
                axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=color)
