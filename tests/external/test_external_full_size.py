"""The paper's 32 MiB table: clock counts, LiteDRAM, and what is refused."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage import data

from lqpkit import Feature, Model
from lqpkit.errors import InputError
from lqpkit_hw import CoreConfig, Driver
from lqpkit_hw.external.image import memory_image, memory_layout
from lqpkit_hw.registers import register_map
from lqpkit_sim import Frame, Host, Script, play, simulate
from lqpkit_sim.memory import Memory
from random_models import random_model

CONFIG = CoreConfig(max_width=512, outputs=("codes",), memory="external", memory_width=16)
PHOTOGRAPH = data.camera()[:256]
NOISE = np.random.default_rng(0).integers(0, 256, (128, 512), np.uint8)
SMALL = Feature("disk3", "split", coder="table")


@pytest.fixture(scope="module")
def model():
    """Random codes, and the hot patterns of another photograph."""
    (band,) = random_model(Feature(coder="table")).bands
    codebooks = []
    for codebook, patterns in zip(
        band.codebooks, Model((band,)).patterns(data.astronaut())[0], strict=True
    ):
        seen, counts = np.unique(patterns, return_counts=True)
        codebooks.append(replace(codebook, frequent=seen[np.argsort(-counts, kind="stable")]))
    return Model((replace(band, codebooks=tuple(codebooks)),))


@pytest.mark.parametrize(
    ("image", "memory", "least"),
    [
        (PHOTOGRAPH, {"memory_latency": 40, "memory_interval": 4}, 0.6),
        (NOISE, {"memory_latency": 40, "memory_interval": 4}, 0.2),
        (PHOTOGRAPH, {"memory_latency": 100, "memory_interval": 1}, 0.9),
        (NOISE, {"memory_latency": 100, "memory_interval": 1}, 0.45),
        (PHOTOGRAPH, {"memory_model": "litedram"}, 0.85),
    ],
)
def test_pixels_a_clock(model, image, memory, least):
    run = simulate(model, image, config=CONFIG, **memory)
    assert np.array_equal(run.arrays["codes"], model.codes(image))
    assert run.lookups == run.arrays["codes"].size
    assert run.pixels_per_clock >= least


def test_even_without_a_single_hit_a_read_leaves_every_clock(model):
    host = Host(model, CONFIG, Script(memory=Memory(100, 1)))
    host.script.fail_reads(1 << 30)  # errors keep the cache switched off
    host.send(frame := Frame(NOISE[None, :32]))
    host.await_results()
    lookups, reads = host.read("memory_lookups"), host.read("memory_reads")
    recording = play(model, CONFIG, host.script)
    assert recording.value(reads) > 0.95 * recording.value(lookups)
    assert recording.last_clock < recording.value(reads) + 5 * 512 + 200
    assert frame.pixels / recording.last_clock > 0.45


def test_the_command_reports_what_sizes_a_memory(model, cli, tmp_path):
    model.save(tmp_path / "model.npz")
    Image.fromarray(NOISE[:40]).save(tmp_path / "noise.png")
    core = "--memory", "external", "--memory-width", 16, "--max-width", 512, "--outputs", "codes"
    files = tmp_path / "model.npz", tmp_path / "noise.png"
    report = cli("simulate", *files, *core, "--memory-interval", 10, "--json").json
    assert report["hit_rate"] == 1 - report["memory_reads"] / (2 * 36 * 508)
    assert report["cycles"] == pytest.approx(10 * report["memory_reads"], rel=0.02)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--memory-latency 5", "needs --memory external"),
        ("--cache-entries 64", "needs --memory external"),
        ("--memory external --memory-interval 0", "memory-interval must be"),
        ("--memory external --memory-base 0x1234", "multiple of 0x1000"),
        ("--memory external --memory-base 0xfffff000", "address space ends"),
        ("--memory external --cache-entries 1000", "cache-entries must be"),
        ("--memory external --memory-model litedram --memory-base 0x1fff000", "SDRAM ends at 32"),
        ("--memory external --memory-model litedram --memory-width 64", "--memory-width 16"),
        ("--memory external --memory-model litedram --memory-latency 9", "its own latency"),
    ],
)
def test_impossible_settings_are_refused(cli, tmp_path, options, reason):
    random_model(SMALL).save(tmp_path / "model.npz")
    Image.fromarray(NOISE[:8]).save(tmp_path / "noise.png")
    outcome = cli("simulate", tmp_path / "model.npz", tmp_path / "noise.png", *options.split())
    assert outcome.status == 2 and reason in outcome.stderr


def test_a_cascade_has_nothing_to_put_in_memory(cli, tmp_path):
    outcome = cli("verilog", "default", "-o", tmp_path, "--memory", "external")
    assert outcome.status == 2 and "--coder table" in outcome.stderr


def test_the_dense_ternary_table_is_larger_than_the_ulx3ss_memory():
    model = random_model(Feature("hvda5", "ternary", coder="table"))
    assert [(table.offset, table.entries) for table in memory_layout(model)] == [(0, 3**16)]
    with pytest.raises(InputError, match=r"41\.1 MiB"):
        simulate(model, NOISE, memory="external", memory_model="litedram")


class Registers(dict):
    """Just enough of a bus for the driver: the core is always held."""

    def __init__(self, model, config):
        self.map = register_map(model, config)
        super().__init__({register.address: register.reset for register in self.map.values()})
        self[self.map["status"].address] = self.map["status"].pack(held=1)

    read, write = dict.__getitem__, dict.__setitem__


def test_the_driver_stores_the_image_while_the_core_is_held():
    config = CoreConfig(memory="external", memory_width=64, cache_entries=32)
    bus, other, stored = Registers(random_model(SMALL), config), random_model(SMALL, seed=1), []
    driver = Driver(bus, other)
    assert driver.config == config
    with pytest.raises(InputError, match="store"):
        driver.load_model(other)
    driver.load_model(
        other, base=0x7000, store=lambda image: stored.append((image, driver.read("control")))
    )
    ((image, control),) = stored
    assert np.array_equal(image, memory_image(other)) and control["hold"]
    assert driver.read("memory_base")["value"] == 0x7000 and not driver.read("control")["hold"]
