"""The cell stage by itself, on codes that no window would make as awkward."""

from dataclasses import dataclass

import numpy as np
import pytest
from amaranth.hdl import ClockDomain, Module
from amaranth.sim import Simulator

from lqpkit.cell_grid import CellGrid
from lqpkit.cells import code_cells
from lqpkit.codebook import Band
from lqpkit.feature import Feature
from lqpkit_hw.cells.format import CellFormat
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.cells.stage import CellStage
from lqpkit_hw.config import CoreConfig

IN_FLIGHT = 9


@dataclass
class Frame:
    width: int
    height: int
    beats: list  # (codes as one number, mask, row_end)
    cells: np.ndarray | None = None  # None for a bad frame


def pack(plan, codes):
    bits = (plan.feature.words - 1).bit_length()
    return sum(int(code) << bits * at for at, code in enumerate(codes.ravel()))


def good_frame(plan, rng, width, height, choices=None):
    """Codes are drawn from a few `choices` to make runs, and lanes without a pattern hold junk."""
    feature, lanes = plan.feature, plan.lanes
    left, right, top, bottom = feature.shape.margins
    beats = -(-(width - right) // lanes)
    shape = height - top - bottom, beats * lanes, feature.channels, feature.halves
    codes = feature.words - 1 - rng.integers(0, choices or feature.words, shape).astype(np.uint16)
    masks = [
        sum(1 << lane for lane in range(lanes) if left <= beat * lanes + lane < width - right)
        for beat in range(beats)
    ]
    rows = [
        (pack(plan, row[beat * lanes :][:lanes]), masks[beat], beat == beats - 1)
        for row in codes
        for beat in range(beats)
    ]
    inside = codes[:, left : width - right].transpose(2, 3, 0, 1)
    grid = plan.grid
    cells = code_cells(inside, feature.words, (top, left), grid.shape(height, width), grid)
    return Frame(width, height, rows, cells)


def bad_frame(plan, rng, width, height, rows):
    feature = plan.feature
    junk = rng.integers(0, feature.words, plan.lanes * feature.channels * feature.halves)
    lengths = rng.choice([1, 2, plan.max_beats], rows)
    beats = [(pack(plan, junk), 1, at == length - 1) for length in lengths for at in range(length)]
    return Frame(width, height, beats)


class Bench:
    """Plays frames as the core would: two at most inside, and `room` heeded as late as allowed."""

    def __init__(self, plan, rng):
        self.plan, self.rng, self.stage = plan, rng, CellStage(plan, IN_FLIGHT)
        self.domain = ClockDomain("sync")

    def run(self, testbench):
        m = Module()
        m.domains.sync, m.submodules.stage = self.domain, self.stage
        simulator = Simulator(m)
        simulator.add_clock(1e-6)
        simulator.add_testbench(testbench)
        simulator.run()

    async def play(self, ctx, frames, clocks, sink_rate=1.0):
        """Returns the beats of each frame that came out within `clocks`."""
        stage, rooms, results, beats = self.stage, [0] * IN_FLIGHT, [], []
        waiting = [
            (number, frame, beat, at == len(frame.beats) - 1)
            for number, frame in enumerate(frames)
            for at, beat in enumerate(frame.beats)
        ][::-1]
        for _ in range(clocks):
            sending = bool(waiting) and rooms.pop(0) and waiting[-1][0] < len(results) + 2
            ready = self.rng.random() < sink_rate
            ctx.set(stage.i.valid, sending)
            ctx.set(stage.o.ready, ready)
            if sending:
                self._offer(ctx, *waiting.pop())
            *_, room, valid, result = await ctx.tick().sample(stage.room, stage.o.valid, stage.o.p)
            rooms.append(room)
            if valid and ready and result.present:
                beats.append((result.data, result.row_end))
            if valid and ready and result.frame_end:
                results, beats = [*results, beats], []
            if len(results) == len(frames):
                break
        ctx.set(stage.i.valid, 0)
        return results

    def _offer(self, ctx, number, frame, beat, last):
        codes, mask, row_end = beat
        marks = {"mask": mask, "row_end": int(row_end), "frame_end": last, "slot": number % 2}
        ctx.set(self.stage.sizes[number % 2], {"width": frame.width, "height": frame.height})
        ctx.set(self.stage.i.p.marks, marks)
        ctx.set(self.stage.i.p.data.as_value(), codes)

    def check(self, frames, results):
        assert len(results) == len(frames), "the stage hung"
        for number, (frame, beats) in enumerate(zip(frames, results, strict=True)):
            if frame.cells is not None:
                rows, _ = CellFormat(self.plan).to_rows(frame.cells)
                expected = [
                    (int.from_bytes(beat.tobytes(), "little"), at == len(row) - 1)
                    for row in rows
                    for at, beat in enumerate(row)
                ]
                assert beats == expected, f"frame {number}"


def make_bench(feature, grid, lanes, max_width):
    config = CoreConfig(lanes=lanes, max_width=max_width, cells=grid)
    return Bench(CellPlan.of(Band(feature, 0, ()), config), np.random.default_rng(0))


CASES = {
    "bilinear": (Feature("disk3", words=7), CellGrid(4), 1, 30),
    "straddling": (Feature("haar4", "binary", words=5), CellGrid(4), 8, 33),
    "hard colour": (Feature("h3", words=4, color="rgb"), CellGrid(4, "hard"), 2, 27),
    "empty cells": (Feature("hv15", "binary", words=3), CellGrid(4, normalize="l1sqrt8"), 1, 22),
}


@pytest.mark.parametrize("case", CASES)
def test_frames_of_changing_size_under_back_pressure(case):
    bench = make_bench(*CASES[case])
    plan, rng = bench.plan, bench.rng
    rows, columns = plan.feature.shape.window
    frames = [
        good_frame(plan, rng, plan.max_width, rows + 9),
        good_frame(plan, rng, columns, rows),
        good_frame(plan, rng, 16, 16, choices=1),
        good_frame(plan, rng, plan.max_width - 3, rows + 4, choices=2),
    ]

    async def testbench(ctx):
        bench.check(frames, await bench.play(ctx, frames, 5000, sink_rate=0.4))

    bench.run(testbench)


def test_bad_frames_end_promptly_and_spare_their_neighbours():
    bench = make_bench(*CASES["bilinear"])
    plan, rng, frames = bench.plan, bench.rng, []
    shapes = (30, 65535, 7), (65535, 65535, 1), (0, 0, 15), (20, 5, 20), (3, 9, 2)
    for width, height, rows in shapes:
        frames += [bad_frame(plan, rng, width, height, rows), good_frame(plan, rng, 13, 9)]

    async def testbench(ctx):
        bench.check(frames, await bench.play(ctx, frames, 2500))

    bench.run(testbench)


def test_a_reset_of_one_clock_leaves_no_votes_behind():
    bench = make_bench(*CASES["bilinear"])
    cut = [good_frame(bench.plan, bench.rng, 30, 20)]
    frames = [good_frame(bench.plan, bench.rng, 13, 5)]

    async def testbench(ctx):
        for clocks in range(170, 270, 11):
            assert not await bench.play(ctx, cut, clocks)
            for frames_after in frames, []:
                ctx.set(bench.domain.rst, 1)
                await ctx.tick()
                ctx.set(bench.domain.rst, 0)
                bench.check(frames_after, await bench.play(ctx, frames_after, 500))

    bench.run(testbench)
