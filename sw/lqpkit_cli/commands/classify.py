import functools
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lqpkit
from lqpkit import classify as classifiers
from lqpkit.cell_grid import CELL_SIZES
from lqpkit.classify.settings import CODEBOOK_IMAGES, DISTANCES, KINDS, NORMS, PROTOCOLS, Classifier
from lqpkit.errors import InputError
from lqpkit.feature import Feature
from lqpkit.scoring.heads import WINDOW, WINDOWS
from lqpkit_cli.feature_options import (
    SEVERAL,
    Command,
    build_features,
    feature_grid,
    jobs_option,
    with_settings,
)
from lqpkit_cli.output import json_option, report

if TYPE_CHECKING:
    from lqpkit.classify import Evaluation

_option = functools.partial(click.option, show_default=True)
_FILE = click.Path(dir_okay=False, path_type=Path)
_MODEL = click.option("--model", help="Use this model's codebooks, instead of FEATURE options.")
_PROTOCOL = _option(
    "--protocol",
    type=click.Choice(PROTOCOLS),
    default="halves",
    help="Test random halves of each class, or each DIR/CLASS/SAMPLE folder in turn.",
)
_REPEATS = _option("--repeats", default=10, help="How many random halves.")


def _training_options(command: Command) -> Command:
    """DIR, and the options that make `classifier`, `codebook_images` and `n_jobs`."""

    @click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
    @_option(
        "--classifier",
        type=click.Choice(KINDS),
        default="knn",
        help="`knn` is the paper's; `linear` is smaller and usually more accurate.",
    )
    @_option("--neighbors", "--neighbours", "-k", default=3, help="Voters in `knn`.")
    @_option("--distance", type=click.Choice(DISTANCES), default="chi2", help="For `knn`.")
    @click.option(
        "--normalize",
        type=click.Choice(NORMS),
        help="For each band alone.  [default: l1 for knn, l1sqrt for linear]",
    )
    @_option("--penalty", default=1.0, help="Regularisation of `linear`.")
    @_option(
        "--codebook-images",
        default=CODEBOOK_IMAGES,
        help="Learn codebooks from this many training images; 0 takes all.",
    )
    @jobs_option
    @json_option
    @functools.wraps(command)
    def wrapper(classifier: str, jobs: int | None, **options: Any) -> None:
        details = [options.pop(name) for name in ("neighbors", "distance", "normalize", "penalty")]
        command(classifier=Classifier(classifier, *details), n_jobs=jobs or -1, **options)

    return wrapper


def _features_or_model(command: Command) -> Command:
    def build(preset: str | None, **given: tuple[Any, ...]) -> tuple[Feature, ...] | None:
        return build_features(preset, **given) if preset or given else None

    @_MODEL
    @functools.wraps(command)
    def wrapper(features: tuple[Feature, ...] | None, model: str | None, **options: Any) -> None:
        if model and features:
            raise InputError("a model brings its own features: leave out --model or those options")
        command(features=lqpkit.load(model) if model else features or Feature(), **options)

    return with_settings(wrapper, build)


@click.group()
def classify() -> None:
    """Classify textures. DIR holds a folder of images for each class."""


@classify.command(epilog=SEVERAL)
@click.option("-o", "--output", required=True, type=_FILE, help="The model file to write.")
@click.option(
    "--cells",
    type=click.Choice(CELL_SIZES),
    help="Classify each cell of this side, not whole images, with a linear classifier.",
)
@click.option(
    "--window",
    type=click.Choice(WINDOWS),
    help=f"A cell is judged by a square of this many cells round it.  [default: {WINDOW}]",
)
@_features_or_model
@_training_options
def train(
    output: Path, cells: int | None, window: int | None, as_json: bool, **options: Any
) -> None:
    """Learn codebooks and a classifier from DIR/CLASS/**/image.

    The hardware can run one that is trained with --cells, or with --classifier linear.
    """
    if window and not cells:
        raise InputError("--window is a setting of cells, so it needs --cells")
    dataset = classifiers.read_classes(options.pop("folder"))
    if cells:
        penalty = _cell_penalty(options.pop("classifier"))
        model = classifiers.train_cells(
            dataset, cells=cells, window=window or WINDOW, penalty=penalty, **options
        )
    else:
        model = classifiers.train(dataset, **options)
    model.save(output)
    images, classes = len(dataset.paths), dataset.classes
    lines = [f"Wrote {output}: {len(classes)} classes from {images} images, {model.bins} bins"]
    values = {"model": output, "classes": classes, "images": images, "bins": model.bins}
    if cells:
        loss = lqpkit.scoring.classifier_loss(model, dataset, options["n_jobs"])
        lines.append(f"On those images: {loss}")
        values["quantization"] = asdict(loss) | {"loss": loss.points}
    report("\n".join(lines), values, as_json)


