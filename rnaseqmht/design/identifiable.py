"""The refusal of random terms whose variances and correlations the experiment cannot measure."""

import itertools
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse

from rnaseqmht.design.advice import UnfitDesign
from rnaseqmht.design.algebra import term_name
from rnaseqmht.design.formula import Formula, RandomSpec
from rnaseqmht.design.random import RandomEffects
from rnaseqmht.design.terms import RandomTerm

TOLERANCE = 1e-8


def check_identifiable(formula: Formula, random: RandomEffects, matrix: np.ndarray) -> None:
    """Refuse a term that leaves no trace in the residuals of the fixed effects, or the same trace as the others."""
    n_samples = len(matrix)
    terms = [RandomTerm("the noise", np.arange(n_samples), np.ones(n_samples))]
    owners: list[RandomSpec | str] = ["the noise"]
    pairs = [(0, 0)]  # of terms, for each variance and covariance
    for spec, own in random.terms.items():
        if problem := _plain_problem(spec, own, n_samples):
            raise UnfitDesign(f"{spec} {problem}.", random.simpler[spec])
        for term in own:
            pairs += [(len(terms) - back, len(terms)) for back in range(term.partners + 1)]
            owners += [spec] * (term.partners + 1)
            terms.append(term)

    overlap, known = overlaps(terms, pairs, matrix), [0]
    for i, ((a, b), owner) in enumerate(zip(pairs, owners, strict=True)):
        if isinstance(owner, str):
            continue
        if a == b and overlap[0, i] < TOLERANCE * n_samples:
            raise _already_fixed(formula, owner, random.simpler[owner])
        if terms[b].gap is not None:  # its correlations set it apart from the noise and the other terms
            continue
        shares = np.linalg.solve(overlap[np.ix_(known, known)], overlap[known, i])
        if overlap[i, i] - shares @ overlap[known, i] < TOLERANCE * max(overlap[i, i], 1):
            rivals = dict.fromkeys(owners[j] for j, share in zip(known, shares, strict=True) if abs(share) > 1e-6)
            others = " and ".join(str(rival) for rival in rivals if rival != owner)
            problem = f"cannot be told from {others}" if others else "has effects that cannot be told apart"
            within = f", at several values of {', '.join(map(term_name, owner.slopes))}" * bool(owner.slopes)
            raise UnfitDesign(
                f"{owner} {problem}: that would take more samples for each {owner.grouping}{within}, or another "
                "grouping.",
                random.simpler[owner],
            )
        known.append(i)


def _plain_problem(spec: RandomSpec, terms: list[RandomTerm], n_samples: int) -> str | None:
    if not terms:
        return "is zero for every sample"
    term = terms[0]
    if term.gap is not None and np.isinf(term.gap).all():
        return f"needs more than one {spec.time}" + (f" for some {spec.grouping}" if spec.groups else "")
    if spec.groups and term.n_levels == 1:
        return f"needs more than one {spec.grouping}, but all samples have the same"
    if term.gap is None and term.n_levels == n_samples:
        return f"cannot be told from the noise, which the model already has: each {spec.grouping} has one sample"
    return None


def _already_fixed(formula: Formula, spec: RandomSpec, simpler: list[Formula]) -> UnfitDesign:
    grouping = {key.column for key in spec.groups}
    same = [fixed for fixed in formula.fixed if {key.column for key in fixed} <= grouping | {spec.time}]
    return UnfitDesign(
        f"{spec} cannot be told from the fixed effects, because {' + '.join(map(term_name, formula.fixed))} "
        f"already fits every level of {spec.grouping or spec.time}. "
        + (
            "A grouping is either fixed or random."
            if same
            else "Its levels are not replicated within groups, so without it a difference between them "
            "is credited to the fixed effects."
        ),
        [*(formula.without(fixed) for fixed in same if spec.time is None), *simpler],
    )


def overlaps(terms: Sequence[RandomTerm], pairs: list[tuple[int, int]], matrix: np.ndarray) -> np.ndarray:
    """trace(M Ki M Kj), where M removes the fixed effects and K = (Za Zb' + Zb Za') / 2 for a pair (a, b).

    With M = I - QQ', Za'M Zc is Za'Zc - (Za'Q)(Zc'Q)'. Products of two are expanded, so that nothing dense is levels by
    levels.
    """
    q = np.linalg.qr(matrix)[0]
    z = [sparse.csr_array((term.value, (term.level, np.arange(len(matrix))))) for term in terms]
    fitted = [zi @ q for zi in z]
    cross, inner = cache(lambda a, c: z[a] @ z[c].T), cache(lambda a, b: fitted[a].T @ fitted[b])

    @cache
    def product(a: int, b: int, c: int, d: int) -> float:
        """The sum of the entries of Za'M Zc times those of Zb'M Zd."""
        mixed = np.vdot(fitted[b], cross(a, c) @ fitted[d]) + np.vdot(fitted[a], cross(b, d) @ fitted[c])
        return (cross(a, c) * cross(b, d)).sum() - mixed + np.vdot(inner(a, b), inner(c, d))

    overlap = np.empty((len(pairs), len(pairs)))
    for (i, (a, b)), (j, (c, d)) in itertools.combinations_with_replacement(enumerate(pairs), 2):
        overlap[i, j] = overlap[j, i] = (product(a, b, c, d) + product(a, b, d, c)) / 2
    return overlap
