import numpy as np
import pandas as pd
import pytest

from rnaseqmht.analysis.relabel import Shuffle
from rnaseqmht.design.build import build_design
from rnaseqmht.design.contrasts import hypothesis
from rnaseqmht.simulate.designs import make_design

CONTRAST = ("group", "b", "a")


def shuffles(samples, formula, contrast=CONTRAST, within=None, subject=None):
    design, rng = build_design(formula, samples), np.random.default_rng(0)
    plan = Shuffle.plan(samples, design, hypothesis(design, contrast, within=within), within, subject)
    drawn = [plan.draw(samples, rng) for _ in range(10)]
    for sheet in drawn:
        assert sheet.drop(columns="group").equals(samples.drop(columns="group"))
        assert sheet["group"].groupby(samples["group"]).nunique().max() > 1
    return drawn


def sheet(kind):
    return make_design(kind, 4, np.random.default_rng(0)).samples


@pytest.mark.parametrize(
    ("kind", "formula", "column"),
    [
        ("paired", "~ group + (1|subject)", "subject"),
        ("paired", "~ group + subject", "subject"),
        ("batch", "~ group + batch", "batch"),
        ("interaction", "~ group * time", "time"),
    ],
)
def test_pairs_and_batches_keep_their_balance(kind, formula, column):
    samples = sheet(kind)
    for drawn in shuffles(samples, formula):
        assert pd.crosstab(drawn["group"], drawn[column]).equals(pd.crosstab(samples["group"], samples[column]))


@pytest.mark.parametrize(
    ("formula", "subject"), [("~ group + (1|subject)", None), ("~ group", None), ("~ group", "subject")]
)
def test_subjects_move_whole_whether_or_not_the_design_names_them(formula, subject):
    for drawn in shuffles(sheet("between"), formula, subject=subject):
        assert drawn.drop_duplicates()["group"].value_counts().tolist() == [4, 4]


def test_samples_outside_the_comparison_keep_their_labels():
    samples = pd.DataFrame({"group": list("abc") * 6, "time": np.repeat(["early", "late"], 9)})
    outside = (samples["group"] == "c") | (samples["time"] == "early")
    for drawn in shuffles(samples, "~ group * time", within={"time": "late"}):
        assert drawn[outside].equals(samples[outside])