def _cell_penalty(classifier: Classifier) -> float:
    source = click.get_current_context().get_parameter_source("classifier")
    knn = classifier.kind == "knn" and source is not click.core.ParameterSource.DEFAULT
    if knn or classifier.normalize not in (None, "l1sqrt"):
        raise InputError("--cells goes with --classifier linear and --normalize l1sqrt alone")
    return classifier.penalty


@classify.command()
@click.argument("model")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@jobs_option
@json_option
def predict(model: str, paths: tuple[str, ...], jobs: int | None, as_json: bool) -> None:
    """Print the class of each image, or of each image in a folder."""
    from lqpkit.images import find_images

    images = find_images(paths)
    pairs = list(zip(images, classifiers.predict(model, images, n_jobs=jobs or -1), strict=True))
    report(
        "\n".join(f"{click.format_filename(image)}\t{name}" for image, name in pairs),
        {"predictions": [{"image": image, "class": name} for image, name in pairs]},
        as_json,
    )


@classify.command(epilog=SEVERAL)
@_PROTOCOL
@_REPEATS
@click.option("--confusion", type=_FILE, help="Draw the confusion matrix in this picture file.")
@_features_or_model
@_training_options
def evaluate(confusion: Path | None, as_json: bool, **options: Any) -> None:
    """Measure accuracy, learning each fold's codebooks from its training side."""
    if confusion:
        from lqpkit.pictures import require_picture_name

        require_picture_name(confusion)  # before the long work
    result = classifiers.evaluate(**options)
    if confusion:
        classifiers.save_confusion(result, confusion)
    folds = " ".join(f"{fold:.1f}" for fold in result.folds)
    report(
        f"Accuracy {result.accuracy:.1f}% +- {result.deviation:.1f} on {len(result.classes)} "
        f"classes (folds: {folds})",
        _figures(result) | {"classes": result.classes, "confusion": result.confusion.tolist()},
        as_json,
    )


@classify.command()
@_PROTOCOL
@_REPEATS
@feature_grid
@_training_options
def sweep(features: list[tuple[Feature, ...]], as_json: bool, **options: Any) -> None:
    """Print accuracy beside table size for every combination of the FEATURE values.

    For example: --geometry disk3,disk5 --words 50,100 --tau 2,5,14
    """
    rows: list[dict[str, Any]] = []
    line = "{:<14} {:<10} {:>8} {:>8} {:>12} {:>11}".format
    for result in classifiers.sweep(candidates=features, **options):
        if not rows:
            titles = line("geometry", "quantizer", "words", "tau", "table kbit", "accuracy %")
            click.echo(titles, err=as_json)
        settings = {
            name: _shared([getattr(feature, name) for feature in result.features])
            for name in ("geometry", "quantizer", "words", "tau")
        }
        rows.append(settings | _figures(result))
        cells = [_text(value) for value in settings.values()]
        sizes = f"{result.table_bits / 1000:,.1f}", f"{result.accuracy:.1f}"
        click.echo(line(*cells, *sizes), err=as_json)
    best = max(range(len(rows)), key=lambda row: rows[row]["accuracy"])
    report(f"Row {best + 1} is the most accurate.", {"results": rows}, as_json)


def _shared(values: list[Any]) -> Any:
    values = [v[0] if isinstance(v, tuple) and len(v) == 1 else v for v in values]
    return values[0] if len(set(values)) == 1 else values


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value)) or "-"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _figures(result: "Evaluation") -> dict[str, Any]:
    return {
        "accuracy": result.accuracy,
        "deviation": result.deviation,
        "folds": result.folds,
        "table_bits": result.table_bits,
        "features": [asdict(feature) for feature in result.features],
    }
