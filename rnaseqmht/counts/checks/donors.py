"""Samples that do not look like the others from their donor."""

from dataclasses import dataclass

import numpy as np

from rnaseqmht.counts.checks.expression import Expression
from rnaseqmht.counts.checks.leave_one_out import BLOCK, precision

# Chosen on the training corpus; see benchmarks/sample_checks.py.
RECOGNISABLE = 0.45  # likeness to the best-matching donor, for a typical sample, above which donors can be told apart
UNLIKE, LIKE = 0.25, 0.7  # shares of that typical likeness


@dataclass(frozen=True)
class Stranger:
    sample: int
    resembles: int | None  # another donor's code


def find_strangers(expression: Expression, codes: np.ndarray) -> list[Stranger]:
    """`codes` are donors, -1 where missing. Effects that samples share, such as a treatment's, cancel unasked."""
    rows = np.flatnonzero(codes >= 0)
    # Whole donors go into each block.
    block = codes[rows] % -(-len(rows) // BLOCK) if len(rows) else rows
    found = []
    for number in np.unique(block):
        members = rows[block == number][: 4 * BLOCK]
        found += [
            Stranger(members[i], donor) for i, donor in _strangers(expression.logs[members], codes[members]).items()
        ]
    return found


def likeness(logs: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(samples, donors): the share of each sample that its prediction from the others takes from each donor."""
    inverse = precision(logs / np.sqrt(logs.std(axis=0) + 0.05), np.ones((len(logs), 1)))
    return members - inverse @ members / inverse.diagonal().clip(1e-12)[:, None]


def _strangers(logs: np.ndarray, codes: np.ndarray) -> dict[int, int | None]:
    donors, codes = np.unique(codes, return_inverse=True)
    judged = np.bincount(codes)[codes] > 1
    if len(np.unique(codes[judged])) < 3:
        return {}
    members = codes[:, None] == np.arange(len(donors))
    shares = likeness(logs, members.astype(float))
    own, others = shares[members], np.where(members, -np.inf, shares)
    typical, matched = np.median(shares.max(axis=1)[judged]), judged & (own > others.max(axis=1))
    if typical < RECOGNISABLE or matched.sum() < judged.sum() / 2:
        return {}
    like = others.max(axis=1) > LIKE * typical
    # With no better match, a sample must stand far outside the spread of the rest.
    alone = own < own[matched].mean() - 4 * own[matched].std()
    strangers = np.flatnonzero(judged & (own < UNLIKE * typical) & (like | alone))
    return {int(i): int(donors[others[i].argmax()]) if like[i] else None for i in strangers}
