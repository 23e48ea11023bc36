"""The two kinds of failure that are a user's business. Each message is one line."""

from collections.abc import Collection
from numbers import Integral


class InputError(ValueError):
    """Bad input or an impossible request: exit status 2."""


class CheckFailed(RuntimeError):
    """The input was sound, but a check or a tool run on it failed: exit status 1."""


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def require_range(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
