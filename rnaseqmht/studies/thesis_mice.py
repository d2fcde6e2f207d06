"""The thesis's simulations 1.1 to 1.4, which draw the weights of mice on made-up diets from a real population."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rnaseqmht.datasets.published import mice
from rnaseqmht.multitest import metrics
from rnaseqmht.multitest.networks.base import Network
from rnaseqmht.multitest.networks.thesis import train_thesis_network
from rnaseqmht.multitest.normal import normal_tests
from rnaseqmht.multitest.relative import VARIANTS, relative_evidence
from rnaseqmht.simulate.normal import diets
from rnaseqmht.studies.compare import Answer, Problems, answers, areas, by_level, curves
from rnaseqmht.studies.figures import images, lines, performance
from rnaseqmht.studies.study import Run, Study, Tables, grid, stack

PUBLISHED = ("uncorrected", "bonferroni", "bh")
NULL_SHARES = np.arange(90, 100) / 100


def trained(run: Run, problems: Problems, epochs: int, **networks: Mapping[str, Any]) -> dict[str, Network]:
    """The named networks that this run wants, each trained with its own options, for `epochs` in a quick run."""
    return {
        name: train_thesis_network(problems.pvalues, problems.truth, epochs=run.size(epochs, 50), seed=run.seed, **how)
        for name, how in networks.items()
        if run.wants(name)
    }


def _problems(rng: np.random.Generator, scenarios: Iterable[dict[str, Any]]) -> Problems:
    population = mice().to_numpy()
    return Problems.from_measurements((diets(rng, population, **each) for each in scenarios), equal_variance=True)


def _comparison(truth: np.ndarray, found: Mapping[str, Answer]) -> Tables:
    return {"levels": by_level(truth, found), "areas": areas(truth, found), "curves": curves(truth, found)}


def power(run: Run) -> Tables:
    """Simulation 1.1: the power of one t-test, and Cohen's d."""
    rng, population, rows = run.rng(), mice().to_numpy(), []
    for scenario in grid(effect=[1, 2, 3, 4], n=run.size([5, 12, 20, 35, 50], list(range(3, 51)))):
        data = diets(rng, population, m=2000, null_share=0, **scenario)
        assert data.y is not None
        pvalues = normal_tests(data.x, data.y, equal_variance=True)["pvalue"]
        median_d = np.median(metrics.cohens_d(data.x, data.y))
        for level in (0.05, 0.01):
            exact = metrics.power(scenario["effect"] / population.std(), scenario["n"], level)
            rows.append((*scenario.values(), level, np.mean(pvalues < level), exact, median_d))
    return {"power": pd.DataFrame(rows, columns=["effect", "n", "level", "power", "normal_theory", "median_d"])}


def _draw_power(tables: Tables) -> dict[str, Figure]:
    table = tables["power"]
    return {
        "power": lines(table, "n", "power", by="effect", columns="level"),
        "cohens_d": lines(table[table["level"] == 0.05], "n", "median_d", by="effect"),
    }


def one_problem(run: Run) -> Tables:
    """Simulation 1.2: 1,000 diets, of which 100 add 3 grams. The thesis draws it once; we average many draws."""
    repeats = run.size(30, 1000)
    problems = _problems(run.rng(), [{"m": 1000, "null_share": 0.9, "effect": 3}] * repeats)
    tables = _comparison(problems.truth, answers(problems, PUBLISHED, run))
    counts = tables["levels"].select_dtypes("integer")
    tables["levels"] = tables["levels"].assign(**(counts / repeats))
    return tables | {"first_problem": pd.DataFrame({"pvalue": problems.pvalues[0], "truth": problems.truth[0]})}


def _draw_one_problem(tables: Tables) -> dict[str, Figure]:
    matrix = relative_evidence(tables["first_problem"]["pvalue"])
    both = {"Scaled relative evidence": matrix, "Its log": np.log(matrix)}
    return performance(tables) | {"relative_evidence": images(both, "test j", "test i")}


def hundred_tests(run: Run) -> Tables:
    """Simulation 1.3: networks trained on 768 problems of 100 tests, and tried on 192 more."""
    rng = run.rng()
    scenarios = grid(m=[100], effect=np.arange(5, 101) / 10, null_share=NULL_SHARES)
    effects = np.array([scenario["effect"] for scenario in scenarios])
    main: dict[str, Any] = {"ann": {"architecture": "dense"}, "cnn": {}}
    variants = {f"cnn_{variant}": {"variant": variant} for variant in VARIANTS if variant != "full"}
    repeats = []
    for repeat in range(run.size(1, 20)):
        problems = _problems(rng, scenarios)
        held, rest = np.split(rng.permutation(len(scenarios)), [len(scenarios) // 5])
        testing = problems.take(held)
        networks = trained(run, problems.take(rest), 50, **main, **(variants if repeat == 0 else {}))
        found = answers(testing, PUBLISHED, run, networks)
        repeats.append(({"repeat": repeat}, areas(testing.truth, found)))
        if repeat == 0:
            shown = {name: answer for name, answer in found.items() if name not in variants}
            tables = _comparison(testing.truth, shown)
            tables["by_effect"] = _by_effect(testing.truth, shown, effects[held])
    summary = stack(repeats).groupby("method", sort=False)
    spread = summary["auprc"].agg(auprc="mean", sd="std", least="min", most="max", repeats="size")
    return tables | {"areas": spread.assign(auroc=summary["auroc"].mean()).reset_index()}


def _by_effect(truth: np.ndarray, found: Mapping[str, Answer], effects: np.ndarray) -> pd.DataFrame:
    bands = 2 * np.ceil(effects / 2)
    parts = []
    for band in np.unique(bands):
        within = {name: Answer(answer.score[bands == band], None) for name, answer in found.items()}
        parts.append(({"effect_up_to": band}, areas(truth[bands == band], within)))
    return stack(parts)


def _draw_hundred_tests(tables: Tables) -> dict[str, Figure]:
    return performance(tables) | {"by_effect": lines(tables["by_effect"], "effect_up_to", "auprc")}


def thousand_tests(run: Run) -> Tables:
    """Simulation 1.4: the deep network, trained on 312 problems and tried on problems like simulation 1.2's."""
    rng, m = run.rng(), run.size(250, 1000)
    problems = _problems(rng, grid(m=[m], effect=np.arange(20, 150) / 10, null_share=[0.9, 0.95, 0.99]))
    held, rest = np.split(rng.permutation(len(problems.truth)), [len(problems.truth) // 5])
    networks = trained(run, problems.take(rest), 8, cnn={"architecture": "large_convolutional"})
    testing, like_training = _problems(rng, [{"m": m, "null_share": 0.9, "effect": 3}] * 30), problems.take(held)
    tables = _comparison(testing.truth, answers(testing, PUBLISHED, run, networks))
    return tables | {"held_out": areas(like_training.truth, answers(like_training, PUBLISHED, run, networks))}


POWER = Study(power, _draw_power)
ONE_PROBLEM = Study(one_problem, _draw_one_problem)
HUNDRED_TESTS = Study(hundred_tests, _draw_hundred_tests)
THOUSAND_TESTS = Study(thousand_tests, performance)
