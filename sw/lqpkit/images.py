"""From files, Pillow images and arrays to the planes that the model and the hardware see."""

import os
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from PIL import Image

from lqpkit import depth as depths
from lqpkit.errors import InputError, require_choice, require_range
from lqpkit.feature import COLORS, Feature
from lqpkit.files import PathLike
from lqpkit.image_files import decode, find_images, upright
from lqpkit.strips import row_strips

__all__ = ["ImageLike", "Source", "find_images", "halve", "open_image", "planes", "read_image"]

MAX_SHARED_PIXELS = 1 << 23  # a 4K frame

_LUMA = np.array([19595, 38470, 7471], np.uint32)  # Pillow's weights, out of 65536


class Source:
    """A decoded image that is converted strip by strip, so that a large one is never copied."""

    def __init__(
        self, pixels: Image.Image | np.ndarray, name: str, depth: int | None, holder: depths.Holder
    ) -> None:
        self.name = name
        self._pixels, self._depth, self._holder = pixels, depth, holder
        self._octaves: dict[tuple[str, int], dict[int, np.ndarray]] = {}
        if isinstance(pixels, np.ndarray):
            self.height, self.width = pixels.shape[:2]
            self._wide = pixels.dtype != np.uint8
        else:
            self.width, self.height = pixels.size
            self._wide = pixels.mode.startswith("I;16")

    def require_size(self, rows: int, columns: int) -> None:
        if self.height < rows or self.width < columns:
            raise InputError(
                f"{self.name} is {self.width} x {self.height} pixels, smaller than the "
                f"{columns} x {rows} that the window needs"
            )

    def prepare(self, features: Iterable[Feature]) -> None:
        """Make each colour, depth and octave once for several bands, unless the image is large."""
        if self.height * self.width > MAX_SHARED_PIXELS:
            return
        for feature in features:
            octaves = self._octaves.setdefault((feature.color, feature.pixel_bits), {})
            for octave in range(len(octaves), feature.octaves):
                octaves[octave] = (
                    halve(octaves[octave - 1])
                    if octave
                    else self.whole(feature.color, feature.pixel_bits)
                )

    def rows(self, top: int, bottom: int, color: str, bits: int, octave: int = 0) -> np.ndarray:
        """Those rows of an octave, as (channels, rows, columns). It may be a view."""
        if self._octaves and octave in self._octaves.get((color, bits), ()):
            return self._octaves[color, bits][octave][:, top:bottom]
        pixels, depth = self._stored(top << octave, bottom << octave, color), 8
        if self._wide:
            depth = self._wide_depth(bits)
            converted = depth != bits or (color == "grey" and pixels.ndim == 3)
            if depth == 16 and converted and self._levels.widened:
                pixels, depth = depths.rescale(pixels, 16, 8), 8
        if pixels.ndim == 3 and color == "grey":
            pixels = _luma(pixels)
        pixels = depths.rescale(pixels, depth, bits)
        result = pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1)
        for _ in range(octave):
            result = halve(result)
        return result.repeat(3, axis=0) if color == "rgb" and len(result) == 1 else result

    def whole(self, color: str, bits: int) -> np.ndarray:
        shape = (3 if color == "rgb" else 1, self.height, self.width)
        result = np.empty(shape, depths.pixel_type(bits))
        for top, bottom in row_strips(0, self.height, self.width):
            result[:, top:bottom] = self.rows(top, bottom, color, bits)
        return result

    def _stored(self, top: int, bottom: int, color: str) -> np.ndarray:
        if isinstance(self._pixels, np.ndarray):
            rows = self._pixels[top:bottom]
            return depths.as_16_bits(rows, self._holder) if self._wide else rows
        strip = self._pixels.crop((0, top, self.width, bottom))
        if strip.mode != "L" and not self._wide:
            strip.info.pop("transparency", None)
            strip = strip if strip.mode == "RGB" else strip.convert("RGB")
            strip = strip.convert("L") if color == "grey" else strip
        return np.asarray(strip)

    @cached_property
    def _levels(self) -> depths.Levels:
        strips = row_strips(0, self.height, self.width)
        return depths.survey(self._stored(top, bottom, "rgb") for top, bottom in strips)

    def _wide_depth(self, bits: int) -> int:
        if self._depth is None:
            if bits == 16:
                return 16
            return depths.infer_depth(self._levels, bits, self.name, self._holder)
        if self._depth < 16 and self._levels.peak >> self._depth:
            raise InputError(
                f"{self.name} reaches {self._levels.peak}, too much for a depth of {self._depth}"
            )
        return self._depth


