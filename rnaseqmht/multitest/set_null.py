"""How far chance moves a gene set's score."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, softmax

UNUSUAL = 0.02  # the share of sets whose variance the usual ones say nothing about
_LOG_VARIANCES = np.arange(-0.5, 10, 0.3)


@dataclass(frozen=True)
class Scores:
    """Sums over each set's genes, divided by the root of their number."""

    effect: np.ndarray  # (sets, tested directions)
    chance: np.ndarray  # (sets,) the mean square of the same along the residual directions
    size: np.ndarray
    df: int
    effective_df: float  # of `chance`, which is a weighted mean
    by_gene: np.ndarray  # (genes, tested directions)
    typical: np.ndarray  # (tested directions,) the typical gene's score, where the mean gene's is 0
    excess: float = 0.0  # what the effects of random genes would add to the variance


@dataclass(frozen=True)
class NullLaw:
    """How far chance moves a set: a prior on its score's variance, which its residual scores then update.

    Most sets' variance is log-normal about a typical value. Some are far tighter than pathways usually are, so a
    share of the prior is flat in the logarithm: there the test is Student's on the residual scores alone. The values
    were fitted by maximum likelihood, for a given `trust`, to random splits of the training corpus and to simulated
    sets with factors of their own. ``benchmarks/gene_sets.py --tune`` repeats that on other splits, with more from
    quiet experiments, and finds typical variances about a quarter lower; the cautious values are kept.
    """

    inflation: float  # the typical variance for 100 genes, where independent genes would have 1
    growth: float  # it rises as this power of the set's size
    decay: float  # and falls as this power of the residual degrees of freedom, with which more is adjusted for
    spread: float  # of its logarithm
    trust: float  # the share of the residual scores' degrees of freedom that their heavy tails leave
    tail_df: float  # of the score itself

    def variances(self, scores: Scores) -> tuple[np.ndarray, np.ndarray]:
        """The posterior of each set's variance, with the excess added: values and weights, as (sets, nodes)."""
        typical = np.log(self.inflation * (scores.size / 100) ** self.growth / scores.df**self.decay).clip(0)
        usual = (
            np.exp(-(((_LOG_VARIANCES - typical[:, None]) / self.spread) ** 2) / 2) / self.spread / np.sqrt(2 * np.pi)
        )
        prior = (1 - UNUSUAL) * usual + UNUSUAL / np.ptp(_LOG_VARIANCES)
        df = np.reshape(self.trust * scores.effective_df, (-1, 1))
        log_likelihood = -df / 2 * (_LOG_VARIANCES + scores.chance[:, None] * np.exp(-_LOG_VARIANCES))
        weights = softmax(np.log(prior) + log_likelihood, axis=1)
        return np.exp(_LOG_VARIANCES) + np.reshape(scores.excess, (-1, 1)), weights

    def pvalues(self, scores: Scores) -> np.ndarray:
        (variances, weights), squares = self.variances(scores), (scores.effect**2).mean(axis=1, keepdims=True)
        return (weights * fdtrc(scores.effect.shape[1], self.tail_df, squares / variances)).sum(axis=1)


PLAIN = NullLaw(12.0, 1.1, 0.1, 1.05, 1.0, 99.0)
ADJUSTED = NullLaw(13.7, 0.66, 0.78, 0.93, 0.5, 30.0)
