"""The default preset."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from rnaseqmht.analysis.offsets import Offsets
from rnaseqmht.analysis.presets.prepared import Prepared, ordered_genome, split_design
from rnaseqmht.analysis.presets.reach import measure_reach
from rnaseqmht.counts.normalise import enough_reads
from rnaseqmht.design.build import Design
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.factors import covariance as factors
from rnaseqmht.factors.outliers import wild_counts
from rnaseqmht.factors.precision import Precision
from rnaseqmht.model.bayes_factors import Comparison
from rnaseqmht.model.effect_likelihood import EffectLikelihood
from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.model import Genes, Model
from rnaseqmht.model.quadrature import AdaptiveQuadrature
from rnaseqmht.model.tested_genes import TestedGenes
from rnaseqmht.model.variance_prior import LearntPrior
from rnaseqmht.parallel import Workers
from rnaseqmht.priors.effects import EffectEstimates, fit_mixture
from rnaseqmht.priors.variances import learn_prior

_VAGUE = 100.0  # the variance, in squared natural logs, of a fixed effect that is not tested
_WIDE = 4.0  # and of the tested effect, before its prior has been learnt
_COVARIANCE_GENES = 4000
_MIXTURE_GENES = 5000
_FEWEST_FOR_FACTORS = 150  # genes; with fewer, the factors would mostly be each gene's own noise


@dataclass(frozen=True)
class Variances:
    """The full model, with or without hidden factors, and what all genes say of its variances."""

    model: Model
    prior: LearntPrior
    quadrature: AdaptiveQuadrature


@dataclass(frozen=True)
class CalibratedPreset:
    """The default model: offsets, log-normal noise, hidden factors, and priors learnt across genes.

    Whether hidden factors can be used depends on the hypothesis, so each form is fitted when a test first needs it.
    """

    design: Design
    genome: TestedGenes
    plain: factors.SampleCovariance
    factored: factors.SampleCovariance | None
    logs: np.ndarray  # (samples, informative genes) normalised log counts
    centre: bool  # whether a test may refine the offsets
    always_factors: bool
    fitted: dict[bool, Variances] = field(default_factory=dict)

    @classmethod
    def learn(
        cls, counts: np.ndarray, design: Design, offsets: Offsets, most_factors: int | None, workers: Workers
    ) -> Self:
        genome = ordered_genome(counts, enough_reads(counts, offsets.by_sample, design.matrix), offsets)
        # The least expressed quarter says little about anything but counting noise.
        spread = genome.spread(_COVARIANCE_GENES * 4 // 3)
        genes = genome.take(spread[len(spread) // 4 :])
        learn = partial(factors.learn_covariance, design=design.matrix, random=design.random)
        plain = learn(genes.counts, genes.offsets, most_factors=0, centre=offsets.estimated)
        refined = genes.offsets + plain.offsets[:, None]
        factored = None
        if most_factors != 0 and len(genes) >= _FEWEST_FOR_FACTORS:
            factored = learn(genes.counts, refined, most_factors=most_factors or factors.MAX_FACTORS, centre=False)

        genome = replace(genome, sample_offsets=genome.sample_offsets + plain.offsets)
        projection = (factored or plain).projection(design.matrix)
        find_wild = partial(_wild, projection, projection.quadratic(), design.residual_df)
        wild = genome.map(
            find_wild, np.arange(len(genome)), workers=workers, work=250.0 * len(counts), consecutive=True
        )
        genome, logs = replace(genome, wild=wild), factors.log_counts(genes.counts, refined)
        return cls(design, genome, plain, factored, logs, offsets.estimated, bool(most_factors))

    def variances(self, with_factors: bool, workers: Workers) -> Variances:
        if with_factors not in self.fitted:
            design, genome = self.design, self.genome
            covariance = self.factored if with_factors and self.factored else self.plain
            laplace = Laplace(_calibrated_model(design, covariance, design.matrix[:, 1:], covariance.factors))
            prior = learn_prior(laplace, genome, covariance.typical * covariance.scale, workers)
            quadrature = genome.map(
                partial(prior.place, laplace),
                np.arange(len(genome)),
                prior.first_quadrature(genome.abundance),
                workers=workers,
                work=laplace.work * 3 * prior.n_nodes(),
                label="Fitting variances",
            )
            self.fitted[with_factors] = Variances(laplace.model, prior, quadrature)
        return self.fitted[with_factors]

    def full_model(self, workers: Workers) -> tuple[Model, LearntPrior, AdaptiveQuadrature]:
        variances = self.variances(self.factored is not None, workers)
        return variances.model, variances.prior, variances.quadrature

    def prepare(self, hypothesis: Hypothesis, workers: Workers) -> Prepared:
        design, genome = self.design, self.genome
        untested, tested, effects = split_design(design, hypothesis)
        others = np.c_[design.matrix[:, 0], untested]
        reach = measure_reach(self.logs, others, tested, self.plain, self.factored, centre=self.centre)
        swept = reach.sweeping and not self.always_factors
        covariance = self.plain if self.factored is None or swept else self.factored
        with_factors = covariance is self.factored
        variances = self.variances(with_factors, workers)
        tested, whitening = covariance.whiten(tested, others)

        build = partial(_calibrated_model, design, covariance, untested, tested=tested)
        laplace, genes = Laplace(build(covariance.factors)), genome.spread(_MIXTURE_GENES)
        along = covariance.scaling(tested).mean(axis=0)
        look = partial(_first_look, laplace, variances.prior, along, len(covariance.excess))
        work = laplace.work * 2 * variances.prior.n_nodes()
        looks = genome.map(look, genes, variances.quadrature[genes], workers=workers, work=work)
        mixture = fit_mixture(looks, design.residual_df, centre=self.centre, confounded=with_factors)

        hidden = covariance.factors + tested @ mixture.shares.T
        model = build(hidden, confounding=max(mixture.confounding, 0.0))
        offsets = genome.sample_offsets + tested @ mixture.shift
        context = {
            "with_factors": float(with_factors),
            "swept": float(swept),
            "log_residual_df": np.log(design.residual_df),
            "log_tested": np.log(tested.shape[1]),
            "log_factor_strength": np.log((self.factored or self.plain).eigenvalues.mean()),
            "log_confounding": np.log((1 + mixture.confounding) * np.mean(1 / covariance.eigenvalues)),
            "log_inflation": np.log(reach.inflation),
            "plain_calls": np.sqrt(reach.calls),
            "log_unexplained": np.log(reach.unexplained),
            "log_chance": np.log(reach.chance + 1e-6),
        }
        return Prepared(
            Comparison(model, variances.prior, mixture.prior, effects @ whitening, null_share=mixture.null_share),
            replace(genome, sample_offsets=offsets - offsets.mean()),
            variances.quadrature,
            hidden,
            context,
            self.plain.apparent_noise,
        )


def _calibrated_model(
    design: Design,
    covariance: factors.SampleCovariance,
    untested: np.ndarray,
    hidden: np.ndarray,
    tested: np.ndarray | None = None,
    confounding: float = 0.0,
) -> Model:
    n = len(untested)
    tested = np.empty((n, 0)) if tested is None else tested
    untested = np.linalg.qr(np.c_[np.ones(n), untested])[0][:, 1:] * np.sqrt(n)
    variance = np.r_[np.inf, np.full(untested.shape[1], _VAGUE), np.zeros(hidden.shape[1] + tested.shape[1])]
    along = covariance.scaling(tested)
    scaling = np.vstack([
        np.zeros((1 + untested.shape[1], len(covariance.typical))),
        covariance.excess[:, None] * covariance.scaling(covariance.factors),
        np.broadcast_to(confounding * along.sum(axis=0) / max(len(along), 1), along.shape),
    ])  # fmt: skip
    columns = np.c_[np.ones(n), untested, hidden, tested]
    return Model(columns, variance, scaling, design.random, covariance.noise, tested.shape[1])


def _wild(projection: Precision, diagonal: np.ndarray, df: int, genes: Genes) -> np.ndarray:
    return wild_counts(genes.counts, genes.offsets, projection, diagonal, df)


def _first_look(
    laplace: Laplace,
    prior: LearntPrior,
    along: np.ndarray,
    n_factors: int,
    genes: Genes,
    quadrature: AdaptiveQuadrature,
) -> EffectEstimates:
    model = laplace.model
    wide = _WIDE / (model.columns[:, -model.n_tested :] ** 2).mean()
    theta, log_weights = prior.nodes(genes, quadrature)
    fit = laplace(genes, theta, wide)
    likelihood = EffectLikelihood.from_fit(model, fit, theta, log_weights, wide)
    estimate = likelihood.estimate()
    value = np.einsum("gij,jg->ig", likelihood.axes, estimate.value)
    variance = 1 / estimate.precision.mean(axis=0)
    variances = np.exp(quadrature.centre[: model.n_variances])
    hidden = slice(-model.n_tested - n_factors, -model.n_tested)
    loading_variance = 1 / (1 / (model.scaling[hidden] @ variances) + 1 / variance)
    return EffectEstimates(value, variance, estimate.df, along @ variances, fit.coefficients[hidden], loading_variance)
