"""Every simulator plays the same script to the same effect."""

import shutil

import numpy as np
import pytest

from lqpkit import CheckFailed, InputError
from lqpkit_sim import Host, Scenario, Script, cocotb_runner, play, simulate, verify
from lqpkit_sim.simulators import SIMULATORS
from sim.cores import CELLS, COLOUR, TINY, photograph


def needing(tool, *values, id=None):
    missing = pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")
    return pytest.param(*values, marks=missing, id=id)


ICARUS, VERILATOR = needing("iverilog", "icarus"), needing("verilator", "verilator")


def troubled(case, stalls=True):
    scenario = Scenario(case.model, case.config, seed=7, stalls=stalls)
    scenario.mid_frame_start()
    scenario.early_line_end()
    scenario.early_frame_start()
    scenario.unmapped_access()
    scenario.late_line_end()
    scenario.reset(after=25)
    scenario.bad_size()
    scenario.long_stall(150)
    scenario.missing_frame_start()
    return scenario


def test_amaranth_and_the_compiled_verilog_agree_clock_for_clock():
    scenario = troubled(TINY)
    assert scenario.run("amaranth") == []
    ours, theirs = (
        play(TINY.model, TINY.config, scenario.script, name) for name in ("cxxrtl", "amaranth")
    )
    assert np.array_equal(ours.sent, theirs.sent)
    assert ours.input_stalls == theirs.input_stalls > 0
    for name, packets in ours.packets.items():
        clocks = [packet.clocks.tolist() for packet in theirs.packets[name]]
        assert [packet.clocks.tolist() for packet in packets] == clocks


@pytest.mark.parametrize("stalls", [False, True])
@pytest.mark.parametrize(
    ("case", "simulator"),
    [
        needing("iverilog", TINY, "icarus", id="tiny-icarus"),
        needing("iverilog", COLOUR, "icarus", id="colour-icarus"),
        needing("iverilog", CELLS, "icarus", id="cells-icarus"),
        needing("verilator", TINY, "verilator", id="tiny-verilator"),
        needing("verilator", COLOUR, "verilator", id="colour-verilator"),
    ],
)
def test_cocotbext_axi_drives_the_core_through_faults(case, stalls, simulator):
    scenario = troubled(case, stalls)
    assert scenario.run(simulator) == []
    assert scenario.tally["good"] >= 5


@pytest.mark.parametrize("simulator", [ICARUS, VERILATOR])
def test_cocotbext_axi_reloads_the_model_and_passes_the_hard_frames(simulator):
    scenario = Scenario(TINY.model, TINY.config, seed=8, stalls=False)
    scenario.reload(discard=False)
    assert scenario.run(simulator) == []
    assert verify(TINY.model, config=TINY.config, simulator=simulator).first is None


@pytest.mark.parametrize("simulator", ["cxxrtl", "amaranth", ICARUS, VERILATOR])
def test_arrays_clock_counts_and_a_waveform(simulator, tmp_path):
    image, waves = photograph(9, 13), tmp_path / "the wäves.vcd"
    run = simulate(TINY.model, image, config=TINY.config, simulator=simulator, waveform=waves)
    assert np.array_equal(run.arrays["codes"], TINY.model.codes(image))
    assert np.array_equal(run.arrays["histogram"], TINY.model.histogram(image))
    assert (run.cycles, run.input_stalls) == (
        simulate(TINY.model, image, config=TINY.config).cycles,
        0,
    )
    text = waves.read_text()
    assert "m_axis_codes_tdata" in text and text.count("\n#") > run.cycles


@pytest.mark.parametrize("simulator", ["cxxrtl", "amaranth", ICARUS])
def test_the_watchdog_ends_a_wait_that_never_would(simulator):
    host = Host(TINY.model, TINY.config, Script(patience=100))
    host.script.idle(150)
    host.script.await_packets(1)
    assert "results of 1 frames" in play(TINY.model, TINY.config, host.script, simulator).hang


@pytest.mark.parametrize("simulator", [ICARUS])
def test_an_x_on_a_valid_output_fails(simulator, monkeypatch):
    good = cocotb_runner.core_verilog(TINY.model, TINY.config)
    unloaded = "\n".join(line for line in good.split("\n") if "initial begin bank" not in line)
    assert unloaded != good
    monkeypatch.setattr(cocotb_runner, "core_verilog", lambda *_: unloaded)
    with pytest.raises(CheckFailed, match="icarus"):
        simulate(TINY.model, photograph(5, 5), config=TINY.config, simulator=simulator)


def test_a_missing_simulator_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="iverilog is not on the PATH"):
        verify(TINY.model, config=TINY.config, simulator="icarus")
    with pytest.raises(InputError, match=", ".join(SIMULATORS)):
        verify(TINY.model, config=TINY.config, simulator="modelsim")
