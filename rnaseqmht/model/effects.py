"""Fold changes from a gene's tested coefficients."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.model import Genes, Model
from rnaseqmht.model.tested_genes import ByGene, TestedGenes
from rnaseqmht.parallel import Workers


@dataclass(frozen=True)
class Effects(ByGene):
    """Arrays of (effects of `read_effects`, genes), in natural logs."""

    mean: np.ndarray
    deviation: np.ndarray


@dataclass(frozen=True)
class _Variances(ByGene):
    theta: np.ndarray


def read_effects(readout: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and deviations of the named effects. Where there are several, a last row has their span.

    The span is the highest effect less the lowest, with zero counted among them. `readout` is (genes, effects,
    tested), `mean` is (tested, genes) and `covariance` is (genes, tested, tested).
    """
    effects, each = np.einsum("gei,ig->eg", readout, mean), np.arange(len(readout))
    if len(effects) > 1:
        high, low = effects.argmax(axis=0), effects.argmin(axis=0)
        top, bottom = effects[high, each], effects[low, each]
        span = (top >= 0)[:, None] * readout[each, high] - (bottom < 0)[:, None] * readout[each, low]
        readout, effects = np.hstack([readout, span[:, None]]), np.vstack([effects, top.clip(0) - bottom.clip(None, 0)])
    return effects, np.sqrt(((readout @ covariance) * readout).sum(axis=2).T)


def unshrunk_effects(
    model: Model, vague: float, readout: np.ndarray, theta: np.ndarray, tested: TestedGenes, workers: Workers
) -> Effects:
    """The fit at fixed (parameters, genes) `theta`, with the `vague` variance on the tested coefficients."""
    laplace = Laplace(model)
    task, genes = partial(_unshrunk_block, laplace, vague, readout), np.arange(len(tested))
    return tested.map(task, genes, _Variances(theta), workers=workers, work=3 * laplace.work)


def _unshrunk_block(laplace: Laplace, vague: float, readout: np.ndarray, genes: Genes, at: _Variances) -> Effects:
    fit, r = laplace(genes, at.theta[:, None], vague), laplace.model.n_tested
    precision = fit.information[0].transpose(2, 0, 1) + np.eye(r) / vague
    covariance = 1 / precision if r == 1 else np.linalg.inv(precision)
    mean, deviation = read_effects(
        np.broadcast_to(readout, (len(genes), *readout.shape)), fit.coefficients[-r:], covariance
    )
    return Effects(*(np.where(fit.converged[0], values, np.nan) for values in (mean, deviation)))
