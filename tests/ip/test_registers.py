from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import lqpkit
from ip.live_core import CONFIG, LiveCore, noise, small_model
from lqpkit.cell_grid import CellGrid
from lqpkit.errors import CheckFailed, InputError
from lqpkit.feature import Feature
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.driver import Driver, RegisterWrites, read_config
from lqpkit_hw.folder.write import register_table
from lqpkit_hw.registers import Access, register_map, shape_fingerprint
from lqpkit_hw.status import Fault
from random_models import random_model

MODEL = small_model()
REGISTERS = register_map(MODEL, CONFIG)


@pytest.fixture
def core():
    return LiveCore(MODEL)


def test_each_register_resets_and_answers_writes_as_the_map_says(core):
    for register in REGISTERS.values():
        if register.access is not Access.STATUS:
            assert core.read(register.address) == register.reset, register.name
    for register in REGISTERS.values():
        core.write(register.address, 0xFFFF_FFFF)
        assert core.refused != register.access.writable, register.name
        if register.access in (Access.CONTROL, Access.SETTING):
            bits = sum(field.bits for field in register.fields)
            assert core.read(register.address) == (1 << bits) - 1
        elif register.access is Access.CONSTANT:
            assert core.read(register.address) == register.reset


def test_a_write_changes_only_its_strobed_bytes(core):
    address = REGISTERS["region_start"].address
    core.write(address, 0x11223344)
    core.write(address, 0xAABBCCDD, strobes=0b0110)
    assert core.read(address) == 0x11BBCC44


def test_unmapped_accesses_are_refused_and_counted_and_alias_nothing(core):
    size = REGISTERS["frame_size"]
    addresses = [0x03C, 0xFFC, size.address | 0x200, size.address | 0x400, size.address | 0x800]
    for address in addresses:
        core.write(address, 1)
        assert core.refused
        assert core.read(address) == 0 and core.refused
    assert core.read(size.address) == size.reset and not core.refused
    assert core.driver.counters()["bad_accesses"] == 2 * len(addresses)
    assert core.driver.take_events() == {"bad_access"}


def test_settings_reach_a_frame_together_and_only_at_its_start(core):
    images, region = [noise(0), noise(1), noise(2, 5, 7)], (1, 2, 4, 2)
    *changes, commit = core.driver.writes.frame(5, 7, region, [[16 * 3]])
    core.driver.send(changes)
    core.send(images[0])
    assert core.histograms(1) == [MODEL.histogram(images[0]).tolist()]
    core.send(*images[1:])
    core.wait(10)
    core.driver.send([commit])  # in the middle of the second frame
    assert core.histograms(2) == [
        MODEL.histogram(images[1]).tolist(),
        small_model(tau=3).histogram(images[2], region).tolist(),
    ]


def test_an_enabled_event_holds_the_interrupt_until_it_is_cleared(core):
    core.driver.enable_interrupt("early_line_end")
    core.send(noise(0))
    core.histograms(1)
    core.wait(5)
    assert not core.outputs["irq"]
    core.send(noise(1, width=8))
    assert core.histograms(1) == [Fault.EARLY_LINE_END]
    core.driver.send([core.driver.writes.one("events", frame_finished=1)])
    assert core.outputs["irq"]
    assert core.driver.take_events() == {"early_line_end"}
    core.wait(2)
    assert not core.outputs["irq"]
    counted = {"frames_started": 2, "frames_finished": 2, "frames_bad": 1}
    assert core.driver.counters() == counted | {"frames_dropped": 0, "bad_accesses": 0}


@pytest.mark.parametrize(
    "config",
    [
        CONFIG,
        CoreConfig(16, 7680, 99, ("cells", "codes"), CellGrid(16, "hard", "l1sqrt8"), camera=True),
    ],
)
def test_a_core_tells_its_configuration(config):
    words = {register.address: register.reset for register in register_map(MODEL, config).values()}
    assert read_config(SimpleNamespace(read=words.get)) == config


def test_the_driver_refuses_the_wrong_core_and_impossible_settings(core):
    with pytest.raises(CheckFailed, match="no LQP core"):
        Driver(SimpleNamespace(read=lambda address: 0), MODEL)
    with pytest.raises(InputError, match="another shape"):
        Driver(core, random_model(Feature("hv3", words=6)))
    for size in (6, 13), (7, 12), (2, 12):
        with pytest.raises(InputError):
            core.driver.set_frame(*size)
    for thresholds in [[4096]], [[-1]], [[1, 2]]:
        with pytest.raises(InputError):
            RegisterWrites(MODEL, CONFIG).thresholds(thresholds)


def test_the_shape_is_all_but_tables_and_thresholds():
    base = Feature("circ5", words=10, sub_words=4)
    assert shape_fingerprint(random_model(base)) == shape_fingerprint(
        random_model(replace(base, tau=9, coder="cascade"), seed=1)
    )
    changes = {"geometry": "hvda5", "quantizer": "binary", "words": 11, "sub_words": 5}
    changes |= {"octaves": 2, "color": "rgb", "pixel_bits": 10, "subpixel": 2, "inclusive": True}
    features = [base, *(replace(base, **{name: value}) for name, value in changes.items())]
    assert len({shape_fingerprint(random_model(f)) for f in features}) == len(features)


def test_the_manual_has_the_current_register_table():
    table = register_table(register_map(lqpkit.load("default"), CoreConfig()).values())
    assert table in (Path(__file__).parents[2] / "docs/ip-core.md").read_text(), table
