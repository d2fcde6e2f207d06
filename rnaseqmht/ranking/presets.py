"""The two presets: how each turns a design and a hypothesis into the models that the engines compare."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import null_space, orth

from rnaseqmht.counts import factors
from rnaseqmht.counts.normalise import ascending, enough_reads
from rnaseqmht.design.build import Design
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.errors import InputError
from rnaseqmht.evidence.bayes_factors import Comparison
from rnaseqmht.evidence.effect_prior import EffectPrior, FirstLook, fit_mixture
from rnaseqmht.evidence.effect_likelihood import EffectLikelihood
from rnaseqmht.evidence.genome import Genome
from rnaseqmht.evidence.laplace import Laplace
from rnaseqmht.evidence.model import Genes, Model
from rnaseqmht.evidence.paper_prior import COEFFICIENT_VARIANCE, PaperPrior
from rnaseqmht.evidence.quadrature import Placement
from rnaseqmht.evidence.variance_prior import LearntPrior, learn_prior
from rnaseqmht.parallel import Workers
from rnaseqmht.ranking.offsets import Offsets

_VAGUE = 100.0  # the variance, in squared natural logs, of a fixed effect that is not tested
_WIDE = 4.0  # and of the tested effect, before its prior has been learnt
_COVARIANCE_GENES = 4000
_MIXTURE_GENES = 5000


@dataclass(frozen=True)
class Prepared:
    """A hypothesis, ready for an engine."""

    comparison: Comparison
    genome: Genome  # with the offsets as this test refined them
    hidden_factors: np.ndarray  # (samples, factors)
    context: dict[str, float]  # facts for the calibrated network

    def facts(self, evidence):
        return self.context


def _genome(counts: np.ndarray, tested: np.ndarray, offsets: Offsets) -> Genome:
    if not tested.any():
        raise InputError(
            "No gene has enough reads to test. Check that these are raw counts of whole samples; sum single cells "
            "with mht.pseudobulk."
        )
    mean = np.einsum("s,sg->g", np.exp(-offsets.by_sample), counts) / len(counts)
    order = ascending(counts, mean)
    order = order[tested[order]]
    return Genome(counts, order, np.log(mean[order]), offsets.by_sample, offsets.by_gene, np.full(len(order), -1))


def _split(design: Design, hypothesis: Hypothesis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The design's columns, without the intercept, as (untested, tested), and the named effects from the latter."""
    rows, columns = hypothesis.matrix[:, 1:], design.matrix[:, 1:]
    tested = np.linalg.pinv(rows) if len(rows) == 1 else orth(rows.T)
    return columns @ null_space(rows), columns @ tested, rows @ tested


@dataclass(frozen=True)
class PaperPreset:
    """The publication's model: no noise, no hidden factors, fixed priors."""

    design: Design
    genome: Genome
    prior: PaperPrior
    placement: Placement

    @classmethod
    def learn(cls, counts: np.ndarray, design: Design, offsets: Offsets) -> Self:
        prior = PaperPrior.for_model(cls._model(design, design.matrix[:, 1:], 0))
        genome = _genome(counts, counts.any(axis=0), offsets)  # with no reads, a flat intercept has no posterior
        return cls(design, genome, prior, prior.first_placement(genome.abundance))

    @staticmethod
    def _model(design: Design, columns: np.ndarray, n_tested: int) -> Model:
        variance = np.r_[np.inf, np.full(columns.shape[1] - n_tested, COEFFICIENT_VARIANCE), np.zeros(n_tested)]
        scaling = np.zeros((len(variance), len(design.random)))
        return Model(np.c_[design.matrix[:, 0], columns], variance, scaling, design.random, None, n_tested, True)

    def prepare(self, hypothesis: Hypothesis, workers: Workers) -> Prepared:
        untested, tested, effects = _split(self.design, hypothesis)
        model = self._model(self.design, np.c_[untested, tested], tested.shape[1])
        effect_prior = EffectPrior(np.array([COEFFICIENT_VARIANCE]), np.ones(1))
        return Prepared(Comparison(model, self.prior, effect_prior, effects), self.genome, tested[:, :0], {})


