"""A whole core with external tables: errors, resets, new tables and the other simulators."""

import subprocess
import zlib

import numpy as np
import pytest

from lqpkit import Feature
from lqpkit_hw import CoreConfig, Fault, result_ports, write_ip
from lqpkit_hw.external.image import memory_image
from lqpkit_sim import Frame, Host, Script, play, simulate, verify
from lqpkit_sim.comparison import compare_frames, compare_packet
from lqpkit_sim.memory import Memory
from random_models import random_model

FEATURE = Feature("hv7", "split", words=20, coder="table")
MODEL, OTHER = random_model(FEATURE), random_model(FEATURE, seed=1)
CONFIG = CoreConfig(
    max_width=64,
    max_height=64,
    outputs=("codes", "histogram"),
    memory="external",
    memory_width=16,
    memory_base=0x5000,
    cache_entries=256,
)
NOISE = Frame(np.random.default_rng(0).integers(0, 256, (1, 30, 40), np.uint8))
FLAT = Frame(np.zeros((1, 30, 40), np.uint8))
SWEEP = CONFIG.cache_entries + 20


def run(host):
    recording = play(MODEL, CONFIG, host.script)
    assert not recording.hang
    return recording


def verdicts(recording, frames, models=None, epoch=0):
    """For each frame, `good` if it is exactly the model's, or `marked` on every port."""
    found = []
    for number, frame in enumerate(frames):
        kinds = set()
        for port in result_ports(MODEL, CONFIG):
            packet = [p for p in recording.packets[port.name] if p.epoch == epoch][number]
            marked = packet.status.faults == Fault.MEMORY_ERROR
            model = models[number] if models else MODEL
            assert marked or not compare_packet(model, CONFIG, port, frame, number, packet)
            kinds.add("marked" if marked else "good")
        (kind,) = kinds
        found.append(kind)
    return found


def send_all(host, *frames):
    for frame in frames:
        host.send(frame)
    host.await_results()


@pytest.mark.parametrize(("latency", "interval"), [(1, 1), (700, 1), (9, 30)])
def test_any_memory_timing_gives_the_models_results(latency, interval):
    timing = {"memory_latency": latency, "memory_interval": interval}
    assert verify(MODEL, NOISE.planes[0], config=CONFIG, **timing)


def test_an_error_marks_its_frame_and_sticks_but_is_not_cached():
    host = Host(MODEL, CONFIG, Script())
    host.script.fail_reads(1)
    send_all(host, FLAT)
    send_all(host, FLAT)
    events, bad = host.read("events"), host.read("frames_bad")
    recording = run(host)
    assert verdicts(recording, [FLAT] * 2) == ["marked", "good"]
    assert host.writes.registers["events"].unpack(recording.value(events))["memory_error"]
    assert recording.value(bad) == 1


def test_a_frame_that_shares_a_failed_read_is_marked_too():
    small = Frame(FLAT.planes[:, :8, :8])
    host = Host(MODEL, CONFIG, Script(memory=Memory(400, 1)))
    host.script.fail_reads(1)
    send_all(host, small, small, small)
    assert verdicts(run(host), [small] * 3) == ["marked", "marked", "good"]


@pytest.mark.parametrize("seed", range(4))
def test_errors_at_any_time_never_pass_as_good(seed):
    rng, host = np.random.default_rng(seed), Host(MODEL, CONFIG, Script(seed))
    frames = [Frame(rng.integers(0, 9, (1, 9, 16), np.uint8)) for _ in range(40)]
    for frame in frames:
        host.send(frame)
        host.script.idle(rng.integers(1, 500))
        host.script.fail_reads(rng.choice([0, 0, 0, 1, 50]))
    host.await_results()
    assert set(verdicts(run(host), frames)) == {"good", "marked"}


@pytest.mark.parametrize("fault", ["no memory there", "not codes", "misaligned"])
def test_a_wrong_base_or_image_marks_the_frame(fault):
    host = Host(MODEL, CONFIG, Script())
    if fault == "not codes":
        host.script.store(memory_image(MODEL) | 0x80, CONFIG.memory_base)
    else:
        base = CONFIG.memory_base + (2 if fault == "misaligned" else 1 << 30)
        host.write([host.writes.one("memory_base", value=base)])
    send_all(host, NOISE)
    assert verdicts(run(host), [NOISE]) == ["marked"]


@pytest.mark.parametrize("memory_too", [False, True])
def test_a_short_reset_with_reads_in_flight_leaves_no_trace(memory_too):
    host = Host(MODEL, CONFIG, Script(memory=Memory(900, 2)))
    delays = range(260, 1500, 67)
    for delay in delays:
        host.send(NOISE)
        host.script.idle(delay)
        host.reset(1, memory_too=memory_too)
        send_all(host, Frame(NOISE.planes[:, ::-1]))
    recording = run(host)
    for epoch in range(1, len(delays) + 1):
        assert verdicts(recording, [Frame(NOISE.planes[:, ::-1])], epoch=epoch) == ["good"]


