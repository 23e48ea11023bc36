"""Finding image files, and decoding them with Pillow."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageOps

from lqpkit.errors import InputError
from lqpkit.files import PathLike

SUFFIXES = frozenset(
    ".bmp .gif .jfif .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()  # noqa: SIM905
)
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "GIF", "WEBP")
MAX_MEGAPIXELS = 175  # just under the size that Pillow refuses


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


def decode(path: PathLike) -> Image.Image:
    """The first frame of a file, upright."""
    with _failures_named(path), Path(path).open("rb") as file:
        image = Image.open(file, formats=FORMATS)
        if image.width * image.height > MAX_MEGAPIXELS * 10**6:
            raise Image.DecompressionBombError
        ImageOps.exif_transpose(image, in_place=True)
        return image


def upright(image: Image.Image) -> Image.Image:
    """A caller's image, decoded and turned as its EXIF data says. The original stays as it is."""
    with _failures_named(getattr(image, "filename", "") or "the image"):
        image.load()
        turned = image.getexif().get(Image.ExifTags.Base.Orientation, 1) != 1
        return ImageOps.exif_transpose(image) if turned else image


@contextmanager
def _failures_named(name: object) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of large sizes and odd metadata
            yield
    except Image.DecompressionBombError:
        raise InputError(f"{name} is over the limit of {MAX_MEGAPIXELS} megapixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{name} is not an image in a known format, or is truncated") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        if getattr(error, "strerror", None):
            raise InputError(f"cannot read {name}: {getattr(error, 'strerror', '')}") from None
        raise InputError(f"{name} is truncated or damaged: {error}") from None
