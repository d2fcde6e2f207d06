"""Bring docs/reproduction.md up to date: run the studies at the quick size, then rewrite the page's tables."""

import re
from pathlib import Path

import click
import pandas as pd

import rnaseqmht as mht
from rnaseqmht.multitest.networks.thesis import count_weights
from rnaseqmht.studies.__main__ import STUDIES, write
from rnaseqmht.studies.study import Run

HERE = Path(__file__).parent
PAGE = HERE.with_suffix(".md")
WITHOUT_CALIBRATED = ("paper-training", "thesis-1.1")


def ours(name):
    return pd.read_csv(HERE / f"{name}.tsv", sep="\t")


def published(name):
    return pd.read_csv(HERE.parents[1] / "data/published" / f"{name}.tsv", sep="\t", comment="#", index_col=0)


def genes(name, data):
    """The published genes, with our rank and probability."""
    table = published(name).add_prefix("published ")
    table.insert(0, "published rank", range(1, len(table) + 1))
    top = ours("paper-genes/top").replace({"gene": {"PLEC1": "PLEC"}})
    found = top[(top["data"] == data) & (top["method"] == "paper")].set_index("gene")
    return table.join(found[["rank", "probability"]].add_prefix("our "))


def by_level(name, study, column, form):
    """Ours, followed in brackets by the published value where there is one."""
    levels, theirs = ours(f"{study}/levels"), published(name).rename(columns=float)
    table = levels.pivot(index="method", columns="level", values=column).loc[levels["method"].unique()].map(form.format)
    brackets = theirs.map(lambda value: f" ({form.format(value)})").reindex(table.index, fill_value="")
    return table + brackets


def wide(table, index, columns, values):
    return table.pivot_table(index=index, columns=columns, values=values, sort=False)


def tables():
    bounds = published("thesis_table_2_6").add_prefix("published ")
    bound = mht.lower_bound_bf(bounds.index)
    networks = [(100, "dense"), (100, "convolutional"), (1000, "large_dense"), (1000, "large_convolutional")]
    weights = pd.DataFrame(networks, columns=["m", "architecture"]).set_index("architecture")
    weights["published"] = [5_150_850, 2_650_870, 300_326_550, 2_808_846]
    weights["ours"] = [count_weights(*network) for network in networks]
    normal = ours("paper-normal/by_dependence")
    areas = ours("thesis-1.3/areas").set_index("method")[["auroc", "auprc"]]
    by_effect = ours("paper-poisson/by_effect")
    top = ours("paper-genes/top").query("data == 'tuch' and method == 'calibrated_preset'").set_index("gene")
    thousand = ours("thesis-1.4/areas").set_index("method")
    return {
        "training": ours("paper-training/accuracy").set_index("network"),
        "normal-auc": wide(normal, "method", "block", "auc")
        .add_prefix("blocks of ")
        .join(wide(ours("paper-normal/by_variances"), "method", "variances", "auc").add_suffix(" variances")),
        "normal-calls": pd.concat(
            [
                wide(normal, "method", "block", column).add_prefix(f"{column}, blocks of ")
                for column in ("fdr", "power")
            ],
            axis=1,
        ),
        "normal-noise": ours("paper-normal/no_effect")
        .groupby("method", sort=False)[["calls", "any_call"]]
        .mean()
        .dropna(),
        "poisson": wide(by_effect, "method", "effect", "auc")
        .add_prefix("auc, effect ")
        .join(by_effect.groupby("method")[["fdr", "power"]].mean()),
        "counts": ours("paper-genes/counts").set_index("data"),
        "table-1": genes("paper_table_1", "tuch"),
        "table-1-bh": top[["rank"]].reindex(["PTHLH", "COL4A6", "PTGFR"]).fillna("over 100"),
        "table-a1": genes("paper_table_a1", "arab"),
        "table-2.6": bounds.assign(**{"our bound": bound.round(3), "our odds": 1 / bound}),
        "weights": weights,
        "power": ours("thesis-1.1/power").query("n == 12").drop(columns="n").set_index("effect"),
        "table-2.4": ours("thesis-1.2/levels")
        .query("level == 0.05 and method != 'bayes_factor'")
        .set_index("method")[["false_positives", "true_positives", "balanced_accuracy"]],
        "table-2.5": by_level("thesis_table_2_5", "thesis-1.2", "calls", "{:.0f}"),
        "table-3.2": by_level("thesis_table_3_2", "thesis-1.3", "calls", "{:.0f}"),
        "table-3.3": by_level("thesis_table_3_3", "thesis-1.3", "type_i", "{:.2f}"),
        "table-3.4": by_level("thesis_table_3_4", "thesis-1.3", "type_ii", "{:.2f}"),
        "table-3.5": areas.join(published("thesis_table_3_5")[["mean", "least", "most"]].add_prefix("published ")),
        "thousand": thousand.join(ours("thesis-1.4/held_out").set_index("method").add_suffix(", held out")),
        "one-mean": wide(ours("thesis-2/areas"), "method", "mean", "auprc").add_prefix("auprc, mean "),
    }


def cell(value):
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if value == round(value) or value > 100 else f"{value:.3g}" if value > 1 else f"{value:.3f}"


def markdown(table):
    rows = [[table.index.name, *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [[name, *map(cell, values)] for name, *values in table.itertuples()]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


@click.command(help=__doc__)
@click.argument("rerun", default="calibrated", type=click.Choice(["calibrated", "everything", "nothing"]))
def main(rerun):
    for name in STUDIES:
        if rerun == "everything" or (rerun == "calibrated" and name not in WITHOUT_CALIBRATED):
            click.echo(name)
            write(name, Run(only_calibrated=rerun == "calibrated"), HERE)
    current = tables()
    between_markers = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page = between_markers.sub(lambda m: f"{m[1]}\n{markdown(current[m[2]])}\n{m[3]}", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
