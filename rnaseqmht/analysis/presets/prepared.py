"""What both presets make of a hypothesis, and the steps that they share."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space, orth
from scipy.special import expit, logit

from rnaseqmht.analysis.offsets import Offsets
from rnaseqmht.counts.normalise import ascending
from rnaseqmht.design.build import Design
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.errors import InputError
from rnaseqmht.model.bayes_factors import Comparison, Evidence
from rnaseqmht.model.quadrature import AdaptiveQuadrature
from rnaseqmht.model.tested_genes import TestedGenes
from rnaseqmht.priors.effects import mixture_weights

_DENSEST = 0.85  # the largest share of genes taken to have an effect: beyond it, tiny effects pass for certain ones
_SWEPT = (
    "This contrast moves the bulk of the genes, whether or not each can be called. Hidden factors cannot be told from "
    "so broad an effect, so none was removed. An unrecorded batch that matches the groups would look the same."
)
_DOUBTFUL = (
    "Many more genes differ before hidden factors are removed, as happens when a factor lines up with the groups by "
    "chance. If you expect the condition itself to move most genes, rerun with hidden_factors=0."
)


@dataclass(frozen=True)
class Prepared:
    """A hypothesis, ready for an engine."""

    comparison: Comparison
    genome: TestedGenes  # with the offsets as this test refined them
    quadrature: AdaptiveQuadrature  # of every gene's variances, under the full model
    hidden_factors: np.ndarray  # (samples, factors)
    context: dict[str, float]
    sample_noise: np.ndarray | float = 1.0  # each sample's, over the median sample's

    def notes(self, share_called: float) -> tuple[str, ...]:
        """What the reader should know of the hidden factors, given the share of tested genes called."""
        if self.context.get("swept"):
            return (_SWEPT,)
        hidden_calls = self.context.get("with_factors", 0) * self.context.get("plain_calls", 0) ** 2
        return (_DOUBTFUL,) * bool(hidden_calls > max(0.02, 2 * share_called))

    def facts(self, evidence: Evidence) -> dict[str, float] | None:
        """What the calibrated network is told of the fit, beside the sequence."""
        if not self.context or not len(log_bf := evidence.log_bf):
            return None
        likelihood = expit(np.array([-log_bf, log_bf]))
        share = min(mixture_weights(likelihood, np.array([0.8, 0.2]), rounds=30)[1], _DENSEST)
        return self.context | {
            "median_log_odds": float(np.median(log_bf) + logit(share)),
            "non_null_share": float(share),
            "log_df": float(np.log(np.median(evidence.df))),
            "threshold": float(self.comparison.threshold > 0),
        }


def ordered_genome(counts: np.ndarray, tested: np.ndarray, offsets: Offsets) -> TestedGenes:
    if not tested.any():
        raise InputError(
            "No gene has enough reads to test. Check that these are raw counts of whole samples; sum single cells "
            "with mht.pseudobulk."
        )
    mean = np.einsum("s,sg->g", np.exp(-offsets.by_sample), counts) / len(counts)
    order = ascending(counts, mean)
    order = order[tested[order]]
    return TestedGenes(counts, order, np.log(mean[order]), offsets.by_sample, offsets.by_gene, np.full(len(order), -1))


def split_design(design: Design, hypothesis: Hypothesis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The design's columns, without the intercept, as (untested, tested), and the named effects from the latter."""
    rows, columns = hypothesis.matrix[:, 1:], design.matrix[:, 1:]
    tested = np.linalg.pinv(rows) if len(rows) == 1 else orth(rows.T)
    return columns @ null_space(rows), columns @ tested, rows @ tested
