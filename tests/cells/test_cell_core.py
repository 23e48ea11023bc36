"""Whole cores with cells, in the compiled simulator. Each of the three is built once."""

import numpy as np
import pytest

from lqpkit import CellGrid, Feature
from lqpkit_hw import CoreConfig, result_ports
from lqpkit_sim import simulate, verify
from lqpkit_sim.comparison import compare_frames
from lqpkit_sim.frames import Frame, Host
from lqpkit_sim.player import play
from lqpkit_sim.script import Script
from random_models import random_model

CORES = {
    "octaves": (Feature("disk3", "binary", words=20, octaves=2), CellGrid(4), 2),
    "large cells": (Feature("disk3", words=9), CellGrid(32), 1),
    "normalised colour": (
        Feature("disk3", "binary", words=11, color="rgb"),
        CellGrid(8, "hard", "l1sqrt8"),
        1,
    ),
}
MAX_WIDTH = 203


def core(name):
    feature, grid, lanes = CORES[name]
    return random_model(feature), CoreConfig(lanes, MAX_WIDTH, cells=grid)


def noise(model, height, width):
    shape = model.features[0].channels, height, width
    return Frame(np.random.default_rng(width).integers(0, 256, shape, np.uint8))


def finish(host, frames):
    host.await_results()
    recording = play(host.model, host.config, host.script)
    assert not list(compare_frames(host.model, host.config, frames, recording))
    return recording


@pytest.mark.parametrize("name", CORES)
def test_cells_equal_the_model_under_random_stalls(name):
    model, config = core(name)
    images = [noise(model, 71, width).planes.transpose(1, 2, 0) for width in (MAX_WIDTH, 96, 45)]
    assert verify(model, images, config=config).first is None


def test_a_flat_image_gathers_every_vote_in_one_bin():
    model, config = core("large cells")
    cells = simulate(model, np.full((128, 128), 90, np.uint8), config=config).arrays["cells"]
    assert sorted(cells[1, 2])[-3:] == [0, 4 * 32**4, 4 * 32**4]


def test_no_width_from_the_narrowest_holds_the_input_back():
    model, config = core("octaves")
    narrowest = max(p.format.plan.narrowest << p.band for p in result_ports(model, config))
    for width in *range(narrowest, narrowest + 49, 4), MAX_WIDTH:
        host, frames = Host(model, config, Script()), [noise(model, 64, width)] * 6
        for frame in frames:
            host.send(frame)
        assert finish(host, frames).input_stalls == 0, width


def test_the_last_cell_waits_for_no_other_frame():
    model, config = core("large cells")
    host, frame = Host(model, config, Script()), noise(model, 128, MAX_WIDTH)
    host.send(frame)
    recording = finish(host, [frame])
    assert recording.last_clock - recording.sent[-1] < 3 * 32 * MAX_WIDTH


def test_a_stopped_sink_fills_every_buffer_and_loses_nothing():
    model, config = core("octaves")
    host, frames = Host(model, config, Script()), [noise(model, 60, MAX_WIDTH)] * 2
    host.script.stall(10_000)
    for frame in frames:
        host.send(frame)
    assert finish(host, frames).input_stalls > 5000
