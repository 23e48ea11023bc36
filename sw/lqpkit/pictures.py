"""Pictures of codes, histograms and words.

Each `plot_` function draws on Matplotlib axes, and each `draw_` function saves a whole picture.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lqpkit.codebook import CENTRE_ONE, Band
from lqpkit.errors import InputError, require_choice
from lqpkit.files import PathLike, atomic_file
from lqpkit.images import ImageLike, open_image, read_image
from lqpkit.model import Model

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
MAX_WORDS_DRAWN = 256
MAX_SIDE_DRAWN = 2048


def require_picture_name(path: PathLike) -> None:
    require_choice("a picture's suffix", Path(path).suffix.lower(), PICTURE_SUFFIXES)


@contextmanager
def figure(path: PathLike, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of that many inches, then save it. No display is needed."""
    require_picture_name(path)
    canvas = Figure(figsize=(width, height), dpi=110, layout="constrained")
    yield canvas
    with atomic_file(path) as scratch:
        canvas.savefig(scratch)


def draw_extraction(
    path: PathLike, image: ImageLike, codes: np.ndarray, histogram: np.ndarray
) -> None:
    """The image, the code map of its first channel and half, and the histogram."""
    with figure(path, 11, 7) as canvas:
        axes = canvas.subplot_mosaic("ic;ic;hh")
        plot_image(axes["i"], image)
        plot_codes(axes["c"], codes[0, 0])
        plot_histogram(axes["h"], histogram)


def draw_words(path: PathLike, model: Model) -> None:
    """A panel of words for each half of each band."""
    if not model.bands:
        raise InputError("this model has no LQP feature, so it has no words to draw")
    halves = max(band.feature.halves for band in model.bands)
    with figure(path, 6 * halves, 6 * len(model.bands)) as canvas:
        panels = canvas.subplots(len(model.bands), halves, squeeze=False)
        for band, row in zip(model.bands, panels, strict=True):
            for half, axes in enumerate(row):
                axes.set_axis_off()
                if half < band.feature.halves:
                    plot_words(axes, band, half)


def plot_image(axes: Axes, image: ImageLike) -> None:
    source = open_image(image)
    axes.imshow(_thinned(read_image(source, "rgb")))
    axes.set_title(f"Image, {source.width} x {source.height}")
    axes.set_axis_off()


def plot_codes(axes: Axes, codes: np.ndarray) -> None:
    """A colour for each code of (rows, columns). Close numbers do not mean similar words."""
    palette = np.random.default_rng(0).integers(40, 256, (int(codes.max()) + 1, 3), np.uint8)
    palette[np.bincount(_thinned(codes).ravel()).argmax()] = 20  # flat areas recede
    axes.imshow(palette[_thinned(codes)], interpolation="nearest")
    axes.set_title("Codes")
    axes.set_axis_off()


def plot_histogram(axes: Axes, histogram: np.ndarray) -> None:
    axes.stairs(histogram, np.arange(len(histogram) + 1) - 0.5, fill=True)
    axes.set_yscale("symlog")
    axes.set(title="Histogram", xlabel="bin", ylabel="pixels", xlim=(-0.5, len(histogram) - 0.5))


def plot_words(axes: Axes, band: Band, half: int) -> None:
    """Words in reading order. A dot marks each sample: red for brighter, blue for darker."""
    feature = band.feature
    centres = band.codebooks[half].centres[-1][:MAX_WORDS_DRAWN] / CENTRE_ONE
    samples = [np.array(feature.shape.digits[digit].sample) for digit in feature.tree[-1].digits]
    places = np.array([np.average(taps[:, :2], 0, taps[:, 2]) for taps in samples])
    pitch, across = max(feature.shape.window) + 1.5, math.ceil(math.sqrt(len(centres)))
    corners = pitch * np.stack(np.divmod(np.arange(len(centres)), across)[::-1], axis=1)
    dots = (corners[:, None] + places).reshape(-1, 2)
    sign, peak = feature.rule.halves[half][0].sign, max(feature.rule.levels)
    area = (330 / (across * pitch)) ** 2
    x, y, levels = dots[:, 0], dots[:, 1], sign * centres.ravel()
    axes.scatter(x, y, area, levels, cmap="coolwarm", vmin=-peak, vmax=peak, linewidths=0)
    edges = -pitch / 2, pitch * (across - 0.5)
    name = feature.geometry if isinstance(feature.geometry, str) else "offsets"
    shown = f"{len(centres)} of " if len(centres) < feature.words else ""
    title = f"{name} {feature.quantizer}, octave {band.octave}, half {half}"
    axes.set(aspect="equal", xlim=edges, ylim=edges[::-1])
    axes.set_title(f"{title}: {shown}{feature.words} words")


def _thinned(pixels: np.ndarray) -> np.ndarray:
    step = math.ceil(max(pixels.shape[:2]) / MAX_SIDE_DRAWN)
    return pixels[::step, ::step]
