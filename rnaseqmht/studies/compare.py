"""Putting the same problems to several methods, and measuring their answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm

from rnaseqmht.multitest import metrics
from rnaseqmht.multitest.classical import CLASSICAL_METHODS
from rnaseqmht.multitest.classify import call_tests
from rnaseqmht.multitest.networks.base import Network
from rnaseqmht.multitest.normal import normal_tests
from rnaseqmht.simulate.normal import Measurements
from rnaseqmht.studies.study import Run, stack

FDR = 0.05
LEVELS = (0.0001, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3)  # the columns of the thesis's tables
# Name in the tables -> the method of `classify`, and what it is given.
METHODS = {
    "calibrated": ("calibrated", "log_bf"),
    "calibrated_pvalues": ("calibrated", "pvalues"),
    "paper": ("paper", "log_bf"),
    "paper_pvalues": ("paper_pvalues", "pvalues"),
    **{name: (name, "pvalues") for name in CLASSICAL_METHODS},
}
OURS = ("bayes_factor", "calibrated", "calibrated_pvalues")  # added to each published comparison


@dataclass(frozen=True, eq=False)
class Problems:
    """Each array is problems x tests."""

    log_bf: np.ndarray
    pvalues: np.ndarray
    truth: np.ndarray

    @classmethod
    def from_measurements(cls, problems: Iterable[Measurements], *, equal_variance: bool = False) -> "Problems":
        """The Bayes factors and t-tests of problems with the same number of tests."""
        rows = []
        for problem in problems:
            table = normal_tests(problem.x, problem.y, equal_variance=equal_variance)
            rows.append((table["log_bf"], table["pvalue"], problem.truth))
        return cls(*(np.array(column) for column in zip(*rows, strict=True)))

    def take(self, rows: np.ndarray) -> "Problems":
        """Some of the problems."""
        return Problems(self.log_bf[rows], self.pvalues[rows], self.truth[rows])


@dataclass(frozen=True, eq=False)
class Answer:
    """What one method says of each test (problems x tests)."""

    score: np.ndarray  # higher for stronger evidence
    level: np.ndarray | None  # the lowest level at which the test is called; None if the method has no rule


def answers(
    problems: Problems, methods: Iterable[str], run: Run, networks: Mapping[str, Network] | None = None
) -> dict[str, Answer]:
    """The answers of the published `methods`, of the thesis's `networks`, and of the methods we add."""
    found = {name: _answer(problems, name) for name in (*methods, *OURS) if run.wants(name)}
    for name, network in (networks or {}).items():
        scores = [call_tests(None, row, network=network).probability for row in problems.pvalues]
        found[name] = Answer(np.array(scores), None)
    return found


def _answer(problems: Problems, name: str) -> Answer:
    if name == "bayes_factor":
        return Answer(problems.log_bf, None)
    method, reads = METHODS[name]
    inputs = [(row, None) if reads == "log_bf" else (None, row) for row in getattr(problems, reads)]
    calls = [call_tests(*pair, method=method) for pair in inputs]
    qvalue, probability = np.array([c.qvalue for c in calls]), np.array([c.probability for c in calls])
    if method in CLASSICAL_METHODS:
        return Answer(-qvalue, qvalue)
    return Answer(probability, qvalue if method == "calibrated" else 1 - probability)


def by_problem(truth: np.ndarray, found: Mapping[str, Answer]) -> pd.DataFrame:
    """For each method and problem, the area under the ROC curve and what it calls at 5%."""
    rows = []
    for name, answer in found.items():
        for problem, labels in enumerate(truth):
            row = {"method": name, "auc": metrics.roc(labels, answer.score[problem]).area if labels.any() else np.nan}
            if answer.level is not None:
                result = metrics.outcomes(labels, answer.level[problem] <= FDR)
                row |= {"calls": result.calls, "any_call": float(result.calls > 0)}
                row |= {"fdr": result.fdp, "power": result.power}
            rows.append(row)
    return pd.DataFrame(rows)


def average(results: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Means of `by_problem`'s columns, with the half width of the paper's 99.9% interval for the area."""
    groups = results.groupby([*by, "method"], sort=False)
    table = groups[["auc", "calls", "any_call", "fdr", "power"]].mean()
    table.insert(1, "auc_margin", norm.ppf(0.9995) * groups["auc"].sem())
    return table.assign(problems=groups.size()).reset_index()


def by_level(truth: np.ndarray, found: Mapping[str, Answer]) -> pd.DataFrame:
    """Pooled outcomes at each of the thesis's levels.

    A method without a rule is cut where its false positive rate equals the level, which is what the thesis's table 3.3
    shows for its networks. That uses the truth, so it is no rule for real data.
    """
    rows = []
    for name, answer in found.items():
        for level in LEVELS:
            if answer.level is None:
                called = answer.score > np.quantile(answer.score[~truth], 1 - level)
            else:
                called = answer.level <= level
            result = metrics.outcomes(truth, called)
            rates = {"type_i": result.false_positive_rate, "type_ii": 1 - result.power}
            rates["balanced_accuracy"] = result.balanced_accuracy
            rows.append({"method": name, "level": level, "calls": result.calls, **vars(result), **rates})
    return pd.DataFrame(rows)


def areas(truth: np.ndarray, found: Mapping[str, Answer]) -> pd.DataFrame:
    """The micro-averaged areas under the ROC and precision-recall curves."""
    rows = [
        (name, metrics.roc(truth, answer.score).area, metrics.precision_recall(truth, answer.score).area)
        for name, answer in found.items()
    ]
    return pd.DataFrame(rows, columns=["method", "auroc", "auprc"])


def curves(truth: np.ndarray, found: Mapping[str, Answer]) -> pd.DataFrame:
    """The micro-averaged precision and false positive rate at the first threshold that reaches each recall."""
    recall = np.linspace(0.025, 1, 40)

    def points(score: np.ndarray) -> pd.DataFrame:
        roc, precision = metrics.roc(truth, score), metrics.precision_recall(truth, score)
        columns = {"recall": recall, "precision": precision.y[np.searchsorted(precision.x, recall)]}
        return pd.DataFrame(columns | {"false_positive_rate": np.interp(recall, roc.y, roc.x)})

    return stack(({"method": name}, points(answer.score)) for name, answer in found.items())
