"""The hardware equals the model, for every member of the family."""

import numpy as np
import pytest
from PIL import Image

import lqpkit
from lqpkit.feature import COLORS
from lqpkit.quantizer import QUANTIZERS
from lqpkit_hw import CoreConfig
from lqpkit_hw.config import LANES
from lqpkit_sim import Frame, Host, Script, play, simulate, verify
from lqpkit_sim.comparison import compare_frames
from sim.cores import CONFORMANCE, photograph

DEFAULT_LANES = (1, 8)


def default_core(lanes):
    return lqpkit.load("default"), CoreConfig(lanes, outputs=("codes", "histogram"))


@pytest.mark.parametrize("name", CONFORMANCE)
def test_hardware_equals_model(name):
    case = CONFORMANCE[name]
    image = photograph(min(case.config.max_height, 50), min(case.config.max_width, 61))
    result = verify(case.model, image, config=case.config)
    assert (result.first, result.mismatches, result.frames) == (None, 0, 9)


@pytest.mark.parametrize("lanes", DEFAULT_LANES)
def test_the_default_model(lanes):
    assert verify("default", photograph(200, 333), lanes=lanes).first is None


def test_the_cases_cover_every_choice():
    features = [feature for case in CONFORMANCE.values() for feature in case.features]
    assert {feature.quantizer for feature in features} == set(QUANTIZERS)
    assert {feature.color for feature in features} == set(COLORS)
    assert {case.config.lanes for case in CONFORMANCE.values()} | {*DEFAULT_LANES} == set(LANES)


def full_hd(content):
    if content == "photograph":
        return np.asarray(Image.fromarray(photograph(237, 420)).resize((1920, 1080)))
    noise = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
    return noise if content == "noise" else noise * 0 + 128


@pytest.mark.parametrize(
    ("lanes", "content"), [(1, "photograph"), (8, "flat"), (8, "photograph"), (8, "noise")]
)
def test_a_1080p_frame_takes_a_clock_a_beat(lanes, content):
    image = full_hd(content)
    run = simulate("default", image, lanes=lanes)
    assert run.pixels / lanes < run.cycles <= 1.01 * run.pixels / lanes
    assert run.input_stalls == 0
    assert np.array_equal(run.arrays["histogram"], lqpkit.load("default").histogram(image))


@pytest.mark.parametrize("name", ["4 lanes", "16 lanes"])
def test_counters_hold_the_largest_flat_frame_at_full_rate(name):
    case = CONFORMANCE[name]
    run = simulate(case.model, full_hd("flat"), config=case.config)
    assert run.cycles <= 1.01 * run.pixels / case.config.lanes
    assert np.array_equal(run.arrays["histogram"], case.model.histogram(full_hd("flat")))


@pytest.mark.parametrize("lanes", DEFAULT_LANES)
def test_frames_of_512_clocks_and_changing_size_need_no_blanking(lanes):
    model, config = default_core(lanes)
    rng, host = np.random.default_rng(1), Host(model, config, Script())
    sizes = [(16, 32), (32, 16), (8, 64), (8, 64), (64, 8), (16, 32)]
    shapes = [(1, rows, beats * lanes - lanes // 2) for rows, beats in sizes]
    frames = [Frame(rng.integers(0, 20, shape, np.uint8)) for shape in shapes]
    for frame in frames:
        host.send(frame)
    host.await_results()
    recording = play(model, config, host.script)
    assert list(compare_frames(model, config, frames, recording)) == []
    assert np.array_equal(np.diff(recording.sent), np.ones(512 * len(frames) - 1))


def test_every_width_of_the_last_beat():
    model, config = default_core(8)
    rng = np.random.default_rng(2)
    images = [rng.integers(0, 20, (5 + width % 3, width), np.uint8) for width in range(5, 34)]
    assert verify(model, images, config=config).first is None
