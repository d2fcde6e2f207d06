"""The prior on the tested effect."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class EffectPrior:
    """Under the alternative, the tested coefficients are N(0, variances[m] I) with probability weights[m]."""

    variances: np.ndarray
    weights: np.ndarray