ImageLike = PathLike | Image.Image | np.ndarray | Source


def open_image(image: ImageLike, depth: int | None = None) -> Source:
    """Decode once, for any function that takes an image.

    `depth` is the number of bits in use, for an image that is held in 16.
    """
    if isinstance(image, Source):
        return image
    name, implied = "the image", None
    holder: depths.Holder = "words"
    if isinstance(image, str | os.PathLike):
        name, holder, (image, implied) = os.fspath(image), "file", decode(image)
    elif isinstance(image, Image.Image):
        image = upright(image)
    if not isinstance(image, Image.Image) or image.mode in ("I", "F"):
        image = _without_alpha(np.asarray(image), name)
        if image.dtype == np.uint8:
            implied = 8
        elif image.dtype != np.uint16 and depths.holds_fractions(image, name):
            implied, holder = 16, "fractions"
        elif image.dtype.kind == "f" or image.itemsize != 2:
            holder = "numbers"
    return Source(image, name, implied or depths.stated_depth(depth), holder)


def read_image(
    path: ImageLike, color: str = "grey", pixel_bits: int = 8, depth: int | None = None
) -> np.ndarray:
    """An upright image as (rows, columns), or (rows, columns, 3) for `rgb`."""
    require_choice("color", color, COLORS)
    require_range("pixel-bits", pixel_bits, 8, 16)
    whole = open_image(path, depth).whole(color, pixel_bits)
    return whole[0] if color == "grey" else np.ascontiguousarray(whole.transpose(1, 2, 0))


def planes(image: ImageLike, feature: Feature, depth: int | None = None) -> np.ndarray:
    """A new (channels, rows, columns) array: the pixels that the feature is computed from."""
    source = open_image(image, depth)
    source.require_size(*feature.min_size)
    return source.whole(feature.color, feature.pixel_bits)


def halve(planes: np.ndarray) -> np.ndarray:
    """The next octave of the last two axes: rounded 2 x 2 means, an odd row or column dropped."""
    rows, columns = planes.shape[-2] & ~1, planes.shape[-1] & ~1
    wider = np.uint16 if planes.itemsize == 1 else np.uint32
    pairs = np.add(planes[..., 0:rows:2, :columns], planes[..., 1:rows:2, :columns], dtype=wider)
    sums = pairs[..., 0::2] + pairs[..., 1::2]
    sums += 2
    sums >>= 2
    return sums.astype(planes.dtype)


def _without_alpha(array: np.ndarray, name: str) -> np.ndarray:
    """A view as (rows, columns) or (rows, columns, 3)."""
    if array.ndim == 2:
        return array
    if array.ndim == 3 and array.shape[2] > 4 and len(array) in (1, 3):
        array = array.transpose(1, 2, 0)
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4:
        raise InputError(
            f"{name} must be (rows, columns) or (rows, columns, 1 to 4 channels), not {array.shape}"
        )
    return array[..., 0] if array.shape[2] < 3 else array[..., :3]


def _luma(rgb: np.ndarray) -> np.ndarray:
    if rgb.itemsize == 1:
        return np.asarray(Image.fromarray(np.ascontiguousarray(rgb)).convert("L"))
    return ((rgb @ _LUMA + 0x8000) >> 16).astype(np.uint16)
