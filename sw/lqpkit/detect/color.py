"""Colour histograms: 8 bins for each of three channels, L2-normalised in each cell."""

import numpy as np
from PIL import Image

from lqpkit.detect.cell_feature import CellFeature, Kind, Picture
from lqpkit.detect.votes import count

BINS = 24
_FIRST_BINS = np.array([0, 8, 16], np.uint8)[:, None, None]


def _histograms(planes: np.ndarray, size: int) -> np.ndarray:
    cells = count((planes >> 5) + _FIRST_BINS, BINS, size)
    return cells / np.sqrt(np.einsum("yxb,yxb->yx", cells, cells))[..., None]


def rgb_cells(picture: Picture, size: int) -> np.ndarray:
    return _histograms(picture["rgb"], size)


def hsv_cells(picture: Picture, size: int) -> np.ndarray:
    hsv = Image.merge("RGB", [Image.fromarray(plane) for plane in picture["rgb"]]).convert("HSV")
    return _histograms(np.stack([np.asarray(plane) for plane in hsv.split()]), size)


KINDS = {
    "rgb": Kind(lambda _: CellFeature(BINS, ("rgb",), rgb_cells, np.arange(BINS))),
    "hsv": Kind(lambda _: CellFeature(BINS, ("rgb",), hsv_cells, np.arange(BINS))),
}
