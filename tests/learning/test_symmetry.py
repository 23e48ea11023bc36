import numpy as np
import pytest
from skimage import data

import lqpkit
from lqpkit import Feature, InputError
from lqpkit.learning.symmetry import symmetry_group

PHOTO = data.gravel()[:70, :80]
OTHER = data.camera()[100:190, 200:280]
MOVES = {"rotation": [np.rot90], "reflection": [np.fliplr], "both": [np.rot90, np.fliplr]}


@pytest.mark.parametrize(
    ("geometry", "quantizer", "symmetry"),
    [
        ("disk3", "binary", "rotation"),
        ("circ5", "split", "both"),
        ("disk5", "binary", "rotation"),
        ("hv5", "ternary", "reflection"),
        ("hvda3cs", "five", "both"),
        ("haar4", "ternary", "reflection"),
        ("1,0 -1,0 1.5,2 -1.5,2 0,-1", "split", "reflection"),
    ],
)
def test_moving_the_image_moves_the_codes(geometry, quantizer, symmetry):
    model = lqpkit.learn(PHOTO, Feature(geometry, quantizer, words=10, symmetry=symmetry))
    codes = model.codes(OTHER)[0]
    assert len(np.unique(codes)) >= 8
    for move in MOVES[symmetry]:
        np.testing.assert_array_equal(model.codes(move(OTHER))[0], [move(half) for half in codes])


def test_a_ring_is_invariant_to_each_of_its_steps():
    model = lqpkit.learn(data.gravel(), Feature("disk3", "binary", words=36, symmetry="rotation"))
    table, patterns = model.bands[0].codebooks[0].tables[0], np.arange(256)
    np.testing.assert_array_equal(table[(patterns << 1 | patterns >> 7) & 255], table)
    assert len(np.unique(table)) == 36  # the number of necklaces of eight black or white beads


@pytest.mark.parametrize(
    ("geometry", "turns"), [("disk3", 8), ("disk5", 8), ("circ5", 16), ("square5", 4), ("hvda5", 4)]
)
def test_the_turns_of_each_geometry(geometry, turns):
    assert len(symmetry_group(Feature(geometry, symmetry="rotation"))) == turns
    assert len(symmetry_group(Feature(geometry, symmetry="both"))) == 2 * turns


@pytest.mark.parametrize(
    ("geometry", "symmetry", "message"),
    [
        ("h5", "rotation", "quarter turn"),
        ("d5", "reflection", "mirror"),
        ("hv5cs", "reflection", "use the ternary quantizer"),
    ],
)
def test_a_symmetry_that_the_geometry_lacks_is_refused(geometry, symmetry, message):
    with pytest.raises(InputError, match=message):
        lqpkit.learn(PHOTO, Feature(geometry, words=4, symmetry=symmetry))
