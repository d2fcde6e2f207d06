"""The prior on the tested effect."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class EffectPrior:
    """Under the alternative, the tested coefficients are N(0, variances[m] I) with probability weights[m].

    An effect that is small beside a gene's standard error could not be told from none. So a gene whose `resolution`
    is above the narrowest variance has all its variances raised by the difference.
    """

    variances: np.ndarray  # ascending
    weights: np.ndarray

    def widths(self, resolution: np.ndarray) -> np.ndarray:
        """(components, genes): the variances of genes with this resolution."""
        return self.variances[:, None] + np.maximum(resolution - self.variances[0], 0)
