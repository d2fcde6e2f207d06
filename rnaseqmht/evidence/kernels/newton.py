"""The Laplace approximation of a gene's likelihood at given variances, for 16 genes at a time.

With eta = offset + A x + e, the noise e is eliminated in closed form. A Newton step then solves

    (A' W A + Q) x = A' W z,    W = mu / (1 + noise * mu),    z = eta - offset + (y - mu) / mu,

where Q is the prior precision of x. Only eta is carried from step to step, and from one node to the next.
"""

import numpy as np

from rnaseqmht.evidence.kernels.lanes import WIDTH, Lanes, all_less, exp, full, get, if_less, inline, jit, log, put
from rnaseqmht.evidence.kernels.layout import Layout

TOLERANCE = 0.015  # on the last step of every eta; what is left after it is of the order of its square
MAX_STEPS = 60
SCRATCH_PER_SAMPLE = 9


@inline
def _load(source: np.ndarray, genes: np.ndarray, first: int, target: np.ndarray) -> None:
    """Copy 16 genes' columns into lanes. The last gene fills any spare lanes."""
    for lane in range(WIDTH):
        gene = genes[min(first + lane, len(genes) - 1)]
        for i in range(source.shape[0]):
            target[i, lane] = source[i, gene]


@inline
def _prior_precision(
    layout: Layout, variance: np.ndarray, rho: np.ndarray, dense_variance: np.ndarray, prior: np.ndarray
) -> Lanes:
    """Write Q into `prior` and return log det Q. An infinite variance is a flat prior of density 1."""
    n_random = len(layout.term)
    log_det, product = full(0.0), full(1.0)
    for i in range(len(layout.start) - 1):
        if i >= n_random:
            precision = 1.0 / get(dense_variance, i - n_random)
            log_det += if_less(0.0, precision, 0.0, np.log(2 * np.pi))
        else:
            precision = 1.0 / get(variance, 1 + layout.term[i])
            gap = layout.gap[i]
            if gap < np.inf:
                r = get(rho, layout.term[i])
                correlation = exp(log(r * r + 1e-300) * (gap / 2))
                if 0.5 <= gap % 2 < 1.5:
                    correlation = if_less(r, 0.0, 0.0 - correlation, correlation)
                precision = precision / (1.0 + 1e-10 - correlation * correlation)
                before = layout.start[i - 1]
                put(prior, before, get(prior, before) + precision * correlation * correlation)
                put(prior, before + 1, 0.0 - precision * correlation)
        put(prior, layout.start[i], precision)
        product *= if_less(0.0, precision, precision, 1.0)
        if i % 8 == 7:
            log_det, product = log_det + log(product), full(1.0)
    return log_det + log(product)


@inline
def _add_normal_equations(
    layout: Layout, dense: np.ndarray, w: np.ndarray, wz: np.ndarray, scaled: np.ndarray, hessian: np.ndarray
) -> None:
    """Add A'WA and A'Wz. `dense` is (columns + 3, samples): its rows of zeros let four sums run together."""
    n_dense, n_random = len(dense) - 3, len(layout.term)
    for a in range(n_dense):
        right = full(0.0)
        for j in range(len(w)):
            put(scaled, j, get(w, j) * dense[a, j])
            right += get(wz, j) * dense[a, j]
        at = layout.start[n_random + a] - a
        put(hessian, at + n_dense, right)
        for b in range(a, n_dense, 4):
            s0, s1, s2, s3 = full(0.0), full(0.0), full(0.0), full(0.0)
            for j in range(len(w)):
                weight = get(scaled, j)
                s0 += weight * dense[b, j]
                s1 += weight * dense[b + 1, j]
                s2 += weight * dense[b + 2, j]
                s3 += weight * dense[b + 3, j]
            for k in range(b, min(b + 4, n_dense)):
                put(hessian, at + k, get(hessian, at + k) + s0)
                s0, s1, s2 = s1, s2, s3
    for j in range(len(w)):
        for t in range(layout.unknown.shape[1]):
            weight = get(w, j) * layout.value[j, t]
            at = layout.start[layout.unknown[j, t] + 1] - 1 - n_dense
            for b in range(n_dense):
                put(hessian, at + b, get(hessian, at + b) + weight * dense[b, j])
            put(hessian, at + n_dense, get(hessian, at + n_dense) + get(wz, j) * layout.value[j, t])
            for u in range(layout.unknown.shape[1]):
                slot = layout.slot[j, t, u]
                if slot >= 0:
                    put(hessian, slot, get(hessian, slot) + weight * layout.value[j, u])


@inline
def _solve(layout: Layout, hessian: np.ndarray, x: np.ndarray, kept: np.ndarray, n_tested: int) -> Lanes:
    """Solve by sparse LDL' and return the log determinant. `kept` gets the tested columns' Schur complement."""
    start, row = layout.start, layout.row
    n_unknowns = len(start) - 1
    log_det, product = full(0.0), full(1.0)
    for i in range(n_unknowns):
        if i == n_unknowns - n_tested:
            for k in range(len(kept)):
                put(kept, k, get(hessian, start[i] + k))
        pivot = get(hessian, start[i])
        product *= pivot
        if i % 8 == 7:
            log_det, product = log_det + log(product), full(1.0)
        inverse = 1.0 / pivot
        put(hessian, start[i], inverse)
        end = start[i + 1]
        for a in range(start[i] + 1, end - 1):
            factor = get(hessian, a) * inverse
            at = start[row[a]]
            for b in range(a, end):
                while row[at] != row[b]:
                    at += 1
                put(hessian, at, get(hessian, at) - factor * get(hessian, b))
                at += 1
    for i in range(n_unknowns - 1, -1, -1):
        total = get(hessian, start[i + 1] - 1)
        for a in range(start[i] + 1, start[i + 1] - 1):
            total -= get(hessian, a) * get(x, row[a])
        put(x, i, total * get(hessian, start[i]))
    return log_det + log(product)


