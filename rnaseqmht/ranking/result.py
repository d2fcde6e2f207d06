"""The result of a test on every gene."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from rnaseqmht.ranking.fit import Fit


@dataclass(frozen=True)
class Analysis:
    """What was asked and how it was done, in plain values."""

    design: str
    hypothesis: str  # plain words: "tissue: tumour over normal"
    column: str | None  # the tested column of the sample sheet, if there is one
    levels: tuple[str, str] | None  # (a, b) for "a over b"
    subject: str | None  # the column that ties repeated samples together, if there is one
    preset: str  # "calibrated" or "paper"
    engine: str  # "laplace" or "pymc"
    method: str  # what made the calls: "calibrated", "paper", "bh" or "custom" (the user's network)
    fdr: float
    min_log2_fc: float
    readings: dict[str, str]  # column of the sample sheet -> how it was read
    notes: tuple[str, ...]  # whole sentences that a reader of the results should see
    versions: dict[str, str]  # package -> version
    layer: str | None = None  # the layer that held the counts; None for X


@dataclass(frozen=True, repr=False, eq=False)
class Ranking:
    """Every gene, ranked by its evidence against the null hypothesis."""

    table: pd.DataFrame  # genes, best first
    analysis: Analysis
    counts: pd.DataFrame  # samples x genes, raw, in the order of the input
    samples: pd.DataFrame  # the sample sheet
    sample_checks: pd.DataFrame  # samples x (library_size, size_factor, noise); noise is 1 for a typical sample
    hidden_factors: pd.DataFrame  # samples x factors; may have no columns
    # Tested genes x ("noise", then each random term by name): variance of log expression. Also "noise_trend", the
    # prior's centre for the noise at that gene's mean count. The paper preset has no noise and no trend.
    variances: pd.DataFrame
    effects: pd.DataFrame | None = None  # whole-term tests: tested genes x (effect name, statistic)
    offsets: np.ndarray | None = None  # samples x genes, natural log, where they differ by gene
    fit: Fit | None = field(default=None)  # absent from a ranking that was loaded from a file
