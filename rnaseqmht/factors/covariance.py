"""How samples vary together across genes: noisy samples and hidden factors.

Log counts of a gene are taken to have covariance ``scale * (sum_t typical_t K_t + F diag(excess) F')`` across samples,
with a scale of the gene's own. K_0 is the diagonal of sample noise, the other K are the random terms, and F holds the
hidden factors. Arrays are (samples, genes).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from rnaseqmht.design.terms import RandomTerm
from rnaseqmht.factors.precision import Precision, Root, term_roots

MAX_FACTORS = 12
PRIOR_DF = 3  # how far a gene's scale is drawn to that of genes of like abundance
# Times the median sample's variance. A milder outlier is often the far end of a factor that the other samples have
# too, and in random splits of real samples, weighting it down caused false calls.
_NOISY = 10.0
_LOWEST_FLOOR = 0.2  # times the median eigenvalue
_ROUNDS = 4


@dataclass(frozen=True)
class SampleCovariance:
    noise: np.ndarray  # (samples,) the diagonal of K_0, without counting noise
    apparent_noise: np.ndarray  # (samples,) over the median sample's; measured only without factors
    typical: np.ndarray  # (1 + random terms,) variances, for a gene of scale 1
    factors: np.ndarray  # (samples, factors), orthonormal under `precision` and orthogonal to the design
    eigenvalues: np.ndarray  # (residual df,) of the residuals under `precision`; 1 is the floor that noise sets
    precision: Precision  # without the factors
    roots: list[Root]  # of the random terms' K
    scale: float  # of the median gene
    offsets: np.ndarray  # (samples,) the genes' mean residual: what normalisation missed

    @property
    def excess(self) -> np.ndarray:
        return self.eigenvalues[: self.factors.shape[1]] - 1

    def scaling(self, directions: np.ndarray) -> np.ndarray:
        """(directions, variances): times a gene's variances, this gives its scale along each unit direction."""
        dual = self.precision @ directions
        noise = self.precision.diagonal @ dual**2 / self.typical[0]
        return np.array([noise, *(((root.T @ dual) ** 2).sum(axis=0) for root in self.roots)]).T

    def whiten(self, tested: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Columns for the same test that are uncorrelated with `others` and equally precise, and the change of basis.

        A prior that is round in these columns does not depend on how the design was coded.
        """
        tested = _residuals(tested, others, self.precision)
        change = np.linalg.inv(np.linalg.cholesky(tested.T @ (self.precision @ tested))).T
        return tested @ change, change

    def projection(self, design: np.ndarray) -> Precision:
        """P, such that y'Py is the residual sum of squares given the design and the factors."""
        return self.precision.allowing(self.factors, self.excess).allowing(design)


def log_counts(counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.log(counts + 0.5) - offsets


def learn_covariance(
    counts: np.ndarray,
    offsets: np.ndarray,
    design: np.ndarray,
    random: tuple[RandomTerm, ...],
    most_factors: int,
    *,
    centre: bool,
) -> SampleCovariance:
    """Estimate the covariance from genes in order of abundance.

    Without factors, a sample that is far noisier than the rest gets less weight. With them it becomes a factor.
    """
    (n, n_genes), df = counts.shape, len(design) - design.shape[1]
    basis = np.linalg.qr(design)[0]
    logs = log_counts(counts, offsets)
    fitted = basis @ (basis.T @ logs)
    residuals, poisson = logs - fitted, 1 / (np.exp(fitted + offsets) + 0.5)
    roots = term_roots(random)
    noise, own, typical, missed = np.ones(n), np.ones(n), np.ones(1 + len(random)), np.zeros(n)
    squares = np.einsum("sg,sg->g", residuals, residuals)

    for done in range(_ROUNDS):
        # Tyler's estimator: each gene counts equally, whatever its scale.
        scale = moderated(squares, df)
        if centre:
            common = residuals @ (1 / scale) / ((1 + 20 / n_genes) * (1 / scale).sum())
            missed += common
            residuals -= common[:, None]
        weight = 1 / (scale * n_genes)

        for _ in range(2 if random else int(most_factors == 0)):
            # Move each variance by the ratio of the squares seen in its direction to those expected.
            projection = Precision.of(typical[0] * noise, roots, typical[1:]).allowing(design)
            dual = projection @ residuals
            seen, expected = dual**2 @ weight, projection.quadratic()
            ratios = [max(seen @ noise / (expected @ noise), 1e-12)]
            ratios += [((root.T @ dual) ** 2 @ weight).sum() / projection.quadratic(root).sum() for root in roots]
            typical = np.maximum(typical * ratios, 0.01 * typical @ ratios)
            if most_factors == 0:
                doubt = (1e-3 + 40 / n_genes) * expected.mean()  # also covers a sample that the design fits exactly
                own = noise * (seen / ratios[0] + doubt) / (expected + doubt)
                own /= np.median(own)
                # Weighting is needed to see how noisy a sample is, but only the worst keep their weight in the end.
                noise = own.clip(0.5, 100) ** (np.clip(2 * own / _NOISY - 2, 0, 1) if done >= _ROUNDS - 2 else 1)

        precision = Precision.of(typical[0] * noise, roots, typical[1:])
        dual = precision.allowing(design) @ residuals
        squares = np.einsum("sg,sg->g", residuals, dual)
        values, factors = _leading(residuals, dual, weight, design, precision, min(most_factors, df - 1))
        floor, k = _noise_floor(values, squares @ weight, df, n_genes)
        factors, eigenvalues = factors[:, :k], np.r_[values[:k] / floor, np.ones(df - k)]
        squares = (squares - (1 - 1 / eigenvalues[:k]) @ (factors.T @ dual) ** 2) / floor
        typical = typical * floor

    biological = np.maximum(typical[0] * noise - poisson @ weight, 0.3 * typical[0] * noise)
    return SampleCovariance(
        noise=np.where(noise > 1, np.maximum(biological / np.median(biological), 1), 1.0),
        apparent_noise=own,
        typical=np.r_[np.median(biological), typical[1:]],
        factors=np.sqrt(floor) * factors,
        eigenvalues=eigenvalues,
        precision=Precision.of(typical[0] * noise, roots, typical[1:]),
        roots=roots,
        scale=float(np.median(scale)),
        offsets=missed - missed.mean(),
    )


def moderated(squares: np.ndarray, df: int) -> np.ndarray:
    """Variances from sums of squares, drawn toward the median of neighbouring genes."""
    n_bins = max(1, len(squares) // 400)
    size = len(squares) // n_bins
    middle = np.partition(squares[: n_bins * size].reshape(n_bins, size), size // 2)[:, size // 2]
    trend = middle[np.minimum(np.arange(len(squares)) // size, n_bins - 1)] / df
    return np.maximum((squares + PRIOR_DF * trend) / (df + PRIOR_DF), 1e-10)


def _residuals(values: np.ndarray, design: np.ndarray, precision: Precision) -> np.ndarray:
    weighted = precision @ design
    return values - design @ np.linalg.solve(design.T @ weighted, weighted.T @ values)


def _leading(
    residuals: np.ndarray, dual: np.ndarray, weight: np.ndarray, design: np.ndarray, precision: Precision, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The k leading eigenvalues and vectors of the residuals' weighted covariance, in the metric of `precision`."""
    n, p = design.shape
    if k == 0:
        return np.empty(0), np.empty((n, 0))
    if n - p <= 6 * k:
        basis = np.linalg.qr(design, mode="complete")[0][:, p:]
    else:  # subspace iteration, from a start that does not depend on the order of the samples
        loadings = np.random.default_rng(0).standard_normal((len(weight), k + 10))
        for _ in range(4):
            basis = np.linalg.qr(np.c_[design, residuals @ (weight[:, None] * loadings)])[0][:, p:]
            loadings = dual.T @ basis
    basis = _residuals(basis, design, precision)
    loadings = basis.T @ dual
    values, vectors = eigh((loadings * weight) @ loadings.T, basis.T @ (precision @ basis), check_finite=False)
    return values[::-1][:k], basis @ vectors[:, ::-1][:, :k]


def _noise_floor(values: np.ndarray, total: float, df: int, n_genes: int) -> tuple[float, int]:
    """The mean of the eigenvalues that are only noise, and how many of the leading `values` stand above it."""
    edge = (1 + np.sqrt(df / n_genes)) ** 3  # noise alone spreads the eigenvalues about this far
    for k in range(len(values), -1, -1):
        floor = max((total - values[:k].sum()) / (df - k), 1e-3 * total / df, 1e-12)
        if k == 0 or values[k - 1] > edge * floor:
            break
    # Two near-copies of a sample leave one direction with next to no noise, which says nothing of the others.
    floor = max(floor, _LOWEST_FLOOR * float(np.median(np.r_[values[:k], np.full(df - k, floor)])))
    return floor, int((values[:k] > 1.001 * floor).sum())
