"""Compare true and false calls with the peers', on real counts into which known effects are thinned.

python benchmarks/accuracy.py FOLDER --pool pickrell --pool cheung --pool "yeast48:strain == 'WT'"

FOLDER holds experiments as NAME/counts.tsv.gz and NAME/samples.tsv. A pool is an experiment, with an optional query
that selects samples of one condition. Its samples are split at random, so all noise and hidden factors are real.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import peers

METHODS = ["rnaseqmht", "without factors", "without network", "edgepython", "edgeR", "voom", "DESeq2"]


def read_pool(folder: Path, pool: str) -> pd.DataFrame:
    name, _, query = pool.partition(":")
    samples = pd.read_csv(folder / name / "samples.tsv", sep="\t", index_col=0)
    counts = pd.read_csv(folder / name / "counts.tsv.gz", sep="\t", index_col=0)
    counts = counts[(samples.query(query) if query else samples).index]
    return counts[counts.median(axis=1) >= 10]


def split(rng: np.random.Generator, pool: pd.DataFrame, n: int, share: float) -> tuple[pd.DataFrame, np.ndarray]:
    """5,000 genes in two groups of n, and the log2 effects that were planted by binomial thinning (Gerard 2020)."""
    counts = pool.sample(min(len(pool), 5000), random_state=rng).sample(2 * n, axis=1, random_state=rng)
    effect = np.where(rng.random(len(counts)) < share, rng.normal(0, 0.8, len(counts)), 0)
    kept = 2.0 ** np.minimum(np.outer(effect, np.repeat([-1, 1], n)), 0)
    return pd.DataFrame(rng.binomial(counts, kept), counts.index, counts.columns), effect


def problems(scratch: Path, options: argparse.Namespace) -> Iterator[tuple[str, Path, np.ndarray]]:
    rng = np.random.default_rng(options.seed)
    for p, pool in enumerate(options.pool):
        counts = read_pool(options.folder, pool)
        for n in (n for n in options.sizes if 2 * n <= counts.shape[1]):
            for repeat in range(2 * options.repeats):
                table, effect = split(rng, counts, n, share=0.1 * (repeat % 2))
                samples = pd.DataFrame({"group": np.repeat(["a", "b"], n)}, table.columns)
                folder = peers.store(scratch / f"{p}-{n}-{repeat}", table, samples, "~ group")
                yield f"{pool.partition(':')[0]}, {n} a group", folder, effect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pool", action="append", required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3, 5, 10])
    parser.add_argument("--repeats", type=int, default=8, help="problems with effects, and as many without")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        made = list(problems(Path(scratch), options))
        for method in options.methods:
            peers.run(method, [folder for _, folder, _ in made])
            for cell, folder, effect in made:
                table = peers.result(method, folder)
                called, right = table["qvalue"] <= 0.05, table["log2_fc"] * effect > 0
                false_share = (called & ~right).sum() / max(called.sum(), 1)
                rows.append((cell, method, effect.any(), (called & right).sum(), false_share))
    calls = pd.DataFrame(rows, columns=["problem", "method", "effects", "true", "false"])
    for title, effects, column, digits in [
        ("True calls at 5%", True, "true", 0),
        ("Share of calls that are false", True, "false", 3),
        ("Share of problems without effects that get a call", False, "false", 3),
    ]:
        table = calls[calls["effects"] == effects].pivot_table(column, "problem", "method", sort=False, margins=True)
        print(title, table[options.methods].round(digits).to_string(), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