@jit
def laplace(
    counts: np.ndarray,  # (samples, all genes)
    offsets: np.ndarray,  # (samples, all genes)
    genes: np.ndarray,  # (genes,) which of them to fit
    parameters: np.ndarray,  # (nodes, 1 + 2 * terms + 1, genes): noise variance, terms' variances and rho, effect's
    layout: Layout,
    dense: np.ndarray,  # (columns + 3, samples)
    dense_prior: np.ndarray,  # (columns, 1 + parameters) a column's prior variance is this row times (1, parameters)
    noise: np.ndarray,  # (samples,) multiplies the noise variance
    n_tested: int,
    scratch: np.ndarray,  # lanes of zeros
    results: np.ndarray,  # (nodes, 2 + kept entries, genes): log likelihood, last step, the Schur complement
    coefficients: np.ndarray,  # (columns, genes) at the last node
) -> None:
    """The log likelihood, less that of the saturated model, with all effects integrated out at each node."""
    n, n_dense, n_random = len(counts), len(dense_prior), len(layout.term)
    n_terms, n_entries, n_parameters = layout.unknown.shape[1], len(layout.row), parameters.shape[1]
    y, offset, log_y = scratch[:n], scratch[n : 2 * n], scratch[2 * n : 3 * n]
    eta, proposal, mu = scratch[3 * n : 4 * n], scratch[4 * n : 5 * n], scratch[5 * n : 6 * n]
    w, wz, scaled = scratch[6 * n : 7 * n], scratch[7 * n : 8 * n], scratch[8 * n : 9 * n]
    prior, rest = scratch[9 * n : 9 * n + n_entries], scratch[9 * n + n_entries :]
    hessian, rest = rest[:n_entries], rest[n_entries:]
    x, rest = rest[: n_random + n_dense], rest[n_random + n_dense :]
    dense_variance, rest = rest[:n_dense], rest[n_dense:]
    parameter, result = rest[:n_parameters], rest[n_parameters : n_parameters + results.shape[1]]
    rho, kept = parameter[1 + n_terms :], result[2:]

    for first in range(0, len(genes), WIDTH):
        used = min(WIDTH, len(genes) - first)
        _load(counts, genes, first, y)
        _load(offsets, genes, first, offset)
        for j in range(n):
            put(log_y, j, log(get(y, j) + 1e-300))
            guess, most = log(get(y, j) + 0.5), get(offset, j) + 40.0  # `most` binds only for a count left out
            put(proposal, j, if_less(guess, most, guess, most))

        for node in range(len(parameters)):
            for i in range(n_parameters):
                for lane in range(WIDTH):
                    parameter[i, lane] = parameters[node, i, first + min(lane, used - 1)]
            for a in range(n_dense):
                total = full(dense_prior[a, 0])
                for i in range(n_parameters):
                    total += get(parameter, i) * dense_prior[a, 1 + i]
                put(dense_variance, a, total)
            log_det_prior = _prior_precision(layout, parameter, rho, dense_variance, prior)
            noise_variance, largest = get(parameter, 0), full(1.0)

            for _ in range(MAX_STEPS):
                log_det, product = full(0.0), full(1.0)
                for j in range(n):
                    # A converged gene repeats its last step, so its result does not depend on its neighbours.
                    here = if_less(largest, TOLERANCE**2, get(eta, j), get(proposal, j))
                    mean = exp(here)
                    spread = 1.0 + noise_variance * noise[j] * mean
                    shrink = 1.0 / spread
                    put(eta, j, here)
                    put(mu, j, mean)
                    put(w, j, mean * shrink)
                    put(wz, j, (mean * (here - get(offset, j)) + get(y, j) - mean) * shrink)
                    product *= spread
                    if j % 8 == 7:
                        log_det, product = log_det + log(product), full(1.0)
                for k in range(n_entries):
                    put(hessian, k, get(prior, k))
                _add_normal_equations(layout, dense, w, wz, scaled, hessian)
                log_det += log(product) + _solve(layout, hessian, x, kept, n_tested)

                value = largest = full(0.0)
                for j in range(n):
                    fitted = full(0.0)
                    for a in range(n_dense):
                        fitted += get(x, n_random + a) * dense[a, j]
                    for t in range(n_terms):
                        fitted += get(x, layout.unknown[j, t]) * layout.value[j, t]
                    variance = noise_variance * noise[j]
                    residual = get(wz, j) - get(w, j) * fitted
                    fitted += variance * residual
                    here, mean, count = get(eta, j), get(mu, j), get(y, j)
                    step = fitted + get(offset, j) - here
                    # The series of the Poisson term about eta; then x'Qx + e'e / noise, which at the solution is
                    # residual'fitted; then the step's effect on the noise's share of the determinant.
                    value += count * (here + step - get(log_y, j)) + (count - mean)
                    value -= mean * step * (1.0 + step * (0.5 + step * (1 / 6)))
                    value -= 0.5 * (residual * fitted + variance * get(w, j) * step)
                    largest = if_less(step * step, largest, largest, step * step)
                    put(proposal, j, here + if_less(step, 2.0, step, 2.0))  # from below, Newton overshoots
                if all_less(largest, TOLERANCE**2):
                    break

            put(result, 0, value + 0.5 * (log_det_prior - log_det))
            put(result, 1, largest)
            for i in range(len(result)):
                for lane in range(used):
                    results[node, i, first + lane] = result[i, lane]
        for a in range(n_dense):
            for lane in range(used):
                coefficients[a, first + lane] = x[n_random + a, lane]
