"""Images through a board, and their comparison with the model."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lqpkit.errors import CheckFailed, InputError
from lqpkit.extraction import refuse_overwriting
from lqpkit.files import PathLike
from lqpkit.images import Source, find_images, open_image
from lqpkit.model import Model
from lqpkit.model_file import save_arrays
from lqpkit.scoring.job import PICTURE_SUFFIXES, Job, check_picture, seen_image
from lqpkit_boards.protocol import BAUD
from lqpkit_boards.self_tests import SelfTest, run_self_test
from lqpkit_boards.session import Session
from lqpkit_hw.results import Region, expected_array


@dataclass(frozen=True)
class ImageResult:
    """`mismatches` counts the values that differ from the model's, if they were compared.

    `answer` is a classifier's or detector's, in plain values, and `summary` the same as text.
    """

    image: str
    shapes: dict[str, tuple[int, ...]]
    histogram: list[int] | None
    mismatches: int | None
    output: str | None
    answer: dict[str, Any] = field(default_factory=dict)
    summary: str = ""

    def __str__(self) -> str:
        arrays = ", ".join(f"{name} {shape}" for name, shape in self.shapes.items())
        verdicts = {None: "", 0: ", equal to the model"}
        verdict = verdicts.get(self.mismatches, f", {self.mismatches} values DIFFER from the model")
        wrote = f"; wrote {self.output}" if self.output else ""
        return f"{self.image}: {arrays}{verdict}{wrote}\n{self.summary}".rstrip()


@dataclass(frozen=True)
class RunReport:
    """`repeats` counts the packets that had to be sent again."""

    images: list[ImageResult]
    self_test: SelfTest | None
    mismatches: int | None
    repeats: int
    clock_mhz: float

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def check(self) -> None:
        if self.self_test and self.self_test.problems:
            raise CheckFailed(f"the self-test failed: {'; '.join(self.self_test.problems)}")
        if self.mismatches:
            raise CheckFailed(f"{self.mismatches:,} of the board's values differ from the model's")

    def __str__(self) -> str:
        lines = [str(part) for part in (self.self_test, *self.images) if part]
        if self.repeats:
            lines.append(f"Packets sent again, after damage or delay: {self.repeats}")
        return "\n".join(lines)


def run(
    model: Model,
    images: PathLike | Iterable[PathLike],
    port: str,
    output: PathLike | None = None,
    *,
    baud: int = BAUD,
    region: Region | None = None,
    compare: bool = True,
    self_test: bool = False,
    levels: int | None = None,
    threshold: float | None = None,
    picture: PathLike | None = None,
) -> RunReport:
    """Send image files, or folders of them, through the board on `port`.

    `output` is an .npz file for one image, or else a folder. `RunReport.check` raises on a wrong
    result. For arrays in and out, use `Session`. `picture` is a file or folder for class maps or
    boxes; for `levels` and `threshold`, see `scoring.Job`.
    """
    paths = find_images(images)
    if not paths and not self_test:
        raise InputError("give an image to send, or --self-test")
    targets, pictures = _targets(paths, output, ".npz"), _targets(paths, picture, *PICTURE_SUFFIXES)
    refuse_overwriting([*paths], [*pictures])
    with Session(model, port, baud) as session:
        scored = "scores" in session.config.outputs
        check_picture(next(iter(pictures), None), scored)
        tested = run_self_test(session) if self_test else None
        results = []
        for path, target, drawing in zip(paths, targets, pictures, strict=True):
            source = open_image(path)
            job = Job(model, source, scored, levels, threshold)
            results.append(_run_image(session, source, job, target, drawing, region, compare))
    mismatches = sum(result.mismatches or 0 for result in results) if compare else None
    link = session.connection
    return RunReport(results, tested, mismatches, link.repeats, link.clock_mhz)


def _targets(
    paths: Sequence[Path], output: PathLike | None, *suffixes: str
) -> Sequence[Path | None]:
    if output is None:
        return [None] * len(paths)
    target = Path(output)
    if target.suffix.lower() in suffixes:
        if len(paths) != 1:
            raise InputError(
                f"{target} can hold one image's results, not {len(paths)}; give a folder"
            )
        return [target]
    if target.is_file():
        raise InputError(f"{target} is a file; give a folder, or a name that ends in {suffixes[0]}")
    distinct = len({path.stem.casefold() for path in paths}) == len(paths)
    return [
        target / f"{'' if distinct else f'{n}-'}{path.stem}{suffixes[0]}"
        for n, path in enumerate(paths)
    ]


def _run_image(
    session: Session,
    source: Source,
    job: Job,
    target: Path | None,
    drawing: Path | None,
    region: Region | None,
    compare: bool,
) -> ImageResult:
    model, mismatches = session.model, 0
    frames: list[dict[str, np.ndarray]] = []
    for pixels, level in job.frames:
        sent = seen_image(model, pixels, None) if frames else source
        frames.append(found := session.process(sent, region, level))
        for port in session.ports if compare else ():
            seen = seen_image(model, pixels, level)
            expected = expected_array(model, session.config, port, seen, region, level)
            mismatches += _differences(found[port.name], expected)
    arrays, answer = frames[0], None
    if "scores" in arrays:
        answer = job.answer([frame.pop("scores") for frame in frames])
        arrays = answer.arrays | arrays
        if drawing:
            answer.draw(drawing, source)
    if target:
        save_arrays(target, arrays)
    shapes = {name: array.shape for name, array in arrays.items()}
    histogram = arrays["histogram"].tolist() if "histogram" in arrays else None
    verdict, output = mismatches if compare else None, str(target) if target else None
    told = (answer.as_dict(), str(answer)) if answer else ({}, "")
    return ImageResult(source.name, shapes, histogram, verdict, output, *told)


def _differences(found: np.ndarray, expected: np.ndarray) -> int:
    if found.shape != expected.shape:
        return max(found.size, expected.size)
    return int(np.count_nonzero(found != expected))
