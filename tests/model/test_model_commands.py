import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage import data

import lqpkit
from lqpkit import CellGrid, Feature
from random_models import random_model

PIXELS = data.astronaut()[100:150, 180:250]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PIXELS).save("in.png")


def test_extract_writes_the_models_arrays(cli):
    options = "--cells", 8, "--votes", "hard", "--normalize", "l1sqrt8", "--region", "4,5,20,10"
    outcome = cli("extract", "default", "in.png", "-o", "new/out.npz", "--json", *options)
    assert outcome.json["arrays"] == {
        "histogram": [200],
        "patterns": [1, 2, 46, 66],
        "codes": [1, 2, 46, 66],
        "cells": [6, 8, 200],
    }
    expected = lqpkit.load().extract(PIXELS, CellGrid(8, "hard", "l1sqrt8"), (4, 5, 20, 10))
    with np.load("new/out.npz") as arrays:
        assert all(np.array_equal(arrays[name], expected[name]) for name in expected)
        assert arrays["histogram"].sum() == 2 * 20 * 10


def test_extract_some_outputs_and_a_picture(cli):
    options = "--outputs", "histogram", "--picture", "p.png", "--json"
    assert list(cli("extract", "default", "in.png", "-o", "o.npz", *options).json["arrays"]) == [
        "histogram"
    ]
    assert lqpkit.read_image("p.png").std() > 20


def test_extract_takes_a_stated_depth(cli):
    grey = lqpkit.read_image(PIXELS)
    Image.fromarray(grey * np.uint16(4)).save("in.png")
    assert "ambiguous" in cli("extract", "default", "in.png", "-o", "out.npz").stderr
    assert cli("extract", "default", "in.png", "-o", "out.npz", "--depth", 10).status == 0
    assert np.array_equal(np.load("out.npz")["histogram"], lqpkit.load().histogram(grey))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("default missing.png -o out.npz", "missing.png"),
        ("in.png in.png -o out.npz", "not a model file"),
        ("default in.png -o in.png", "is an input"),
        ("default in.png -o out.npz --region 1,2,3", "four whole numbers"),
        ("default in.png -o out.npz --votes hard", "need --cells"),
        ("default in.png -o out.npz --outputs cells", "give their size"),
        ("default in.png -o out.npz --outputs code", "must be one of"),
        ("default in.png -o out.npz --picture p.doc", "suffix"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message, tmp_path):
    outcome = cli("extract", *arguments.split())
    assert (outcome.status, outcome.stderr.count("\n")) == (2, 1)
    assert message in outcome.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.png"]


def test_inspect(cli):
    outcome = cli("inspect", "default", "--json")
    assert outcome.json["table_bits"] == 2 * 4096 * (6 + 6 + 7)
    assert outcome.json["features"][0]["coder"] == "cascade"
    assert "disk5 split" in outcome.stderr


def test_inspect_draws_the_words_of_every_band(cli):
    random_model(Feature("haar4", "five", words=9), Feature("1,0 0,2", words=4)).save("m.npz")
    assert cli("inspect", "m.npz", "-o", "words.png").status == 0
    assert lqpkit.read_image("words.png").shape == (1320, 1320)


def test_a_histogram_imports_nothing_slow():
    script = (
        "import sys, lqpkit; lqpkit.extract('default', 'in.png');"
        "print(*{'matplotlib', 'sklearn', 'amaranth'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
