"""`lqpkit inspect` as a function: what a model holds."""

from dataclasses import asdict, dataclass
from typing import Any

from lqpkit.feature import Feature
from lqpkit.files import PathLike
from lqpkit.model import Model
from lqpkit.model_file import load


@dataclass(frozen=True)
class Inspection:
    """Prints as a few lines for each feature."""

    model: Model

    @property
    def table_bits(self) -> int:
        """One copy of every table. A core with several lanes holds more copies."""
        return sum(band.feature.table_bits for band in self.model.bands)

    def as_json(self) -> dict[str, Any]:
        head = self.model.head
        return {
            "features": [_feature_facts(feature) for feature in self.model.features],
            "bands": len(self.model.bands),
            "bins": self.model.bins,
            "table_bits": self.table_bits,
            "min_size": self.model.min_size,
            "head": head
            and {
                "kind": head.kind,
                "settings": dict(head.settings),
                "arrays": {name: array.shape for name, array in head.arrays.items()},
            },
        }

    def __str__(self) -> str:
        lines = [line for feature in self.model.features for line in _feature_lines(feature)]
        if self.model.bands:
            rows, columns = self.model.min_size
            lines.append(
                f"In all: {self.model.bins:,} bins and {_size(self.table_bits)} of tables, "
                f"for images of at least {columns} x {rows}"
            )
        if head := self.model.head:
            numbers = sum(array.size for array in head.arrays.values())
            lines.append(f"Head: {head.kind}, with {numbers:,} numbers")
        return "\n".join(lines)


def inspect(model: PathLike | Model = "default", picture: PathLike | None = None) -> Inspection:
    """The settings and table sizes of a model. `picture` is a file to draw its words in."""
    model = load(model)
    if picture is not None:
        from lqpkit.pictures import draw_words  # Matplotlib is slow to import

        draw_words(picture, model)
    return Inspection(model)


def _coder_name(feature: Feature) -> str:
    return feature.coder if feature.coder != "auto" else "table" if feature.direct else "cascade"


def _feature_facts(feature: Feature) -> dict[str, Any]:
    return asdict(feature) | {
        "coder": _coder_name(feature),
        "digits": feature.digits,
        "window": feature.shape.window,
        "bins": feature.bins,
        "table_bits": feature.table_bits,
        "tables": [
            {"entries": node.entries, "words": node.words, "word_bits": node.word_bits}
            for node in feature.tree
        ],
    }


def _feature_lines(feature: Feature) -> list[str]:
    geometry = feature.geometry
    if not isinstance(geometry, str):
        geometry = " ".join(f"{x:g},{y:g}" for x, y in geometry)
    assert isinstance(feature.tau, tuple)
    tau = " and ".join(f"{value:g}" for value in feature.tau)
    rows, columns = feature.shape.window
    settings = {
        "pixels": f"{feature.color}, {feature.pixel_bits} bits",
        "pattern": f"{feature.digits} digits of {feature.radix} values, from a {columns} x {rows} "
        f"window, offsets to 1/{feature.subpixel} pixel",
        "tau": tau and tau + (", inclusive" if feature.inclusive else ""),
        "coder": f"{_coder_name(feature)}, {feature.halves} x {feature.words} words",
        "symmetry": "" if feature.symmetry == "none" else feature.symmetry,
        "octaves": "" if feature.octaves == 1 else f"{feature.octaves}, each with its own tables",
    }
    for at, node in enumerate(feature.tree):
        inputs = " and ".join(map(str, node.children))
        settings[f"table {at}"] = (
            f"{f'tables {inputs}' if inputs else f'{len(node.digits)} digits'} -> {node.words} "
            f"words: {feature.halves} x {node.entries:,} entries x {node.word_bits} bits = "
            f"{_size(feature.halves * node.entries * node.word_bits)}"
        )
    details = [f"  {name:<9} {value}" for name, value in settings.items() if value]
    return [f"{geometry} {feature.quantizer}", *details]


def _size(bits: int) -> str:
    return f"{bits / 1e6:.1f} Mbit" if bits >= 1e6 else f"{bits / 1e3:.1f} kbit"
