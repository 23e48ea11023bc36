"""Frames that photographs do not supply: extreme contents, ties and extreme sizes."""

import numpy as np

from lqpkit.depth import pixel_type
from lqpkit.model import Model
from lqpkit_hw.config import CoreConfig
from lqpkit_sim.frames import Frame


def hard_frames(model: Model, config: CoreConfig, seed: int = 0) -> list[Frame]:
    rng, feature = np.random.default_rng(seed), model.features[0]
    white, kind = (1 << feature.pixel_bits) - 1, pixel_type(feature.pixel_bits)
    least_rows, least_columns = model.min_size
    # Enough for a few beats and cells at the last octave, and a multiple of neither.
    cell = config.cells.size if config.cells else 1
    spare = (2 * cell << max(band.octave for band in model.bands)) + 1
    rows = min(least_rows + spare, config.max_height)
    columns = min(least_columns + spare + 2 * config.lanes + 1, config.max_width)

    def filled(values: np.ndarray | int) -> np.ndarray:
        return np.broadcast_to(values, (feature.channels, rows, columns)).astype(kind)

    def noise(rows: int, columns: int) -> np.ndarray:
        return rng.integers(0, white, (feature.channels, rows, columns), kind, endpoint=True)

    region = tuple(int(rng.integers(1, side // 2 + 2)) for side in (columns, rows, columns, rows))
    return [
        Frame(filled(0), "the black frame"),
        Frame(filled(white), "the white frame"),
        Frame(filled(np.indices((rows, columns)).sum(axis=0) % 2 * white), "the checkerboard"),
        Frame(noise(rows, columns), "the noise frame"),
        Frame(near_ties(model, rows, columns, rng), "the frame of near ties"),
        Frame(noise(least_rows, least_columns), "the smallest frame"),
        Frame(noise(rows if config.cells else least_rows, config.max_width), "the widest frame"),
        Frame(noise(rows, columns), "the frame with a region", region),
    ]


def near_ties(model: Model, rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Grey, plus or minus each threshold and a step more, so that many differences just tie."""
    feature = model.features[0]
    white = (1 << feature.pixel_bits) - 1
    taus = [0, *(threshold // 16 for each in model.features for threshold in each.thresholds)]
    steps = [sign * (tau + more) for tau in taus for sign in (1, -1) for more in (0, 0, 1)]
    levels = np.clip(white // 2 + np.array(steps), 0, white).astype(pixel_type(feature.pixel_bits))
    return rng.choice(levels, (feature.channels, rows, columns))
