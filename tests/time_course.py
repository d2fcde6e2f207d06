"""A small time course in two cell types, for the tests of whole studies."""

import warnings
from functools import cache

import anndata
import numpy as np
import pandas as pd

import rnaseqmht as mht

DESIGN = "~ time"
DAYS = ["Day0", "Day4", "Day10"]
# Natural-log changes by day of the first, second and third twenty genes.
PATTERNS = {"early": [0, 1.5, 0], "late": [0, 0, 1.5], "falling": [0, -1, -2]}
SETS = {name: [f"G{i}" for i in range(20 * n, 20 * n + 20)] for n, name in enumerate([*PATTERNS, "quiet", "=calm"])}


def time_course(n_genes=240):
    rng = np.random.default_rng(0)
    day = np.tile([2, 0, 1], 8)
    obs = pd.DataFrame({"time": np.take(DAYS, day), "cell_type": np.repeat(["B cells", "T/NK"], 12)})
    log_mean = rng.normal(5, 0.7, n_genes) + rng.normal(0, 0.1, (24, n_genes)) + np.repeat([0, -1], 12)[:, None]
    log_mean[:, :60] += np.repeat(list(PATTERNS.values()), 20, axis=0).T[day]
    log_mean[:, -2:] = -30
    var = pd.DataFrame({"symbol": [f"G{i}" for i in range(n_genes)], "group": "=made up"})
    return anndata.AnnData(
        rng.poisson(np.exp(log_mean)), obs.rename(index="s{}".format), var.rename(index="id{}".format)
    )


def uneven():
    """One type has no samples of the last day, and a third has a single sample."""
    adata = time_course()
    adata.obs.loc["s12", "cell_type"] = "<b>rare"
    return adata[(adata.obs["cell_type"] != "T/NK") | (adata.obs["time"] != "Day10")].copy()


@cache
def typed_study():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*was not ranked")
        return mht.rank_all(uneven(), DESIGN, [mht.pairwise("time", against="Day0"), "time"], by="cell_type")
