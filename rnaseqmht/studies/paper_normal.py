"""The paper's section 4.2 (figures 4 and 5): two normal groups, with independent and block-dependent tests."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rnaseqmht.simulate.normal import two_normal_groups
from rnaseqmht.studies.compare import Problems, answers, average, by_problem
from rnaseqmht.studies.figures import lines
from rnaseqmht.studies.study import Run, Study, Tables, grid, stack

PUBLISHED = ("uncorrected", "bh", "paper", "paper_pvalues")
_SDS = list(product((1, 2, 3), (1, 2, 3)))  # of the alternatives, in x and y


def _results(run: Run, rng: np.random.Generator, scenario: dict[str, Any], repeats: int) -> pd.DataFrame:
    parts = []
    for sd in _SDS:
        problems = Problems.from_measurements(two_normal_groups(rng, **scenario, sd=sd) for _ in range(repeats))
        results = by_problem(problems.truth, answers(problems, PUBLISHED, run))
        parts.append(results.assign(variances="equal" if sd == (1, 1) else "larger"))
    return pd.concat(parts)


def compute(run: Run) -> Tables:
    rng = run.rng()
    sizes = {"m": run.size([1000], [1000, 10_000]), "block": run.size([1, 10], [1, 2, 5, 10])}
    n = run.size([3, 5, 10], list(range(3, 11)))
    repeats = run.size(1, 112)  # of each pair of standard deviations, so about 1,000 for each point of a figure
    scenarios = grid(**sizes, null_share=[0.9, 0.95, 0.99], mean=[1, 2, 3, 4], n=n)
    results = stack((scenario, _results(run, rng, scenario, repeats)) for scenario in scenarios)
    no_effect = grid(**sizes, null_share=[1], n=n)
    noise = stack((scenario, _results(run, rng, scenario, run.size(3, repeats))) for scenario in no_effect)
    return {
        "scenarios": average(results, list(scenarios[0])),
        "by_dependence": average(results, ["block"]),
        "by_variances": average(results, ["variances"]),
        "no_effect": average(noise, ["block"])[["block", "method", "calls", "any_call", "problems"]],
    }


def draw(tables: Tables) -> dict[str, Figure]:
    return {
        f"auc_m{m}_block{block}": lines(part, "n", "auc", rows="mean", columns="null_share")
        for (m, block), part in tables["scenarios"].groupby(["m", "block"])
    }


STUDY = Study(compute, draw)
