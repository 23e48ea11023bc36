"""The linear classifier: discriminant analysis with a shrunken covariance, in closed form."""

import numpy as np
from scipy.linalg import solve

_SHRINKAGE = 0.1  # at a penalty of 1, as a share of the mean variance within classes
_SPREAD_FLOOR = 0.3  # keeps a rare word from being scaled up into noise


def fit_linear(
    values: np.ndarray, labels: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (classes, bins) and biases, for labels 0, 1, 2...

    The class with the highest `weights @ values + biases` wins. Classes have equal priors.
    scikit-learn's estimator forms a bins x bins matrix for each class, which takes far longer.
    """
    middle, spread = values.mean(0, dtype=float), values.std(0, dtype=float)
    scale = spread + (_SPREAD_FLOOR * spread.mean() or 1)
    scaled = (values - middle) / scale
    means = np.array([scaled[labels == label].mean(0) for label in range(labels.max() + 1)])
    scaled -= means[labels]
    ridge = penalty * _SHRINKAGE * max(np.vdot(scaled, scaled) / scaled.shape[1], 1e-6)
    directions = _solve_shrunken(scaled, ridge, means.T).T * len(values)
    weights = directions / scale
    biases = -(directions * means).sum(1) / 2 - weights @ middle
    return weights.astype(np.float32), biases.astype(np.float32)


def _solve_shrunken(rows: np.ndarray, ridge: float, targets: np.ndarray) -> np.ndarray:
    """(rows^T rows + ridge I)^-1 targets, through the smaller of the two Gram matrices."""
    tall = len(rows) >= rows.shape[1]
    gram = rows.T @ rows if tall else rows @ rows.T
    gram[np.diag_indices_from(gram)] += ridge
    solution = solve(gram, targets if tall else rows @ targets, assume_a="pos", overwrite_a=True)
    return solution if tall else (targets - rows.T @ solution) / ridge