@pytest.mark.parametrize("wait", [1, SWEEP])
@pytest.mark.parametrize("way", ["load", "hold", "invalidate", "move", "reset"])
def test_no_code_of_a_replaced_table_appears(way, wait):
    frame = Frame(NOISE.planes // 24)  # few patterns, so that most are in the cache
    host = Host(MODEL, CONFIG, Script())
    send_all(host, frame)
    if way == "load":
        host.load(OTHER)
    elif way == "hold":
        host.hold()
        host.store(OTHER)
        host.write(host.writes.release())
    elif way == "move":
        host.script.store(memory_image(OTHER), 0xFFFF_0000)
        host.write([host.writes.one("memory_base", value=0xFFFF_0000), host.writes.one("commit")])
    else:
        host.store(OTHER)
        host.reset() if way == "reset" else host.write([host.writes.one("memory_invalidate")])
    host.script.idle(wait)
    send_all(host, frame)
    if way == "reset":
        assert verdicts(run(host), [frame], [OTHER], epoch=1) == ["good"]
    else:
        assert verdicts(run(host), [frame] * 2, [MODEL, OTHER]) == ["good"] * 2


def test_a_frame_keeps_the_base_that_it_started_with():
    image = memory_image(MODEL)
    host = Host(MODEL, CONFIG, Script())
    host.script.store(np.concatenate([image, memory_image(OTHER)]), CONFIG.memory_base)
    host.send(NOISE)
    host.script.idle(1500)
    moved = host.writes.one("memory_base", value=CONFIG.memory_base + len(image))
    host.write([moved, host.writes.one("commit")])
    send_all(host, NOISE)
    assert verdicts(run(host), [NOISE] * 2, [MODEL, OTHER]) == ["good"] * 2


def test_the_cache_lasts_from_frame_to_frame_and_the_counters_show_it():
    host = Host(MODEL, CONFIG, Script())
    send_all(host, FLAT, FLAT)
    lookups, reads = host.read("memory_lookups"), host.read("memory_reads")
    recording = run(host)
    assert (recording.value(lookups), recording.value(reads)) == (2 * 2 * 24 * 34, 2)


def test_the_simulators_have_the_same_memory():
    image = NOISE.planes[0, :10, :24]
    runs = [
        simulate(MODEL, image, config=CONFIG, simulator=simulator, memory_latency=25)
        for simulator in ("cxxrtl", "amaranth", "icarus")
    ]
    assert runs[0].cycles == runs[1].cycles
    assert len({(each.input_stalls, each.memory_reads) for each in runs}) == 1
    for each in runs:
        assert np.array_equal(each.arrays["codes"], MODEL.codes(image))


def test_rgb_lanes_octaves_and_a_cascade_against_cocotbext_axis_ram():
    ternary = Feature("h5", "ternary", words=80, coder="table", color="rgb", octaves=2)
    wide = Feature("h11", "binary", words=256 + 3, coder="table", color="rgb")
    cascade = Feature("h9", "ternary", words=4, sub_words=4, coder="cascade", color="rgb")
    model = random_model(cascade, ternary, wide)
    config = CoreConfig(2, 24, 8, ("codes",), memory="external", memory_width=128, cache_entries=16)
    rng = np.random.default_rng(2)
    frames = [Frame(rng.integers(0, 30, (3, 4, width), np.uint8)) for width in (21, 14)]
    host = Host(model, config, Script(seed=3))
    send_all(host, *frames)
    assert not list(
        compare_frames(model, config, frames, play(model, config, host.script, "icarus"))
    )


def test_the_folder_has_the_documented_image_and_its_bench_reads_it(tmp_path):
    def bench():
        subprocess.run("iverilog -g2005 -s tb *.v", shell=True, cwd=tmp_path, check=True)
        return subprocess.run(["vvp", "a.out"], cwd=tmp_path, capture_output=True, text=True).stdout

    write_ip(MODEL, tmp_path, CONFIG)
    file = tmp_path / "lqp_core_memory.bin"
    assert file.read_bytes() == b"".join(c.tables[0].tobytes() for c in MODEL.bands[0].codebooks)
    assert f"{zlib.crc32(file.read_bytes()):#010x}" in (tmp_path / "lqp_core.md").read_text()
    assert "PASS" in bench()
    memory_image(OTHER).tofile(file)
    assert "FAIL" in bench()


def test_litedram_from_initialisation_through_loading_to_verified_frames():
    host = Host(MODEL, CONFIG, Script(seed=0, memory=Memory(model="litedram")))
    host.send(NOISE)
    host.script.idle(700)
    host.reset()
    send_all(host, NOISE)
    host.load(OTHER)
    send_all(host, NOISE)
    beyond = host.writes.one("memory_base", value=CONFIG.memory_base + (32 << 20))
    host.write([beyond, host.writes.one("commit")])
    send_all(host, NOISE)
    found = verdicts(run(host), [NOISE] * 3, [MODEL, OTHER, OTHER], epoch=1)
    assert found == ["good", "good", "marked"]
