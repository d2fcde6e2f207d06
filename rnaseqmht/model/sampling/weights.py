"""What importance weights say about an integral, and about their own reliability."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_HEAVY_K = 0.7  # beyond this, an average of weights converges too slowly to trust (Vehtari et al. 2024)
_NEGLIGIBLE_SHARE = 0.005


@dataclass(frozen=True)
class Integral:
    log_value: float
    variance: float  # of log_value
    pareto_k: float
    largest_share: float  # of the total, in one draw
    n_draws: int

    @classmethod
    def from_weights(cls, log_weights: np.ndarray) -> Self:
        top, n = log_weights.max(), len(log_weights)
        if not np.isfinite(top):
            return cls(np.nan, np.inf, np.inf, 1.0, n)
        weights = np.exp(log_weights - top)
        mean = weights.mean()
        return cls(top + np.log(mean), weights.var(ddof=1) / (n * mean**2), pareto_k(weights), 1 / (n * mean), n)

    @property
    def heavy_tailed(self) -> bool:
        """Whether the standard error is in doubt. The shape k has no scale, so it can be large where weights are
        nearly equal; it counts only if some draw carries real weight."""
        return self.pareto_k > _HEAVY_K and self.largest_share > _NEGLIGIBLE_SHARE


def pareto_k(weights: np.ndarray) -> float:
    """The shape of a generalised Pareto fitted to the largest weights, by Zhang and Stephens's (2009) estimator.

    This is the k of Pareto-smoothed importance sampling, for which ArviZ's two major versions share no function.
    """
    n = int(np.ceil(min(len(weights) / 5, 3 * np.sqrt(len(weights)))))
    largest = np.sort(np.partition(weights, -n - 1)[-n - 1 :])
    excess = np.maximum(largest[1:] - largest[0], 1e-100)
    n_rates = 30 + int(np.sqrt(n))
    spread = 1 - np.sqrt(n_rates / (np.arange(n_rates) + 0.5))
    rates = 1 / excess[-1] + spread / (3 * excess[int(n / 4 + 0.5) - 1])
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    log_likelihood = n * (np.log(-rates / shapes) - shapes - 1)
    shares = np.exp(log_likelihood - log_likelihood.max())
    shape = np.log1p(-(shares @ rates) / shares.sum() * excess).mean()
    return float((n * shape + 5) / (n + 10))
