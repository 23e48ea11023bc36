"""The core survives a bad camera, a bad sink and a bad host."""

import numpy as np
import pytest

from lqpkit_sim import Frame, Host, Scenario, Script, play, soak
from sim.cores import CELLS, COLOUR, TINY

CASES = pytest.mark.parametrize("case", [TINY, COLOUR, CELLS], ids=["tiny", "colour", "cells"])


@CASES
@pytest.mark.parametrize("stalls", [False, True])
@pytest.mark.parametrize(
    "fault",
    [
        "early_line_end",
        "late_line_end",
        "early_frame_start",
        "missing_frame_start",
        "mid_frame_start",
        "bad_size",
    ],
)
def test_a_faulty_frame_is_marked_and_counted_and_the_next_is_exact(fault, stalls, case):
    scenario = Scenario(case.model, case.config, seed=1, stalls=stalls)
    for _ in range(12):  # the first comes straight after power-up
        getattr(scenario, fault)()
        scenario.good_frame()
    assert scenario.run() == []
    assert scenario.tally["bad"] == 12


@CASES
def test_a_reset_at_any_clock(case):
    scenario = Scenario(case.model, case.config, seed=2, stalls=False)
    for clock in range(400):
        scenario.reset(after=clock)
        if clock % 2:
            scenario.mid_frame_start()  # the camera has carried on
        scenario.good_frame()
        scenario.checkpoint()
    assert scenario.run() == []
    assert 0 < scenario.tally["lost to a reset"] < 400


@CASES
def test_sinks_that_stop_for_a_long_time_lose_nothing(case):
    scenario = Scenario(case.model, case.config, seed=3)
    for _ in range(3):
        scenario.long_stall(70_000)
        scenario.checkpoint()
    assert scenario.run() == []
    assert scenario.tally["clocks"] > 140_000


def test_unmapped_accesses_are_refused_and_disturb_no_frame():
    scenario = Scenario(TINY.model, TINY.config, seed=4)
    for _ in range(50):
        scenario.good_frame()
        scenario.unmapped_access()
    assert scenario.run() == []


@CASES
@pytest.mark.parametrize("discard", [False, True])
def test_no_frame_is_coded_with_half_of_each_model(discard, case):
    scenario = Scenario(case.model, case.config, seed=5)
    for _ in range(3):
        scenario.reload(discard)
        scenario.good_frame()
        scenario.reset()
    assert scenario.run() == []
    assert scenario.tally["dropped"] == 3 * discard


@CASES
def test_a_short_soak(case):
    result = soak(case.model, case.config, 1500, seed=6)
    assert result.problems == []
    assert result.tally["good"] > 700 and result.tally["bad"] > 300
    assert len(result.events) == 12


def test_the_frame_number_wraps():
    host = Host(TINY.model, TINY.config, Script())
    frame, count = Frame(np.zeros((1, 3, 3), np.uint8)), (1 << 16) + 2
    host.set_frame(3, 3)
    host.send_beats(np.tile(host.beats(frame), (count, 1)), count)
    host.await_results()
    packets = play(TINY.model, TINY.config, host.script).packets["histogram"]
    assert [packet.status.frame for packet in packets[-3:]] == [65535, 0, 1]
    assert np.array_equal(packets[0].data[:-1], packets[-1].data[:-1])
