"""Options that the `detect` commands share."""

import functools
from pathlib import Path
from typing import Any

import click

from lqpkit.detect.recipe import CODEBOOKS, Recipe
from lqpkit.feature import Feature
from lqpkit_cli.feature_options import Command, feature_options, jobs_option

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

levels_option = click.option(
    "--levels", type=int, help="Scales in each octave.  [default: the detector's, usually 10]"
)
plot_option = click.option("--plot", type=OUTPUT, help="Write a precision-recall plot.")
negatives_option = click.option(
    "--negatives", type=FOLDER, multiple=True, help="More images, which hold no objects."
)


def dataset_options(command: Command) -> Command:
    """The command receives the arguments of `read_dataset`."""
    options = [
        click.option("--images", type=FOLDER, required=True, help="The folder of images."),
        click.option(
            "--annotations",
            type=FOLDER,
            required=True,
            help="The folder of VOC .xml or PASCAL 1.00 .txt files, named like the images.",
        ),
        click.option("--image-set", type=FILE, help="Use only the images listed in this file."),
        negatives_option,
    ]
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def with_jobs(command: Command) -> Command:
    @functools.wraps(command)
    def wrapper(*arguments: Any, jobs: int | None, **options: Any) -> Any:
        from lqpkit.strips import set_threads

        set_threads(jobs)
        return command(*arguments, **options)

    return jobs_option(wrapper)


_RECIPE: dict[str, tuple[Any, str]] = {
    "codebook": (click.Choice(CODEBOOKS), "The windows that LQP codebooks are learned from."),
    "nearest": (int, "The words that a pattern votes for in lqp-soft."),
    "components": (int, "1 symmetric root, or 2, 4 or 6 in mirrored pairs.  [default: fewest]"),
    "parts": (int, "Parts in each component, up to 8."),
    "height": (int, "Of the smallest object to find, in pixels.  [default: from the boxes]"),
    "margin": (int, "Cells of background round the object."),
    "cost": (float, "The SVM's C."),
    "passes": (int, "Rounds of relabelling and mining."),
    "unboxed": (float, "About how many objects the annotations miss, for each one that they box."),
    "memory": (float, "Gigabytes for stored examples and pictures."),
}


def recipe_options(command: Command) -> Command:
    """The command receives `recipe`, which includes the FEATURE options."""

    @functools.wraps(command)
    def wrapper(*arguments: Any, features: tuple[Feature, ...], seed: int, **options: Any) -> Any:
        settings = {name: options.pop(name) for name in _RECIPE}
        return command(*arguments, recipe=Recipe(lqp=features, seed=seed, **settings), **options)

    decorated = feature_options(wrapper)
    for name, (kind, text) in reversed(_RECIPE.items()):
        default = getattr(Recipe, name)
        option = click.option(f"--{name}", type=kind, default=default, show_default=True, help=text)
        decorated = option(decorated)
    return decorated
