"""The FEATURE options, shared by every command that learns a codebook."""

import functools
from collections.abc import Callable
from itertools import chain, product
from typing import Any

import click

from lqpkit.errors import InputError
from lqpkit.feature import CODERS, COLORS, SYMMETRIES, Feature
from lqpkit.geometry import NAMES
from lqpkit.presets import PRESETS, changed
from lqpkit.quantizer import QUANTIZERS

Command = Callable[..., Any]

SEVERAL = (
    "Repeat options to concatenate features: `--tau 2 --tau 14` gives two. The n-th values belong "
    "together, and an option given once applies to every feature."
)


def numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in text.replace(",", " ").split())
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number or a list such as 5,14") from None


class _Listed(click.ParamType):
    """Values separated by commas. Offsets, which have commas of their own, stay whole."""

    name = "list"

    def __init__(self, item: click.ParamType) -> None:
        self.item = item

    def convert(self, value: str, param: Any, ctx: Any) -> list[Any]:
        whole = self.item is click.STRING and not value.strip()[:1].isalpha()
        parts = [value] if whole else value.split(",")
        return [self.item.convert(part.strip(), param, ctx) for part in parts]


def _setting(*names: str, help: str, type: Any = str, **details: Any) -> Callable[[bool], Command]:
    default = getattr(Feature, names[0].lstrip("-").replace("-", "_"))
    help += "" if default is None else f"  [default: {default}]"
    item = click.types.convert_type(type)
    return lambda listed: click.option(
        *names, multiple=True, help=help, type=_Listed(item) if listed else item, **details
    )


def _choice(choices: Any) -> click.Choice:
    return click.Choice(list(choices), case_sensitive=False)


_OPTIONS = {
    "geometry": _setting(
        "--geometry", "--offsets", help=f'{NAMES}; or x,y offsets such as "1,0 0,-1.5 -2,0".'
    ),
    "quantizer": _setting(
        "--quantizer", type=_choice(QUANTIZERS), help="How a difference becomes a digit."
    ),
    "tau": _setting(
        "--tau",
        type=numbers,
        metavar="LEVELS",
        help="Threshold in 8-bit grey levels.  [default: 5, or 5,14 for `five`]",
    ),
    "words": _setting("--words", type=int, help="Codes in each half of the histogram."),
    "coder": _setting(
        "--coder", type=_choice(CODERS), help="`auto` is a cascade unless the table is small."
    ),
    "sub_words": _setting("--sub-words", type=int, help="Codes of a cascade's inner tables."),
    "octaves": _setting("--octaves", type=int, help="Image sizes, each half the one before."),
    "color": _setting("--color", type=_choice(COLORS), help="`rgb` codes the three channels."),
    "pixel_bits": _setting("--pixel-bits", type=int, help="Depth of a pixel, 8 to 16."),
    "subpixel": _setting("--subpixel", type=int, help="Round offsets to 1/N pixel, up to 256."),
    "symmetry": _setting(
        "--symmetry", type=_choice(SYMMETRIES), help="Make the codes invariant (direct tables)."
    ),
}
_PRESET = click.option(
    "--preset", type=_choice(PRESETS), help="Start from these features; other options change them."
)
_SEED = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Seed of the learning."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="Threads to use.  [default: one for each core]"
)


def feature_options(command: Command) -> Command:
    """Add the FEATURE options. The command receives `features`, a tuple, and `seed`."""
    return with_settings(command, build_features)


def feature_grid(command: Command) -> Command:
    """The same options, each taking a list. `features` is a list of every combination."""
    return with_settings(command, _combinations, listed=True)


def with_settings(command: Command, build: Callable[..., object], listed: bool = False) -> Command:
    """Like `feature_options`, but `features` is `build(preset, **values of each given option)`."""

    @functools.wraps(command)
    def wrapper(*arguments: Any, preset: str | None, **options: Any) -> Any:
        given = {name: values for name in _OPTIONS if (values := options.pop(name))}
        return command(*arguments, features=build(preset, **given), **options)

    settings = [setting(listed) for setting in reversed(_OPTIONS.values())]
    return functools.reduce(
        lambda inner, option: option(inner), [_SEED, *settings, _PRESET], wrapper
    )


def build_features(preset: str | None, **given: tuple[Any, ...]) -> tuple[Feature, ...]:
    bases = PRESETS[preset] if preset else (Feature(),)
    lengths = {f"--{name.replace('_', '-')}": len(values) for name, values in given.items()}
    several = {
        name: n for name, n in {f"--preset {preset}": len(bases), **lengths}.items() if n > 1
    }
    if len(set(several.values())) > 1:
        told = " but ".join(f"{name} gives {n}" for name, n in several.items())
        raise InputError(f"the options disagree on the number of features: {told}")
    return tuple(
        changed(bases[n % len(bases)], {name: v[n % len(v)] for name, v in given.items()})
        for n in range(max(several.values(), default=1))
    )


def _combinations(preset: str | None, **given: tuple[list[Any], ...]) -> list[tuple[Feature, ...]]:
    lists = {name: list(chain(*groups)) for name, groups in given.items()}
    if "tau" in given and "five" in lists.get("quantizer", ()):
        lists["tau"] = [tuple(chain(*group)) for group in given["tau"]]  # each list is one pair
    return [
        build_features(
            preset, **{name: (value,) for name, value in zip(lists, values, strict=True)}
        )
        for values in product(*lists.values())
    ]
