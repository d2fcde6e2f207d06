"""The methods paragraph of a manuscript, from the record of what ran."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rnaseqmht.results.summary import criterion

if TYPE_CHECKING:
    from rnaseqmht.results.ranking import Ranking

PAPER = (
    "Cabras, S. and Castellanos, M. E. (2024). Transfer learning in multiple hypothesis testing. Entropy 26, 49. "
    "doi:10.3390/e26010049"
)
LESS_WEIGHT = 0.8  # a sample's weight above this changes too little to be worth a sentence
NUMBER = re.compile(r"(?<![\w.])(\d+(?:,\d{3})*(?:\.\d+)?)(?!\w|\.\d)")


@dataclass(frozen=True)
class Methods:
    """Plain text, for a report or a workbook."""

    paragraph: str
    references: tuple[str, ...]
    # For a study: each ranking's own sentences, where the paragraph has them only in part or as ranges.
    particulars: Mapping[str, str]


def methods(ranking: Ranking, gene_sets: bool = False) -> Methods:
    """What was done for one ranking. `gene_sets` says that a table of them is shown beside it."""
    return Methods(" ".join(_sentences(ranking, gene_sets)), _references([ranking]), {})


def study_methods(rankings: Mapping[str, Ranking], gene_sets: bool = False) -> Methods:
    """What was done for several named rankings. Numbers that differ between them become ranges."""
    if len(rankings) == 1:
        return methods(next(iter(rankings.values())), gene_sets)
    steps = {name: _sentences(ranking, gene_sets) for name, ranking in rankings.items()}
    order: list[tuple[str, ...]] = []
    numbers: dict[tuple[str, ...], list[list[str]]] = {}  # a sentence's words -> its numbers in each ranking
    for name, own in steps.items():
        place = 0
        for step in own:
            parts = NUMBER.split(step.replace(rankings[name].analysis.hypothesis, "each comparison"))
            if (words := tuple(parts[::2])) not in numbers:
                order.insert(place, words)
            numbers.setdefault(words, []).append(parts[1::2])
            place = order.index(words) + 1
    sentences = [_merged(words, numbers[words], len(rankings)) for words in order]
    sentences.append(f"Each of the {len(rankings)} comparisons was corrected for multiple testing on its own.")
    particulars = {name: " ".join(step for step in own if step not in sentences) for name, own in steps.items()}
    return Methods(" ".join(sentences), _references(rankings.values()), {k: v for k, v in particulars.items() if v})


def evidence_step(hypothesis: str, min_log2_fc: float, engine: str) -> str:
    claim = f"an absolute log2 fold change above {min_log2_fc:g}" if min_log2_fc else "an effect"
    return f"For the test ({hypothesis}), the Bayes factor for {claim} was computed by {engine}."


def network_step(method: str) -> str:
    return (
        f"A {'custom' if method == 'custom' else 'pretrained'} convolutional neural network read the "
        "ordered Bayes factors and gave each gene a probability of differential expression (after Cabras and "
        "Castellanos 2024), from which q-values were computed."
    )


def _merged(words: tuple[str, ...], numbers: list[list[str]], of: int) -> str:
    ranges = []
    for values in zip(*numbers, strict=True):
        low, *_, high = sorted(values * 2, key=lambda value: float(value.replace(",", "")))
        ranges.append(low if low == high else f"{low} to {high}")
    sentence = "".join(text + number for text, number in zip(words, [*ranges, ""], strict=True))
    return sentence if len(numbers) >= of else f"{sentence.removesuffix('.')} (in {len(numbers)} of {of} comparisons)."


def _references(rankings: Iterable[Ranking]) -> tuple[str, ...]:
    cited = (ranking.analysis.references if ranking.analysis.steps else (PAPER,) for ranking in rankings)
    return tuple(dict.fromkeys(work for works in cited for work in works))


def _sentences(ranking: Ranking, gene_sets: bool) -> list[str]:
    package = f"rnaseqmht {ranking.analysis.versions.get('rnaseqmht', '')}".strip()
    steps = [f"Differential expression was tested with {package}.", *(ranking.analysis.steps or _recorded(ranking))]
    if ranking.effects is not None and ranking.table["significant"].any():
        steps.append("The significant genes' fitted profiles were standardised and clustered by spherical k-means.")
    if gene_sets:
        steps.append(
            "Each gene set was compared with the other genes by a test that takes the set's chance variation from the "
            "model's residuals, and so allows for correlated genes; the sets' p-values were adjusted by the procedure "
            "of Benjamini and Hochberg."
        )
    return steps


def _recorded(ranking: Ranking) -> list[str]:
    """A ranking of format 1 lists no steps. Its record does not say, for one, where its size factors came from."""
    analysis, statuses = ranking.analysis, ranking.table["status"].value_counts()
    steps = [
        f"Of {len(ranking.table):,} genes in {len(ranking.samples):,} samples, {len(ranking.tested):,} were tested."
    ]
    if low := statuses.get("low_count"):
        steps.append(f"Genes with too few reads ({low:,}) were left out.")
    if analysis.preset == "paper":
        steps.append(
            f"Each gene's raw counts were described by a Poisson model with the design {analysis.design} and the "
            "fixed priors of Cabras and Castellanos (2024), with no allowance for extra variation between samples."
        )
    else:
        offset = "a size factor for each sample" if ranking.offsets is None else "an offset for each gene and sample"
        steps.append(
            f"Each gene's counts were described by a Poisson log-normal mixed model with the design {analysis.design} "
            f"and {offset}. Variances and fold changes were shrunk by priors learnt across genes."
        )
    if factors := ranking.hidden_factors.shape[1]:
        steps.append(f"The model allowed for hidden factors ({factors}), estimated from the residuals.")
    if outliers := statuses.get("outlier"):
        steps.append(f"In {outliers:,} of the genes, one outlying count was left out.")
    engine = "importance sampling with PyMC" if analysis.engine == "pymc" else "Laplace approximation"
    steps.append(evidence_step(analysis.hypothesis, analysis.min_log2_fc, engine))
    if analysis.method == "bh":
        steps.append("P-values were adjusted by the procedure of Benjamini and Hochberg.")
    else:
        steps.append(network_step(analysis.method))
    return [*steps, f"Genes were called {criterion(analysis)}."]
