"""The Laplace approximation of a gene's likelihood at given variances, for 16 genes at a time.

With eta = offset + A x + e, the noise e is eliminated in closed form. A Newton step then solves

    (A' W A + Q) x = A' W z,    W = mu / (1 + noise * mu),    z = eta - offset + (y - mu) / mu,

where Q is the prior precision of x. Only eta is carried from step to step, and from one node to the next.
"""

import numpy as np

from rnaseqmht.jit import jit
from rnaseqmht.model.kernels.algebra import add_normal_equations, factorise, predictor, substitute
from rnaseqmht.model.kernels.correction import second_order
from rnaseqmht.model.kernels.lanes import (
    WIDTH,
    Lanes,
    all_less,
    exp,
    full,
    get,
    if_less,
    inline,
    item,
    log,
    put,
)
from rnaseqmht.model.kernels.layout import Layout, Work

TOLERANCE = 0.015  # on the last step of every eta; what is left after it is of the order of its square
MAX_STEPS = 60


@inline
def _load(source: np.ndarray, genes: np.ndarray, first: int, target: np.ndarray) -> None:
    """Copy 16 genes' columns into lanes. The last gene fills any spare lanes."""
    for lane in range(WIDTH):
        gene = genes[min(first + lane, len(genes) - 1)]
        for i in range(source.shape[0]):
            target[i, lane] = source[i, gene]


@inline
def first_guess(work: Work) -> None:
    """Start each eta near its own count."""
    for j in range(len(work.y)):
        put(work.log_y, j, log(get(work.y, j) + 1e-300))
        guess, most = log(get(work.y, j) + 0.5), get(work.offset, j) + 40.0  # `most` binds only for a count left out
        put(work.proposal, j, if_less(guess, most, guess, most))


@inline
def _prior_precision(layout: Layout, parameter: np.ndarray, prior: np.ndarray) -> Lanes:
    """Write Q into `prior` and return log det Q, as if no two terms were correlated.

    An infinite variance is a flat prior of density 1.
    """
    n_random, n_terms = len(layout.term), layout.unknown.shape[1]
    effect_variance = get(parameter, len(parameter) - 1)
    log_det, product = full(0.0), full(1.0)
    for i in range(len(layout.start) - 1):
        if i >= n_random:
            row = 2 * (i - n_random)
            variance = item(layout.dense_prior, row) + item(layout.dense_prior, row + 1) * effect_variance
            precision = 1.0 / variance
            log_det += if_less(0.0, precision, 0.0, np.log(2 * np.pi))
        else:
            precision = 1.0 / get(parameter, 1 + item(layout.term, i))
            gap = item(layout.gap, i)
            if gap < np.inf:
                r = get(parameter, 1 + n_terms + item(layout.term, i))
                correlation = exp(log(r * r + 1e-300) * (gap / 2))
                if int(gap + 0.5) & 1:
                    correlation = if_less(r, 0.0, 0.0 - correlation, correlation)
                precision = precision / (1.0 + 1e-10 - correlation * correlation)
                before = item(layout.start, i - 1)
                put(prior, before, get(prior, before) + precision * correlation * correlation)
                put(prior, before + 1, 0.0 - precision * correlation)
        put(prior, item(layout.start, i), precision)
        product *= if_less(0.0, precision, precision, 1.0)
        if i & 7 == 7:
            log_det, product = log_det + log(product), full(1.0)
    for k in range(len(layout.tied)):
        put(prior, item(layout.tied, 2 * k), get(parameter, item(layout.tied, 2 * k + 1)))
    return log_det + log(product)


