"""The result table, from the evidence and the calls."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.io.annotation import symbols
from rnaseqmht.model.bayes_factors import Evidence
from rnaseqmht.multitest.classify import Calls
from rnaseqmht.results.intervals import Z_95

_SURE = 0.9


def effect_columns(evidence: Evidence, calls: Calls, against_zero: bool) -> dict[str, np.ndarray]:
    """Summaries of each named effect, as (effects, genes) arrays.

    `against_zero` says that the calls' probabilities are calibrated ones of any effect at all.
    """
    mean, deviation = evidence.mean / np.log(2), evidence.deviation / np.log(2)
    # Where Benjamini-Hochberg made the calls there is no probability, and the Bayes factor at even odds stands in.
    present = np.where(np.isnan(calls.probability), 0.5 + np.tanh(evidence.log_bf / 2) / 2, calls.probability)
    low, high = mean - Z_95 * deviation, mean + Z_95 * deviation
    # The posterior above supposes an effect. Where there may well be none, the interval must reach zero too.
    doubtful = against_zero & (present < _SURE)
    return {
        "log2_fc": mean,
        "log2_fc_low": np.where(doubtful, np.minimum(low, 0), low),
        "log2_fc_high": np.where(doubtful, np.maximum(high, 0), high),
        "lfsr": 1 - present * ndtr(np.abs(mean) / deviation),
    }


def effects_frame(columns: dict[str, np.ndarray], hypothesis: Hypothesis, genes: pd.Index) -> pd.DataFrame | None:
    if len(hypothesis.effect_names) == 1:
        return None
    names = pd.MultiIndex.from_product([hypothesis.effect_names, columns], names=["effect", "statistic"])
    return pd.DataFrame(np.stack(list(columns.values()), axis=1).reshape(len(names), -1).T, genes, names)


def result_table(
    var: pd.DataFrame,
    tested: np.ndarray,
    evidence: Evidence,
    calls: Calls,
    effects: dict[str, np.ndarray],
    mean_count: np.ndarray,
    status: np.ndarray,
    errors: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Every gene of `var`, best first. `tested` gives the row in `var` of each gene that has evidence."""
    by_evidence = calls.ordering.index[::-1]
    rest = np.setdiff1d(np.arange(len(var)), tested, assume_unique=True)
    order = np.r_[tested[by_evidence], rest[np.argsort(-mean_count[rest], kind="stable")]]

    def padded(values: np.ndarray, fill: float = np.nan) -> np.ndarray:
        return np.r_[values[by_evidence], np.full(len(rest), fill)]

    # Effects of a term can tie exactly, as when a factor has two levels; rounding lets the first win every time.
    strongest = (np.abs(evidence.mean) / evidence.deviation).round(6).argmax(axis=0), np.arange(len(tested))
    annotation = var.iloc[order]
    table = pd.DataFrame(
        {
            "rank": np.arange(1, len(var) + 1),
            "symbol": symbols(annotation).array,
            "log_bf": padded(evidence.log_bf),
            "w": padded(calls.w),
            "probability": padded(calls.probability),
            "qvalue": padded(calls.qvalue),
            "significant": padded(calls.significant, False),
            **{name: padded(values[strongest]) for name, values in effects.items()},
            "score": padded(np.sign(evidence.mean[strongest]) * evidence.z, 0.0),
            "pvalue": padded(evidence.pvalue),
            "mean_count": mean_count[order],
            "status": status[order],
        },
        index=annotation.index,
    )
    if errors is not None:
        table = table.join(errors[["log_bf_se", "pareto_k"]])
    for name, values in annotation.drop(columns="symbol", errors="ignore").items():
        table[f"{name}_annotation" if name in table else name] = values.array
    return table
