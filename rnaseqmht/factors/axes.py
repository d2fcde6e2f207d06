"""Correlated random terms as independent ones, for the steps that model a typical gene.

Were their correlation ignored, each subject would look like a hidden factor, and removing those makes false calls.
"""

from dataclasses import replace

import numpy as np

from rnaseqmht.design.identifiable import overlaps
from rnaseqmht.design.terms import RandomTerm, correlated_runs
from rnaseqmht.factors.precision import term_roots


def principal_axes(
    random: tuple[RandomTerm, ...], logs: np.ndarray, basis: np.ndarray
) -> tuple[tuple[RandomTerm, ...], np.ndarray]:
    """The terms, turned so that they are uncorrelated in a typical gene, and the (terms, turned terms) rotation.

    The covariances are Rao's (1971) quadratic moment estimates from the (samples, genes) `logs`, in which each gene
    counts equally. `basis` has orthonormal columns that span the design.
    """
    rotation, n = np.eye(len(random)), len(logs)
    if not (runs := correlated_runs(random)):
        return random, rotation
    residuals = logs - basis @ (basis.T @ logs)
    residuals /= np.linalg.norm(residuals, axis=0) + 1e-12
    terms = [*(replace(term, gap=None) for term in random), RandomTerm("noise", np.arange(n), np.ones(n))]
    pairs = [(t - back, t) for t, term in enumerate(terms) for back in range(term.partners + 1)]
    sums = [root.T @ residuals for root in term_roots(tuple(terms[:-1]))] + [residuals]
    found = np.linalg.lstsq(overlaps(terms, pairs, basis), [np.vdot(sums[a], sums[b]) for a, b in pairs])[0]
    covariance = np.zeros((len(terms), len(terms)))
    covariance[tuple(zip(*pairs, strict=True))] = found
    for run in runs:
        block = np.ix_(run, run)
        rotation[block] = np.linalg.eigh(covariance[block] + covariance[block].T)[1]
    values = rotation.T @ np.array([term.value for term in random])
    return tuple(replace(term, value=value, partners=0) for term, value in zip(random, values, strict=True)), rotation
