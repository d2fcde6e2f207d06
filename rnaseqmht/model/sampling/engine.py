"""Each gene's marginal likelihoods under both hypotheses, and their Monte Carlo error, by the PyMC engine."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rnaseqmht.model.bayes_factors import Comparison
from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.model import Genes
from rnaseqmht.model.quadrature import AdaptiveQuadrature
from rnaseqmht.model.sampling.density import log_density
from rnaseqmht.model.sampling.sampler import Sampler, Target
from rnaseqmht.model.tested_genes import ByGene, TestedGenes
from rnaseqmht.parallel import Workers

TARGET_ERROR = 0.0125  # draws are added until log_bf has this standard error
RELIABLE_ERROR = 0.05
MAX_DRAWS = 100_000  # for one integral
_WORK_PER_PROCESS = 4e9  # about five seconds


@dataclass(frozen=True)
class SampledEvidence(ByGene):
    log_ml_null: np.ndarray
    log_ml_alternative: np.ndarray
    log_bf_se: np.ndarray
    pareto_k: np.ndarray  # the largest among the integrals that matter
    reliable: np.ndarray

    @property
    def log_bf(self) -> np.ndarray:
        return self.log_ml_alternative - self.log_ml_null


def sample_evidence(
    comparison: Comparison, tested: TestedGenes, quadrature: AdaptiveQuadrature, workers: Workers, seed: int
) -> SampledEvidence:
    """The evidence of all these genes. The search for each starts from its nodes of `quadrature`."""
    task, work = partial(_sample_block, comparison, seed), (comparison.laplace.work + 500) * 5_000
    # Sampling makes many short calls from Python, so threads take turns. Processes cost seconds to start.
    if (n_processes := min(workers.n_jobs, int(len(tested) * work / _WORK_PER_PROCESS))) > 1:
        workers = replace(workers, n_jobs=n_processes, processes=True)
    return tested.map(task, np.arange(len(tested)), quadrature, workers=workers, work=work, label="Sampling genes")


def _sample_block(comparison: Comparison, seed: int, genes: Genes, quadrature: AdaptiveQuadrature) -> SampledEvidence:
    model, prior = comparison.model, comparison.variance_prior
    inner, alternative = Laplace(model.without_effect()), log_density(model, prior, comparison.effect_prior)
    regions: Sequence[tuple[float, float] | None] = [*comparison.regions] or [None]
    targets = [Target(comparison, inner, log_density(model, prior, None), False)]
    targets += [Target(comparison, inner, alternative, True, bounds) for bounds in regions]
    rows = []
    for i in range(len(genes)):
        gene = genes.take([i])
        # A stream that depends on the gene's counts alone, and not on its place in any list.
        rng = np.random.default_rng([seed, zlib.crc32(gene.counts.tobytes())])
        with np.errstate(all="ignore"):
            rows.append(_refine(comparison, gene, [Sampler(target, gene, quadrature[[i]], rng) for target in targets]))
    return SampledEvidence(*map(np.array, zip(*rows, strict=True)))


def _refine(comparison: Comparison, gene: Genes, samplers: list[Sampler]) -> tuple[float, float, float, float, bool]:
    """Add draws to whichever integral adds most to the error of log_bf, until that is small."""
    while True:
        integrals = [sampler.integral for sampler in samplers]
        null, alternative, shares = _combine(comparison, gene, np.array([integral.log_value for integral in integrals]))
        variances = shares**2 * [integral.variance for integral in integrals]
        matters, error = ~(shares < 0.01), np.sqrt(variances.sum())
        doubtful = matters & [integral.heavy_tailed for integral in integrals]
        wanted = doubtful if error <= TARGET_ERROR else variances >= TARGET_ERROR**2 / len(samplers)
        wanted &= [integral.n_draws < MAX_DRAWS for integral in integrals]
        if not wanted.any():
            k = max(integral.pareto_k for integral, counts in zip(integrals, matters, strict=True) if counts)
            return null, alternative, error, k, error <= RELIABLE_ERROR and not doubtful.any()
        gains = variances / [integral.n_draws for integral in integrals]
        samplers[np.argmax(np.where(wanted, gains, -1))].add_draws()


def _combine(comparison: Comparison, gene: Genes, logs: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The two log marginal likelihoods, and the share of each integral in its own."""
    if not comparison.threshold:
        return logs[0], logs[1], np.ones(2)
    beyond = np.logaddexp(logs[2], logs[3])
    null, alternative = np.ravel(comparison.across_threshold(gene, logs[0], logs[1], beyond))
    at_zero = np.exp(comparison.across_threshold(gene, logs[0], np.array(-np.inf), beyond)[0] - null)
    return float(null), float(alternative), np.r_[at_zero, 1 - at_zero, np.exp(logs[2:] - beyond)]
