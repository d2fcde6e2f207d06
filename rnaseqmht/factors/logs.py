"""Log counts, on which the samples are studied. Arrays are (samples, genes)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_PRIOR_COUNT = 0.5  # added after normalising, so that a group of zeros has no residuals


@dataclass(frozen=True)
class LogCounts:
    values: np.ndarray  # natural logs of normalised counts
    expected: np.ndarray  # the count that the design's least-squares fit expects, with the prior count

    @classmethod
    def of(cls, counts: np.ndarray, offsets: np.ndarray, basis: np.ndarray) -> Self:
        """`basis` has orthonormal columns that span the design."""
        size = np.exp(offsets)
        values = np.log(counts / size + _PRIOR_COUNT)
        return cls(values, size * np.exp(basis @ (basis.T @ values)))

    @property
    def counting(self) -> np.ndarray:
        """The variance that counting alone gives each log."""
        return 1 / self.expected

    def take(self, genes: np.ndarray) -> Self:
        return type(self)(self.values.take(genes, axis=1), self.expected.take(genes, axis=1))
