"""Cores that score, against the model. Most tests share three small ones."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage import data

from ip.tools import needs
from lqpkit import Feature, InputError, Model
from lqpkit.scoring import Level, answer
from lqpkit.scoring.scorer import LOWEST_THRESHOLD
from lqpkit_boards import board_config, virtual_top
from lqpkit_hw import CoreConfig, write_ip
from lqpkit_hw.driver import RegisterWrites
from lqpkit_hw.results import result_ports
from lqpkit_sim import Frame, Host, Script, VirtualPort, play, simulate, verify
from lqpkit_sim.comparison import compare_frames, compare_packet
from random_heads import random_classifier, random_detector

PHOTO = data.camera()[90:175, 180:283]
SIZE = {"max_width": 128, "max_height": 96}
OPTIONS = ("--max-width", 128, "--max-height", 96)
MAKERS = {
    # Seven columns need two RAMs, and leave one weight without a partner.
    "detector": lambda seed=0: random_detector(window=(3, 7), padding=2, seed=seed),
    "cells": lambda seed=0: random_classifier(classes=7, seed=seed),
    "image": lambda seed=0: random_classifier(
        Feature("hv3", words=5, octaves=2), classes=2, cell=None, seed=seed
    ),
}
MODELS = {name: make() for name, make in MAKERS.items()}
each_core = pytest.mark.parametrize("name", MODELS)


def core(name):
    return MODELS[name], CoreConfig.for_model(MODELS[name], **SIZE)


def frame(name, rows, columns, scale=0):
    level = Level(scale, LOWEST_THRESHOLD) if name == "detector" else None
    return Frame(PHOTO[None, :rows, :columns].copy(), f"{columns} x {rows}", None, level)


def run(model, config, frames, script):
    host = Host(model, config, script)
    for each in frames:
        host.send(each)
    host.await_results()
    return play(model, config, script)


@each_core
def test_hardware_equals_model(name):
    model, config = core(name)
    assert verify(model, PHOTO, config=config).first is None


def test_colour_lanes_and_larger_cells():
    model = random_classifier(Feature("hv3", words=3, color="rgb"), classes=2, cell=16)
    assert verify(model, data.astronaut()[60:150, 150:270], lanes=2, **SIZE).first is None


@each_core
def test_frames_of_any_size_and_scale_back_to_back(name):
    rng = np.random.default_rng(1)
    sizes = zip(rng.integers(12, 60, 128), rng.integers(12, 80, 128), strict=True)
    scales = np.arange(0, 256, 2) + rng.integers(0, 2, 128)
    frames = [frame(name, *size, int(scale)) for size, scale in zip(sizes, scales, strict=True)]
    model, config = core(name)
    assert not list(compare_frames(model, config, frames, run(model, config, frames, Script(2))))


@pytest.mark.parametrize("name", ["detector", "cells"])
def test_a_stopped_sink_holds_the_input_back_and_loses_nothing(name):
    (model, config), frames, script = core(name), [frame(name, 85, 103)] * 3, Script()
    script.stall(30_000)
    recording = run(model, config, frames, script)
    assert recording.input_stalls > 10_000
    assert not list(compare_frames(model, config, frames, recording))


def test_inspection_never_stalls():
    (model, config), frames = core("cells"), [frame("cells", 80, 103)] * 3
    assert run(model, config, frames, Script()).input_stalls == 0


@each_core
def test_another_head_loads_at_run_time(name):
    (model, config), other = core(name), MAKERS[name](seed=1)
    host, sent = Host(model, config, Script(3)), Frame(PHOTO[None])
    host.send(sent)
    host.load(other)
    host.send(sent)
    host.await_results()
    before, after = play(model, config, host.script).packets["scores"]
    port = result_ports(model, config)[0]
    assert compare_packet(model, config, port, sent, 0, before) is None
    assert compare_packet(other, config, port, sent, 1, after) is None
    assert not np.array_equal(before.data[:-1], after.data[:-1])


@each_core
@pytest.mark.parametrize("fault", ["cut short", "short line", "reset"])
def test_a_frame_after_a_fault_is_right(name, fault):
    (model, config), good = core(name), frame(name, 70, 90, 40)
    host = Host(model, config, Script(4))
    beats = host.beats(good)
    host.set_frame(*good.size, None, good.level)
    host.send_beats(
        np.delete(beats, range(2700, 2750), 0) if fault == "short line" else beats[:4050]
    )
    if fault == "reset":
        host.script.await_sent()
        host.reset()
    host.send(good)
    host.await_results()
    *bad, last = play(model, config, host.script).packets["scores"]
    assert [packet.status.good for packet in bad] == [False] * (fault != "reset")
    assert (
        compare_packet(model, config, result_ports(model, config)[0], good, len(bad), last) is None
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_weights_on_the_evenest_cells_do_not_overflow(sign):
    model, config = core("detector")
    arrays = dict(model.head.arrays)
    arrays["component0.root"] = np.full_like(arrays["component0.root"], sign)
    arrays["component0.bias"] = np.full(2, sign * 78, np.float32)
    extreme = Model(model.bands, replace(model.head, arrays=arrays))
    host = Host(model, config, Script())
    host.load(extreme)
    noise = np.random.default_rng(0).integers(0, 256, (1, 48, 80), np.uint8)
    host.send(sent := Frame(noise, "noise", None, Level(0, LOWEST_THRESHOLD)))
    host.await_results()
    assert not list(compare_frames(extreme, config, [sent], play(model, config, host.script)))


def test_a_head_of_another_shape_is_refused():
    with pytest.raises(InputError, match="shape"):
        RegisterWrites(*core("cells")).model(random_classifier(classes=7, window=5))


@each_core
def test_simulate_gives_and_draws_the_model_s_answer(name, cli, tmp_path):
    MODELS[name].save(model := tmp_path / "model.npz")
    Image.fromarray(PHOTO).save(photo := tmp_path / "photo.png")
    files = ("-o", tmp_path / "out.npz", "--picture", tmp_path / "out.png")
    outcome = cli("simulate", model, photo, *OPTIONS, *files, "--json")
    expected = answer(model, PHOTO)
    assert outcome.json.items() >= expected.as_dict().items()
    with np.load(tmp_path / "out.npz") as arrays:
        assert list(arrays) == list(expected.arrays)
        assert all(v.size and np.array_equal(arrays[k], v) for k, v in expected.arrays.items())
    assert Image.open(tmp_path / "out.png").width >= PHOTO.shape[1]


def test_options_that_do_not_apply_are_refused():
    with pytest.raises(InputError, match="for a detector"):
        simulate(MODELS["cells"], PHOTO, levels=3)
    with pytest.raises(InputError, match="one pixel a clock"):
        simulate(MODELS["detector"], PHOTO, lanes=2)
    with pytest.raises(InputError, match="a picture needs"):
        simulate("default", PHOTO, picture="out.png")


@needs("iverilog", "verilator")
@each_core
def test_the_ip_folder_passes_its_bench_and_lint(name, tmp_path):
    model, config = core(name)
    write_ip(model, tmp_path, config)
    lint = "verilator --lint-only --default-language 1364-2005 lqp_core.v"
    command = f"iverilog -g2005 -s tb *.v && vvp a.out && {lint}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[:1], done.stderr) == (0, ["PASS"], ""), done.stdout


def test_run_replays_the_pyramid_through_a_board(cli, tmp_path):
    built, model = (random_detector(window=(2, 2), padding=0, seed=seed) for seed in range(2))
    model.save(tmp_path / "model.npz")
    Image.fromarray(PHOTO[:36, :41]).save(photo := tmp_path / "photo.png")
    config = board_config(built, "ulx3s-85f", max_width=48, max_height=40)
    with VirtualPort(virtual_top(built, config, "ulx3s-85f")) as port:
        options = ("--port", port.name, "--threshold", -3, "--picture", tmp_path / "boxes.png")
        outcome = cli("run", tmp_path / "model.npz", photo, *options, "--self-test", "--json")
    expected = answer(model, photo, threshold=-3)
    assert (outcome.status, outcome.json["mismatches"]) == (0, 0), outcome.stderr
    assert outcome.json["images"][0]["answer"] == expected.as_dict()
    assert len(set(expected.windows[:, 0])) > 2 and (tmp_path / "boxes.png").exists()
