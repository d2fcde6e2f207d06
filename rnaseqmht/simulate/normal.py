"""Multiple-testing problems on continuous measurements, as simulated in the paper and the thesis."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Measurements:
    """One or two groups, each samples x tests, and the tests for which the alternative holds."""

    x: np.ndarray
    y: np.ndarray | None
    truth: np.ndarray


def alternatives(m: int, null_share: float) -> np.ndarray:
    """Which of m tests are not null: the last ones, and at least one unless `null_share` is 1."""
    count = 0 if null_share == 1 else max(1, round(m * (1 - null_share)))
    return np.arange(m) >= m - count


def two_normal_groups(
    rng: np.random.Generator,
    *,
    m: int = 10_000,
    null_share: float = 0.9,
    n: int = 10,
    mean: float = 3.0,
    sd: tuple[float, float] = (1.0, 1.0),
    block: int = 1,
) -> Measurements:
    """Standard normal groups, but for the alternatives, which have `mean` in y and the standard deviations `sd`.

    The defaults are the training set of the paper's section 4.1. Tests are correlated within blocks of `block`.
    """
    truth = alternatives(m, null_share)
    noise = rng.standard_normal((2, n, m)) if block == 1 else _block_noise(rng, 2 * n, m, block).reshape(2, n, m)
    return Measurements(
        noise[0] * np.where(truth, sd[0], 1), noise[1] * np.where(truth, sd[1], 1) + mean * truth, truth
    )


def one_normal_group(rng: np.random.Generator, *, m: int, null_share: float, mean: float, n: int = 20) -> Measurements:
    """Unit-variance samples whose mean is 0, or `mean` for the alternatives: the thesis's simulation 2."""
    truth = alternatives(m, null_share)
    return Measurements(rng.standard_normal((n, m)) + mean * truth, None, truth)


def diets(
    rng: np.random.Generator, population: np.ndarray, *, m: int, null_share: float, effect: float, n: int = 12
) -> Measurements:
    """For each of m diets, two samples of n weights from `population`; a diet that works adds `effect` to one.

    These are the thesis's simulations 1.1 to 1.4. Each group is drawn without replacement.
    """
    truth = alternatives(m, null_share)
    chosen = rng.random((2, m, len(population))).argpartition(n - 1)[..., :n]
    control, treated = population[chosen].transpose(0, 2, 1)
    return Measurements(treated + effect * truth, control, truth)


def _block_noise(rng: np.random.Generator, n: int, m: int, block: int) -> np.ndarray:
    """Standard normal noise (n x m) with a correlation matrix drawn uniformly, from all valid ones, for each block.

    Drawing uniform correlations until the matrix is valid almost never ends for blocks of 10. The onion method
    (Lewandowski, Kurowicka and Joe 2009) draws from the same distribution directly, as a Cholesky factor.
    """
    n_blocks = -(-m // block)
    factor = np.zeros((n_blocks, block, block))
    factor[:, 0, 0] = 1
    for row in range(1, block):
        explained = rng.beta(row / 2, 1 + (block - 1 - row) / 2, n_blocks)
        direction = rng.standard_normal((n_blocks, row))
        factor[:, row, :row] = direction * np.sqrt(explained / np.sum(direction**2, axis=1))[:, None]
        factor[:, row, row] = np.sqrt(1 - explained)
    noise = factor @ rng.standard_normal((n_blocks, block, n))
    return noise.reshape(-1, n)[:m].T
