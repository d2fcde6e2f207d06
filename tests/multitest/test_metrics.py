import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score
from statsmodels.stats.power import TTestIndPower

import rnaseqmht as mht
from rnaseqmht import metrics


def problem(counts):
    """Truth and calls with the given true negatives, false positives, false negatives and true positives."""
    return np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)


def test_the_rates_of_the_thesis_table_2_4():
    result = metrics.outcomes(*problem([860, 40, 48, 52]))
    assert result.table.to_numpy().tolist() == [[860, 40], [48, 52]]
    rates = [result.false_positive_rate, 1 - result.power, result.accuracy, result.balanced_accuracy]
    assert np.round(rates, 2).tolist() == [0.04, 0.48, 0.91, 0.74]
    assert (result.calls, result.fdp, result.fnp) == (92, 40 / 92, 48 / 908)


def test_micro_averaging_gives_the_thesis_table_3_1():
    truth, calls = zip(problem([90, 0, 10, 0]), problem([95, 0, 2, 3]), strict=True)
    assert metrics.outcomes(truth, calls).table.to_numpy().tolist() == [[185, 0], [12, 3]]
    assert metrics.outcomes(truth[0], calls[0]).fdp == 0


@given(st.integers(0, 1000))
def test_areas_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random((4, 30)) < 0.3
    score = rng.normal(truth).round(1)
    assert metrics.roc(truth, score).area == pytest.approx(roc_auc_score(truth, score, average="micro"))
    precision = average_precision_score(truth, score, average="micro")
    assert metrics.precision_recall(truth, score).area == pytest.approx(precision)
    balanced = balanced_accuracy_score(truth[0], score[0] > 0)
    assert metrics.outcomes(truth[0], score[0] > 0).balanced_accuracy == pytest.approx(balanced)


def test_missing_scores_rank_last_and_infinite_ones_first():
    assert metrics.roc([1, 1, 0, 0], [np.inf, 2, np.nan, 1]).area == 1


@pytest.mark.parametrize(("d", "n", "level"), [(0.5, 64, 0.05), (-0.9, 12, 0.01), (0, 5, 0.05)])
def test_power_matches_statsmodels(d, n, level):
    assert metrics.power(d, n, level) == pytest.approx(TTestIndPower().power(d, n, level))


def test_large_effects_have_full_power():
    assert metrics.power(5, 12) == pytest.approx(1)


def test_cohens_d_pools_groups_of_unequal_size():
    x, y = [1, 2, 6], [4, 5, 7, 9, 10]
    pooled = np.sqrt((2 * np.var(x, ddof=1) + 4 * np.var(y, ddof=1)) / 6)
    assert metrics.cohens_d(x, y)[0] == pytest.approx(4 / pooled)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (metrics.outcomes, ([1, 0], [0.9, 0.1])),
        (metrics.outcomes, ([1, 0], [1])),
        (metrics.roc, ([0, 0], [1, 2])),
        (metrics.power, (0.5, 1)),
    ],
)
def test_bad_input_is_refused(function, arguments):
    with pytest.raises(mht.InputError):
        function(*arguments)
