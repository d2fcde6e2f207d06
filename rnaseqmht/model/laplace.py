"""The likelihood of the variance parameters, with every effect integrated out by Laplace's method."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import gammaln, xlogy

from rnaseqmht.model.kernels import draws, newton
from rnaseqmht.model.kernels.lanes import WIDTH
from rnaseqmht.model.kernels.layout import elimination_order, make_layout, make_work
from rnaseqmht.model.kernels.notice import announce_compilation
from rnaseqmht.model.model import Genes, Model

announce_compilation(newton.laplace)

_ROUGH = 0.12  # in place of the kernel's tolerance


@dataclass(frozen=True)
class Conditional:
    """The fit at each node of theta."""

    log_likelihood: np.ndarray  # (nodes, genes), less `saturated`; -inf where the fit failed
    converged: np.ndarray  # (nodes, genes)
    # The tested coefficients' likelihood, without their prior, is exp(score'b - b'information b / 2).
    information: np.ndarray  # (nodes, tested, tested, genes)
    score: np.ndarray  # (nodes, tested, genes)
    coefficients: np.ndarray  # (coefficients, genes) posterior modes at the last node


@dataclass(frozen=True)
class Latent:
    """Draws of all that Laplace's method integrates out."""

    random: list[np.ndarray]  # (levels, draws) for each term
    coefficients: np.ndarray  # (coefficients, draws)
    log_mean: np.ndarray  # (samples, draws); no rows where the model has no noise
    log_jacobian: np.ndarray  # (draws,) of the map from the deviates


def saturated(genes: Genes) -> np.ndarray:
    """The log likelihood when each count is its own mean. Leaving it out of the kernel keeps large counts exact."""
    y = genes.counts
    return (xlogy(y, y) - y - gammaln(y + 1)).sum(axis=0)


class Laplace:
    """A model, arranged for the kernel."""

    def __init__(self, model: Model) -> None:
        self.model = model
        n_samples, n_dense = model.columns.shape
        self._places = elimination_order(model)
        self._layout = make_layout(model, self._places)
        self.n_latent = len(self._layout.start) - 1 + n_samples * (model.noise is not None)
        # Roughly the multiplications in one fit of one gene.
        self.work = n_samples * (60 + n_dense**2 / 2) + float((np.diff(self._layout.start) ** 2).sum())

    def _parameters(self, theta: np.ndarray, effect_variance: np.ndarray | float) -> np.ndarray:
        """The kernels' (nodes, parameters, genes), with the last gene repeated to fill the lanes."""
        model, (_, n_nodes, n_genes) = self.model, theta.shape
        n_terms = len(model.random)
        padded = np.zeros((n_nodes, self._layout.n_parameters, -(-n_genes // WIDTH) * WIDTH))
        parameters = padded[:, :, :n_genes]
        variances = np.exp(theta[: model.n_variances].clip(-30, 12))
        parameters[:, int(model.noise is None) : 1 + n_terms] = variances.swapaxes(0, 1)
        for i, t in enumerate(model.autoregressive):
            parameters[:, 1 + n_terms + t] = model.rho(theta[model.n_variances + i])
        for i, entry in enumerate(_precisions(model, theta, variances[model.n_variances - n_terms :])):
            parameters[:, 1 + 2 * n_terms + i] = entry
        parameters[:, -1] = effect_variance
        padded[:, :, n_genes:] = parameters[:, :, -1:]
        return padded

    def __call__(
        self,
        genes: Genes,
        theta: np.ndarray,
        effect_variance: np.ndarray | float = 0.0,
        only: np.ndarray | None = None,
        *,
        corrected: int = 0,
        rough: bool = False,
    ) -> Conditional:
        """Fit at `theta`, (parameters, nodes, genes). With `only`, the other arguments cover just those genes.

        The second-order correction for low counts costs about as much as a fit. `corrected` is the number of nodes
        at which to compute it: none, all, or 1 for the last node's to serve for all. A `rough` fit stops
        a Newton step sooner, which will do for a search but biases an integral.
        """
        layout, tested = self._layout, self.model.n_tested
        only = np.arange(len(genes)) if only is None else only
        parameters, work = self._parameters(theta, effect_variance), make_work(layout, tested)
        n_nodes, _, n_lanes = parameters.shape
        results = np.empty((n_nodes, 2 + len(work.kept), n_lanes))
        coefficients, corrections = np.empty((len(layout.dense_prior), n_lanes)), np.empty((corrected, n_lanes))
        tolerance, outputs = _ROUGH if rough else newton.TOLERANCE, (results, coefficients, corrections)
        newton.laplace(genes.counts, genes.offsets, only, parameters, layout, work, tolerance, *outputs)
        if corrected:
            results[:, 0] += corrections
        parameters, results, coefficients = (array[..., : len(only)] for array in (parameters, results, coefficients))
        # The kernel takes the prior's determinant from the variances alone.
        for run, root in zip(self.model.correlated, self.model.correlation_roots(theta), strict=True):
            results[:, 0] -= self.model.random[run[0]].n_levels * sum(np.log(row[-1]) for row in root)

        column, row = _triangle(tested)
        system = np.empty((n_nodes, tested + 1, tested + 1, len(only)))
        system[:, row, column] = system[:, column, row] = results[:, 2:]
        for i, prior in enumerate(layout.dense_prior[len(coefficients) - tested :]):
            system[:, i, i] -= 1 / (prior[0] + parameters[:, -1])
        converged = results[:, 1] < tolerance**2
        log_likelihood = np.where(converged, results[:, 0], -np.inf)
        if not converged.all():  # a failed fit may hold NaN, which must not reach what is learnt from all genes
            system = np.where(converged[:, None, None], system, 1e-9 * np.eye(tested + 1)[:, :, None])
            coefficients = np.where(converged[-1], coefficients, 0.0)
        return Conditional(log_likelihood, converged, system[:, :-1, :-1], system[:, -1, :-1], coefficients)

    def transport(self, counts: np.ndarray, offsets: np.ndarray, theta: np.ndarray, deviates: np.ndarray) -> Latent:
        """One gene's effects, near their posterior if `deviates`, (`n_latent`, draws), are standard normal.

        `offsets` and `theta` have a column for each draw. The number of draws is a multiple of 16.
        """
        layout, values = self._layout, deviates.copy()
        x, log_mean = values[: len(layout.start) - 1], values[len(layout.start) - 1 :]
        parameters, log_jacobian = self._parameters(theta[:, None], 0.0)[0], np.empty(values.shape[1])
        draws.transport(counts, offsets, parameters, layout, make_work(layout, 0), x, log_mean, log_jacobian)
        return Latent([x[place] for place in self._places], x[len(layout.term) :], log_mean, log_jacobian)


def _precisions(model: Model, theta: np.ndarray, variances: np.ndarray) -> Iterator[np.ndarray]:
    """The upper triangle of each run of correlated terms' inverse covariance, row by row."""
    for run, root in zip(model.correlated, model.correlation_roots(theta), strict=True):
        inverse: list[list[np.ndarray]] = []  # of the covariance's Cholesky factor, by forward substitution
        for i, row in enumerate(root):
            before = [-sum(row[k] * inverse[k][j] for k in range(j, i)) / row[i] for j in range(i)]
            inverse.append([*before, 1 / (row[i] * np.sqrt(variances[run[i]]))])
        for a, b in combinations_with_replacement(range(len(run)), 2):
            yield np.sum([row[a] * row[b] for row in inverse[b:]], axis=0)


@cache
def _triangle(tested: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(tested, m=tested + 1)
