import pytest

from ip.live_core import LiveCore, noise, small_model
from lqpkit.errors import CheckFailed

OLD, NEW = small_model(), small_model(tau=40, seed=1)
IMAGES = [noise(seed) for seed in range(12)]


def histograms(model, images):
    return [model.histogram(image).tolist() for image in images]


@pytest.mark.parametrize("discard", [False, True])
@pytest.mark.parametrize("moment", [20, 37])
def test_a_model_loads_between_frames_of_running_video(discard, moment):
    core = LiveCore(OLD)
    core.send(*IMAGES)
    core.wait(moment)
    core.driver.load_model(NEW, discard=discard, timeout=600)
    core.until(lambda: not core.video and core.driver.read("status")["idle"])
    dropped = core.driver.counters()["frames_dropped"]
    results = core.histograms(len(IMAGES) - dropped)
    assert bool(dropped) == discard and not core.packets
    assert results in [
        histograms(OLD, IMAGES[:before]) + histograms(NEW, IMAGES[before + dropped :])
        for before in range(1, len(results))
    ]


def test_tables_cannot_be_written_under_a_frame():
    core = LiveCore(OLD)
    writes = core.driver.writes
    core.driver.send(writes.model(small_model(seed=1)))
    core.send(IMAGES[0])
    rest = [core.video.pop() for _ in range(9)][::-1]
    core.wait(10)
    with pytest.raises(CheckFailed, match="still in the core"):
        core.driver.load_model(NEW, timeout=0)
    assert core.driver.read("control")["hold"] == 0
    core.driver.send(writes.hold() + writes.model(small_model(seed=1)))
    core.video += rest
    assert core.histograms(1) == histograms(OLD, IMAGES[:1])
    assert core.driver.counters()["bad_accesses"] == 2 * 2 * 16


def test_a_reset_restores_the_built_in_thresholds_but_keeps_a_loaded_model_whole():
    core = LiveCore(OLD)
    core.driver.send(core.driver.writes.thresholds([[1]]))
    core.reset()
    core.send(IMAGES[0])
    assert core.histograms(1) == histograms(OLD, IMAGES[:1])
    core.driver.load_model(NEW, timeout=600)
    core.reset()
    core.send(IMAGES[0])
    assert core.histograms(1) == histograms(NEW, IMAGES[:1])


def test_after_a_reset_in_mid_load_frames_are_dropped_until_it_is_done_again():
    core = LiveCore(OLD)
    core.driver.send(core.driver.writes.hold() + core.driver.writes.model(NEW)[:12])
    for _ in range(2):
        core.reset()
        core.send(*IMAGES[:2])
        core.until(lambda: not core.video)
        assert core.driver.counters()["frames_dropped"] == 2 and not core.packets
    core.driver.load_model(NEW, timeout=600)
    core.send(IMAGES[2])
    assert core.histograms(1) == histograms(NEW, IMAGES[2:3])
