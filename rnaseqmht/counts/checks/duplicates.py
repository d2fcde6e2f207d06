"""Samples that are one library, or nearly so."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rnaseqmht.counts.checks.expression import FEWEST_GENES, Expression, squared_distances

GENES = 300  # the best expressed of the spread, whose counting error is least
LANE_VARIATION = 0.02  # beyond counting error; lanes of one library have less, and separate cultures more
LANE_SHARE = 0.1  # of the variance between most samples
NEAR_VARIATION, NEAR_SHARE = 0.05, 0.05  # the most variation, and share of a typical nearest pair's variance
_CHUNK = 4000


@dataclass(frozen=True)
class Duplicate:
    sample: int
    others: np.ndarray
    kind: Literal["copy", "lane", "near"]


def find_duplicates(expression: Expression) -> list[Duplicate]:
    n = len(expression.size)
    if expression.counts.shape[1] < FEWEST_GENES:
        return []
    order = np.argsort(expression.logs[:, ::7].sum(axis=1)) if n > _CHUNK else np.arange(n)
    return [found for rows in np.array_split(order, -(-n // _CHUNK)) for found in _among(expression, rows)]


def libraries(duplicates: list[Duplicate], n: int) -> np.ndarray:
    """(samples,) codes, shared by the copies and lanes of one library."""
    pairs = [(found.sample, other) for found in duplicates if found.kind != "near" for other in found.others]
    links = np.array(pairs, dtype=int).reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(pairs)), tuple(links)), shape=(n, n)), directed=False)[1]


def _among(expression: Expression, rows: np.ndarray) -> list[Duplicate]:
    counts, size = expression.counts[rows, -GENES:], expression.size[rows]
    normalised = counts / size[:, None]
    mean = normalised.mean(axis=0) + 1e-9
    # On the square-root scale a count's Poisson variance is the same at any level. The weights keep a few huge
    # genes from deciding alone.
    weight = 1 / (1 + LANE_VARIATION**2 * mean)
    roots = 2 * np.sqrt(normalised * weight)
    direction = np.sqrt(mean * weight) / np.linalg.norm(np.sqrt(mean * weight))
    roots -= np.outer(roots @ direction, direction)  # an error in a size factor is no difference
    distance, scale = squared_distances(roots), 2 * (mean * weight).sum()
    counting = (counts > 0) @ weight / size
    counting = counting[:, None] + counting
    variance = (distance - counting) / scale  # of a sample's log expression, beyond counting error
    margin = 3 * np.sqrt(2 * (weight**2).sum()) / weight.sum() * counting / scale
    bound = variance + margin
    np.fill_diagonal(bound, np.inf)

    copies = (distance < 0.2 * counting) & np.isfinite(bound)
    # Shallow lanes cannot show that they vary so little, but can that they vary far less than other samples do.
    lanes = (
        copies
        | (bound < LANE_VARIATION**2)
        | ((variance < margin) & (bound < LANE_SHARE * np.quantile(variance, 0.75)))
    )
    near = bound < min(NEAR_VARIATION**2, NEAR_SHARE * np.median(bound.min(axis=1)))
    return [
        Duplicate(rows[i], rows[(lanes if lanes[i].any() else near)[i]], _kind(copies[i].any(), lanes[i].any()))
        for i in np.flatnonzero((lanes | near).any(axis=1))
    ]


def _kind(copy: bool, lane: bool) -> Literal["copy", "lane", "near"]:
    return "copy" if copy else "lane" if lane else "near"
