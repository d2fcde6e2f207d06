"""Draws of one gene's effects, each near their posterior at its own variances, 16 draws at a time."""

import numpy as np

from rnaseqmht.jit import jit
from rnaseqmht.model.kernels.algebra import predictor, substitute
from rnaseqmht.model.kernels.lanes import WIDTH, exp, full, get, if_less, item, log, put, sqrt
from rnaseqmht.model.kernels.layout import Layout, Work
from rnaseqmht.model.kernels.newton import TOLERANCE, find_mode, first_guess


@jit
def transport(
    counts: np.ndarray,  # (samples,)
    offsets: np.ndarray,  # (samples, draws)
    parameters: np.ndarray,  # (parameters, draws)
    layout: Layout,
    work: Work,
    x: np.ndarray,  # (unknowns, draws) standard deviates, overwritten by the effects
    log_mean: np.ndarray,  # (samples, draws) likewise, by eta; no rows where the model has no noise
    log_jacobian: np.ndarray,  # (draws,)
) -> None:
    """Map standard deviates one to one onto x, by the Laplace approximation, and then onto each eta given x.

    Given x, eta_j has a skewed density whose third derivative at the mode is -mu_j. A normal would do for one, but
    the misfit multiplies over the samples. So deviate z goes to mode + s (z - a (sqrt(z^2 + 9) - 3 + 1/3)), which
    for a = mu s^3 is the Cornish-Fisher expansion near the mode, and is straight in both tails.
    """
    n_groups = len(log_jacobian) // WIDTH
    for group in range(n_groups):
        for j in range(len(counts)):
            put(work.y, j, full(item(counts, j)))
            put(work.offset, j, get(offsets, j * n_groups + group))
        for i in range(len(parameters)):
            put(work.parameter, i, get(parameters, i * n_groups + group))
        first_guess(work)
        find_mode(layout, work, TOLERANCE)

        total = full(0.0)
        for i in range(len(x)):
            deviation, right = sqrt(get(work.hessian, item(layout.start, i))), item(layout.start, i + 1) - 1
            put(work.hessian, right, get(work.hessian, right) + get(x, i * n_groups + group) / deviation)
            total += log(deviation)
        substitute(layout, work)
        for i in range(len(x)):
            put(x, i * n_groups + group, get(work.x, i))

        for j in range(len(log_mean)):
            variance = get(work.parameter, 0) * item(layout.noise, j)
            centre, eta, mu = predictor(layout, work, j) + get(work.offset, j), get(work.eta, j), get(work.mu, j)
            for _ in range(3):
                step = (centre - eta + variance * (item(counts, j) - mu)) / (1.0 + variance * mu)
                eta += if_less(step, 2.0, step, 2.0)
                mu = exp(eta)
            s = sqrt(variance / (1.0 + variance * mu))
            skew = mu * s * s * s
            a, z = skew / (1.0 + 1.5 * skew), get(log_mean, j * n_groups + group)
            root = sqrt(z * z + 9.0)
            put(log_mean, j * n_groups + group, eta + s * (z - a * (root - 8 / 3)))
            total += log(s * (1.0 - a * z / root))
        put(log_jacobian, group, total)
