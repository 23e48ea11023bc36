"""The reader, on a small file in the layout of the released models."""

import numpy as np
import pytest
from scipy.io import savemat

from lqpkit import InputError
from lqpkit.detect import load_detector

RNG = np.random.default_rng(0)
ROOT, PART = RNG.random((4, 3, 32), np.float32), RNG.random((2, 2, 32), np.float32)


def cell_array(*items):
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array


def write(path, kind="M", part=PART):
    """A mirrored pair with one part. Symbols 2 to 5 are filters, and 6 to 9 move them."""
    blocks = ROOT, part, -0.5, [0, 0.25, 0.75], 0, [0, 0, 0], [0.1, 0.2, 0.3, 0.4]
    unbiased = {"offset": {"blocklabel": 5}, "loc": {"blocklabel": 6}}
    moves = [{"rhs": 2 + n, "def": {"blocklabel": 7, "flip": n % 2}, **unbiased} for n in range(4)]
    stars = [
        {
            "rhs": [6 + flip, 8 + flip],
            "anchor": cell_array([0, 0, 0], [3 if flip else 1, 5, 1]),
            "detwindow": [4, 3],
            "shiftwindow": [0, 0],
            "offset": {"blocklabel": 3},
            "loc": {"blocklabel": 4},
        }
        for flip in (0, 1)
    ]
    filters = [
        {"blocklabel": 1 + n // 2, "size": blocks[n // 2].shape[:2], "flip": n % 2}
        for n in range(4)
    ]
    model = {
        "class": "inriaperson",
        "type": kind,
        "start": 1,
        "sbin": 8,
        "interval": 10,
        "features": {"bias": 10, "extra_octave": 1},
        "blocks": cell_array(*({"w": np.ravel(block, order="F")} for block in blocks)),
        "filters": cell_array(*filters),
        "symbols": cell_array(*({"filter": number} for number in range(5))),
        "rules": cell_array(cell_array(*stars), [], [], [], [], *moves),
    }
    savemat(path, {"model": model})
    return path


def test_a_mirrored_pair_is_read(tmp_path):
    detector = load_detector(write(tmp_path / "pair.mat"))
    first, second = detector.components
    assert (detector.label, detector.first_octave) == ("person", -1)
    np.testing.assert_array_equal(first.root, ROOT)
    np.testing.assert_array_equal(first.parts, [PART])
    np.testing.assert_allclose(first.bias, [-4.75, -4.25])
    np.testing.assert_allclose(first.deformation, [[0.3, -0.4, 0.1, -0.2]])
    assert first.anchors.tolist() == [[5, 1]]
    mirrored = first.mirrored(detector.features.mirror([], 8))
    for name, values in second.arrays("").items():
        np.testing.assert_allclose(values, getattr(mirrored, name))
    assert detector.detect(np.zeros((40, 40), np.uint8), -99).parts.shape[1:] == (1, 4)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "cut.mat").write_bytes(write(tmp_path / "whole.mat").read_bytes()[:900])
    for path, cause in [
        (tmp_path / "cut.mat", "truncated"),
        (write(tmp_path / "grammar.mat", kind="G"), "grammar"),
        (write(tmp_path / "narrow.mat", part=PART[..., :31]), "cannot use"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_detector(path)
