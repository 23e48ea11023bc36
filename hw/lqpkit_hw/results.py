"""The result ports of a core."""

from dataclasses import dataclass

import numpy as np

from lqpkit.codebook import band_name
from lqpkit.images import ImageLike
from lqpkit.model import Model
from lqpkit.scoring.job import frame_scores
from lqpkit.scoring.levels import Level
from lqpkit_hw.cells.format import CellFormat
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.formats import CodeFormat, Format, HistogramFormat, PatternFormat
from lqpkit_hw.scoring.format import score_format
from lqpkit_hw.scoring.plan import ScorePlan

Region = tuple[int, int, int, int]  # x, y, width, height


@dataclass(frozen=True)
class ResultPort:
    kind: str  # one of `OUTPUTS`
    band: int  # 0 for the histogram and the scores, which cover every band
    format: Format
    first: bool

    @property
    def name(self) -> str:
        """The name of the array, and of the stream on `Core`."""
        return band_name(self.kind, self.band)

    @property
    def prefix(self) -> str:
        """The prefix of the AXI4-Stream signals."""
        return "m_axis" if self.first else f"m_axis_{self.name}"


def result_ports(model: Model, config: CoreConfig) -> list[ResultPort]:
    ports: list[ResultPort] = []
    for kind in config.outputs:
        for band in range(1 if kind in ("histogram", "scores") else len(model.bands)):
            ports.append(ResultPort(kind, band, _format(model, config, kind, band), not ports))
    return ports


def expected_array(
    model: Model,
    config: CoreConfig,
    port: ResultPort,
    image: ImageLike,
    region: Region | None = None,
    level: Level | None = None,
) -> np.ndarray:
    """What the model says that a port must carry for an image, as it is after any reducer."""
    if port.kind == "scores":
        return frame_scores(model, image, region, level)
    if port.kind == "histogram":
        return model.histogram(image, region=region)
    if port.kind == "cells":
        grid = config.cells
        assert grid
        return model.cells(image, grid.size, grid.votes, grid.normalize, port.band)
    if port.kind == "codes":
        return model.codes(image, band=port.band)
    return model.digits(image, band=port.band)


def _format(model: Model, config: CoreConfig, kind: str, index: int) -> Format:
    band = model.bands[index]
    lanes = config.lanes_at(band.octave)
    if kind == "histogram":
        return HistogramFormat(model.bins)
    if kind == "scores":
        return score_format(ScorePlan.of(model, config))
    if kind == "cells":
        return CellFormat(CellPlan.of(band, config), band.octave)
    return {"codes": CodeFormat, "patterns": PatternFormat}[kind](band, lanes)
