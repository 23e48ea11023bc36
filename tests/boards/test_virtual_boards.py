"""The real `run`, through a pseudo-terminal and the UART pins of each board's whole top level."""

from dataclasses import replace

import numpy as np
import pytest
import serial
from PIL import Image
from sklearn.datasets import load_sample_image

from lqpkit import CellGrid, CheckFailed, Feature
from lqpkit_boards import Session, board_config, connection, run_self_test, virtual_top
from lqpkit_boards.protocol import Channel
from lqpkit_sim import VirtualPort
from random_models import random_model

SMALL = Feature("disk3", words=12)
TINY = Feature("1,0 0,-1 -1,0", "binary", words=5)
SIZE = {"max_width": 64, "max_height": 40}
PHOTO = load_sample_image("china.jpg")[200:231, 180:233]


def virtual_board(model, board, baud=None, **core):
    config = board_config(model, board, **SIZE, **core)
    return VirtualPort(virtual_top(model, config, board, baud))


@pytest.fixture(scope="module")
def ulx3s():
    return virtual_board(random_model(SMALL), "ulx3s-12f", outputs=("histogram", "codes"))


@pytest.fixture
def port(ulx3s):
    with ulx3s:
        yield ulx3s.name


@pytest.fixture
def model():
    """Its tables and threshold are not those in the bitstream."""
    return random_model(replace(SMALL, tau=9), seed=1)


@pytest.fixture
def files(tmp_path, model):
    model.save(tmp_path / "model.npz")
    Image.fromarray(PHOTO).save(tmp_path / "photo.png")
    return tmp_path / "model.npz", tmp_path / "photo.png"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "SLACK_SECONDS", 0.05)


def damage_line(monkeypatch, change):
    """`change` sees the bytes that go either way."""

    class Damaged(serial.Serial):
        def write(self, data):
            return super().write(change(data))

        def read(self, size=1):
            return change(super().read(size))

    monkeypatch.setattr(serial, "Serial", Damaged)


