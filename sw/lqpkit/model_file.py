"""The model file: one .npz of plain arrays, with a JSON description among them."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lqpkit.codebook import Band, Codebook, check_band
from lqpkit.errors import InputError
from lqpkit.feature import Feature
from lqpkit.files import PathLike, atomic_file
from lqpkit.geometry import Digit, Geometry, Tap
from lqpkit.model import Head, Model
from lqpkit.tree import Node

FORMAT_VERSION = 1
MAX_GIGABYTES = 4
SHIPPED = Path(__file__).parent / "models"


def load(model: PathLike | Model = "default") -> Model:
    """Read a model file, or a shipped model by its name. A `Model` passes through."""
    if isinstance(model, Model):
        return model
    path = _locate(model)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return _read(arrays)
    except InputError as error:
        raise InputError(f"cannot use the model {model}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{model} is not a model file, or is truncated") from None
    except OSError as error:
        raise InputError(f"cannot read the model {model}: {error.strerror or error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(f"the model {model} is damaged: {error}") from None


def save(model: Model, path: PathLike) -> None:
    _check_order(model.bands)
    arrays = {}
    for number, band in enumerate(model.bands):
        check_band(band)
        for half, codebook in enumerate(band.codebooks):
            prefix = f"band{number}.half{half}"
            arrays[f"{prefix}.frequent"] = np.asarray(codebook.frequent, "<u4")
            for at, node in enumerate(band.feature.tree):
                stored = "u1" if node.words <= 256 else "<u2"
                arrays[f"{prefix}.table{at}"] = np.ascontiguousarray(codebook.tables[at], stored)
                arrays[f"{prefix}.centres{at}"] = np.ascontiguousarray(codebook.centres[at], "<i2")
    description: dict[str, Any] = {"bands": list(map(_describe, model.bands)), "head": None}
    if head := model.head:
        arrays |= {f"head.{name}": np.asarray(head.arrays[name]) for name in sorted(head.arrays)}
        description["head"] = {
            "kind": head.kind,
            "settings": dict(head.settings),
            "arrays": sorted(head.arrays),
        }
    text = json.dumps(description, separators=(",", ":"), default=lambda value: value.tolist())
    header = {"format_version": np.array(FORMAT_VERSION, "<i8"), "description": np.array(text, "S")}
    save_arrays(path, header | arrays, compress=True)


def save_arrays(path: PathLike, arrays: Mapping[str, Any], compress: bool = False) -> None:
    """Write an .npz atomically, under exactly this name. The same arrays give the same bytes."""
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **arrays)


def _locate(model: PathLike) -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.npz"))}
    if isinstance(model, str) and model in shipped:
        return shipped[model]
    if not Path(model).is_file():
        raise InputError(f"{model} is not a model file or a shipped model ({', '.join(shipped)})")
    return Path(model)


def _check_order(bands: tuple[Band, ...]) -> None:
    features = Model(bands).features
    expected = [(feature, octave) for feature in features for octave in range(feature.octaves)]
    if [(band.feature, band.octave) for band in bands] != expected:
        raise InputError("the bands must list each feature's octaves in turn, from 0")


def _describe(band: Band) -> dict[str, Any]:
    feature = band.feature
    return {
        "feature": asdict(feature),
        "octave": band.octave,
        "geometry": asdict(feature.shape),
        "thresholds": feature.thresholds,
        "tree": [asdict(node) for node in feature.tree],
    }


def _read(arrays: np.lib.npyio.NpzFile) -> Model:
    assert arrays.zip is not None
    if sum(entry.file_size for entry in arrays.zip.infolist()) > MAX_GIGABYTES << 30:
        raise InputError(f"it unpacks to over the limit of {MAX_GIGABYTES} GB")
    if damaged := arrays.zip.testzip():
        raise InputError(f"it is damaged, in {damaged}")
    if "format_version" not in arrays:
        raise InputError("it holds other arrays; `lqpkit learn` makes a model")
    version = int(arrays["format_version"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"it has format {version}, from a newer version of lqpkit; "
            f"this one reads up to {FORMAT_VERSION}, so upgrade"
        )
    description = json.loads(arrays["description"].item())
    bands = tuple(
        _read_band(band, f"band{number}", arrays)
        for number, band in enumerate(description["bands"])
    )
    _check_order(bands)
    head = description["head"]
    if head is None:
        return Model(bands)
    named = {name: arrays[f"head.{name}"] for name in head["arrays"]}
    return Model(bands, Head(str(head["kind"]), dict(head["settings"]), named))


def _read_band(stored: Mapping[str, Any], name: str, arrays: Mapping[str, np.ndarray]) -> Band:
    def taps(values: list[list[int]]) -> tuple[Tap, ...]:
        return tuple(Tap(*map(int, tap)) for tap in values)

    def numbers(values: list[int]) -> tuple[int, ...]:
        return tuple(map(int, values))

    digits = tuple(
        Digit(taps(digit["sample"]), taps(digit["reference"]), float(digit["angle"]))
        for digit in stored["geometry"]["digits"]
    )
    tree = tuple(
        Node(numbers(n["digits"]), numbers(n["children"]), numbers(n["radices"]), int(n["words"]))
        for n in stored["tree"]
    )
    shape = Geometry(digits, int(stored["geometry"]["scale"]))
    feature = Feature(**stored["feature"]).pinned(shape, tree, numbers(stored["thresholds"]))
    codebooks = tuple(
        Codebook(
            tuple(arrays[f"{name}.half{half}.table{at}"] for at in range(len(tree))),
            tuple(arrays[f"{name}.half{half}.centres{at}"] for at in range(len(tree))),
            arrays[f"{name}.half{half}.frequent"],
        )
        for half in range(feature.halves)
    )
    band = Band(feature, int(stored["octave"]), codebooks)
    check_band(band)
    return band
