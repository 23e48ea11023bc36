from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import lqpkit.detect as api
from lqpkit.detect.recipe import Recipe
from lqpkit.detect.studies import STUDIES
from lqpkit.errors import InputError
from lqpkit_cli.detect_options import (
    FILE,
    FOLDER,
    OUTPUT,
    dataset_options,
    levels_option,
    negatives_option,
    plot_option,
    recipe_options,
    with_jobs,
)
from lqpkit_cli.output import json_option, report

FEATURES = (
    "Features: lqp, lbp, ltp, fhog (or hog), dalal-triggs, hog-signed, hog-unsigned, hog-both, "
    "lbp-square, lbp-square-hard, rgb, hsv, lqp-soft, lqp-forest, lqp-cells, wld, wld-rgb, "
    "wld-multi. Join them with +. The options from --preset to --symmetry say what lqp is."
)


@click.group()
def detect() -> None:
    """Find objects in images, and train detectors.

    DETECTOR is a file from `detect train`, a voc-release5 .mat file, or a shipped detector:
    `person` is the best, and `person-root` is quicker and fits the hardware.
    """


@detect.command()
@click.argument("detector")
@click.argument("paths", metavar="IMAGE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Write the picture with its boxes to this file, or several pictures to this folder.",
)
@click.option("--threshold", type=float, help="The least score; lower finds more.")
@levels_option
@with_jobs
@json_option
def run(
    detector: str, paths: tuple[str, ...], output: Path | None, as_json: bool, **settings: Any
) -> None:
    """Print the boxes in images, or folders of them: left, top, right and bottom."""
    loaded = api.load_detector(detector).adjusted(**settings)
    lines, records = [], []
    for path, found in api.detect_files(loaded, paths, output).items():
        lines.append(f"{path}: {len(found)} {loaded.label} detection{'s' * (len(found) != 1)}")
        for record in found.records():
            records.append({"image": path, "label": loaded.label, **record})
            edges = " ".join(f"{edge:6.0f}" for edge in record["box"])
            lines.append(f"{edges}   score {record['score']:.2f}")
    report("\n".join(lines), {"detections": records}, as_json)


@detect.command()
@click.argument("detector")
@dataset_options
@click.option("--class", "label", help="The class to find.  [default: the detector's]")
@levels_option
@plot_option
@with_jobs
@json_option
def evaluate(
    detector: str,
    label: str | None,
    levels: int | None,
    plot: Path | None,
    as_json: bool,
    **dataset: Any,
) -> None:
    """Measure average precision by the PASCAL VOC rules."""
    loaded, samples = api.load_detector(detector), api.read_dataset(**dataset)
    curve = api.evaluate(loaded.adjusted(levels=levels), samples, label)
    if plot:
        api.plot_curves(plot, {Path(detector).stem: curve})
    found = int(curve.hits.sum())
    report(
        f"AP {curve.ap:.1f}% (11-point), {curve.ap_all_points:.1f}% (all points); "
        f"found {found} of {curve.objects} objects in {len(samples)} images",
        {
            "ap": curve.ap,
            "ap_all_points": curve.ap_all_points,
            "recall": 100 * found / curve.objects,
            "objects": curve.objects,
            "images": len(samples),
        },
        as_json,
    )


@detect.command(epilog=FEATURES)
@dataset_options
@click.option("-o", "--output", type=OUTPUT, required=True, help="The detector file to write.")
@click.option("--class", "label", help="The class to learn, if the annotations hold several.")
@click.option("--features", "names", default=Recipe.features, show_default=True, help="See below.")
@click.option("--model", metavar="MODEL", help="Take the LQP codebook from this model.")
@recipe_options
@with_jobs
@json_option
def train(
    output: Path,
    label: str | None,
    names: str,
    model: str | None,
    recipe: Recipe,
    as_json: bool,
    **dataset: Any,
) -> None:
    """Train a detector. After an interruption, the same command resumes."""
    samples, checkpoint = api.read_dataset(**dataset), Path(f"{output}.checkpoint")
    detector = api.train(samples, replace(recipe, features=names), label, model, checkpoint)
    detector.save(output)
    api.remove_checkpoint(checkpoint)
    windows = [component.window for component in detector.components]
    report(
        f"Wrote {output}: {detector.label}, {detector.features.name}, windows of "
        + ", ".join(f"{columns} x {rows}" for rows, columns in dict.fromkeys(windows))
        + " cells",
        {"detector": output, "label": detector.label, "windows": windows},
        as_json,
    )


@detect.command(epilog=FEATURES)
@click.argument("rows", metavar="[FEATURES[:parts]]...", nargs=-1)
@click.option("--study", type=click.Choice(list(STUDIES)), help="Add the rows of a paper's table.")
@click.option("--voc", type=FOLDER, help="A folder such as VOC2007, in place of the next six.")
@click.option("--images", type=FOLDER, help="The folder of training images.")
@click.option("--annotations", type=FOLDER, help="Their annotations.")
@click.option("--image-set", type=FILE, help="Train only on the images listed in this file.")
@click.option("--test-images", type=FOLDER, help="[default: --images]")
@click.option("--test-annotations", type=FOLDER, help="[default: --annotations]")
@click.option("--test-set", type=FILE, help="Test only on the images listed in this file.")
@negatives_option
@click.option("--class", "labels", multiple=True, help="A class to learn.  [default: all]")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the detectors in this folder, and resume from it.",
)
@plot_option
@recipe_options
@with_jobs
@json_option
def compare(
    rows: tuple[str, ...],
    study: str | None,
    labels: tuple[str, ...],
    output: Path | None,
    plot: Path | None,
    recipe: Recipe,
    as_json: bool,
    **places: Any,
) -> None:
    """Train and test several features alike, and print a table of their AP.

    With no FEATURES, it makes the LQP paper's table.
    """
    rows += STUDIES[study or "paper"] if study or not rows else ()
    result = api.compare(rows, *_splits(**places), recipe, labels, output)
    if plot:
        curves = result.curves
        api.plot_curves(plot, {f"{r}, {c}": curves[r][c] for r in curves for c in curves[r]})
    report(str(result), {"results": result.records()}, as_json)


def _splits(
    voc: Path | None, negatives: tuple[Path, ...], **given: Path | None
) -> tuple[list["api.Sample"], list["api.Sample"]]:
    places = (api.voc_layout(voc) if voc else {}) | {k: path for k, path in given.items() if path}
    if not {"images", "annotations"} <= places.keys():
        raise InputError("give --voc, or --images and --annotations")
    if not {"test_annotations", "test_set"} & places.keys():
        raise InputError("give --test-set, or --test-images and --test-annotations")
    images, annotations = places["images"], places["annotations"]
    training = api.read_dataset(images, annotations, places.get("image_set"), negatives)
    testing = api.read_dataset(
        places.get("test_images", images),
        places.get("test_annotations", annotations),
        places.get("test_set"),
    )
    return training, testing
