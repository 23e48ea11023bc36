import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lqpkit
from lqpkit import Feature, Head, InputError, Model
from random_models import random_model

# Written by release 0.1.0, with the histogram that it gave. Never write these two again.
VERSION_1 = Path(__file__).with_name("version1.npz")
VERSION_1_HISTOGRAM = json.loads(VERSION_1.with_suffix(".json").read_text())
IMAGE = (np.arange(24 * 31 * 3).reshape(24, 31, 3) ** 2 % 1009 % 40).astype(np.uint8)


def rewritten(tmp_path, arrays=(), describe=lambda description: None):
    with np.load(VERSION_1) as file:
        contents = dict(file) | dict(arrays)
    description = json.loads(contents["description"].item())
    describe(description)
    contents["description"] = np.array(json.dumps(description), "S")
    np.savez(tmp_path / "m.npz", **{k: v for k, v in contents.items() if v is not None})
    return tmp_path / "m.npz"


def test_a_version_1_file_opens_whole():
    model = lqpkit.load(VERSION_1)
    assert model.histogram(IMAGE).tolist() == VERSION_1_HISTOGRAM
    assert [band.octave for band in model.bands] == [0, 1, 0]
    assert model.bands[2].codebooks[0].frequent.tolist() == [5, 0, 26]
    assert (model.head.kind, model.head.settings) == ("example", {"classes": ["wool", "liège"]})
    assert model.head.arrays["weights"].tolist() == [[0.5, -1.0]]


def test_a_file_outlives_changes_to_what_a_release_derives(monkeypatch):
    monkeypatch.setattr("lqpkit.tree.LEAF_ENTRIES", 16)
    monkeypatch.setattr("lqpkit.feature.AUTO_TABLE_ENTRIES", 4)
    other = Feature("hv5").shape
    monkeypatch.setattr("lqpkit.feature.build_geometry", lambda *_: other)
    model = pickle.loads(pickle.dumps(lqpkit.load(VERSION_1)))
    assert model.histogram(IMAGE).tolist() == VERSION_1_HISTOGRAM
    assert model.features[1].direct


def test_the_same_model_gives_the_same_bytes(tmp_path):
    model = random_model(Feature(octaves=2), Feature("0,1.5 2,0", "five", tau=(1, 2.5), words=25))
    model.save(tmp_path / "first")
    loaded = lqpkit.load(tmp_path / "first")
    loaded.save(tmp_path / "second")
    assert loaded.features == model.features
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_a_head_needs_no_bands(tmp_path):
    arrays = {"file": np.eye(2, dtype=np.float32), "a/b": np.array(["x", "yz"])}
    Model((), Head("detector", {"bias": np.float32(0.5)}, arrays)).save(tmp_path / "m.npz")
    model = lqpkit.load(tmp_path / "m.npz")
    assert model.head.settings == {"bias": 0.5}
    assert all(np.array_equal(model.head.arrays[name], arrays[name]) for name in arrays)
    with pytest.raises(InputError, match="no LQP feature"):
        model.histogram(IMAGE)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"format_version": np.array(2)}, "newer version"),
        ({"format_version": None}, "other arrays"),
        ({"band0.half1.table0": np.zeros(7, np.uint8)}, "4096 words below 8"),
        ({"band0.half1.table0": np.full(4096, 8, np.uint8)}, "4096 words below 8"),
        ({"band0.half1.table0": np.full(4096, -1)}, "4096 words below 8"),
        ({"band0.half1.table0": np.zeros(4096)}, "4096 words below 8"),
        ({"band0.half1.table0": np.array([print], object)}, "damaged"),
        ({"band0.half1.centres2": np.zeros((3, 3), np.int16)}, "centres must be"),
        ({"band2.half0.frequent": np.array([27])}, "frequent"),
        ({"band2.half0.table0": None}, "damaged"),
        ({"head.weights": None}, "damaged"),
    ],
)
def test_unsound_arrays_are_refused(arrays, message, tmp_path):
    with pytest.raises(InputError, match=message):
        lqpkit.load(rewritten(tmp_path, arrays))


@pytest.mark.parametrize(
    "change",
    [
        lambda band: band["tree"][2].update(radices=[4, 16]),
        lambda band: band["tree"][2].update(children=[0, 2]),
        lambda band: band["tree"][0]["digits"].append(99),
        lambda band: band["geometry"]["digits"][0].update(sample=[[400, 0, 16]]),
        lambda band: band["geometry"]["digits"][0].update(sample=[]),
        lambda band: band["geometry"]["digits"].pop(),
        lambda band: band["feature"].update(words=11),
        lambda band: band["feature"].update(unknown=1),
        lambda band: band.update(thresholds=[]),
        lambda band: band.update(octave=1),
        lambda band: band.clear(),
    ],
)
def test_unsound_descriptions_are_refused(change, tmp_path):
    with pytest.raises(InputError, match=r"m\.npz"):
        lqpkit.load(rewritten(tmp_path, describe=lambda model: change(model["bands"][0])))


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    original, path = VERSION_1.read_bytes(), tmp_path / "m.npz"
    for at in range(0, len(original), len(original) // 60):
        path.write_bytes(original[:at])
        with pytest.raises(InputError, match="truncated"):
            lqpkit.load(path)
        path.write_bytes(original[:at] + bytes([original[at] ^ 0x55]) + original[at + 1 :])
        try:
            model = lqpkit.load(path)
        except InputError:
            continue
        assert model.histogram(IMAGE).tolist() == VERSION_1_HISTOGRAM


def test_a_model_built_by_hand_is_checked_before_a_kernel_reads_it():
    band = random_model().bands[0]
    with pytest.raises(InputError, match="below 50"):
        Model((replace(band, feature=Feature(sub_words=50)),)).histogram(IMAGE)


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(InputError, match=r"shipped model .*default"):
        lqpkit.load("defualt")
