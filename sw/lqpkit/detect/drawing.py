"""Pictures of detections, and precision-recall plots."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw

from lqpkit.detect.detector import Detections
from lqpkit.detect.precision import Curve
from lqpkit.errors import InputError
from lqpkit.files import PathLike, atomic_file
from lqpkit.images import ImageLike, read_image

BOX, PART, TEXT = "#ff3b30", "#32c8ff", "white"


def draw_detections(path: PathLike, image: ImageLike, found: Detections) -> None:
    """Write the image with each box, its score and its parts."""
    if Image.registered_extensions().get(Path(path).suffix.lower()) not in Image.SAVE:
        raise InputError(f"{path} must end in a picture format, such as .png or .jpg")
    picture = Image.fromarray(read_image(image, "rgb"))
    pen, line = ImageDraw.Draw(picture), max(1, round(max(picture.size) / 640))
    for part in found.parts.reshape(-1, 4):
        pen.rectangle(part.tolist(), outline=PART, width=line)
    for box, score in zip(found.boxes.tolist(), found.scores, strict=True):
        pen.rectangle(box, outline=BOX, width=2 * line)
        corner, text = (box[0] + 2 * line, box[1]), f"{score:.2f}"
        pen.rectangle(pen.textbbox(corner, text, font_size=12 * line, stroke_width=line), fill=BOX)
        pen.text(corner, text, fill=TEXT, font_size=12 * line)
    with atomic_file(path) as scratch:
        picture.save(scratch, compress_level=1)  # for a PNG; the default takes longer than a scan


def plot_curves(path: PathLike, curves: Mapping[str, Curve]) -> None:
    """Write precision against recall, one line for each name."""
    from lqpkit.pictures import figure  # matplotlib is slow to import

    with figure(path, 6, 5) as sheet:
        axes = sheet.subplots()
        lines = [axes.plot(curve.recall, curve.precision)[0] for curve in curves.values()]
        names = [f"{name}: {curve.ap:.1f} AP".replace("$", r"\$") for name, curve in curves.items()]
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.01))
        axes.grid(alpha=0.3)
        axes.legend(lines, names, loc="lower left")
