"""Formulas mean what they mean in R 4.2 and lme4 1.1. model_matrix.R generated them, and wrote the three tables."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import orth

from rnaseqmht import InputError
from rnaseqmht.design.build import build_design

SAMPLES, FIXED, RANDOM = (
    pd.read_csv(Path(__file__).with_name(f"model_matrix_{name}.tsv"), sep="\t")
    for name in ("samples", "fixed", "random")
)
PROBES = SAMPLES.filter(like="probe").to_numpy()


def is_same_space(matrix, probes, theirs):
    basis = orth(matrix / np.linalg.norm(matrix, axis=0))
    lengths = ((basis.T @ probes) ** 2).sum(axis=0)
    return basis.shape[1] == matrix.shape[1] == theirs.rank and np.allclose(lengths, theirs[3:6], rtol=1e-7, atol=0)


def test_fixed_terms_span_rs_model_matrix_or_are_refused_with_a_formula_that_works():
    fitted = 0
    for theirs in FIXED.itertuples():
        try:
            design = build_design(theirs.formula, SAMPLES)
        except InputError as error:
            if not theirs.has_constant or theirs.needs_reference:
                build_design(re.findall('This formula would work: "(.*)"', str(error))[0], SAMPLES)
            else:  # R makes nothing of such a product
                assert "needs columns on both sides" in str(error), theirs.formula
        else:
            assert is_same_space(design.matrix, PROBES, theirs), theirs.formula
            fitted += 1
    assert fitted >= 400


def test_random_terms_span_lme4s_covariances():
    squares = np.einsum("ip,jp->ijp", PROBES, PROBES).reshape(-1, 3)
    for theirs in RANDOM.itertuples():
        terms = build_design(theirs.formula, SAMPLES).random
        z = [np.eye(term.n_levels)[term.level] * term.value[:, None] for term in terms]
        parts = [z[t] @ z[t - back].T for t, term in enumerate(terms) for back in range(term.partners + 1)]
        assert is_same_space(np.array([(part + part.T).ravel() for part in parts]).T, squares, theirs), theirs.formula
