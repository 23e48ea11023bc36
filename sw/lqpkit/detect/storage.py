"""A detector in a model file: its codebooks are the bands, and the rest is the head."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from lqpkit.cell_grid import CELL_SIZES
from lqpkit.detect.cell_feature import Learned
from lqpkit.detect.detector import Detector
from lqpkit.detect.features import Features
from lqpkit.detect.star import Component
from lqpkit.errors import InputError
from lqpkit.files import PathLike
from lqpkit.model import Head, Model
from lqpkit.model_file import load

KIND = "detector"
_SETTINGS = ("label", "cell", "levels", "first_octave", "padding", "threshold", "cover", "notes")


def load_detector(detector: PathLike | Model | Detector = "person") -> Detector:
    """Read a shipped detector by name, a model file, or a voc-release5 `.mat` file."""
    if isinstance(detector, Detector):
        return detector
    name = "this model" if isinstance(detector, Model) else detector
    source: Path | Model
    if not isinstance(detector, Model) and Path(detector).suffix.lower() == ".mat":
        source = Path(detector)
    else:
        source = load(detector)
        if source.head is None or source.head.kind != KIND:
            raise InputError(f"{name} is not a detector; `lqpkit detect train` makes one")
    try:
        return _checked(_from_model(source) if isinstance(source, Model) else _from_mat(source))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"cannot use the detector in {name}: {error}") from None


def _from_mat(path: Path) -> Detector:
    from lqpkit.detect.release5 import read_release5  # SciPy's reader is slow to import

    return read_release5(path)


def features_model(features: Features, **settings: Any) -> Model:
    learned = features.learned
    listing = [{"name": name, "bands": len(own.bands)} for name, own in learned.items()]
    arrays = {f"{name}.{k}": v for name, own in learned.items() for k, v in own.arrays.items()}
    bands = tuple(band for own in learned.values() for band in own.bands)
    return Model(bands, Head(KIND, {"features": listing, **settings}, arrays))


def model_features(model: Model) -> Features:
    assert model.head
    bands, arrays = iter(model.bands), model.head.arrays
    return Features(
        {
            item["name"]: Learned(tuple(islice(bands, item["bands"])), _under(arrays, item["name"]))
            for item in model.head.settings["features"]
        }
    )


def to_model(detector: Detector) -> Model:
    settings = {name: getattr(detector, name) for name in _SETTINGS}
    model = features_model(detector.features, components=len(detector.components), **settings)
    assert model.head
    arrays = dict(model.head.arrays)
    for index, component in enumerate(detector.components):
        arrays |= component.arrays(f"component{index}.")
    return Model(model.bands, Head(KIND, model.head.settings, arrays))


def _from_model(model: Model) -> Detector:
    assert model.head
    settings, arrays = model.head.settings, model.head.arrays
    components = [
        Component.from_arrays(arrays, f"component{index}.")
        for index in range(settings["components"])
    ]
    values = {name: settings[name] for name in _SETTINGS}
    return Detector(features=model_features(model), components=tuple(components), **values)


def _checked(detector: Detector) -> Detector:
    """The kernels trust these shapes, so check them in anything that comes from a file."""
    if detector.cell not in CELL_SIZES:
        raise ValueError(f"its cells are {detector.cell} pixels wide")
    bins, parts = detector.features.bins + 1, detector.components[0].parts.shape
    expected = (4,), (2,), parts, (parts[0], 2), (parts[0], 4)
    window = detector.features.members[0].window
    for component in detector.components:
        root, *others = arrays = list(component.arrays("").values())
        filters = [root[None], component.parts] if parts[0] else [root[None]]
        if (
            tuple(array.shape for array in others) != expected
            or any(f.shape[3:] != (bins,) or not f.size for f in filters)
            or (window and (component.window != window or parts[0]))
            or not all(np.isfinite(array).all() for array in arrays)
            or component.anchors.dtype.kind != "i"
            or abs(component.anchors).max(initial=0) > 2 * max(component.window)
        ):
            raise ValueError("its filters do not fit its features or each other")
    return detector


def _under(arrays: Mapping[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    prefix = f"{name}."
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
