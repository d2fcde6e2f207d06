"""Tests in ascending order of evidence: what a network reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rnaseqmht.multitest.fit_summary import FitSummary
from rnaseqmht.multitest.sequence import finite_log_bf, sellke_log_bf


@dataclass(frozen=True, eq=False)
class Tests:
    """Every test of one problem, weakest first."""

    __test__ = False  # pytest would collect it by its name

    log_bf: np.ndarray  # finite and ascending
    pvalues: np.ndarray | None = None  # in the same order
    fit: FitSummary | None = None  # for the calibrated network only

    @cached_property
    def ascending_pvalues(self) -> np.ndarray:
        """The p-values in their own order, which is nearly or wholly the reverse of the tests'."""
        assert self.pvalues is not None
        return np.sort(self.pvalues[::-1], kind="stable")


@dataclass(frozen=True, eq=False)
class Ordering:
    """Where the sorted tests came from."""

    index: np.ndarray  # the input position of each sorted test
    starts: np.ndarray  # the sorted position at which each run of tied tests starts

    def first_of_ties(self, values: np.ndarray) -> np.ndarray:
        """Sorted values, with the first of each run of tied tests given to the whole run."""
        return np.repeat(values[self.starts], self._sizes()) if self._has_ties() else values

    def mean_of_ties(self, values: np.ndarray) -> np.ndarray:
        """Sorted values, with the mean of each run of tied tests given to the whole run."""
        if not self._has_ties():
            return values
        sizes = self._sizes()
        return np.repeat(np.add.reduceat(values, self.starts) / sizes, sizes)

    def restore(self, values: np.ndarray) -> np.ndarray:
        """Sorted values, back in the order of the input."""
        restored = np.empty_like(values)
        restored[self.index] = values
        return restored

    def _has_ties(self) -> bool:
        return len(self.starts) < len(self.index)

    def _sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.index))


def sort_tests(
    log_bf: np.ndarray | None, pvalues: np.ndarray | None, fit: FitSummary | None = None
) -> tuple[Tests, Ordering]:
    """Sort tests without missing values by Bayes factor, then by p-value. Tests equal in both are tied."""
    if log_bf is None:
        assert pvalues is not None
        # By p itself, since the bound is flat above 1/e.
        index = np.argsort(pvalues)[::-1]
        pvalues = pvalues[index]
        keys = [pvalues]
        log_bf = np.maximum.accumulate(sellke_log_bf(pvalues))  # rounding must not break the order
    else:
        index = np.argsort(log_bf)
        if pvalues is not None and (log_bf[index[1:]] == log_bf[index[:-1]]).any():
            index = np.lexsort((-pvalues, log_bf))
        pvalues = None if pvalues is None else pvalues[index]
        keys = [log_bf[index]] if pvalues is None else [log_bf[index], pvalues]
        log_bf = finite_log_bf(keys[0])
    differs = np.ones(len(index), dtype=bool)
    differs[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return Tests(log_bf, pvalues, fit), Ordering(index, np.flatnonzero(differs))