@inline
def find_mode(layout: Layout, work: Work, tolerance: float) -> tuple[Lanes, Lanes]:
    """Newton's method from `work.proposal`. Returns the log likelihood and the square of the largest last step."""
    y, offset, eta, mu, w, wz = work.y, work.offset, work.eta, work.mu, work.w, work.wz
    log_det_prior = _prior_precision(layout, work.parameter, work.prior)
    noise_variance, largest = get(work.parameter, 0), full(1.0)
    value = log_det = full(0.0)
    for _ in range(MAX_STEPS):
        log_det, product = full(0.0), full(1.0)
        for j in range(len(y)):
            # A converged gene repeats its last step, so its result does not depend on its neighbours.
            here = if_less(largest, tolerance * tolerance, get(eta, j), get(work.proposal, j))
            mean = exp(here)
            spread = 1.0 + noise_variance * item(layout.noise, j) * mean
            shrink = 1.0 / spread
            put(eta, j, here)
            put(mu, j, mean)
            put(w, j, mean * shrink)
            put(wz, j, (mean * (here - get(offset, j)) + get(y, j) - mean) * shrink)
            product *= spread
            if j & 7 == 7:
                log_det, product = log_det + log(product), full(1.0)
        for k in range(len(work.prior)):
            put(work.hessian, k, get(work.prior, k))
        add_normal_equations(layout, work)
        log_det += log(product) + factorise(layout, work.hessian, work.kept)
        substitute(layout, work)

        value = largest = full(0.0)
        for j in range(len(y)):
            fitted, variance = predictor(layout, work, j), noise_variance * item(layout.noise, j)
            residual = get(wz, j) - get(w, j) * fitted
            fitted += variance * residual
            here, mean, count = get(eta, j), get(mu, j), get(y, j)
            step = fitted + get(offset, j) - here
            # The series of the Poisson term about eta; then x'Qx + e'e / noise, which at the solution is
            # residual'fitted; then the step's effect on the noise's share of the determinant.
            value += (
                count * (here + step - get(work.log_y, j))
                + (count - mean)
                - mean * step * (1.0 + step * (0.5 + step * (1 / 6)))
                - 0.5 * (residual * fitted + variance * get(w, j) * step)
            )
            largest = if_less(step * step, largest, largest, step * step)
            put(work.proposal, j, here + if_less(step, 2.0, step, 2.0))  # from below, Newton overshoots
        if all_less(largest, tolerance * tolerance):
            break
    return value + 0.5 * (log_det_prior - log_det), largest


@inline
def _follow_noise(layout: Layout, work: Work, variance: Lanes) -> None:
    """Move each eta by the Newton step that a new noise variance calls for while x stays, which is nearly free."""
    change = variance - get(work.parameter, 0)
    for j in range(len(work.y)):
        eta, noise = get(work.proposal, j), item(layout.noise, j)
        mean = get(work.mu, j) * (1.0 + eta - get(work.eta, j))
        step = change * noise * (get(work.y, j) - mean) / (1.0 + variance * noise * mean)
        put(work.proposal, j, eta + if_less(step, 1.0, step, 1.0))


@jit
def laplace(
    counts: np.ndarray,  # (samples, all genes)
    offsets: np.ndarray,  # (samples, all genes)
    genes: np.ndarray,  # (genes,) which of them to fit
    parameters: np.ndarray,  # (nodes, parameters, genes padded to whole lanes)
    layout: Layout,
    work: Work,
    tolerance: float,
    results: np.ndarray,  # (nodes, 2 + kept entries, padded genes): log likelihood, last step, Schur complement
    coefficients: np.ndarray,  # (columns, padded genes) at the last node
    corrections: np.ndarray,  # (any number of the last nodes, padded genes) to the log likelihood
) -> None:
    """The log likelihood, less that of the saturated model, with all effects integrated out at each node."""
    n_groups, n_parameters, n_results = parameters.shape[2] // WIDTH, parameters.shape[1], results.shape[1]
    for group in range(n_groups):
        _load(counts, genes, group * WIDTH, work.y)
        _load(offsets, genes, group * WIDTH, work.offset)
        first_guess(work)
        for node in range(len(parameters)):
            if node:
                _follow_noise(layout, work, get(parameters, node * n_parameters * n_groups + group))
            for i in range(n_parameters):
                put(work.parameter, i, get(parameters, (node * n_parameters + i) * n_groups + group))
            value, largest = find_mode(layout, work, tolerance)
            at = node * n_results * n_groups + group
            put(results, at, value)
            put(results, at + n_groups, largest)
            for i in range(len(work.kept)):
                put(results, at + (2 + i) * n_groups, get(work.kept, i))
            if node >= len(parameters) - len(corrections):
                put(
                    corrections,
                    (node - len(parameters) + len(corrections)) * n_groups + group,
                    second_order(layout, work),
                )
        for a in range(len(coefficients)):
            put(coefficients, a * n_groups + group, get(work.x, len(layout.term) + a))
