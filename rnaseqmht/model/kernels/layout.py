"""Where each entry of a gene's Hessian is stored. The pattern is worked out once and serves all genes.

Unknowns are ordered: random effects (so that the factor stays sparse, and the cost linear in subjects), then the dense
columns. Column i of the lower triangle is stored from
``start[i]``: its diagonal, the random effects linked to it, the dense columns, and last the right-hand side.
"""

from itertools import accumulate, combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from rnaseqmht.model.kernels import lanes
from rnaseqmht.model.model import Model

_FEW_LEVELS = 16  # beside the largest term's; so few that their order does not matter
_PINNED = 1e-14  # the variance that holds a coefficient at zero


class Layout(NamedTuple):
    """A model as the kernels read it.

    Their parameters are: the noise's variance, each term's variance, each term's rho, the entries of the correlated
    terms' inverse covariances, and the effect's variance.
    """

    start: np.ndarray  # (unknowns + 1,)
    row: np.ndarray  # (entries,) the right-hand side is row `unknowns`
    unknown: np.ndarray  # (samples, terms) the random effects that a sample receives
    value: np.ndarray  # (samples, terms)
    slot: np.ndarray  # (samples, terms, terms) the entry for a pair of a sample's effects; -1 above the diagonal
    term: np.ndarray  # (random effects,)
    panels: np.ndarray  # (2,) the first and the end of the random effects' full columns, which go four at a time
    gap: np.ndarray  # (random effects,) time since the effect before; inf where there is none
    tied: np.ndarray  # (any, 2) an entry of the prior precision of correlated effects, and the parameter that holds it
    cell: np.ndarray  # (samples,) samples with the same dense columns share a cell, and much of the work
    dense: np.ndarray  # (cells, columns + 3); the columns of zeros let four sums run together
    dense_prior: np.ndarray  # (columns, 2) a column's prior variance is this row times (1, the effect's variance)
    noise: np.ndarray  # (samples,) multiplies the noise's variance
    n_parameters: int


class Work(NamedTuple):
    """The arrays of lanes that one call of a kernel writes to."""

    y: np.ndarray  # this and the next seven have a row for each sample
    log_y: np.ndarray
    offset: np.ndarray
    eta: np.ndarray
    proposal: np.ndarray  # eta after the next step
    mu: np.ndarray
    w: np.ndarray
    wz: np.ndarray
    cell_w: np.ndarray  # this and the next three have a row for each cell
    cell_wz: np.ndarray
    scaled: np.ndarray
    cell_fit: np.ndarray  # the dense columns' part of A x
    prior: np.ndarray  # (entries,)
    hessian: np.ndarray  # (entries,)
    x: np.ndarray  # this and the next three have a row for each unknown
    u: np.ndarray  # zeros between uses
    by_a: np.ndarray
    by_c: np.ndarray
    parameter: np.ndarray  # (parameters,)
    kept: np.ndarray  # the tested columns' entries of `hessian`, once all others are eliminated


def make_work(layout: Layout, n_tested: int) -> Work:
    sizes = [len(layout.noise)] * 8 + [len(layout.dense)] * 4 + [len(layout.row)] * 2 + [len(layout.start) - 1] * 4
    sizes += [layout.n_parameters, n_tested * (n_tested + 3) // 2]
    space = lanes.empty(sum(sizes))
    return Work(*(space[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)))


def elimination_order(model: Model) -> list[np.ndarray]:
    """For each random term, the unknown that each of its levels is.

    The term with most levels comes first, which is best for nested terms and keeps an AR(1) series in a row. Crossed
    terms link levels that share no sample, and far fewer if those with the fewest links are eliminated first.
    """
    random = model.random
    sizes = [term.n_levels for term in random]
    by_size = sorted(range(len(random)), key=lambda t: -sizes[t])
    first = dict(zip(by_size, accumulate((sizes[t] for t in by_size), initial=0), strict=False))
    places = [first[t] + np.arange(size) for t, size in enumerate(sizes)]
    if sum(sizes) - max(sizes, default=0) <= _FEW_LEVELS or model.autoregressive:
        return places
    from scipy import sparse
    from scipy.sparse.linalg import splu

    unknown = np.concatenate([place[term.level] for place, term in zip(places, random, strict=True)])
    incidence = sparse.csc_array((np.ones(len(unknown)), (np.arange(len(unknown)) % len(model.columns), unknown)))
    links = sparse.csc_array(incidence.T @ incidence + sparse.eye_array(sum(sizes)))
    order = splu(links, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).perm_c
    return [order[place].astype(np.int64) for place in places]


def make_layout(model: Model, places: list[np.ndarray]) -> Layout:
    """The pattern of the Cholesky factor, by symbolic elimination in the order of `places`."""
    random, (n_samples, n_dense) = model.random, model.columns.shape
    unknown = np.zeros((n_samples, len(random)), np.int64)
    term, gap = np.zeros(sum(map(len, places)), np.int64), np.full(sum(map(len, places)), np.inf)
    for t, (place, each) in enumerate(zip(places, random, strict=True)):
        unknown[:, t], term[place], gap[place] = place[each.level], t, np.inf if each.gap is None else each.gap

    n_random = len(term)
    linked: list[set[int]] = [set() for _ in term]
    chained = [(i - 1, i) for i in range(n_random) if gap[i] < np.inf]
    for a, b in chained + [pair for effects in unknown.tolist() for pair in combinations(sorted(effects), 2)]:
        linked[a].add(b)
    for below in linked:
        if below:
            linked[min(below)] |= below - {min(below)}

    end = n_random + n_dense + 1
    columns = [[i, *sorted(below), *range(n_random, end)] for i, below in enumerate(linked)]
    columns += [list(range(i, end)) for i in range(n_random, end - 1)]
    start = np.cumsum([0, *map(len, columns)])
    row = np.concatenate(columns)
    n_full = sum(len(below) == n_random - 1 - i for i, below in enumerate(linked))
    panels = n_random - np.array([n_full, n_full % 4])

    keys = np.repeat(np.arange(end - 1), np.diff(start)) * end + row
    first, second = unknown[:, :, None], unknown[:, None, :]
    slot = np.where(first <= second, np.searchsorted(keys, first * end + second), -1)
    value = np.array([t.value for t in random], float).reshape(len(random), n_samples).T.copy()

    pairs = [pair for run in model.correlated for pair in combinations_with_replacement(run, 2)]
    entries = [np.unique(np.maximum(slot[:, a, b], slot[:, b, a])) for a, b in pairs]
    tied = [(at, 1 + 2 * len(random) + i) for i, slots in enumerate(entries) for at in slots]

    # Rounding can only split a cell, which costs nothing but time.
    rounded = (model.columns / (np.abs(model.columns).max(axis=0) + 1e-300)).round(11)
    _, firsts, cell = np.unique(rounded, axis=0, return_index=True, return_inverse=True)
    dense = np.c_[model.columns[firsts], np.zeros((len(firsts), 3))].copy(order="C")
    dense_prior = np.c_[np.maximum(model.variance, _PINNED), np.arange(n_dense) >= n_dense - model.n_tested].copy()
    noise = np.zeros(n_samples) if model.noise is None else np.array(model.noise, float)
    by_effect = term, panels, gap, np.array(tied, np.int64).reshape(-1, 2)
    n_parameters = 2 + 2 * len(random) + len(pairs)
    return Layout(
        start, row, unknown, value, slot.copy(), *by_effect, cell.ravel(), dense, dense_prior, noise, n_parameters
    )
