"""Training's state after each pass, in a folder from which it can resume."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np

from lqpkit.codebook import Band
from lqpkit.detect.dataset import Sample
from lqpkit.detect.features import Features
from lqpkit.detect.recipe import Recipe
from lqpkit.detect.stage import Stage
from lqpkit.detect.star import Component
from lqpkit.detect.storage import features_model, model_features
from lqpkit.files import PathLike
from lqpkit.model_file import load, save_arrays
from lqpkit.progress import note

_STATE, _FEATURES = "state.npz", "features.npz"


@dataclass(frozen=True, eq=False)
class Snapshot:
    done: int  # passes
    features: Features
    mirror: np.ndarray
    centre: np.ndarray
    components: list[Component]  # one for each template


def run_identity(
    samples: Sequence[Sample], label: str, recipe: Recipe, given: Sequence[Band] = ()
) -> str:
    """A digest of everything that a trained detector depends on."""
    images = [(s.image.name, s.image.stat().st_size, s.objects) for s in samples]
    tables = [(repr(band.feature), [c.tables for c in band.codebooks]) for band in given]
    return str(joblib.hash([repr(images), label, repr(recipe), tables]))


class Checkpoint:
    """A folder of two files. It is used only by a run with the same data and settings."""

    def __init__(self, folder: PathLike | None, run: str) -> None:
        self.folder, self._run = Path(folder) if folder else None, run
        self._resumed = self._started = False

    def load(self) -> Snapshot | None:
        if not self.folder or not (self.folder / _STATE).is_file():
            return None
        with np.load(self.folder / _STATE) as arrays:
            if arrays["run"] != self._run:
                note(f"{self.folder} is from other data or settings, so training starts afresh")
                return None
            count, done = int(arrays["templates"]), int(arrays["done"])
            components = [Component.from_arrays(arrays, f"template{n}.") for n in range(count)]
            features = model_features(load(self.folder / _FEATURES))
            self._resumed = self._started = True
            note(f"Resuming after pass {done}, from {self.folder}")
            return Snapshot(done, features, arrays["mirror"], arrays["centre"], components)

    def restore(self, stage: Stage) -> None:
        """Give the stage its examples back, if `load` found any."""
        if self.folder and self._resumed:
            with np.load(self.folder / _STATE) as arrays:
                stage.restore(arrays)

    def save(self, now: Snapshot, stage: Stage) -> None:
        if not self.folder:
            return
        if not self._started:
            (self.folder / _STATE).unlink(missing_ok=True)  # it belongs to other features
            features_model(now.features).save(self.folder / _FEATURES)
            self._started = True
        arrays = {"run": self._run, "done": now.done, "templates": len(now.components)}
        arrays |= {"mirror": now.mirror, "centre": now.centre, **stage.arrays()}
        for number, component in enumerate(now.components):
            arrays |= component.arrays(f"template{number}.")
        save_arrays(self.folder / _STATE, arrays)


def remove_checkpoint(folder: PathLike) -> None:
    """Delete a checkpoint's files, and its folder if it holds nothing else."""
    for name in (_STATE, _FEATURES):
        Path(folder, name).unlink(missing_ok=True)
    with suppress(OSError):
        Path(folder).rmdir()
