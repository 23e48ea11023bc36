import numpy as np
import pytest
from PIL import Image

import lqpkit
from lqpkit_hw import CoreConfig
from lqpkit_sim import simulate, verification, verify
from lqpkit_sim.fitting import fit_core
from sim.cores import CELLS, CONFORMANCE, photograph


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "phötos" / "a temple.PNG"
    path.parent.mkdir()
    Image.fromarray(photograph()).save(path)
    return path


def assert_same(found, wanted):
    assert found.keys() == wanted.keys()
    for name, array in wanted.items():
        assert found[name].dtype == array.dtype, name
        assert np.array_equal(found[name], array), name


def test_simulate_saves_what_extract_does(cli, image, tmp_path):
    run = cli(
        "simulate", "default", image, "-o", tmp_path / "out.npz", "--region", "9,3,20,30", "--json"
    )
    assert (run.status, run.json["pixels"], run.json["input_stalls"]) == (0, 40 * 61, 0)
    assert 40 * 61 + 200 < run.json["cycles"] < 40 * 61 + 300
    wanted = lqpkit.extract("default", image, region=(9, 3, 20, 30), outputs=["codes", "histogram"])
    assert_same(dict(np.load(tmp_path / "out.npz")), wanted)


@pytest.mark.parametrize("case", [CELLS, CONFORMANCE["rings"]], ids=["cells", "patterns"])
def test_later_bands_are_named_and_typed_as_in_the_model(case):
    image, config = photograph(30, 37), case.config
    wanted = case.model.extract(image, config.cells, outputs=config.outputs)
    assert_same(simulate(case.model, image, config=config).arrays, wanted)


def test_verify_takes_folders(cli, image):
    (image.parent / "notes.txt").write_text("stray")
    Image.fromarray(photograph(9, 200)).save(image.parent / "b.jpg")
    run = cli("verify", "default", image.parent, "--json")
    assert (run.status, run.json["mismatches"], run.json["frames"]) == (0, 0, 2 + 8)


def test_many_images_are_verified_in_batches(monkeypatch):
    monkeypatch.setattr(verification, "_BATCH_PIXELS", 3000)
    assert verify("default", (photograph(rows) for rows in range(30, 35))).frames == 5 + 8


def test_the_core_grows_only_where_no_size_is_given():
    model, wide = lqpkit.load("default"), [lqpkit.open_image(np.zeros((5, 2000), np.uint8))]
    outputs = ("codes", "histogram")
    assert fit_core(model, wide, None, {"max_height": 9}) == CoreConfig(1, 2048, 9, outputs)
    with pytest.raises(lqpkit.InputError, match="not both"):
        fit_core(model, wide, CoreConfig(), {"lanes": 2})


@pytest.mark.parametrize("command", ["simulate", "verify"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max-width", 60], "a temple.PNG is 61 pixels wide, wider than the core's 60"),
        (["--max-height", 39], "raise --max-height"),
        (["--lanes", 3], "--lanes"),
        (["--votes", "hard"], "needs --cells"),
        (["--outputs", "codes,edges"], "edges"),
    ],
)
def test_bad_options_get_one_line(cli, image, command, options, message):
    run = cli(command, "default", image, *options)
    assert (run.status, run.stderr.count("\n")) == (2, 1)
    assert message in run.stderr


@pytest.mark.parametrize("command", ["simulate", "verify"])
def test_bad_images_get_one_line(cli, image, command):
    assert "is an input" in cli(command, "default", image, "--waveform", image).stderr
    image.write_bytes(image.read_bytes()[:200])
    assert "truncated" in cli(command, "default", image).stderr
    Image.new("L", (4, 50)).save(image)
    assert "smaller than" in cli(command, "default", image).stderr
    Image.new("L", (16385, 5)).save(image)
    assert "no core takes" in cli(command, "default", image).stderr


def test_the_demo(cli, tmp_path):
    run = cli("demo", "-o", tmp_path, "--json")
    assert (run.status, run.json["mismatches"], run.json["pixels"]) == (0, 0, 427 * 640)
    assert run.json["cycles"] < 1.01 * 427 * 640 / 8
    assert Image.open(tmp_path / "picture.png").width > 640
    assert "module lqp_core" in (tmp_path / "verilog" / "lqp_core.v").read_text()
    assert lqpkit.load(tmp_path / "model.npz").features == lqpkit.load("default").features
