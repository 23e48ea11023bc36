"""`verify` catches hardware that is wrong, and says where."""

import re
from dataclasses import replace

import numpy as np
import pytest

from lqpkit_hw import AxiCore, IpCore
from lqpkit_sim import amaranth_bench, cxxrtl_bench, verification, verify
from lqpkit_sim.script import Script
from random_models import random_model
from sim.cores import TINY, photograph

MODEL, CONFIG = TINY.model, TINY.config


def check(images=()):
    return verify(MODEL, images, config=CONFIG, simulator="amaranth")


def build_from(monkeypatch, wrong_model):
    monkeypatch.setattr(amaranth_bench, "IpCore", lambda _, config: IpCore(wrong_model, config))


def rewire(monkeypatch, statement):
    """A later assignment overrides the right one."""
    elaborate = AxiCore.elaborate

    def faulty(self, platform):
        m = elaborate(self, platform)
        m.d.comb += statement(self)
        return m

    monkeypatch.setattr(AxiCore, "elaborate", faulty)


def wrong_word(pattern):
    (band,) = MODEL.bands
    table = band.codebooks[1].tables[0].copy()
    table[pattern] = (table[pattern] + 1) % band.feature.words
    codebooks = band.codebooks[0], replace(band.codebooks[1], tables=(table,))
    return replace(MODEL, bands=(replace(band, codebooks=codebooks),))


def test_a_comparison_that_includes_ties_is_traced_to_the_patterns(monkeypatch):
    build_from(monkeypatch, random_model(replace(MODEL.features[0], inclusive=True)))
    image = np.full((8, 9), 100, np.uint8)
    image[4, 6] = 105
    first = check(image).first
    assert (first.stage, first.pixel) == ("patterns", (6, 3))
    assert "digit 6 is 1 in the hardware and 0 in the model" in str(first)


def test_one_wrong_table_word_is_traced_to_the_codes(monkeypatch):
    build_from(monkeypatch, wrong_word(0xFF))
    image = np.zeros((8, 9), np.uint8)
    image[5, 3] = 255
    result = check(image)
    assert not result
    assert (result.first.stage, result.first.pixel, result.first.count) == ("codes", (3, 5), 1)


def test_an_ignored_region_is_traced_to_the_histogram(monkeypatch):
    rewire(monkeypatch, lambda axi: axi.core.settings.region.top.eq(0))
    scan = [verify(MODEL, config=CONFIG, simulator="amaranth", seed=seed).first for seed in (0, 1)]
    first = next(filter(None, scan))
    assert (first.stage, first.frame) == ("histogram", "the frame with a region")


@pytest.mark.parametrize(
    "statement",
    [
        lambda axi: axi.core.codes.ready.eq(1),
        lambda axi: axi.core.i.valid.eq(axi.s_axis_tvalid | ~axi.core.idle & ~axi.s_axis_tlast),
        lambda axi: axi.m_axis_codes_tuser[1].eq(0),
        lambda axi: axi.m_axis_tdata[16].eq(0),
    ],
    ids=["ignores back-pressure", "ignores gaps", "no row marker", "stuck frame number"],
)
def test_faults_of_the_protocol(statement, monkeypatch):
    rewire(monkeypatch, statement)
    monkeypatch.setattr(verification, "Script", lambda seed, **rest: Script(seed, 300, **rest))
    assert check(photograph(20, 24)).mismatches > 0


def test_a_hang_is_a_mismatch(monkeypatch):
    rewire(monkeypatch, lambda axi: axi.m_axis_tvalid.eq(0))
    monkeypatch.setattr(verification, "Script", lambda seed, **rest: Script(seed, 300, **rest))
    assert "never ended: the core hung" in str(check().first)


def test_the_command_fails_on_wrong_verilog_and_writes_the_waveform(cli, monkeypatch, tmp_path):
    verilog = cxxrtl_bench.core_verilog
    monkeypatch.setattr(cxxrtl_bench, "core_verilog", lambda _, c: verilog(wrong_word(0), c))
    MODEL.save(tmp_path / "model.npz")
    waves = tmp_path / "waves.vcd"
    core = "--lanes", 2, "--max-width", 24, "--max-height", 20
    run = cli("verify", tmp_path / "model.npz", *core, "--waveform", waves, "--json")
    assert run.status == 1
    assert run.json["mismatches"] > 0
    assert "codes of the black frame: pixel x=1, y=1, channel 0, half 1" in run.stderr
    assert re.search(rf"(?m)^#{10 * run.json['first_mismatch']['clock']}$", waves.read_text())