@pytest.mark.parametrize(
    ("board", "feature", "core"),
    [
        ("ulx3s-85f", TINY, {"memory": "external", "cache_entries": 16}),
        ("ecp5-5g-evn", TINY, {"lanes": 2, "cells": CellGrid(8)}),
        ("icebreaker", TINY, {"baud": 1_000_000}),
        ("tang-nano-9k", replace(TINY, color="rgb", pixel_bits=10), {"outputs": ("codes",)}),
        ("arty-a7", replace(TINY, octaves=2), {"lanes": 4, "outputs": ("codes",)}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_board_equals_the_model(cli, tmp_path, board, feature, core):
    random_model(feature, seed=1).save(tmp_path / "model.npz")
    Image.fromarray(PHOTO).save(tmp_path / "photo.png")
    with virtual_board(random_model(feature), board, **core) as running:
        files = tmp_path / "model.npz", tmp_path / "photo.png"
        outcome = cli("run", *files, "--port", running.name, "--self-test", "--json")
    assert outcome.status == 0, outcome.stderr
    assert outcome.json["mismatches"] == 0
    assert outcome.json["self_test"]["problems"] == []


def test_run_loads_the_tables_and_returns_the_arrays(cli, port, model, files, tmp_path):
    output = tmp_path / "out.npz"
    outcome = cli("run", *files, "--port", port, "-o", output, "--region", "3,4,20,9", "--json")
    assert outcome.status == 0, outcome.stderr
    histogram = model.histogram(PHOTO, region=(3, 4, 20, 9))
    assert outcome.json["images"][0]["histogram"] == histogram.tolist()
    with np.load(output) as arrays:
        assert np.array_equal(arrays["histogram"], histogram)
        assert np.array_equal(arrays["codes"], model.codes(PHOTO))


def test_images_of_one_name_get_a_file_each(cli, port, files, tmp_path):
    assert cli("run", *files, files[1], "--port", port, "-o", tmp_path / "out").status == 0
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"0-photo.npz", "1-photo.npz"}


def test_frames_of_any_size_and_content_follow_each_other(port, model):
    framing_bytes = np.random.default_rng(0).choice([0x7E, 0x7D], (40, 64)).astype(np.uint8)
    with Session(model, port) as session:
        for image in framing_bytes, PHOTO[:3, :3], np.zeros((9, 20), np.uint8):
            arrays = session.process(image)
            assert np.array_equal(arrays["codes"], model.codes(image))
            assert np.array_equal(arrays["histogram"], model.histogram(image))


def test_the_self_test_runs_at_a_beat_a_clock(port, model):
    with Session(model, port) as session:
        session.process(PHOTO)
        result = run_self_test(session, frames=5)
        assert np.array_equal(session.process(PHOTO)["codes"], model.codes(PHOTO))
    assert (result.problems, result.input_stalls) == ([], 0)
    assert 5 * 64 * 40 < result.clocks < 5 * 64 * 40 + 100


def test_one_wrong_table_word_fails_the_self_test_and_the_comparison(cli, port, files, monkeypatch):
    load = Session.__init__

    def load_wrongly(self, model, *arguments):
        load(self, model, *arguments)
        table = model.bands[0].codebooks[0].tables[0]
        wrong = random_model(model.features[0], seed=1)
        wrong.bands[0].codebooks[0].tables[0][0] = (table[0] + 1) % SMALL.words
        self._driver.load_model(wrong)

    monkeypatch.setattr(Session, "__init__", load_wrongly)
    tested = cli("run", files[0], "--port", port, "--self-test")
    assert tested.status == 1
    assert "the signature of histogram" in tested.stderr
    compared = cli("run", *files, "--port", port, "--json")
    assert compared.status == 1
    assert compared.json["mismatches"] > 0


def test_lost_corrupt_and_stray_bytes_change_no_result(port, model, monkeypatch, impatient):
    rng = np.random.default_rng(3)

    def change(data):
        data = bytearray(data)
        for at in np.flatnonzero(rng.random(len(data)) < 1 / 3000)[::-1]:
            data[at : at + 1] = [b"", b"~", rng.bytes(1), rng.bytes(2)][rng.integers(4)]
        return bytes(data)

    damage_line(monkeypatch, change)
    with Session(model, port) as session:
        while session.connection.repeats < 12:
            arrays = session.process(PHOTO)
            assert np.array_equal(arrays["codes"], model.codes(PHOTO))
            assert np.array_equal(arrays["histogram"], model.histogram(PHOTO))


def test_a_request_that_comes_twice_acts_once(port, model):
    with Session(model, port) as session:
        link = session.connection
        session.start_frames(3, 3)
        first = link.request(Channel.VIDEO + 1, bytes(range(0, 180, 20)))
        link._sequence -= 1
        assert link.request(Channel.VIDEO + 1, bytes(range(0, 180, 20))) == first
    assert (first.taken, first.flag) == (9, True)


def test_a_line_that_dies_fails_clearly_and_the_next_run_works(
    cli, port, files, monkeypatch, impatient
):
    passed = 0

    def change(data):
        nonlocal passed
        passed += len(data)
        return data if passed < 2500 else b""  # in the middle of the image

    with monkeypatch.context() as patch:
        patch.setattr(connection, "ATTEMPTS", 6)
        damage_line(patch, change)
        outcome = cli("run", *files, "--port", port)
    assert outcome.status == 1
    assert "no intact reply" in outcome.stderr
    assert cli("run", *files, "--port", port).status == 0


def test_a_board_that_was_reset_is_noticed(ulx3s, model):
    with ulx3s:
        session = Session(model, ulx3s.name)
        session.close()
    with ulx3s, serial.Serial(ulx3s.name, timeout=0.02) as line:
        session.connection._line = line
        with pytest.raises(CheckFailed, match="was reset"):
            session.process(PHOTO)


def test_another_shape_or_too_large_an_image_is_refused(cli, port, files, tmp_path):
    outcome = cli("run", "default", files[1], "--port", port)
    assert (outcome.status, "another shape" in outcome.stderr) == (2, True)
    Image.new("L", (65, 10)).save(tmp_path / "wide.png")
    outcome = cli("run", files[0], tmp_path / "wide.png", "--port", port)
    assert (outcome.status, "built for at most 64 x 40" in outcome.stderr) == (2, True)


def test_a_missing_or_silent_port_is_named(cli, port, files, tmp_path, monkeypatch, impatient):
    outcome = cli("run", *files, "--port", tmp_path / "none")
    assert (outcome.status, "No such file" in outcome.stderr) == (2, True)
    damage_line(monkeypatch, lambda data: b"")
    outcome = cli("run", *files, "--port", port)
    assert (outcome.status, f"no board answers on {port}" in outcome.stderr) == (1, True)
