import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnaseqmht as mht
from rnaseqmht.multitest.sequence import finite_log_bf, sellke_log_bf


@given(st.lists(st.floats(-1e3, 1e3), min_size=1), st.floats(-1e3, 1e3))
def test_w_ignores_order_and_scale_and_rebuilds_the_sorted_values(log_bf, constant):
    w = mht.w_sequence(log_bf)
    assert w[0] == 1
    np.testing.assert_allclose(mht.w_sequence(np.array(log_bf[::-1]) + constant), w, atol=1e-9)
    np.testing.assert_allclose(min(log_bf) + np.cumsum(w) - 1, sorted(log_bf), atol=1e-9)


@pytest.mark.parametrize("bad", [[1, np.nan], [1, np.inf], [[1, 2]], ["high"], 3.0])
def test_w_refuses_what_it_cannot_order(bad):
    with pytest.raises(mht.InputError):
        mht.w_sequence(bad)


def test_the_bound_gives_table_2_6_of_the_thesis():
    bound = mht.lower_bound_bf([0.0001, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, np.exp(-1)])
    assert bound.round(3).tolist() == [0.003, 0.019, 0.072, 0.125, 0.251, 0.407, 0.626, 0.875, 0.982, 1]
    odds = [round(1 / b, digits) for b, digits in zip(bound.tolist(), [0, 0, 0, 0, 0, 1, 1, 2, 2, 0], strict=True)]
    assert odds == [399, 53, 14, 8, 4, 2.5, 1.6, 1.14, 1.02, 1]


def test_the_bound_survives_zeros_underflow_and_missing_values():
    log_bf = sellke_log_bf(np.array([0, 1e-320, 1e-300, 0.5, 1]))
    assert np.inf > log_bf[0] > log_bf[1] > log_bf[2] > log_bf[3] == log_bf[4] == 0
    assert mht.lower_bound_bf(0) > 0
    assert np.isnan(mht.lower_bound_bf([np.nan, 0.1])).tolist() == [True, False]


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_finite_stand_ins_keep_the_order(values):
    w = np.diff(finite_log_bf(np.sort(values)))
    assert np.isfinite(w).all() and (w >= 0).all()
