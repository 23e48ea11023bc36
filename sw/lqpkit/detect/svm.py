"""A linear SVM over a bounded store of examples, solved by dual coordinate descent."""

from collections.abc import Mapping

import numpy as np
from numba import njit

ONE = 127  # examples are stored as bytes, in these steps of 1
MAX_EPOCHS = 200
_STORED = ("rows", "extras", "signs", "tags", "norms", "alphas", "margins")


def to_bytes(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values * np.float32(ONE)), -ONE, ONE).astype(np.int8)


class Svm:
    """Minimises |w|^2 / 2 + the sum of cost * hinge loss, from a warm start.

    An example is a long row of bytes and a few float `extras`. The weight of an extra is
    its `prior` plus a regularised amount, which cannot be negative where the prior is positive.
    """

    def __init__(self, length: int, priors: np.ndarray, capacity: int) -> None:
        self.priors = priors
        self.rows = np.empty((capacity, length), np.int8)  # untouched pages cost no memory
        self.extras = np.zeros((capacity, len(priors)))
        self.signs = np.zeros(capacity, np.int8)  # 0 marks a free slot
        self.tags = np.zeros(capacity, np.int64)
        self.norms, self.alphas, self.margins = np.zeros((3, capacity))

    def add(self, rows: np.ndarray, extras: np.ndarray, sign: int, tag: int = 0) -> None:
        """When the store is full, the easiest negatives make way."""
        shortfall = len(rows) - np.count_nonzero(self.signs == 0)
        if shortfall > 0:
            negatives = np.flatnonzero(self.signs < 0)
            self.signs[
                negatives[np.argsort(-self.margins[negatives], kind="stable")[:shortfall]]
            ] = 0
        slots = np.flatnonzero(self.signs == 0)[: len(rows)]
        rows, extras = rows[: len(slots)], extras[: len(slots)]
        self.rows[slots], self.extras[slots] = rows, extras
        self.signs[slots], self.tags[slots] = sign, tag
        self.norms[slots] = _squares(rows) / ONE**2 + (extras**2).sum(axis=1)
        self.alphas[slots] = self.margins[slots] = 0

    def drop_positives(self, tag: int) -> None:
        self.signs[(self.signs > 0) & (self.tags == tag)] = 0

    def drop_easy_negatives(self, margin: float) -> None:
        self.signs[(self.signs < 0) & (self.alphas == 0) & (self.margins > margin)] = 0

    def count(self, sign: int) -> int:
        return int(np.count_nonzero(self.signs == sign))

    def solve(
        self, costs: tuple[float, float], tolerance: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the rows and of the extras. `costs` are of a negative and a positive."""
        limits = np.where(self.signs > 0, costs[1], costs[0])
        np.minimum(self.alphas, limits, out=self.alphas)
        used = active = np.flatnonzero(self.signs)
        pulls = self.alphas * self.signs
        weights, amounts = _combine(self.rows, pulls), pulls @ self.extras
        state = self.signs, self.norms, limits, self.alphas, self.margins
        for _ in range(MAX_EPOCHS):
            order = rng.permutation(active)
            worst = _epoch(order, self.rows, self.extras, *state, self.priors, weights, amounts)
            if worst < tolerance and len(active) == len(used):
                break
            # Examples firmly at a bound rest until the others have settled.
            alphas, excess = self.alphas[active], self.margins[active] - 1
            firm = np.where(excess > 0, alphas == 0, alphas == limits[active])
            active = used if worst < tolerance else active[~firm | (abs(excess) < worst / 2)]
        return weights, self.priors + np.where(self.priors > 0, np.maximum(amounts, 0), amounts)

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        end = len(np.trim_zeros(self.signs, "b"))
        return {prefix + name: getattr(self, name)[:end] for name in _STORED}

    def restore(self, arrays: Mapping[str, np.ndarray], prefix: str) -> None:
        for name in _STORED:
            values = arrays[prefix + name]
            getattr(self, name)[: len(values)] = values


@njit(cache=True, nogil=True, fastmath=True)
def _dot(row: np.ndarray, weights: np.ndarray) -> float:
    total = np.float32(0)
    for index in range(len(row)):
        total += np.float32(row[index]) * weights[index]
    return float(total) / ONE


@njit(cache=True, nogil=True, fastmath=True)
def _pull(weights: np.ndarray, row: np.ndarray, amount: float) -> None:
    factor = np.float32(amount / ONE)
    for index in range(len(row)):
        weights[index] += np.float32(row[index]) * factor


@njit(cache=True, nogil=True)
def _squares(rows: np.ndarray) -> np.ndarray:
    totals = np.empty(len(rows))
    for slot, row in enumerate(rows):
        total = np.int64(0)
        for index in range(len(row)):
            total += np.int32(row[index]) * np.int32(row[index])
        totals[slot] = total
    return totals


@njit(cache=True, nogil=True)
def _combine(rows: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    weights = np.zeros(rows.shape[1], np.float32)
    for slot in range(len(pulls)):
        if pulls[slot]:
            _pull(weights, rows[slot], pulls[slot])
    return weights


@njit(cache=True, nogil=True)
def _epoch(
    order: np.ndarray,
    rows: np.ndarray,
    extras: np.ndarray,
    signs: np.ndarray,
    norms: np.ndarray,
    limits: np.ndarray,
    alphas: np.ndarray,
    margins: np.ndarray,
    priors: np.ndarray,
    weights: np.ndarray,
    amounts: np.ndarray,
) -> float:
    """Visit each example once. Returns the worst violation of the optimality conditions."""
    worst = 0.0
    for slot in order:
        score = _dot(rows[slot], weights)
        for index, prior in enumerate(priors):
            amount = max(amounts[index], 0.0) if prior > 0 else amounts[index]
            score += extras[slot, index] * (prior + amount)
        margins[slot] = signs[slot] * score
        shortfall = 1 - margins[slot]
        alpha = min(max(alphas[slot] + shortfall / norms[slot], 0.0), limits[slot])
        if alpha != alphas[slot]:
            worst = max(worst, abs(shortfall))
            change = (alpha - alphas[slot]) * signs[slot]
            _pull(weights, rows[slot], change)
            for index in range(len(priors)):
                amounts[index] += change * extras[slot, index]
            alphas[slot] = alpha
    return worst
