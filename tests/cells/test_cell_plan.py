"""What the plan promises and refuses, and the layout of the stream."""

import numpy as np
import pytest

from lqpkit import CellGrid, Feature
from lqpkit.cell_grid import CELL_SIZES, VOTES
from lqpkit.codebook import Band
from lqpkit.errors import InputError
from lqpkit_boards.devices import find_device
from lqpkit_boards.inventory import take_inventory
from lqpkit_hw import CoreConfig, Status
from lqpkit_hw.cells.format import CellFormat
from lqpkit_hw.cells.plan import CellPlan
from random_models import random_model


def plan_for(grid, lanes=4, max_width=3840, octave=0, **feature):
    config = CoreConfig(lanes, max_width, cells=grid)
    return CellPlan.of(Band(Feature(**feature), octave, ()), config)


@pytest.mark.parametrize("color", ["grey", "rgb"])
@pytest.mark.parametrize("votes", VOTES)
@pytest.mark.parametrize("size", CELL_SIZES)
def test_every_grid_keeps_up_at_full_width(size, votes, color):
    for lanes in 1, 2, 4:
        for max_width in 1920, 3840, 4001:
            plan = plan_for(CellGrid(size, votes), lanes, max_width, color=color)
            assert plan.narrowest <= max_width
            assert plan.cell_beats < size * size // lanes


def test_the_default_4k_core_keeps_to_its_budget():
    plan = plan_for(CellGrid(8))
    assert (plan.engines, plan.beat_bins, plan.cell_beats, plan.narrowest) == (12, 16, 13, 128)
    config = CoreConfig(4, 3840, cells=CellGrid(8))
    used = take_inventory(random_model(), config, find_device("ecp5-85f-8"))
    assert used.block_rams <= 183
    assert used.multipliers == 0


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"grid": CellGrid(4), "lanes": 16}, "faster than cells can leave"),
        ({"grid": CellGrid(4), "lanes": 8}, "counting engines"),
        ({"grid": CellGrid(4), "words": 1000}, "a stream of 16384 bits"),
        ({"grid": CellGrid(32), "max_width": 100, "octave": 2}, "no cell of 32 pixels"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(settings, reason):
    with pytest.raises(InputError, match=reason):
        plan_for(**settings)


def test_bins_lie_in_order_and_each_cell_starts_a_beat():
    layout = CellFormat(plan_for(CellGrid(8)))
    cells = np.arange(1, 2 * 3 * 200 + 1, dtype=np.int32).reshape(2, 3, 200)
    packet = layout.encode(cells, Status(0))
    fields = packet.data[:-1].view("<u2").reshape(2, 3, 208)
    assert np.array_equal(fields[..., :200], cells)
    assert not fields[..., 200:].any()
    assert np.flatnonzero(packet.user).tolist() == [0, 3 * 13]
    assert np.array_equal(layout.decode(packet, 23, 31), cells)


@pytest.mark.parametrize(("height", "width"), [(7, 40), (40, 7)])
def test_a_frame_without_cells_is_only_a_status(height, width):
    layout = CellFormat(plan_for(CellGrid(8)))
    cells = np.zeros((height // 8, width // 8, 200), np.int32)
    packet = layout.encode(cells, Status(3))
    assert len(packet.data) == 1
    assert layout.decode(packet, height, width).shape == cells.shape
