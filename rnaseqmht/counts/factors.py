"""How samples vary together across genes: noisy samples, hidden factors and wild counts.

Log counts of a gene are taken to have covariance ``scale * (sum_t typical_t K_t + F diag(excess) F')`` across samples,
with a scale of the gene's own. K_0 is the diagonal of sample noise, the other K are the random terms, and F holds the
hidden factors. Arrays are (samples, genes).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import stdtrit

from rnaseqmht.design.terms import RandomTerm

MAX_FACTORS = 12
PRIOR_DF = 3  # how far a gene's scale is drawn to that of genes of like abundance
_ROUNDS = 4
# Times the median sample's variance. A milder outlier is often the far end of a factor that the other samples have
# too, and in random splits of real samples, weighting it down caused false calls.
_NOISY = 10.0
_LOWEST_FLOOR = 0.2  # times the median eigenvalue
_WILD_LEVEL = 1e-4  # the chance that an ordinary gene has a count flagged
_WILD_FOLD = 4.0


@dataclass(frozen=True)
class SampleCovariance:
    noise: np.ndarray  # (samples,) the diagonal of K_0
    apparent_noise: np.ndarray  # (samples,) over the median sample's; measured only without factors
    typical: np.ndarray  # (1 + random terms,) variances, for a gene of scale 1
    factors: np.ndarray  # (samples, factors), orthonormal under `precision` and orthogonal to the design
    excess: np.ndarray  # (factors,)
    eigenvalues: np.ndarray  # (residual df,) of the residuals under `precision`; 1 is the floor that noise sets
    precision: np.ndarray  # (samples, samples) the inverse covariance without the factors
    parts: tuple[np.ndarray, ...]  # typical_t K_t, with Poisson noise in the first
    scale: float  # of the median gene
    offsets: np.ndarray  # (samples,) the genes' mean residual: what normalisation missed

    def scaling(self, directions: np.ndarray) -> np.ndarray:
        """(directions, variances): times a gene's variances, this gives its scale along each unit direction."""
        dual = self.precision @ directions
        return np.array([(dual * (part @ dual)).sum(axis=0) for part in self.parts]).T / self.typical

    def whiten(self, tested: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Columns for the same test that are uncorrelated with `others` and equally precise, and the change of basis.

        A prior that is round in these columns does not depend on how the design was coded.
        """
        weighted = self.precision @ others
        tested = tested - others @ np.linalg.solve(others.T @ weighted, weighted.T @ tested)
        change = np.linalg.inv(np.linalg.cholesky(tested.T @ self.precision @ tested)).T
        return tested @ change, change

    def with_factors(self) -> np.ndarray:
        """The inverse covariance with the factors."""
        dual = self.precision @ self.factors
        return self.precision - (dual * (self.excess / (1 + self.excess))) @ dual.T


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
    patterns = [_pattern(term) for term in random]
    noise, own, typical = np.ones(n), np.ones(n), np.ones(1 + len(random))
    inverse, missed = np.eye(n), np.zeros(n)

    for done in range(_ROUNDS):
        # Tyler's estimator: each gene counts equally, whatever its scale.
        scale = moderated((residuals * (projected(inverse, design) @ residuals)).sum(axis=0), df)
        weight = 1 / scale
        common = centre * (residuals @ weight) / (weight.sum() + 20 * weight.mean())
        missed, residuals = missed + common, residuals - common[:, None]
        standardised = residuals / np.sqrt(scale * n_genes)

        for _ in range(2 if random else int(most_factors == 0)):
            projection = projected(_inverse(_covariance(noise, typical, patterns)), design)
            dual = projection @ standardised
            seen, expected = (dual**2).sum(axis=1), np.diag(projection)
            ratios = [seen @ noise / (expected @ noise)]
            ratios += [(dual * (pattern @ dual)).sum() / (projection * pattern).sum() for pattern in patterns]
            typical = np.maximum(typical * ratios, 1e-12)
            typical = np.maximum(typical, 0.01 * typical.sum())
            if most_factors == 0:
                doubt = (1e-3 + 40 / n_genes) * expected.mean()  # also covers a sample that the design fits exactly
                own = noise * (seen / max(ratios[0], 1e-12) + doubt) / (expected + doubt)
                own /= np.median(own)
                # Weighting is needed to see how noisy a sample is, but only the worst keep their weight in the end.
                noise = own.clip(0.5, 100) ** (np.clip(2 * own / _NOISY - 2, 0, 1) if done >= _ROUNDS - 2 else 1)

        root = np.linalg.cholesky(_covariance(noise, typical, patterns))
        whitened = solve_triangular(root, standardised, lower=True, check_finite=False)
        explained = np.linalg.qr(solve_triangular(root, design, lower=True))[0]
        whitened -= explained @ (explained.T @ whitened)
        values, vectors = _leading(whitened, min(most_factors, df - 1))
        total = (whitened**2).sum()
        edge = (1 + np.sqrt(df / n_genes)) ** 3  # noise alone spreads the eigenvalues about this far
        for k in range(len(values), -1, -1):
            floor = max((total - values[:k].sum()) / (df - k), 1e-3 * total / df, 1e-12)
            if k == 0 or values[k - 1] > edge * floor:
                break
        # Two near-copies of a sample leave one direction with next to no noise, which says nothing of the others.
        floor = max(floor, _LOWEST_FLOOR * np.median(np.r_[values[:k], np.full(df - k, floor)]))
        k = int((values[:k] > floor).sum())
        typical = typical * floor
        parts = (np.diag(typical[0] * noise), *(v * p for v, p in zip(typical[1:], patterns, strict=True)))
        counting = (poisson / scale).mean(axis=1)
        biological = np.maximum(typical[0] * noise - counting, 0.3 * typical[0] * noise)
        covariance = SampleCovariance(
            noise=np.where(noise > 1, np.maximum(biological / np.median(biological), 1), 1.0),
            apparent_noise=own,
            typical=np.r_[np.median(biological), typical[1:]],
            factors=np.sqrt(floor) * root @ vectors[:, :k],
            excess=values[:k] / floor - 1,
            eigenvalues=np.r_[values[:k] / floor, np.ones(df - k)],
            precision=cho_solve((root, True), np.eye(n)) / floor,
            parts=parts,
            scale=float(np.median(scale)),
            offsets=missed - missed.mean(),
        )
        inverse = covariance.with_factors()
    return covariance


def wild_counts(counts: np.ndarray, offsets: np.ndarray, projection: np.ndarray, df: int) -> np.ndarray:
    """For genes in order of abundance, the sample whose count the others cannot explain, or -1."""
    if df < 3:
        return np.full(counts.shape[1], -1)
    logs, genes = log_counts(counts, offsets), np.arange(counts.shape[1])
    dual = projection @ logs
    leverage = np.maximum(np.diag(projection), 1e-9 * projection.max())
    drop = dual**2 / leverage[:, None]  # in the sum of squares, if that count is left out
    worst = drop.argmax(axis=0)
    largest, error = drop[worst, genes], dual[worst, genes] / leverage[worst]
    scale = moderated((logs * dual).sum(axis=0) - largest, df - 1)
    seen = counts[worst, genes] + 0.5
    variance = scale / leverage[worst] + 1 / np.minimum(seen, seen * np.exp(-error))
    limit = -stdtrit(df - 1 + PRIOR_DF, _WILD_LEVEL / (2 * len(counts)))
    drop[worst, genes] = 0
    alone = drop.max(axis=0) < 0.8 * largest  # in a group of two, either count could be the wild one
    return np.where(alone & (error**2 > np.maximum(limit**2 * variance, np.log(_WILD_FOLD) ** 2)), worst, -1)


def _pattern(term: RandomTerm) -> np.ndarray:
    """The covariance across samples of a term with unit variance. An AR(1) term is given a typical correlation."""
    if term.gap is None:
        return np.equal.outer(term.level, term.level) * np.outer(term.value, term.value)
    time = np.cumsum(np.minimum(term.gap, 100))[term.level]
    return 0.7 ** np.minimum(np.abs(time[:, None] - time), 100)


def _covariance(noise: np.ndarray, typical: np.ndarray, patterns: list[np.ndarray]) -> np.ndarray:
    return sum((v * pattern for v, pattern in zip(typical[1:], patterns, strict=True)), np.diag(typical[0] * noise))


def _inverse(covariance: np.ndarray) -> np.ndarray:
    return cho_solve(cho_factor(covariance), np.eye(len(covariance)))


def projected(precision: np.ndarray, design: np.ndarray) -> np.ndarray:
    """P, such that y'Py is the generalised residual sum of squares."""
    weighted = precision @ design
    return precision - weighted @ np.linalg.solve(design.T @ weighted, weighted.T)


def moderated(squares: np.ndarray, df: int) -> np.ndarray:
    """Variances from sums of squares, drawn toward the median of neighbouring genes."""
    bins = np.array_split(squares, max(1, len(squares) // 400))
    trend = np.repeat([np.median(part) for part in bins], [len(part) for part in bins]) / df
    return np.maximum((squares + PRIOR_DF * trend) / (df + PRIOR_DF), 1e-10)


def _leading(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k leading eigenvalues and eigenvectors of matrix matrix', by subspace iteration when it is large."""
    basis = np.eye(len(matrix))
    if len(matrix) > 20 * (k + 1):
        basis = matrix @ np.random.default_rng(0).standard_normal((matrix.shape[1], k + 10))
        for _ in range(3):
            basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
        matrix = basis.T @ matrix
    values, vectors = np.linalg.eigh(matrix @ matrix.T)
    return values[::-1][:k], basis @ vectors[:, ::-1][:, :k]
