"""Each gene's marginal likelihoods under both hypotheses, and the posterior of its effect, by the Laplace engine."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import fdtrc, ndtr, ndtri, stdtr

from rnaseqmht.evidence.effect_likelihood import EffectLikelihood, Estimate
from rnaseqmht.evidence.effect_prior import EffectPrior
from rnaseqmht.evidence.genome import ByGene, Genome
from rnaseqmht.evidence.laplace import Laplace, saturated
from rnaseqmht.evidence.model import Genes, Model
from rnaseqmht.evidence.paper_prior import PaperPrior
from rnaseqmht.evidence.quadrature import Placement, normalised
from rnaseqmht.evidence.variance_prior import LearntPrior
from rnaseqmht.parallel import Workers


@dataclass(frozen=True)
class Comparison:
    """The two hypotheses in full: all that an engine needs besides a gene's data.

    With a `threshold`, the alternative is the effect prior beyond it. The null is then the rest of that prior
    together with no effect at all, which has prior probability `null_share`.
    """

    model: Model
    variance_prior: LearntPrior | PaperPrior
    effect_prior: EffectPrior
    effects: np.ndarray  # (named effects, tested): natural-log fold changes from the tested coefficients
    threshold: float = 0.0  # on the one tested coefficient
    null_share: float = 0.5

    @cached_property
    def laplace(self) -> Laplace:
        return Laplace(self.model)

    def across_threshold(
        self, log_point: np.ndarray, log_within: np.ndarray, log_beyond: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log marginal likelihoods of the null and the alternative, from the likelihood at no effect and its
        integrals against the effect prior within and beyond the threshold."""
        prior, share = self.effect_prior, self.null_share
        beyond = max(prior.weights @ (2 * ndtr(-self.threshold / np.sqrt(prior.variances))), 1e-300)
        null = np.logaddexp(np.log(share) + log_point, np.log1p(-share) + log_within)
        return null - np.log1p(-(1 - share) * beyond), log_beyond - np.log(beyond)


@dataclass(frozen=True)
class Evidence(ByGene):
    log_ml_null: np.ndarray  # NaN where the fit failed
    log_ml_alternative: np.ndarray
    pvalue: np.ndarray
    z: np.ndarray  # the p-value's normal deviate, unsigned and finite
    df: np.ndarray
    mean: np.ndarray  # (named effects, genes) posterior under the alternative, in natural logs
    deviation: np.ndarray  # (named effects, genes)
    variances: np.ndarray  # (variances, genes) geometric posterior means

    @property
    def log_bf(self) -> np.ndarray:
        return self.log_ml_alternative - self.log_ml_null


def weigh_evidence(
    comparison: Comparison, genome: Genome, placement: Placement, genes: np.ndarray, workers: Workers
) -> Evidence:
    """The evidence of `genes`. `placement` covers the whole genome."""
    work = comparison.laplace.work * 3 * comparison.variance_prior.n_nodes()
    task = partial(_weigh_block, comparison)
    return Evidence.join(genome.map(task, genes, placement[genes], workers=workers, work=work, label="Testing genes"))


def _weigh_block(comparison: Comparison, genes: Genes, placement: Placement) -> Evidence:
    model, laplace, prior = comparison.model, comparison.laplace, comparison.variance_prior
    theta, log_weights = prior.nodes(genes, prior.place(laplace, genes, placement))
    # Placed nodes lie about their last, the centre. The paper's grid has none.
    corrected = len(log_weights) if isinstance(prior, PaperPrior) else 1
    null = normalised(laplace(genes, theta, corrected=corrected).log_likelihood + log_weights)[0]

    theta, log_weights = prior.nodes(genes, placement)
    variance = local_variance(comparison, genes, placement)
    fit = laplace(genes, theta, variance, corrected=corrected)
    likelihood = EffectLikelihood.from_fit(model, fit, theta, log_weights, variance)
    effect = comparison.effect_prior
    terms = np.array([likelihood.log_marginal(width) for width in effect.variances])
    terms += np.log(effect.weights)[:, None, None]
    alternative, shares = normalised(terms.reshape(-1, len(genes)))
    shares = shares.reshape(terms.shape)

    # The posterior is a mixture of normals over (components, nodes).
    spread = 1 / (1 / effect.variances[:, None, None, None] + likelihood.precision)
    centre = spread * (likelihood.precision * likelihood.value)
    to_effects = comparison.effects @ likelihood.axes
    mean = np.einsum("mkg,mikg->ig", shares, centre)
    between = np.einsum("mkg,mikg,mjkg->gij", shares, centre, centre) - mean.T[:, :, None] * mean.T[:, None]
    covariance = between + np.einsum("mkg,mikg->gi", shares, spread)[:, :, None] * np.eye(model.n_tested)
    deviation = np.sqrt(np.einsum("gei,gij,gej->eg", to_effects, covariance, to_effects))

    if comparison.threshold:
        size, root = np.abs(centre[:, 0]), np.sqrt(spread[:, 0])
        near, far = (comparison.threshold - size) / root, ndtr((-comparison.threshold - size) / root)
        within, beyond = ((shares * part).sum(axis=(0, 1)) for part in (ndtr(near) - far, ndtr(-near) + far))
        logs = alternative + np.log(np.maximum([within, beyond], 1e-300))
        null, alternative = comparison.across_threshold(null, *logs)

    estimate, constant = likelihood.estimate(), saturated(genes)
    return Evidence(
        null + constant,
        alternative + constant,
        *_pvalue(estimate, comparison.threshold),
        estimate.df,
        np.einsum("gei,ig->eg", to_effects, mean),
        deviation,
        np.exp((shares.sum(axis=0) * theta[: model.n_variances]).sum(axis=1)),
    )


def local_variance(comparison: Comparison, genes: Genes, placement: Placement) -> np.ndarray | float:
    """The variance of the one normal that acts on each gene as the whole effect prior does.

    Fitting under it expands the likelihood where the posterior lies, which matters at low counts.
    """
    effect = comparison.effect_prior
    if len(effect.variances) == 1:
        return effect.variances[0]
    theta, typical = placement.centre[:, None], effect.weights @ effect.variances
    fit = comparison.laplace(genes, theta, typical)
    likelihood = EffectLikelihood.from_fit(comparison.model, fit, theta, np.zeros(1), typical)
    terms = np.vstack([likelihood.log_marginal(width) for width in effect.variances])
    return 1 / ((1 / effect.variances) @ normalised(terms + np.log(effect.weights)[:, None])[1])


def _pvalue(estimate: Estimate, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The moderated t or F test and its normal deviate. Against a threshold, the tails beyond both its ends."""
    r, df = len(estimate.value), estimate.df
    t = np.sqrt((estimate.value**2 * estimate.precision).sum(axis=0))
    margin = threshold * np.sqrt(estimate.precision[0])
    pvalue = stdtr(df, margin - t) + stdtr(df, -margin - t) if threshold else fdtrc(r, df, t**2 / r)
    # Where the p-value underflows, the leading term of its expansion keeps the genes in order.
    z = np.where(pvalue > 1e-300, -ndtri(pvalue / 2), np.maximum(37.1, np.sqrt(df * np.log1p((t - margin) ** 2 / df))))
    return pvalue, z
