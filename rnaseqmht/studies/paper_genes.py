"""The paper's sections 4.3 and 4.4 (tables 1 and A1): its two real experiments. Both sizes are the same."""

import pandas as pd
from matplotlib.figure import Figure

from rnaseqmht.analysis.rank_genes import rank_genes
from rnaseqmht.datasets.published import arab, tuch
from rnaseqmht.multitest.classify import classify
from rnaseqmht.studies.figures import lines
from rnaseqmht.studies.study import Run, Study, Tables, stack

EXPERIMENTS = {
    "tuch": (tuch, "~ tissue + (1|patient)", ("tissue", "tumour", "normal")),
    "arab": (arab, "~ treatment + ar1(time)", ("treatment", "hrcc", "mock")),
}
_TOP = 100


def compute(run: Run) -> Tables:
    top, counts = [], []
    for name, (load, design, contrast) in EXPERIMENTS.items():
        adata = load()
        paper, default = (
            rank_genes(adata, design, contrast, preset=preset).table for preset in ("paper", "calibrated")
        )
        calibrated = paper.assign(**classify(log_bf=paper["log_bf"]))
        for method, table in {"paper": paper, "calibrated_network": calibrated, "calibrated_preset": default}.items():
            if run.wants(method):
                scenario = {"data": name, "method": method}
                best = table[["rank", "log_bf", "probability", "qvalue"]].head(_TOP)
                top.append((scenario, best.rename_axis("gene").reset_index()))
                flags = {"tested": table["log_bf"].notna(), "above_half": table["probability"] > 0.5}
                counts.append((scenario, pd.DataFrame(flags | {"calls": table["significant"]}).sum().to_frame().T))
    return {"top": stack(top), "counts": stack(counts)}


def draw(tables: Tables) -> dict[str, Figure]:
    return {"probability": lines(tables["top"], "rank", "probability", columns="data")}


STUDY = Study(compute, draw)
