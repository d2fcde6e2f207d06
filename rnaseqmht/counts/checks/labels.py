"""Samples that look like another group, or like a mixture of two.

The constants were chosen on the training corpus, with and without planted swaps; see benchmarks/sample_checks.py.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtrit

from rnaseqmht.counts.checks.expression import Expression
from rnaseqmht.counts.checks.leave_one_out import blocks, complement, precision

FEWEST = 6  # samples in two groups, below which any split looks clean
COST_OF_ONE, COST_OF_TWO = 1.5, 2.0  # in log likelihood, of proposing a wrong label and a pair of them
CLEAR = 0.2  # typical error of a position, below which two groups differ clearly
ACROSS = 0.65  # a position beyond this is among the other group
BETWEEN = 0.25  # and one from here to there is between the groups
WRONG_Z, PARTNER_Z, MIXED_Z = 4.0, 2.5, 5.0
DECISIVE = 8.0  # a gene's log likelihood ratio between two sets of labels
VOUCHING = 2, 0.1  # the fewest such genes that keep the recorded labels, and their share of those against them
_FOLDS = 8


@dataclass(frozen=True)
class Stray:
    """A sample that lies away from its own group, towards another."""

    sample: int
    towards: int  # a level's code
    position: float  # 0 is the centre of its own group and 1 that of the other

    @property
    def is_across(self) -> bool:
        return self.position > ACROSS


def find_strays(expression: Expression, codes: np.ndarray, known: np.ndarray, causes: np.ndarray) -> list[Stray]:
    """At most one for each sample. `codes` are levels, -1 where missing; `known` are the design's other columns.

    `causes` is (samples, columns): the codes of sex and batches. Samples that part by one of them are not mislabelled.
    """
    found: list[Stray] = []
    for a, b in _rivals(expression.logs, codes):
        rows = np.flatnonzero((codes == a) | (codes == b))
        for block in blocks(rows[np.lexsort([expression.reads[rows], codes[rows]])]):
            is_b = codes[block] == b
            if len(block) >= FEWEST and 2 <= is_b.sum() <= len(block) - 2:
                positions = _positions(expression.logs[block], is_b.astype(float), known[block], causes[block])
                found += [Stray(block[i], a if is_b[i] else b, at) for i, at in positions.items()]

    def distance(stray: Stray) -> float:
        return float(np.square(expression.logs[stray.sample] - expression.logs[codes == stray.towards].mean(0)).sum())

    # A sample of a third group can seem to belong to any group that lies that way. The nearest wins.
    found.sort(key=lambda stray: (stray.is_across, -distance(stray)))
    return list({stray.sample: stray for stray in found}.values())


def _rivals(logs: np.ndarray, codes: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of levels worth comparing: each level with the two whose centres are nearest to any of its samples."""
    levels = np.unique(codes[codes >= 0])
    if len(levels) <= 4:
        return list(combinations(levels.tolist(), 2))
    members = codes == levels[:, None]
    centres = members @ logs / members.sum(axis=1, keepdims=True)
    distance = (logs**2).sum(axis=1) - 2 * centres @ logs.T + (centres**2).sum(axis=1)[:, None]
    # Without its own help, a sample is further from its group's centre by size / (size - 1).
    size = members.sum(axis=1)
    own = (distance * members * (size / np.maximum(size - 1, 1))[:, None] ** 2).sum(axis=0)
    other = np.where(members, np.inf, distance)
    rival, doubt = levels[other.argmin(axis=0)], own / (other.min(axis=0) + 1e-9)
    doubtful = [i for i in np.argsort(-doubt) if codes[i] >= 0 and doubt[i] > 0.5]
    pairs = dict.fromkeys((int(min(codes[i], rival[i])), int(max(codes[i], rival[i]))) for i in doubtful)
    return list(pairs)[: max(6, len(codes) // 20)]


def _positions(logs: np.ndarray, labels: np.ndarray, known: np.ndarray, causes: np.ndarray) -> dict[int, float]:
    """Of the samples that clearly do not lie with their own group, where two groups are labelled 0 and 1."""
    rest = complement(known)
    if rest.shape[1] < 3 or np.square(rest.T @ labels).sum() < 1e-6:
        return {}
    inverse = precision(logs, known)
    best = _likeliest(inverse, rest, labels)
    has_a_cause = any(not np.intersect1d(cause[best == 0], cause[best == 1]).size for cause in causes.T)
    if (best != labels).any() and (has_a_cause or _is_vouched_for(logs, rest, labels, best)):
        best = labels
    errors, weights = inverse @ best / inverse.diagonal().clip(1e-12), inverse.diagonal().clip(0)
    suspects = best != labels
    position, z = _standardised(errors, weights, labels, best, suspects)
    suspects |= (position > BETWEEN) & (z > MIXED_Z / 2)
    if not (z[suspects] > WRONG_Z / 2).any() or min(np.bincount(best[~suspects].astype(int), minlength=2)) < 2:
        return {}

    errors, weights = _cross_fitted(logs, best, known, suspects)
    position, z = _standardised(errors, weights, labels, best, suspects)
    moved = (best != labels) & (position > ACROSS)
    # Among few samples the errors' scale is uncertain, and a hidden batch is often one swap away from the labels.
    wrong_z, mixed_z = np.maximum([WRONG_Z, MIXED_Z], -stdtrit(rest.shape[1] - 1, [5e-4, 5e-5]))
    across = moved & (z > wrong_z)
    # Where one sample has surely crossed over, another is likely to have gone the other way.
    across |= moved & np.isin(1 - labels, labels[across]) & (z > PARTNER_Z)
    between = (position > BETWEEN) & (position <= ACROSS) & (z > mixed_z) & (z * (1 - position) > 3 * position)
    named = suspects & (across | between)
    # Suspects that fall short count against the groups' clarity, or dropping the worst would make any groups clear.
    if np.sqrt(np.average(position[~named] ** 2, weights=weights[~named] + 1e-12)) > CLEAR:
        return {}
    found = np.flatnonzero(named)
    if len(found) > 1 and (between & suspects).any():
        # A mixture draws the sample that is in it towards the other group, so the rest are judged without it.
        mixed = int(np.argmax(z * (between & suspects)))
        others = np.delete(np.arange(len(labels)), mixed)
        again = _positions(logs[others], labels[others], known[others], causes[others])
        return {mixed: float(position[mixed])} | {int(others[i]): at for i, at in again.items()}
    return {int(i): float(position[i]) for i in found}


def _is_vouched_for(logs: np.ndarray, rest: np.ndarray, labels: np.ndarray, other: np.ndarray) -> bool:
    """Whether some genes follow the recorded labels, as a narrow effect does beside a larger hidden split."""
    values, choices = rest.T @ logs, rest.T @ np.c_[labels, other]
    squares = np.einsum("sg,sg->g", values, values) - (choices.T @ values) ** 2 / (choices**2).sum(axis=0)[:, None]
    squares += np.median(squares.min(axis=0)) / len(values) + 1e-12
    evidence = len(values) / 2 * np.log(squares[1] / squares[0])
    return (evidence > DECISIVE).sum() >= max(VOUCHING[0], VOUCHING[1] * (evidence < -DECISIVE).sum())


def _standardised(
    errors: np.ndarray, weights: np.ndarray, labels: np.ndarray, best: np.ndarray, suspects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far each sample lies from its recorded group towards the other, as a share and in standard errors."""
    position = (best - errors - labels) * (1 - 2 * labels)
    squares = errors**2 * weights
    # A sample is measured by the others' errors, and by its own only where its label was corrected.
    counted = ~suspects | (best != labels) & (position > ACROSS)
    own = counted & ~suspects
    scale = (squares[counted].sum() - squares * own) / np.maximum(counted.sum() - own, 1)
    return position, position * np.sqrt(weights / (scale + 1e-12))


def _likeliest(inverse: np.ndarray, rest: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labels after the changes, of one or two at a time, that most lower Wilks' lambda."""
    labels, n, df = labels.copy(), len(labels), rest.shape[1]
    residual, single = rest @ rest.T, np.eye(n, dtype=bool)

    def after(form: np.ndarray, step: np.ndarray) -> np.ndarray:
        """x'Fx after changing labels i and j, or i alone on the diagonal, as a multiple of its value now."""
        change = 2 * step * (form @ labels) + form.diagonal()
        both = np.where(single, change, change[:, None] + change + 2 * np.outer(step, step) * form)
        return (1 + both / (labels @ form @ labels)).clip(1e-9)

    for _ in range(max(1, n // 8)):
        step = 1 - 2 * labels
        size = labels.sum() + np.where(single, step, step[:, None] + step)
        left = after(residual, step)
        gain = df / 2 * np.log(left / after(inverse, step)) - np.where(single, COST_OF_ONE, COST_OF_TWO)
        # Labels that the other columns of the design all but explain are no grouping of their own.
        gain[(size < 2) | (size > n - 2) | (left < 0.3)] = 0
        if gain.max() <= 0:
            break
        changed = np.unique(np.unravel_index(gain.argmax(), gain.shape))
        labels[changed] += step[changed]
    return labels


def _cross_fitted(
    logs: np.ndarray, labels: np.ndarray, known: np.ndarray, suspects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Errors and their weights, with genes weighted by how well they part the groups in other, unsuspected samples."""
    errors, weights = np.zeros(len(labels)), np.zeros(len(labels))
    trusted = np.flatnonzero(~suspects)
    for fold in [np.flatnonzero(suspects), *(trusted[first::_FOLDS] for first in range(min(_FOLDS, len(trusted))))]:
        used = np.setdiff1d(trusted, fold)
        values, x = logs[used] - logs[used].mean(axis=0), labels[used] - labels[used].mean()
        explained = (x @ values) ** 2 / max(x @ x, 1e-9)
        squares, df = np.einsum("sg,sg->g", values, values) - explained, max(len(used) - 2, 1)
        variance = (squares + 3 * np.median(squares) / df) / (df + 3) + 1e-9
        inverse = precision(logs * np.sqrt(explained / (explained + 9 * variance) / variance), known)
        weights[fold] = inverse.diagonal()[fold].clip(1e-12)
        errors[fold] = (inverse @ labels)[fold] / weights[fold]
        weights[fold] /= inverse.trace() + 1e-12  # each fold's genes have their own scale
    return errors, weights
