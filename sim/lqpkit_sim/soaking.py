"""A long run of small frames with random faults."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lqpkit.files import PathLike
from lqpkit.model import Model
from lqpkit.model_file import load
from lqpkit.progress import track
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.tables import table_images
from lqpkit_sim.scenario import Scenario

_FRAMES_A_RUN = 2500
_WEIGHTS: dict[Callable[[Scenario], None], float] = {
    Scenario.good_frame: 50,
    Scenario.early_line_end: 6,
    Scenario.late_line_end: 6,
    Scenario.early_frame_start: 6,
    Scenario.missing_frame_start: 4,
    Scenario.mid_frame_start: 4,
    Scenario.bad_size: 6,
    Scenario.reset: 6,
    Scenario.long_stall: 1,
    Scenario.unmapped_access: 3,
    Scenario.checkpoint: 3,
}
_RELOAD_WORDS = 500  # tables of this size reload with weight 1, and larger ones more rarely


@dataclass(frozen=True)
class Soak:
    """`tally` counts the frames by what became of them, and the clocks."""

    problems: list[str]
    events: Counter[str]
    tally: Counter[str]


def soak(
    model: Model | PathLike,
    config: CoreConfig,
    frames: int,
    *,
    seed: int = 0,
    simulator: str = "cxxrtl",
) -> Soak:
    """Send at least that many frames. A sound core gives no `problems`.

    Those are hangs, good frames that are not exact, faulty frames without the right mark, and
    wrong counters. Each names the seed of its `Scenario`.
    """
    model, rng = load(model), np.random.default_rng(seed)
    words = sum(len(image.words) for image in table_images(model, config))
    weights = {**_WEIGHTS, Scenario.reload: _RELOAD_WORDS / max(words, _RELOAD_WORDS)}
    events, odds = list(weights), np.array(list(weights.values())) / sum(weights.values())
    result = Soak([], Counter(), Counter())
    for first in track(range(0, frames, _FRAMES_A_RUN), "Soaking"):
        run_seed = int(rng.integers(1 << 32))
        scenario = Scenario(model, config, run_seed, stalls=first // _FRAMES_A_RUN % 3 < 2)
        while scenario.tally["sent"] < min(_FRAMES_A_RUN, frames - first):
            event = events[scenario.rng.choice(len(events), p=odds)]
            event(scenario)
            result.events[event.__name__] += 1
        result.problems.extend(f"seed {run_seed}: {text}" for text in scenario.run(simulator))
        result.tally.update(scenario.tally)
    return result
