"""The likelihood of the variance parameters, with every effect integrated out by Laplace's method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from rnaseqmht.evidence.kernels import lanes, newton
from rnaseqmht.evidence.kernels.layout import make_layout
from rnaseqmht.evidence.model import Genes, Model

_PINNED = 1e-14  # the variance that holds a coefficient at zero


@dataclass(frozen=True)
class Conditional:
    """The fit at each node of theta."""

    log_likelihood: np.ndarray  # (nodes, genes), less `saturated`; -inf where the fit failed
    converged: np.ndarray  # (nodes, genes)
    # The tested coefficients' likelihood, without their prior, is exp(score'b - b'information b / 2).
    information: np.ndarray  # (nodes, tested, tested, genes)
    score: np.ndarray  # (nodes, tested, genes)
    coefficients: np.ndarray  # (coefficients, genes) posterior modes at the last node


def saturated(genes: Genes) -> np.ndarray:
    """The log likelihood when each count is its own mean. Leaving it out of the kernel keeps large counts exact."""
    y = genes.counts
    return (xlogy(y, y) - y - gammaln(y + 1)).sum(axis=0)


class Laplace:
    """A model, arranged for the kernel."""

    def __init__(self, model: Model) -> None:
        self.model = model
        n_samples, n_dense = model.columns.shape
        self._layout = make_layout(model.random, n_samples, n_dense)
        self._dense = np.vstack([model.columns.T, np.zeros((3, n_samples))]).copy(order="C")
        self._noise = np.zeros(n_samples) if model.noise is None else np.array(model.noise, float)
        self._variances = slice(int(model.noise is None), 1 + len(model.random))
        self._dense_prior = np.zeros((n_dense, 3 + 2 * len(model.random)))
        self._dense_prior[:, 0] = np.maximum(model.variance, _PINNED)
        self._dense_prior[:, 1:][:, self._variances] = model.scaling
        self._dense_prior[n_dense - model.n_tested :, -1] = 1
        # Roughly the multiplications in one fit of one gene.
        self.work = n_samples * (60 + n_dense**2 / 2) + float((np.diff(self._layout.start) ** 2).sum())

    def __call__(
        self, genes: Genes, theta: np.ndarray, effect_variance: np.ndarray | float = 0.0, only: np.ndarray | None = None
    ) -> Conditional:
        """Fit at `theta`, (parameters, nodes, genes). With `only`, the other arguments cover just those genes."""
        model, tested = self.model, self.model.n_tested
        only = np.arange(len(genes)) if only is None else only
        n_nodes, n_dense = theta.shape[1], len(self._dense_prior)
        parameters = np.zeros((n_nodes, self._dense_prior.shape[1] - 1, len(only)))
        parameters[:, self._variances] = np.exp(theta[: model.n_variances].clip(-30, 12)).swapaxes(0, 1)
        for t, logit in zip(model.autoregressive, theta[model.n_variances :], strict=True):
            parameters[:, 1 + len(model.random) + t] = model.rho(logit)
        parameters[:, -1] = effect_variance

        column, row = np.triu_indices(tested, m=tested + 1)
        results = np.empty((n_nodes, 2 + len(row), len(only)))
        coefficients = np.empty((n_dense, len(only)))
        scratch = lanes.empty(
            newton.SCRATCH_PER_SAMPLE * len(self._noise)
            + 2 * (len(self._layout.row) + len(self._layout.start))
            + parameters.shape[1]
            + results.shape[1]
        )
        newton.laplace(
            genes.counts, genes.offsets, only, parameters, self._layout, self._dense, self._dense_prior,
            self._noise, tested, scratch, results, coefficients,
        )  # fmt: skip

        system = np.empty((n_nodes, tested + 1, tested + 1, len(only)))
        system[:, row, column] = system[:, column, row] = results[:, 2:]
        for i, prior in enumerate(self._dense_prior[n_dense - tested :]):
            system[:, i, i] -= 1 / (prior[0] + prior[1:] @ parameters)
        converged = results[:, 1] < newton.TOLERANCE**2
        log_likelihood = np.where(converged, results[:, 0], -np.inf)
        return Conditional(log_likelihood, converged, system[:, :-1, :-1], system[:, -1, :-1], coefficients)
