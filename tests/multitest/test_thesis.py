import numpy as np
import pytest

import rnaseqmht as mht
from rnaseqmht.multitest.networks.thesis import ThesisNetwork, count_weights


@pytest.mark.parametrize(
    ("m", "architecture", "published"),
    [
        (100, "dense", 5_150_850),
        (100, "convolutional", 2_650_870),
        (1000, "large_dense", 300_326_550),
        (1000, "large_convolutional", 2_808_846),
    ],
)
def test_weight_counts_are_the_published_ones(m, architecture, published):
    assert count_weights(m, architecture) == published


def test_the_matrix_and_its_variants_follow_the_equations():
    pvalues = np.array([0.3, 0.001, 0.9, 0.02])
    bounds = mht.lower_bound_bf(np.sort(pvalues))
    plain = bounds[None, :] / bounds[:, None]
    full = plain / plain.max()
    ranks = np.argsort(np.argsort(pvalues))
    np.testing.assert_allclose(mht.relative_evidence(pvalues, scaled=False), plain)
    for variant, expected in {
        "full": full,
        "diagonal": np.diag(bounds) / plain.max(),
        "off_diagonal": full - np.diag(np.diag(full)),
        "upper": np.triu(full, 1),
        "unsorted": full[np.ix_(ranks, ranks)],
    }.items():
        np.testing.assert_allclose(mht.relative_evidence(pvalues, variant=variant), expected)


def test_a_zero_pvalue_leaves_the_scaled_matrix_finite():
    matrix = mht.relative_evidence([0, 0.01, 1])
    assert matrix.max() == matrix[0, -1] == 1 and matrix.min() >= 0


def test_what_cannot_fit_in_memory_is_refused():
    with pytest.raises(mht.InputError, match="GB of memory"):
        ThesisNetwork(100_000, "dense")
    with pytest.raises(mht.InputError, match="GB of memory"):
        mht.relative_evidence(np.full(2_000_000, 0.5))


@pytest.mark.parametrize(
    ("architecture", "variant"), [("dense", "unsorted"), ("convolutional", "full"), ("large_convolutional", "upper")]
)
def test_networks_learn_save_and_classify(architecture, variant, tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.permuted(np.tile(np.arange(9) < 2, (120, 1)), axis=1)
    pvalues = rng.uniform(0.2, 1, truth.shape) * np.where(truth, 1e-4, 1)
    network = mht.train_thesis_network(pvalues[:100], truth[:100], architecture=architecture, variant=variant, epochs=8)
    network.save(tmp_path / "mine")
    scores = [mht.classify(pvalues=row, network=network)["probability"] for row in pvalues[100:]]
    assert mht.metrics.roc(truth[100:], scores).area > 0.9
    assert mht.classify(pvalues=pvalues[100], network=tmp_path / "mine")["probability"].equals(scores[0])
    with pytest.raises(mht.InputError, match="exactly 9 tests"):
        mht.classify(pvalues=pvalues[0, :8], network=network)


@pytest.mark.parametrize(
    ("problems", "options", "message"),
    [(5, {}, "at least 10 problems"), (10, {"architecture": "cnn"}, "choices"), (10, {"epochs": 0}, "at least 1")],
)
def test_bad_training_requests_are_refused(problems, options, message):
    with pytest.raises(mht.InputError, match=message):
        mht.train_thesis_network(np.full((problems, 4), 0.5), np.eye(problems, 4), **options)
