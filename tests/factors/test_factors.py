import numpy as np
import pytest
from scipy.linalg import subspace_angles

from rnaseqmht.design.terms import RandomTerm
from rnaseqmht.factors import covariance as factors
from rnaseqmht.factors.outliers import wild_counts
from rnaseqmht.factors.precision import Precision, term_roots

N_GENES = 2000


def experiment(n, n_factors=0):
    """A design of two groups, the factors' scores, and deep log expression."""
    rng = np.random.default_rng(0)
    design, scores = np.c_[np.ones(n), np.arange(n) % 2], rng.normal(size=(n, n_factors))
    logs = 9 + np.c_[design, 0.3 * scores] @ rng.normal(0, 0.7, (2 + n_factors, N_GENES))
    return design, scores, logs + rng.normal(0, 0.2, (n, N_GENES))


def learn(logs, design, random=(), most_factors=factors.MAX_FACTORS, centre=False):
    return factors.learn_covariance(np.exp(logs), np.zeros_like(logs), design, random, most_factors, centre=centre)


@pytest.mark.parametrize(("n", "n_factors"), [(8, 0), (40, 0), (10, 1), (20, 3), (300, 2)])
def test_the_factors_and_their_number_are_found(n, n_factors):
    design, scores, logs = experiment(n, n_factors)
    found = learn(logs, design)
    assert found.factors.shape == (n, n_factors) and (found.excess > 0).all()
    assert found.typical[0] * found.scale == pytest.approx(0.2**2, rel=0.2)
    assert subspace_angles(np.c_[design, found.factors], np.c_[design, scores]).max() < 0.1
    dual = found.precision @ found.factors
    np.testing.assert_allclose(dual.T @ np.c_[found.factors, design], np.eye(n_factors, n_factors + 2), atol=1e-8)


def test_factors_respect_the_limit_and_leave_a_degree_of_freedom():
    design, _, logs = experiment(20, 5)
    assert len(learn(logs, design, most_factors=2).excess) == 2 and len(learn(logs[:4], design[:4]).excess) <= 1


def test_subjects_are_a_random_term_rather_than_factors():
    design, _, logs = experiment(16)
    subject = np.arange(16) // 2
    logs += np.random.default_rng(1).normal(0, 0.4, (8, N_GENES))[subject]
    found = learn(logs, design, (RandomTerm("(1|subject)", subject, np.ones(16)),))
    assert not len(found.excess) and found.typical[1] / found.typical[0] == pytest.approx(4, rel=0.25)


def test_only_a_far_noisier_sample_is_weighted_down():
    design, _, logs = experiment(12)
    logs[:2] += np.random.default_rng(1).normal(0, [[1.5], [0.25]], (2, N_GENES))
    found = learn(logs, design, most_factors=0)
    assert found.noise[0] > 20 and (found.noise[1:] == 1).all()
    assert found.apparent_noise[1] == pytest.approx(1 + (0.25 / 0.2) ** 2, rel=0.3)


def test_what_normalisation_missed_is_found():
    design, _, logs = experiment(8)
    missed = np.array([0.3, 0.1, -0.3, -0.1, 0, 0, 0, 0])
    assert learn(logs + missed[:, None], design, most_factors=0, centre=True).offsets == pytest.approx(missed, abs=0.02)


def test_whitened_columns_are_orthonormal_and_test_the_same_thing():
    design, scores, logs = experiment(12, 2)
    covariance = learn(logs, design)
    whitened, change = covariance.whiten(scores, design)
    np.testing.assert_allclose((covariance.precision @ whitened).T @ np.c_[whitened, design], np.eye(2, 4), atol=1e-9)
    np.testing.assert_allclose(np.linalg.lstsq(np.c_[scores, design], whitened, rcond=None)[0][:2], change, atol=1e-9)


@pytest.mark.parametrize(("n", "found"), [(4, False), (8, True), (30, True)])
def test_wild_counts_are_named_where_enough_samples_can_tell(n, found):
    design, _, logs = experiment(n)
    logs[3, :20] += np.tile([5, -5], 10)
    projection = Precision.of(np.ones(n), [], np.empty(0)).allowing(design)
    wild = wild_counts(np.exp(logs), np.zeros_like(logs), projection, projection.quadratic(), n - 2)
    assert (wild[:20] == (3 if found else -1)).all() and (wild[20:] >= 0).sum() <= 2


@pytest.mark.parametrize("few_levels", [0, 100])
def test_the_precision_operator_equals_the_dense_inverse(monkeypatch, few_levels):
    monkeypatch.setattr("rnaseqmht.factors.precision._FEW_LEVELS", few_levels)
    rng, subject = np.random.default_rng(0), np.arange(12) // 3
    time = np.tile([0, 0.5, 2.5], 4)
    series = RandomTerm("ar1", np.arange(12), np.ones(12), np.tile([np.inf, 0.5, 2], 4))
    slope = RandomTerm("slope", np.arange(12) % 2, rng.normal(size=12))
    diagonal, column = rng.uniform(1, 2, 12), rng.normal(size=(12, 1))
    covariance = np.diag(diagonal) + 2 * np.equal.outer(subject, subject) * 0.7 ** np.abs(time[:, None] - time)
    covariance += 3 * np.equal.outer(slope.level, slope.level) * np.outer(slope.value, slope.value)
    roots, dense = term_roots((series, slope)), np.linalg.inv(covariance + 4 * column @ column.T)
    precision = Precision.of(diagonal, roots, np.array([2, 3])).allowing(column, 4)
    np.testing.assert_allclose(precision @ np.eye(12), dense, atol=1e-12)
    np.testing.assert_allclose(precision.quadratic(), np.diag(dense))
    np.testing.assert_allclose(precision.quadratic(roots[1]), np.diag(roots[1].T @ dense @ roots[1]))
