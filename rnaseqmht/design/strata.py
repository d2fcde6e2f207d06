"""Directions in sample space: those that a hypothesis tests, and the residual ones that chance treats alike."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from rnaseqmht.design.terms import RandomTerm

TYPICAL_RHO = 0.7
ALIKE = 0.2  # the most by which two directions of one stratum differ in a random term's share of their variance


def term_covariance(term: RandomTerm) -> np.ndarray:
    """(samples, samples), at unit variance and a typical correlation in time."""
    alike = (term.level[:, None] == term.level).astype(float)
    if term.gap is not None:
        starts = np.isinf(term.gap)
        series, time = np.cumsum(starts)[term.level], np.cumsum(np.where(starts, 0, term.gap))[term.level]
        alike = (series[:, None] == series) * TYPICAL_RHO ** np.abs(time[:, None] - time)
    return alike * np.outer(term.value, term.value)


def tested_and_residual(
    matrix: np.ndarray, hypothesis: np.ndarray, random: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Two (samples, directions) matrices, along all of whose columns chance gives independent values of variance 1.

    The first estimates `hypothesis`, with the sign of its first row. The second is free of the design's effects,
    and lies in the same stratum (Nelder 1965): a contrast between patients is judged by other differences between
    patients, and not by those between visits. `random` holds the covariance that each random term adds to noise of
    variance 1.
    """
    root = linalg.cholesky(np.eye(len(matrix)) + sum(random), lower=True)
    axes, triangle = linalg.qr(linalg.solve_triangular(root, matrix, lower=True))
    p = matrix.shape[1]
    estimates = axes[:, :p] @ linalg.solve_triangular(triangle[:p], hypothesis.T, trans="T")
    tested = linalg.orth(estimates, rcond=1e-8)
    tested[:, 0] *= np.copysign(1, tested[:, 0] @ estimates[:, 0])
    tested, residual = (linalg.solve_triangular(root, part, lower=True, trans="T") for part in (tested, axes[:, p:]))
    for covariance in random:
        shares, directions = linalg.eigh(residual.T @ covariance @ residual)
        distance = np.abs(shares - np.trace(tested.T @ covariance @ tested) / tested.shape[1])
        residual = residual @ directions[:, distance <= distance.min() + ALIKE]
    return tested, residual
