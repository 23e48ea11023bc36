from dataclasses import asdict
from pathlib import Path

import click

import lqpkit
from lqpkit import detect, scoring
from lqpkit.errors import InputError
from lqpkit_cli.output import json_option, report
from lqpkit_cli.scoring_options import levels_option

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("model")
@click.option("--images", type=_FOLDER, help="Test images; for a classifier, a folder a class.")
@click.option("--annotations", type=_FOLDER, help="For a detector, the images' boxes.")
@levels_option
@json_option
def quantize(
    model: str, images: Path | None, annotations: Path | None, levels: int | None, as_json: bool
) -> None:
    """Show the integers that a classifier or detector becomes, and the accuracy that it loses.

    Every command that makes hardware quantises MODEL in this way by itself.
    """
    loaded = lqpkit.load(model)
    scorer = scoring.quantize(loaded)
    detects = isinstance(scorer, scoring.WindowScorer)
    if not detects and (annotations or levels is not None):
        raise InputError("--annotations and --levels are for a detector")
    if detects and bool(images) != bool(annotations):
        raise InputError("a detector is measured on --images and --annotations together")
    lines = [str(scorer)]
    values = {n: getattr(scorer, n) for n in ("window", "weight_bits", "score_bits", "scale")}
    if images:
        loss = (
            scoring.detector_loss(loaded, detect.read_dataset(images, annotations), levels)
            if annotations
            else scoring.classifier_loss(loaded, images)
        )
        lines.append(str(loss))
        values |= asdict(loss) | {"loss": loss.points}
    report("\n".join(lines), values, as_json)