@dataclass(frozen=True)
class CalibratedPreset:
    """The default model: offsets, log-normal noise, hidden factors, and priors learnt across genes."""

    design: Design
    genome: Genome
    prior: LearntPrior
    placement: Placement
    covariance: factors.SampleCovariance
    centre: bool  # whether a test may refine the offsets
    confounded: bool  # whether hidden factors are modelled

    @classmethod
    def learn(cls, counts: np.ndarray, design: Design, offsets: Offsets, most_factors: int, workers: Workers) -> Self:
        genome = _genome(counts, enough_reads(counts, offsets.by_sample, design.matrix), offsets)
        everyone = np.arange(len(genome))
        # The least expressed quarter says little about anything but counting noise.
        informative = genome.spread(_COVARIANCE_GENES * 4 // 3)
        chosen = genome.take(informative[len(informative) // 4 :])
        covariance = factors.learn_covariance(
            chosen.counts, chosen.offsets, design.matrix, design.random, most_factors, centre=offsets.estimated
        )
        genome = replace(genome, sample_offsets=genome.sample_offsets + covariance.offsets)
        find_wild = partial(_wild, factors.residual_projection(covariance, design.matrix), design.residual_df)
        wild = genome.map(find_wild, everyone, workers=workers, work=20.0 * len(counts))
        genome = replace(genome, wild=np.concatenate(wild))

        laplace = Laplace(_calibrated_model(design, covariance, design.matrix[:, 1:], covariance.factors))
        prior = learn_prior(laplace, genome, covariance.typical * covariance.scale, workers)
        start, work = prior.first_placement(genome.abundance), laplace.work * 3 * prior.n_nodes()
        blocks = genome.map(
            partial(prior.place, laplace), everyone, start, workers=workers, work=work, label="Fitting variances"
        )
        return cls(design, genome, prior, Placement.join(blocks), covariance, offsets.estimated, most_factors > 0)

    def prepare(self, hypothesis: Hypothesis, workers: Workers) -> Prepared:
        design, covariance, genome = self.design, self.covariance, self.genome
        untested, tested, effects = _split(design, hypothesis)
        # Tested columns that are uncorrelated with the rest and equally precise make the effect prior, and so every
        # result, independent of how the design was coded.
        tested = tested - (others := np.c_[design.matrix[:, 0], untested]) @ np.linalg.solve(
            others.T @ covariance.precision @ others, others.T @ covariance.precision @ tested
        )
        whitening = np.linalg.inv(np.linalg.cholesky(tested.T @ covariance.precision @ tested)).T
        tested, effects = tested @ whitening, effects @ whitening

        build = partial(_calibrated_model, design, covariance, untested, tested=tested)
        laplace, genes = Laplace(build(covariance.factors)), genome.spread(_MIXTURE_GENES)
        look = partial(
            _first_look, laplace, self.prior, covariance.scaling(tested).mean(axis=0), len(covariance.excess)
        )
        work = laplace.work * 2 * self.prior.n_nodes()
        looks = FirstLook.join(genome.map(look, genes, self.placement[genes], workers=workers, work=work))
        mixture = fit_mixture(
            looks, covariance.eigenvalues, design.residual_df, centre=self.centre, confounded=self.confounded
        )

        hidden = covariance.factors + tested @ mixture.shares.T
        model = build(hidden, confounding=mixture.confounding)
        offsets = genome.sample_offsets + tested @ mixture.shift
        comparison = Comparison(model, self.prior, mixture.prior, effects, null_share=mixture.null_share)
        return Prepared(comparison, replace(genome, sample_offsets=offsets - offsets.mean()), hidden, {})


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


def _wild(projection: np.ndarray, df: int, genes: Genes) -> np.ndarray:
    return factors.wild_counts(genes.counts, genes.offsets, projection, df)


def _first_look(
    laplace: Laplace, prior: LearntPrior, along: np.ndarray, n_factors: int, genes: Genes, placement: Placement
) -> FirstLook:
    model = laplace.model
    wide = _WIDE / (model.columns[:, -model.n_tested :] ** 2).mean()
    theta, log_weights = prior.nodes(genes, placement)
    fit = laplace(genes, theta, wide)
    likelihood = EffectLikelihood.from_fit(model, fit, theta, log_weights, wide)
    estimate = likelihood.estimate()
    value = np.einsum("gij,jg->ig", likelihood.axes, estimate.value)
    variance = 1 / estimate.precision.mean(axis=0)
    variances = np.exp(placement.centre[: model.n_variances])
    hidden = slice(-model.n_tested - n_factors, -model.n_tested)
    loading_variance = 1 / (1 / (model.scaling[hidden] @ variances) + 1 / variance)
    return FirstLook(value, variance, estimate.df, along @ variances, fit.coefficients[hidden], loading_variance)
