from dataclasses import replace

import pytest

from ip.live_core import PERIOD, LiveCore, noise, small_model
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.status import Fault

MODEL = small_model()
CONFIG = CoreConfig(lanes=4, max_width=11, max_height=6, camera=True)
# The level of vsync before a frame, in it, and after it.
STYLES = {"pulse": ([1, 0], 0, 0), "inverted": ([0, 1], 1, 1), "frame valid": ([], 1, 0)}


def frame_clocks(image, style="pulse"):
    """With the least blanking: one clock a line."""
    before, during, after = STYLES[style]
    clocks = [(level, 0, 0xFF) for level in before]
    for row in image.tolist():
        clocks += [*((during, 1, pixel) for pixel in row), (during, 0, 0xFF)]
    return [*clocks[:-1], (after, 0, 0xFF)]


@pytest.mark.parametrize(
    ("style", "lanes", "period"), [("pulse", 4, 0.31), ("inverted", 1, 2.3), ("frame valid", 2, 1)]
)
def test_frames_cross_from_any_clock_after_a_start_in_mid_frame(style, lanes, period):
    core = LiveCore(MODEL, replace(CONFIG, lanes=lanes), period * PERIOD)
    images = [noise(seed, width=11) for seed in range(4)]
    core.camera += frame_clocks(images[0], style)[30:]
    for image in images[1:]:
        core.camera += frame_clocks(image, style)
    first, *rest = core.histograms(4)
    assert isinstance(first, Fault)
    assert rest == [MODEL.histogram(image).tolist() for image in images[1:]]


def test_a_line_that_is_one_pixel_out_is_a_fault_even_within_a_beat():
    core = LiveCore(MODEL, CONFIG, PERIOD)
    image = noise(0, width=11)
    short, long = frame_clocks(image), frame_clocks(image)
    long.insert(20, short.pop(20))
    core.camera += short + long + frame_clocks(image)
    faults = [Fault.EARLY_LINE_END, Fault.LATE_LINE_END]
    assert core.histograms(3) == [*faults, MODEL.histogram(image).tolist()]


@pytest.mark.parametrize("stall", [1150])
def test_an_overflow_is_flagged_and_spoils_no_other_frame(stall):
    core = LiveCore(MODEL, replace(CONFIG, lanes=2), PERIOD * 1.01)
    images = [noise(seed, width=11) for seed in range(24)]
    core.set(m_axis_tready=0)
    for image in images:
        core.camera += frame_clocks(image)
    core.wait(stall + 100)
    core.set(m_axis_tready=1)
    core.until(lambda: not core.camera and core.driver.read("status")["idle"])
    assert "overflow" in core.driver.take_events()
    results = core.histograms(len(core.packets))
    expected = [MODEL.histogram(image).tolist() for image in images]
    good = [expected.index(result) for result in results if not isinstance(result, Fault)]
    assert good == sorted(set(good)) and good[-1] == len(images) - 1
    assert len(good) < len(images) and len(good) < len(results)


@pytest.mark.parametrize("moment", [3, 45])
def test_a_reset_spoils_only_the_frame_that_it_interrupts(moment):
    core = LiveCore(MODEL, CONFIG, PERIOD * 1.3)
    images = [noise(seed, width=11) for seed in range(2)]
    core.camera += frame_clocks(images[0]) + frame_clocks(images[1])
    core.wait(15 + moment)
    core.reset()
    assert core.histograms(2) == [Fault.MISSING_FRAME_START, MODEL.histogram(images[1]).tolist()]
