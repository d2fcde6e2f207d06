"""Random terms as arrays, and the refusal of those whose variance the experiment cannot measure."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from rnaseqmht.design.columns import Factor, Variable
from rnaseqmht.design.expressions import quote
from rnaseqmht.design.formula import Formula, RandomSpec, UnfitDesign, term_name
from rnaseqmht.design.terms import RandomTerm
from rnaseqmht.errors import InputError

MAX_PARAMETERS = 5
TOLERANCE = 1e-8


def check_parameter_count(formula: Formula) -> None:
    count = sum(1 if spec.time is None else 2 for spec in formula.random)
    if count > MAX_PARAMETERS:
        raise InputError(
            f"The random terms have {count} variance or correlation parameters (an ar1 term has two), and the limit "
            f"is {MAX_PARAMETERS}. Leave some out, or make a grouping with few levels a fixed effect."
        )


def build_random(
    spec: RandomSpec, groups: Sequence[Factor], slope: Variable | None, times: np.ndarray | None, n_samples: int
) -> RandomTerm:
    """The arrays of one random term, from the columns that it names."""
    level = np.zeros(n_samples, dtype=np.int64)
    for group in groups:
        level = np.unique(level * len(group.levels) + group.codes, return_inverse=True)[1]
    if times is not None:
        visits, level = np.unique(np.column_stack([level, times]), axis=0, return_inverse=True)
        gap = np.where(np.diff(visits[:, 0], prepend=-1) == 0, np.diff(visits[:, 1], prepend=0), np.inf)
        steps = gap[np.isfinite(gap)]
        return RandomTerm(str(spec), level.ravel(), np.ones(n_samples), gap / np.median(steps) if steps.size else gap)
    if slope is None:
        return RandomTerm(str(spec), level, np.ones(n_samples))
    if len(slope.scale) > 1:
        grouping = ":".join(map(quote, spec.groups))
        raise InputError(
            f"{spec} needs one number a sample, but {slope.column} was read as {slope.reading}. For an effect of "
            f"{slope.column} that varies by {grouping}, write (1|{grouping}) + (1|{grouping}:{quote(slope.column)})."
        )
    value = slope.matrix[:, 0]
    return RandomTerm(str(spec), level, (value - value.mean()) / value.std() if isinstance(slope, Factor) else value)


def check_identifiable(formula: Formula, terms: Mapping[RandomSpec, RandomTerm], matrix: np.ndarray) -> None:
    """Refuse a term that leaves no trace in the residuals of the fixed effects, or the same trace as the others."""
    n_samples = len(matrix)
    for spec, term in terms.items():
        grouping = ":".join(spec.groups)
        if term.gap is not None and np.isinf(term.gap).all():
            problem = f"needs more than one {spec.time}" + (f" for some {grouping}" if grouping else "")
        elif spec.groups and term.n_levels == 1:
            problem = f"needs more than one {grouping}, but all samples have the same"
        elif term.gap is None and term.n_levels == n_samples:
            problem = f"cannot be told from the noise, which the model already has: each {grouping} has one sample"
        else:
            continue
        raise UnfitDesign(f"{spec} {problem}.", [formula.without(spec)])

    overlap = _overlaps(list(terms.values()), matrix)
    earlier: dict[int, str] = {0: "the noise"}
    for i, (spec, term) in enumerate(terms.items(), start=1):
        if overlap[0, i] < TOLERANCE * n_samples:
            same = [fixed for fixed in formula.fixed if {key.column for key in fixed} <= {*spec.groups, spec.time}]
            raise UnfitDesign(
                f"{spec} cannot be told from the fixed effects, because {' + '.join(map(term_name, formula.fixed))} "
                f"already fits every level of {':'.join(spec.groups) or spec.time}. "
                + (
                    "A grouping is either fixed or random."
                    if same
                    else "Its levels are not replicated within groups, so without it a difference between them "
                    "is credited to the fixed effects."
                ),
                [*(formula.without(fixed) for fixed in same if spec.time is None), formula.without(spec)],
            )
        if term.gap is not None:  # its correlations set it apart from the noise and the other terms
            continue
        known = list(earlier)
        shares = np.linalg.solve(overlap[np.ix_(known, known)], overlap[known, i])
        if overlap[i, i] - shares @ overlap[known, i] < TOLERANCE * overlap[i, i]:
            rivals = " and ".join(earlier[j] for j, share in zip(known, shares, strict=True) if abs(share) > 1e-6)
            raise UnfitDesign(
                f"{spec} cannot be told from {rivals}: that would take more samples for each {':'.join(spec.groups)}, "
                "or another grouping.",
                [formula.without(spec)],
            )
        earlier[i] = str(spec)


def _overlaps(terms: Sequence[RandomTerm], matrix: np.ndarray) -> np.ndarray:
    """trace(M Zi Zi' M Zj Zj') for the noise (first) and each term, where M removes the fixed effects.

    With M = I - QQ' this is |Zi'Zj - (Zi'Q)(Zj'Q)'|^2, expanded so that nothing dense is levels by levels.
    """
    rows = np.arange(len(matrix))
    q = np.linalg.qr(matrix)[0]
    noise = RandomTerm("noise", rows, np.ones(len(rows)))
    z = [sparse.csr_array((term.value, (term.level, rows))) for term in (noise, *terms)]
    fitted = [zi @ q for zi in z]
    inner = [a.T @ a for a in fitted]
    overlap = np.empty((len(z), len(z)))
    for i, j in itertools.combinations_with_replacement(range(len(z)), 2):
        cross = z[i] @ z[j].T
        square = cross.data @ cross.data - 2 * np.vdot(fitted[i], cross @ fitted[j]) + np.vdot(inner[i], inner[j])
        overlap[i, j] = overlap[j, i] = square
    return overlap
