"""rnaseqmht and its peers behind one interface: test `group`, b over a, in a problem stored in a folder.

python benchmarks/peers.py METHOD REPEATS FOLDER... does for the Python methods what peers.R does for those in R.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

IN_R = ("edgeR", "voom", "sva", "voomLmFit", "DESeq2", "glmmTMB")
CONTRAST = ("group", "b", "a")


def store(folder: Path, counts: pd.DataFrame, samples: pd.DataFrame, design: str) -> Path:
    """Write a problem. `counts` is genes x samples."""
    folder.mkdir()
    counts.to_csv(folder / "counts.tsv", sep="\t", index_label="gene")
    samples.to_csv(folder / "samples.tsv", sep="\t", index_label="sample")
    (folder / "design.txt").write_text(design + "\n")
    return folder


def command(method: str, folders: list[Path], repeats: int = 1) -> list[str]:
    program = ["Rscript", Path(__file__).with_suffix(".R")] if method in IN_R else [sys.executable, __file__]
    return [*map(str, program), method, str(repeats), *map(str, folders)]


def run(method: str, folders: list[Path], repeats: int = 1) -> tuple[float, float]:
    """Run in a new process. Returns the best seconds on the last folder, and the peak memory in megabytes."""
    printed = subprocess.run(command(method, folders, repeats), check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds, megabytes = map(float, printed.splitlines()[-1].split())
    return seconds, megabytes


def result(method: str, folder: Path) -> pd.DataFrame:
    """qvalue and log2_fc, in the order of the genes."""
    return pd.read_csv(folder / f"{method}.tsv", sep="\t", skip_blank_lines=False)


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _matrix(samples: pd.DataFrame) -> np.ndarray:
    columns = samples[[name for name in ("subject", "group") if name in samples]]
    return np.c_[np.ones(len(samples)), pd.get_dummies(columns, drop_first=True)]


def _ours(counts: pd.DataFrame, samples: pd.DataFrame, design: str, **options: object) -> pd.DataFrame:
    import anndata

    import rnaseqmht as mht

    adata = anndata.AnnData(counts.to_numpy().T, obs=samples, var=counts[[]])
    return mht.rank_genes(adata, design, CONTRAST, **options).table[["qvalue", "log2_fc", "pvalue"]]


def _storey(counts: pd.DataFrame, samples: pd.DataFrame, design: str) -> pd.DataFrame:
    import rnaseqmht as mht

    table = _ours(counts, samples, design)
    return table.assign(qvalue=mht.classify(pvalues=table["pvalue"], method="storey")["qvalue"])


def _edgepython(counts: pd.DataFrame, samples: pd.DataFrame, design: str) -> pd.DataFrame:
    import edgepython as ep

    matrix = _matrix(samples)
    fit = ep.glm_ql_fit(ep.calc_norm_factors(ep.make_dgelist(counts=counts)), matrix, robust=True)
    table = ep.top_tags(ep.glm_ql_ftest(fit, coef=matrix.shape[1] - 1), n=len(counts), sort_by="none")["table"]
    return table[["FDR", "logFC"]].set_axis(["qvalue", "log2_fc"], axis=1)


def _pylimma(counts: pd.DataFrame, samples: pd.DataFrame, design: str) -> pd.DataFrame:
    import pylimma

    matrix = _matrix(samples)
    fit = pylimma.e_bayes(pylimma.lm_fit(pylimma.voom(counts.to_numpy(), matrix), matrix))
    table = pylimma.top_table(fit, coef=matrix.shape[1] - 1, number=len(counts), sort_by="none")
    return table[["adj_p_value", "log_fc"]].set_axis(["qvalue", "log2_fc"], axis=1)


def _pydeseq2(counts: pd.DataFrame, samples: pd.DataFrame, design: str) -> pd.DataFrame:
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    formula = "~ subject + group" if "subject" in samples else "~ group"
    data = DeseqDataSet(counts=counts.T, metadata=samples, design=formula, quiet=True)
    data.deseq2()
    statistics = DeseqStats(data, contrast=list(CONTRAST), quiet=True)
    statistics.summary()
    return statistics.results_df[["padj", "log2FoldChange"]].set_axis(["qvalue", "log2_fc"], axis=1)


IN_PYTHON = {
    "rnaseqmht": _ours,
    "paper preset": lambda *problem: _ours(*problem, preset="paper"),
    "without factors": lambda *problem: _ours(*problem, hidden_factors=0),
    "without atlas": lambda *problem: _ours(*problem, reference=None),
    "Storey": _storey,
    "edgepython": _edgepython,
    "pylimma": _pylimma,
    "PyDESeq2": _pydeseq2,
}


def main(method: str, repeats: str, *folders: str) -> None:
    for folder in map(Path, folders):
        counts, samples = (pd.read_csv(folder / f"{name}.tsv", sep="\t", index_col=0) for name in ("counts", "samples"))
        counts.index, design = counts.index.astype(str), (folder / "design.txt").read_text().strip()
        times = []
        while len(times) < int(repeats) and sum(times[1:]) < 4 and sum(times) < 20:  # the first run also compiles
            start = time.perf_counter()
            table = IN_PYTHON[method](counts, samples, design)
            times.append(time.perf_counter() - start)
        table = table.loc[counts.index] if "pvalue" in table else table  # ours come ranked
        table.to_csv(folder / f"{method}.tsv", sep="\t", index=False)
    print(min(times), peak_megabytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
