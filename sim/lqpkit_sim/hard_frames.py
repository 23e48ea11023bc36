"""Frames that photographs do not supply: extreme contents, ties and extreme sizes."""

from dataclasses import replace

import numpy as np

from lqpkit.depth import pixel_type
from lqpkit.model import Model
from lqpkit.scoring.levels import Level
from lqpkit.scoring.quantization import window_scorer
from lqpkit.scoring.scorer import HIGHEST_THRESHOLD, LOWEST_THRESHOLD
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.scoring.plan import scored_size
from lqpkit_sim.frames import Frame


def hard_frames(model: Model, config: CoreConfig, seed: int = 0) -> list[Frame]:
    rng, feature = np.random.default_rng(seed), model.features[0]
    white, kind = (1 << feature.pixel_bits) - 1, pixel_type(feature.pixel_bits)
    least_rows, least_columns = model.min_size
    # Enough for a few beats and cells at the last octave, and a multiple of neither.
    cell = config.cells.size if config.cells else 1
    spare = (2 * cell << max(band.octave for band in model.bands)) + 1
    scored_rows, scored_columns = scored_size(model, config)
    rows = min(max(least_rows, scored_rows) + spare, config.max_height)
    columns = min(
        max(least_columns, scored_columns) + spare + 2 * config.lanes + 1, config.max_width
    )

    def filled(values: np.ndarray | int) -> np.ndarray:
        return np.broadcast_to(values, (feature.channels, rows, columns)).astype(kind)

    def noise(rows: int, columns: int) -> np.ndarray:
        return rng.integers(0, white, (feature.channels, rows, columns), kind, endpoint=True)

    x, y, wide, high = (int(rng.integers(1, side // 2 + 2)) for side in (columns, rows) * 2)
    frames = [
        Frame(filled(0), "the black frame"),
        Frame(filled(white), "the white frame"),
        Frame(filled(np.indices((rows, columns)).sum(axis=0) % 2 * white), "the checkerboard"),
        Frame(noise(rows, columns), "the noise frame"),
        Frame(near_ties(model, rows, columns, rng), "the frame of near ties"),
        Frame(noise(least_rows, least_columns), "the smallest frame"),
        Frame(
            noise(rows if config.cells or scored_rows else least_rows, config.max_width),
            "the widest frame",
        ),
        Frame(noise(rows, columns), "the frame with a region", (x, y, wide, high)),
    ]
    return _at_levels(model, frames, noise(rows, columns)) if config.detects(model) else frames


def _at_levels(model: Model, frames: list[Frame], noise: np.ndarray) -> list[Frame]:
    """Every window fires. Noise follows at extreme scales, and at thresholds that fewer beat."""
    scorer = window_scorer(model)
    scores = np.sort(scorer.scores(scorer.values(noise.transpose(1, 2, 0))), axis=None)
    tie = int(scores[len(scores) // 2]) if len(scores) else 0
    levels = [Level(0, threshold) for threshold in (tie, tie - 1, HIGHEST_THRESHOLD)]
    if (np.array(noise.shape[1:]) // 2 >= model.min_size).all():
        levels += [Level(scale, LOWEST_THRESHOLD) for scale in (1, 85, 255)]
    return [
        *(replace(frame, level=Level(0, LOWEST_THRESHOLD)) for frame in frames),
        *(Frame(noise, f"the noise frame at {level}", None, level) for level in levels),
    ]


def near_ties(model: Model, rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Grey, plus or minus each threshold and a step more, so that many differences just tie."""
    feature = model.features[0]
    white = (1 << feature.pixel_bits) - 1
    taus = [0, *(threshold // 16 for each in model.features for threshold in each.thresholds)]
    steps = [sign * (tau + more) for tau in taus for sign in (1, -1) for more in (0, 0, 1)]
    levels = np.clip(white // 2 + np.array(steps), 0, white).astype(pixel_type(feature.pixel_bits))
    return rng.choice(levels, (feature.channels, rows, columns))
