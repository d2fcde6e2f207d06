"""Where each entry of a gene's Hessian is stored. The pattern is worked out once and serves all genes.

Unknowns are ordered: random effects (the term with most levels first, which keeps the factor as sparse as the
grouping, and the cost linear in subjects), then the dense columns. Column i of the lower triangle is stored from
``start[i]``: its diagonal, the random effects linked to it, the dense columns, and last the right-hand side.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from rnaseqmht.design.terms import RandomTerm


class Layout(NamedTuple):
    start: np.ndarray  # (unknowns + 1,)
    row: np.ndarray  # (entries,) the right-hand side is row `unknowns`
    unknown: np.ndarray  # (samples, terms) the random effects that a sample receives
    value: np.ndarray  # (samples, terms)
    slot: np.ndarray  # (samples, terms, terms) the entry for a pair of a sample's effects; -1 above the diagonal
    term: np.ndarray  # (random effects,)
    gap: np.ndarray  # (random effects,) time since the effect before; inf where there is none


def make_layout(random: tuple[RandomTerm, ...], n_samples: int, n_dense: int) -> Layout:
    """The pattern of the Cholesky factor, by symbolic elimination."""
    unknown = np.zeros((n_samples, len(random)), np.int64)
    term: list[int] = []
    gap: list[float] = []
    for t in sorted(range(len(random)), key=lambda t: -random[t].n_levels):
        unknown[:, t] = len(term) + random[t].level
        term += [t] * random[t].n_levels
        gap += [np.inf] * random[t].n_levels if (gaps := random[t].gap) is None else gaps.tolist()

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

    keys = np.repeat(np.arange(end - 1), np.diff(start)) * end + row
    first, second = unknown[:, :, None], unknown[:, None, :]
    slot = np.where(first <= second, np.searchsorted(keys, first * end + second), -1)
    value = np.array([t.value for t in random], float).reshape(len(random), n_samples).T.copy()
    return Layout(start, row, unknown, value, slot, np.array(term, np.int64), np.array(gap, float))
