"""A small study with awkward names everywhere, through the real analysis."""

import anndata
import numpy as np
import pandas as pd

import rnaseqmht as mht
from tests.rankings import AWKWARD

GROUPS = ("<i>B</i> cells", "T & NK </script>")
VISITS = ["Admission", "Sixteen hours after the first dose", "One week"]
CONTRAST, TERM = "<u>week</u> vs start", "strain by visit"
NAMED = [*AWKWARD, "TTN", "CTTN", "RTTN", "PTHLH", "TWIN", "TWIN"]
N_GENES = 300


def study():
    rng = np.random.default_rng(0)
    levels = {"cell type": GROUPS, "strain": ["wt", "mut"], "mouse": range(3), "visit": VISITS}
    obs = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    obs["mouse"] = obs["strain"] + obs["mouse"].astype(str)
    obs = pd.concat([obs, obs.head(1).assign(**{"cell type": "rare"})])
    obs.index = [f"<img src=x>{i}" if i % 18 == 0 else f"s{i}" for i in range(len(obs))]
    time, mutant = obs["visit"].map(VISITS.index).to_numpy(), (obs["strain"] == "mut").to_numpy()
    slope, bend = np.zeros((2, N_GENES))
    slope[:60] = np.r_[rng.uniform(1, 1.3, len(NAMED)), rng.uniform(0.1, 0.7, 60 - len(NAMED))] * (-1) ** np.arange(60)
    bend[60:90] = rng.uniform(1, 2, 30) * (-1) ** np.arange(30)
    log_mean = rng.normal(6.5, 0.7, N_GENES) + np.outer(time, slope) + np.outer(mutant & (time == 1), bend)
    log_mean[:, -3:] = -30
    var = pd.DataFrame(index=[f"ENSG{i:011}" for i in range(N_GENES)])
    var["symbol"] = NAMED + [f"G{i}" for i in range(len(NAMED), N_GENES)]
    var["description"] = ["<a href='x'>heat shock</a>"] + [""] * (N_GENES - 1)
    adata = anndata.AnnData(rng.poisson(np.exp(log_mean + rng.normal(0, 0.15, log_mean.shape))), obs=obs, var=var)
    contrasts = {CONTRAST: ("visit", VISITS[2], VISITS[0]), TERM: "strain:visit"}
    return mht.rank_all(adata, "~ strain * visit + (1|mouse)", contrasts, by="cell type")
