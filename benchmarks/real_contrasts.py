"""Calls on real contrasts beside edgeR's, and agreement of fold changes with SEQC's qPCR values.

python benchmarks/real_contrasts.py FOLDER

FOLDER holds the experiments as NAME/counts.tsv.gz and NAME/samples.tsv, and seqc/taqman.tsv.gz.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import peers

# experiment, tested column, a, b, blocking column, our design; edgeR always takes the block as a fixed effect
CONTRASTS = [
    ("tuch", "tissue", "normal", "tumour", "patient", "~ group + (1|subject)"),
    ("arab", "treatment", "mock", "hrcc", "time", "~ subject + group"),
    ("pasilla", "condition", "untreated", "treated", "type", "~ subject + group"),
    ("pasilla", "condition", "untreated", "treated", None, "~ group"),
    ("mammary", "cell_type", "basal", "luminal", "status", "~ subject + group"),
    ("fission", "minute", 0, 30, "strain", "~ subject + group"),
    ("fission", "strain", "wt", "mut", "minute", "~ subject + group"),
    ("shock", "time", "T1", "T3", "patient", "~ group + (1|subject)"),
    ("seqc", "group", "B", "A", None, "~ group"),
]


def qpcr_log2_fc(folder: Path) -> pd.Series:
    """A over B by gene, from the assays that detected it in every replicate of both."""
    assays = pd.read_csv(folder / "seqc" / "taqman.tsv.gz", sep="\t", index_col=0, dtype={0: str})
    assays = assays[(assays.filter(regex="^[AB].*detection") == "P").all(axis=1)]
    a, b = (np.log2(assays.filter(regex=f"^{group}.*value")).mean(axis=1) for group in "AB")
    return (a - b).groupby(level=0).mean()


def main(folder: Path) -> None:
    print("| Experiment | Contrast | Block | Genes | rnaseqmht | edgeR | Ratio |\n|---|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for i, (name, column, a, b, block, design) in enumerate(CONTRASTS):
            sheet = pd.read_csv(folder / name / "samples.tsv", sep="\t", index_col=0)
            sheet = sheet[sheet[column].isin([a, b])]
            samples = pd.DataFrame({"group": np.where(sheet[column] == a, "a", "b")}, sheet.index)
            if block:
                samples["subject"] = "s" + sheet[block].astype(str)
            counts = pd.read_csv(folder / name / "counts.tsv.gz", sep="\t", index_col=0, dtype={0: str})[sheet.index]
            counts = counts[(counts >= 10).sum(axis=1) >= 3]
            problem, tables = peers.store(Path(scratch, str(i)), counts, samples, design), {}
            for method in "rnaseqmht", "edgeR":
                peers.run(method, [problem])
                tables[method] = peers.result(method, problem).set_axis(counts.index)
            ours, theirs = ((table["qvalue"] <= 0.05).sum() for table in tables.values())
            row = (
                f"{name} | {b} over {a} | {block or ''} | {len(counts):,} | {ours:,} | {theirs:,} | {ours / theirs:.2f}"
            )
            print(f"| {row} |", flush=True)
    for method, table in tables.items():
        both = pd.concat([table["log2_fc"], qpcr_log2_fc(folder)], axis=1).dropna()
        error = both.iloc[:, 0] - both.iloc[:, 1]
        print(f"\n{method} against qPCR, {len(both)} genes: correlation {both.corr().iloc[0, 1]:.3f}, ", end="")
        print(f"root mean square error {np.sqrt((error**2).mean()):.3f}, mean error {error.mean():.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
