"""The compiled kernels against dense linear algebra."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from rnaseqmht.design.terms import RandomTerm
from rnaseqmht.model.kernels import layout, newton
from rnaseqmht.model.laplace import Laplace, saturated
from rnaseqmht.model.model import Genes, Model
from rnaseqmht.model.sampling.weights import Integral

N = 12
SUBJECT = RandomTerm("subject", np.arange(N) // 3, np.ones(N))
SLOPE = RandomTerm("slope", np.arange(N) % 2, np.linspace(-1, 1, N))
SERIES = RandomTerm("series", np.arange(N) % 6, np.ones(N), np.array([np.inf, 1, 2, np.inf, 0.5, 3]))
PAIR = [RandomTerm(f"pair {i}", np.arange(N) % 3, np.linspace(-1, 2, N) ** i, partners=i) for i in range(2)]
TRIPLE = [RandomTerm(f"triple {i}", np.arange(N) // 4, np.cos(i * np.arange(N)), partners=i) for i in range(3)]
TERMS = st.lists(st.sampled_from([[SUBJECT], [SLOPE], [SERIES], PAIR, TRIPLE]), unique_by=id, max_size=3).map(
    lambda runs: tuple(term for run in runs for term in run)
)


def problem(seed, random, n_genes=1, depth=3.0):
    rng, n = np.random.default_rng(seed), len(random[0].level) if random else N
    columns = np.c_[np.ones(n), rng.normal(size=(n, 5))]
    model = Model(columns, np.r_[np.inf, 4, 4, 1, 0, 0], random, rng.uniform(0.5, 2, n), 2, True)
    offsets = rng.normal(0, 0.3, (n, n_genes))
    counts = rng.poisson(np.exp(offsets + depth * rng.uniform(0.5, 2, n_genes))).astype(float)
    return model, Genes(counts, offsets, np.zeros(n_genes)), rng.normal(-1.5, 1, (model.n_parameters, 3, n_genes))


def dense_laplace(model, gene, theta, effect_variance):
    variances = np.exp(theta[: model.n_variances])
    blocks = [np.diag(model.variance[1:] + np.r_[0, 0, 0, 1, 1] * effect_variance)]
    partials = iter(np.tanh(theta[model.n_variances + len(model.autoregressive) :] / 2))
    for term, variance in zip(model.random, variances[1:], strict=True):
        correlation = np.eye(term.n_levels)
        for i in np.flatnonzero(np.isfinite(term.gap)) if term.gap is not None else []:
            rho, gap = model.rho(theta[model.n_variances]), term.gap[i]
            link = abs(rho) ** gap * np.sign(rho) ** np.floor(gap + 0.5)
            correlation[i, :i] = correlation[:i, i] = link * correlation[i - 1, :i]
        blocks.append(variance * correlation)
        if term.partners and term.name in ("pair 1", "triple 2"):
            run = range(term.partners + 1)
            r01, *rest = (next(partials) for _ in range(len(run) * term.partners // 2))
            among = np.array([[1, r01], [r01, 1]])
            if rest:  # the last is the correlation of terms 1 and 2, given term 0
                r02, r12 = rest[0], r01 * rest[0] + rest[1] * np.sqrt((1 - r01**2) * (1 - rest[0] ** 2))
                among = np.array([[1, r01, r02], [r01, 1, r12], [r02, r12, 1]])
            deviations = np.sqrt([block[0, 0] for block in blocks[-len(run) :]])
            blocks[-len(run) :] = [np.kron(among * np.outer(deviations, deviations), correlation)]
    proper = np.linalg.inv(block_diag(*blocks, np.diag(variances[0] * model.noise)))
    n = len(model.noise)
    precision = block_diag(0, proper)
    matrix = np.hstack(
        [model.columns, *(np.eye(t.n_levels)[t.level] * t.value[:, None] for t in model.random), np.eye(n)]
    )
    y, offset = gene.counts[:, 0], gene.offsets[:, 0]
    x = np.r_[np.log(y.mean()), np.zeros(len(proper))]
    for _ in range(50):
        mu = np.exp(offset + matrix @ x)
        hessian = matrix.T * mu @ matrix + precision
        x += np.linalg.solve(hessian, matrix.T @ (y - mu) - precision @ x)
    fit = (y * np.log(mu / np.maximum(y, 1e-300)) + y - mu).sum() - x @ precision @ x / 2
    return fit + (np.log(2 * np.pi) + np.linalg.slogdet(proper)[1] - np.linalg.slogdet(hessian)[1]) / 2


@given(st.integers(0, 1000), TERMS)
def test_the_sparse_kernel_is_laplaces_method(seed, random):
    model, gene, theta = problem(seed, random)
    exact = [dense_laplace(model, gene, theta[:, node, 0], 0.5) for node in range(3)]
    np.testing.assert_allclose(Laplace(model)(gene, theta, 0.5).log_likelihood[:, 0], exact, rtol=0, atol=0.02)


@pytest.mark.parametrize("n_batches", [5, 18, 27])
def test_many_crossed_levels_are_reordered_without_a_change(n_batches, monkeypatch):
    monkeypatch.setattr(newton, "TOLERANCE", 1e-6)
    rng, index = np.random.default_rng(n_batches), np.arange(90)
    slopes = [RandomTerm(f"pair {i}", index // 3, rng.normal(size=90) ** i, partners=i) for i in range(2)]
    model, gene, theta = problem(0, (RandomTerm("batch", rng.permutation(index) % n_batches, np.ones(90)), *slopes))
    exact = [dense_laplace(model, gene, theta[:, node, 0], 0.5) for node in range(3)]
    np.testing.assert_allclose(Laplace(model)(gene, theta, 0.5).log_likelihood[:, 0], exact, rtol=0, atol=1e-5)

    def modes():
        laplace, offsets = Laplace(model.without_effect()), gene.offsets.repeat(16, 1)
        at = laplace.transport(gene.counts[:, 0], offsets, theta[:, 0].repeat(16, 1), np.zeros((laplace.n_latent, 16)))
        return np.vstack(at.random)

    reordered = modes()
    monkeypatch.setattr(layout, "_FEW_LEVELS", np.inf)
    np.testing.assert_allclose(reordered, modes(), atol=1e-8)


@given(st.integers(0, 1000), TERMS)
def test_a_gene_does_not_depend_on_its_neighbours(seed, random):
    model, genes, theta = problem(seed, random, n_genes=21)
    laplace, only = Laplace(model), np.array([20, 3, 7])
    together, apart = laplace(genes, theta, 0.5, corrected=3), laplace(genes, theta[..., only], 0.5, only, corrected=3)
    np.testing.assert_array_equal(together.log_likelihood[:, only], apart.log_likelihood)


def test_the_correction_is_stirlings_for_one_rate():
    """With one flat intercept the exact likelihood is a gamma function, and Laplace's method is Stirling's formula."""
    model = Model(np.ones((4, 1)), np.array([np.inf]), (), None)
    gene, theta = Genes(np.array([[1.0], [0], [1], [1]]), np.zeros((4, 1)), np.zeros(1)), np.empty((0, 1, 1))
    plain, corrected = (Laplace(model)(gene, theta, corrected=k).log_likelihood + saturated(gene) for k in (0, 1))
    assert abs(corrected - np.log(2 / 4**3)) < 0.004 < 0.02 < abs(plain - np.log(2 / 4**3))


@given(st.integers(0, 1000), TERMS)
def test_the_transport_states_its_jacobian(seed, random):
    model, gene, theta = problem(seed, random, depth=0.7)
    laplace, step = Laplace(model.without_effect()), 1e-6
    deviates = np.random.default_rng(seed).normal(size=(laplace.n_latent, 1)) + step * np.eye(laplace.n_latent, 48)
    latent = laplace.transport(gene.counts[:, 0], gene.offsets.repeat(48, 1), theta[:, 0].repeat(48, 1), deviates)
    values = np.vstack([*latent.random, latent.coefficients, latent.log_mean])
    jacobian = (values[:, : laplace.n_latent] - values[:, -1:]) / step
    assert abs(np.linalg.slogdet(jacobian)[1] - latent.log_jacobian[-1]) < 1e-3


def test_pareto_k_finds_the_shape_of_the_tail():
    exponential = np.random.default_rng(0).exponential(size=100_000)
    light, heavy = Integral.from_weights(0.2 * exponential), Integral.from_weights(0.9 * exponential)
    assert abs(light.pareto_k - 0.2) < 0.1
    assert abs(heavy.pareto_k - 0.9) < 0.15
    assert abs(light.log_value - np.log(1 / 0.8)) < 3 * np.sqrt(light.variance)
    assert heavy.heavy_tailed
    assert not light.heavy_tailed


def test_only_the_run_that_compiles_says_so(tmp_path):
    script = "import rnaseqmht as m; m.fit(m.datasets.example(), '~ condition').bayes_factors(term='condition')"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True) for _ in range(2)]
    assert [(run.returncode, run.stderr.count(b"Compiling")) for run in runs] == [(0, 1), (0, 0)]
