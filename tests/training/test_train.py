import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import rnaseqmht as mht

DESIGN, CONTRAST = "~ condition + (1|patient)", ("condition", "treated", "control")


def inflated(seed, n=4000, share=0.1):
    """P-values from statistics whose null is half as wide again as the test supposes."""
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < share
    return truth, 2 * ndtr(-np.abs(rng.normal(6 * truth, 1.5)))


def outcomes(problems, **options):
    found = [mht.metrics.outcomes(truth, mht.classify(pvalues=p, **options)["significant"]) for truth, p in problems]
    return np.mean([each.fdp for each in found]), np.mean([each.power for each in found])


@pytest.fixture(scope="module")
def tuned():
    truth, pvalues = inflated(0)
    return mht.train_network(truth, pvalues=pvalues)


def test_fine_tuning_mends_an_inflated_null_on_fresh_data(tuned):
    fresh = [inflated(seed) for seed in range(1, 11)]
    fdr, power = outcomes(fresh, network=tuned)
    assert outcomes(fresh)[0] > 0.25 and fdr < 0.08 and power > 0.8


def test_the_share_of_effects_is_not_memorised(tuned):
    assert outcomes([inflated(seed, share=0.03) for seed in range(1, 11)], network=tuned)[0] < 0.1


def test_a_saved_network_gives_the_same_calls(tuned, tmp_path):
    tuned.save(path := tmp_path / "own.safetensors")
    pvalues = inflated(1)[1]
    calls = mht.classify(pvalues=pvalues, network=tuned)
    for network in path, mht.load_network(path):
        pd.testing.assert_frame_equal(mht.classify(pvalues=pvalues, network=network), calls, check_exact=True)


def test_a_network_trained_on_a_fit_serves_rank_genes(tmp_path):
    known, fresh = mht.datasets.example(1), mht.datasets.example(2)
    before = mht.rank_genes(fresh, DESIGN, CONTRAST)
    truth = (known.var["true_log2_fc"] != 0)[::-1]  # matched by name
    mht.train_network(truth, fit=mht.fit(known, DESIGN), contrast=CONTRAST).save(tmp_path / "own.safetensors")
    ranking = mht.rank_genes(fresh, DESIGN, CONTRAST, network=tmp_path / "own.safetensors")
    calls = ranking.table.query("significant")
    assert ranking.analysis.method == "custom" and not ranking.table["probability"].equals(before.table["probability"])
    assert len(calls) > 60 and (calls["true_log2_fc"] == 0).mean() < 0.13
    assert mht.rank_genes(fresh, DESIGN, CONTRAST).table.equals(before.table)


@pytest.mark.parametrize("from_scratch", [False, True])
def test_the_papers_architecture_is_repeatable_and_learns(from_scratch):
    (truth, pvalues), (fresh_truth, fresh) = inflated(0, 600), inflated(1, 600)
    networks = [mht.train_network(truth, pvalues=pvalues, start="paper", from_scratch=from_scratch) for _ in range(2)]
    first, second = (mht.classify(pvalues=fresh, network=network)["probability"] for network in networks)
    assert networks[0].n_weights == 10921 and first.equals(second) and mht.metrics.roc(fresh_truth, first).area > 0.9


TRUTH, PVALUES = inflated(0, 300)


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        (TRUTH, {}, "either fit="),
        (TRUTH, {"pvalues": PVALUES, "contrast": CONTRAST}, "either fit="),
        (TRUTH[1:], {"pvalues": PVALUES}, "each of the 300"),
        (TRUTH * 1.5, {"pvalues": PVALUES}, "True or False"),
        (TRUTH & False, {"pvalues": PVALUES}, "larger calibration experiment"),
        (pd.Series(TRUTH)[1:], {"pvalues": pd.Series(PVALUES)}, "Missing: '?0"),
        (TRUTH, {"pvalues": PVALUES, "start": "absent.safetensors"}, "no file"),
    ],
)
def test_refusals(truth, options, message):
    with pytest.raises(mht.InputError, match=message):
        mht.train_network(truth, **options)
