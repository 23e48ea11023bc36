"""From a folder of class images to a map of classes."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

import lqpkit
from lqpkit.scoring import answer, classifier_loss

NAMES = ("brick", "grass", "gravel")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The top halves of three photographs. The tests classify the bottom halves."""
    root = tmp_path_factory.mktemp("surfaces")
    for name in NAMES:
        (root / name).mkdir()
        for n in range(4):
            Image.fromarray(getattr(data, name)()[:256, 128 * n :][:, :128]).save(
                root / name / f"{n}.png"
            )
    return root


def test_a_trained_classifier_maps_a_mosaic(cli, folder, tmp_path):
    model = tmp_path / "surfaces.npz"
    outcome = cli(
        "classify", "train", folder, "--cells", 8, "--model", "default", "-o", model, "--json"
    )
    assert abs(outcome.json["quantization"]["loss"]) < 0.5
    tiles = [getattr(data, name)()[320:, :160] for name in NAMES]
    truth = np.arange(3).repeat(20)
    assert (answer(model, np.hstack(tiles)).classes == truth).mean() > 0.9
    assert lqpkit.classify.predict(model, tiles) == list(NAMES)
    measured = cli("quantize", model, "--images", folder, "--json").json
    assert measured["integers"] == outcome.json["quantization"]["integers"] > 90
    assert (measured["weight_bits"], measured["window"]) == (8, [5, 5])


def test_a_whole_image_classifier_keeps_its_answers(folder):
    model = lqpkit.classify.train(folder, lqpkit.load("default"), "linear")
    loss = classifier_loss(model, folder)
    assert (loss.floats, loss.integers) == (100, 100)
    assert answer(model, data.gravel()[256:]).as_dict()["class"] == "gravel"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--window", 3), "needs --cells"),
        (("--cells", 8, "--classifier", "knn"), "--classifier linear"),
        (("--cells", 8, "--octaves", 2), "one octave"),
    ],
)
def test_options_that_do_not_go_with_cells(cli, folder, tmp_path, options, reason):
    outcome = cli("classify", "train", folder, "-o", tmp_path / "model.npz", *options)
    assert outcome.status == 2 and reason in outcome.stderr
