"""Finding image files, and decoding them with Pillow."""

import math
import os
import re
import struct
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from lqpkit.errors import InputError
from lqpkit.files import PathLike

SUFFIXES = frozenset(
    ".bmp .gif .jfif .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()  # noqa: SIM905
)
FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "TIFF", "WEBP")  # the last two load more of Pillow
MAX_MEGAPIXELS = 175  # just under the size that Pillow refuses

_DEEP_COLOR = re.compile(r"(RGB[AX]?|LA);16[BLN]")
_changing_filters = threading.Lock()


def find_images(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files named, and in sorted order the images at any depth under the folders named."""
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise InputError(f"{path} does not exist")
        images = sorted(_images_under(path, frozenset())) if path.is_dir() else [path]
        if not images:
            raise InputError(f"{path} holds no PNG, JPEG, TIFF, BMP, PGM, GIF or WebP images")
        found += images
    return found


def _images_under(folder: Path, parents: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in parents:  # a link that leads back up the tree
        return
    for entry in folder.iterdir():
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from _images_under(entry, parents | {real})
        elif entry.suffix.lower() in SUFFIXES:
            yield entry


def decode(path: PathLike) -> tuple[Image.Image | np.ndarray, int | None]:
    """The first frame of a file, upright, and its depth if that is over 8 bits and is stated."""
    with _failures_named(path), Path(path).open("rb") as file:
        image = _open(file)
        layout, *details = _decoder_arguments(image.tile[0]) if image.tile else ("",)
        maximum = details[0] if image.format == "PPM" and len(details) == 1 else None
        if layout == "RGB" and maximum == 65535 and image.tile[0].codec_name == "ppm":
            layout = "RGB;16B"
        if _DEEP_COLOR.fullmatch(str(layout)):
            return _deep_color(file, layout), None
        if image.format == "PPM" and image.mode == "I":  # Pillow scales it by the stated maximum
            return np.asarray(_load(image), np.uint16), None if maximum in (None, 65535) else 16
        return _load(image), 12 if layout == "I;12" else None


def _open(file: BinaryIO) -> ImageFile.ImageFile:
    with _quietly():
        image = Image.open(file, formats=FORMATS)
    if image.width * image.height > MAX_MEGAPIXELS * 10**6:
        raise Image.DecompressionBombError
    tags = getattr(image, "tag_v2", {})
    planar = tags.get(ExifTags.Base.PlanarConfiguration) == 2
    if planar and tags.get(ExifTags.Base.BitsPerSample, ())[:2] == (16, 16):
        raise InputError("Pillow cannot read 16-bit colour in separate planes; interleave them")
    return image


def _load(image: Image.Image) -> Image.Image:
    large = image.width * image.height > (Image.MAX_IMAGE_PIXELS or math.inf)
    with _quietly() if large else nullcontext():
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _decoder_arguments(tile: Any) -> tuple[Any, ...]:
    return tile.args if isinstance(tile.args, tuple) else (tile.args,)


def _deep_color(file: BinaryIO, layout: str) -> np.ndarray:
    """Pillow keeps only the high bytes of 16-bit colour. The opposite byte order gives the low."""

    def one_byte(layout: str) -> np.ndarray:
        image = _open(file)
        for at, tile in enumerate(image.tile):
            if image.format == "PPM":
                tile = tile._replace(codec_name="raw", args=layout)
            rest = _decoder_arguments(tile)[1:]
            image.tile[at] = tile._replace(args=(layout, *rest) if rest else layout)
        return np.asarray(_load(image))

    if layout == "LA;16B":
        return one_byte("RGBA").view(">u2")[..., 0].astype(np.uint16)
    big_endian = layout[-1] == "B" or (layout[-1] == "N" and sys.byteorder == "big")
    pixels = np.left_shift(one_byte(layout), 8, dtype=np.uint16)
    pixels |= one_byte(layout[:-1] + ("L" if big_endian else "B"))
    return pixels


def upright(image: Image.Image) -> Image.Image:
    """A caller's image, decoded and turned as its EXIF data says. The original stays as it is."""
    with _failures_named(getattr(image, "filename", "") or "the image"):
        image.load()
        turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        return ImageOps.exif_transpose(image) if turned else image


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide Pillow's warnings of large sizes and odd metadata. The filters are process-wide."""
    with _changing_filters, warnings.catch_warnings(action="ignore"):
        yield


@contextmanager
def _failures_named(name: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Image.DecompressionBombError:
        raise InputError(f"{name} is over the limit of {MAX_MEGAPIXELS} megapixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{name} is not an image in a known format, or is truncated") from None
    except (
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
        IndexError,
        TypeError,
        struct.error,
    ) as error:
        if getattr(error, "strerror", None):
            raise InputError(f"cannot read {name}: {getattr(error, 'strerror', '')}") from None
        raise InputError(f"{name} is truncated or damaged: {error}") from None
