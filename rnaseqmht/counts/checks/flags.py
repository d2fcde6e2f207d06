"""Every check on the samples, and a sentence for each thing that stands out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from rnaseqmht.counts.checks.donors import find_strangers
from rnaseqmht.counts.checks.duplicates import Duplicate, find_duplicates, libraries
from rnaseqmht.counts.checks.expression import FEWEST_GENES, Expression
from rnaseqmht.counts.checks.labels import Stray, find_strays
from rnaseqmht.counts.checks.quality import Quality, measure_quality
from rnaseqmht.counts.checks.sex import recorded_sex, sex_from_genes
from rnaseqmht.counts.checks.sheet import DONOR_WORDS, Column, read_columns
from rnaseqmht.counts.checks.variation import TECHNICAL, column_shares, missing_columns
from rnaseqmht.design.build import Design
from rnaseqmht.errors import listing

SHALLOW = 0.2  # of the median number of reads
MISSING = 0.1  # of the genes that a sample should have, beyond what is usual
MISLABELLING = ("swap", "label", "donor", "sex")


@dataclass(frozen=True)
class Flag:
    sample: int
    kind: str  # one of MISLABELLING, or "mixture", "duplicate", "few_reads", "few_genes" or "noisy"
    sentence: str


@dataclass(frozen=True)
class Findings:
    flags: tuple[Flag, ...]  # the gravest first
    expression: Expression
    shares: pd.DataFrame  # by column of the sheet; see `column_shares`
    notes: tuple[str, ...]  # on columns that the design may need
    noise: np.ndarray
    sex: np.ndarray
    library: np.ndarray  # codes, shared by the copies and lanes of one library

    @property
    def sentences(self) -> list[str]:
        """For each sample, what stands out and what to do about it, or ""."""
        return self.joined("sentence", " ")

    def joined(self, field: str, separator: str) -> list[str]:
        """For each sample, the kinds or sentences of its flags."""
        parts: list[dict[str, None]] = [{} for _ in self.noise]
        for flag in self.flags:
            parts[flag.sample][getattr(flag, field)] = None
        return [separator.join(part) for part in parts]


def examine(
    counts: np.ndarray, samples: pd.DataFrame, ids: Sequence[str], symbols: Sequence[str], design: Design | None
) -> Findings:
    """Check raw counts, (samples, genes), against the sheet. Without a design, every column's labels are checked."""
    expression, columns, names = Expression.of(counts), read_columns(samples, design), samples.index
    checked = [column for column in columns if design is None or column.in_design or column.is_donor]
    sex = sex_from_genes(counts, expression.reads, [pd.Index(ids), pd.Index(symbols)])
    flags, noise = list(_sex_flags(samples, checked, sex)), np.ones(len(counts))
    duplicates = find_duplicates(expression)
    library = libraries(duplicates, len(counts))
    if expression.counts.shape[1] >= FEWEST_GENES:
        groups = [column for column in checked if column.levels and not column.is_donor]
        quality = measure_quality(expression, _group_sizes(groups if design else [], len(counts)), library)
        for column in groups:
            # The genes of X and Y judge sex better than all genes do.
            if (sex == "").all() or recorded_sex(column.name, pd.Series(column.levels)) is None:
                strays = find_strays(
                    expression, column.codes, _known(column, checked, design), _causes(column, columns, sex)
                )
                flags += _label_flags(column, strays, checked, names)
        for column in (column for column in checked if column.is_donor):
            flags += _donor_flags(column, expression, quality)
        flags += [_duplicate_flag(duplicate, names) for duplicate in duplicates]
        flags += _quality_flags(quality, {flag.sample for flag in flags if flag.kind == "mixture"})
        noise = quality.noise
    flags += _depth_flags(expression.reads)
    shares = column_shares(expression, columns, design)
    notes = missing_columns(shares) if expression.counts.shape[1] >= FEWEST_GENES else []
    return Findings(tuple(flags), expression, shares, tuple(notes), noise, sex, library)


def _group_sizes(groups: list[Column], n: int) -> np.ndarray:
    if not groups:
        return np.full(n, max(2, n // 3))
    _, cell, size = np.unique([column.codes for column in groups], axis=1, return_inverse=True, return_counts=True)
    return size[cell.ravel()]


def _known(column: Column, checked: list[Column], design: Design | None) -> np.ndarray:
    """The intercept and the other columns, less those that nearly repeat this one and would hide its errors."""
    known, own = [np.ones((len(column.codes), 1))], column.matrix
    for other in checked:
        if other is not column and not other.is_donor and (design is not None or 0 < len(other.levels) <= 4):
            rest = own - (both := np.hstack([*known, other.matrix])) @ np.linalg.lstsq(both, own, rcond=None)[0]
            if ((rest**2).sum(axis=0) > 0.6 * len(own) * own.var(axis=0)).all():
                known.append(other.matrix)
    return np.hstack(known)


def _causes(column: Column, columns: list[Column], sex: np.ndarray) -> np.ndarray:
    """(samples, columns): the codes of what often parts samples into clusters, whatever their group."""
    batches = [
        other.codes
        for other in columns
        if 0 < len(other.levels) <= 3 and other is not column and TECHNICAL.search(other.name)
    ]
    return np.column_stack([sex == "male", *batches])


def _label_flags(column: Column, strays: list[Stray], checked: list[Column], names: pd.Index) -> Iterator[Flag]:
    donors = next((other.codes for other in checked if other.is_donor), np.full(len(names), -1))

    def partners(stray: Stray) -> list[int]:
        reverse = stray.towards, column.codes[stray.sample]
        found = [s.sample for s in strays if s.is_across and (column.codes[s.sample], s.towards) == reverse]
        return [i for i in found if donors[i] == donors[stray.sample] >= 0] or found

    by_sample = {stray.sample: stray for stray in strays}
    for stray in strays:
        own, other = column.levels[column.codes[stray.sample]], column.levels[stray.towards]
        if not stray.is_across:
            yield Flag(
                stray.sample,
                "mixture",
                f"Its {column.name} is {own!r}, but it lies {stray.position:.0%} of the way to {other!r}: it may be a "
                "mixture of the two, or have responded only in part. Check its records; leave it out if it is mixed.",
            )
            continue
        looks = f"Its {column.name} is recorded as {own!r}, but it looks like {other!r}"
        match partners(stray):
            case [partner] if partners(by_sample[partner]) == [stray.sample]:
                advice = f", and {str(names[partner])!r} the reverse: a likely swap. Check the records of both"
                yield Flag(stray.sample, "swap", f"{looks}{advice}, and correct the sheet if they agree.")
            case _:
                yield Flag(stray.sample, "label", f"{looks}. Check its records; correct the sheet or leave it out.")


def _donor_flags(column: Column, expression: Expression, quality: Quality) -> Iterator[Flag]:
    # A poor sample resembles nobody, and must not cast doubt on its donor's others.
    usable = ~quality.is_noisy & (expression.reads >= SHALLOW * np.median(expression.reads))
    for stranger in find_strangers(expression, np.where(usable, column.codes, -1)):
        own = column.levels[column.codes[stranger.sample]]
        like = "" if stranger.resembles is None else f", but like those of {column.levels[stranger.resembles]!r}"
        yield Flag(
            stranger.sample,
            "donor",
            f"It does not look like the other samples of {column.name} {own!r}{like}. Check whose sample it is.",
        )


def _sex_flags(samples: pd.DataFrame, checked: list[Column], sex: np.ndarray) -> Iterator[Flag]:
    if (sex == "").all():
        return
    genes = {"female": "no Y-chromosome genes", "male": "Y-chromosome genes and no XIST"}
    decided, flagged = np.isin(sex, list(genes)), np.zeros(len(sex), bool)
    for name, values in samples.items():
        if (recorded := recorded_sex(name, values)) is not None:
            for i in np.flatnonzero(wrong := decided & (recorded != "") & (recorded != sex)):
                found = f"Its {name} is recorded as {recorded[i]}, but like a {sex[i]} it expresses {genes[sex[i]]}."
                yield Flag(int(i), "sex", f"{found} Check its records: it may have been swapped with another sample.")
            flagged |= wrong
    for column in (column for column in checked if column.is_donor and DONOR_WORDS.fullmatch(column.name)):
        judged, width = decided & (column.codes >= 0) & ~flagged, len(column.levels)
        tally = {one: np.bincount(column.codes[judged & (sex == one)], minlength=width)[column.codes] for one in genes}
        same, other = (np.where(sex == "male", tally[a], tally[b]) for a, b in permutations(("male", "female")))
        odd = judged & (same <= other)
        if odd.sum() < judged.sum() / 3:  # or else the column does not name individuals
            for i in np.flatnonzero(odd):
                found = (
                    f"Its genes are a {sex[i]}'s, unlike others of {column.name} {column.levels[column.codes[i]]!r}."
                )
                yield Flag(int(i), "donor", f"{found} Check whose sample it is.")
    if (both := sex == "both").sum() < len(sex) / 4:  # or else the samples are pools
        for i in np.flatnonzero(both):
            found = "It expresses both XIST and Y-chromosome genes, so it may hold RNA of a female and of a male."
            yield Flag(int(i), "mixture", f"{found} Check it for contamination.")


def _duplicate_flag(duplicate: Duplicate, names: pd.Index) -> Flag:
    others = listing(names[duplicate.others], 3)
    sentences = {
        "copy": f"Its counts all but equal those of {others}, so the same reads were counted twice. Keep one of them.",
        "lane": f"It differs from {others} only by counting error, as lanes of one library do. If they are, add up "
        "their counts: they are not replicates.",
        "near": f"It is far closer to {others} than other samples are to each other, as a technical replicate is. If "
        "they share their RNA, add up their counts or keep one.",
    }
    return Flag(duplicate.sample, "duplicate", sentences[duplicate.kind])


def _quality_flags(quality: Quality, explained: set[int]) -> Iterator[Flag]:
    sparse = quality.missing > MISSING + 2 * np.median(quality.missing)
    for i in np.flatnonzero(sparse):
        found = f"It has no reads for {quality.missing[i]:.0%} of the genes that its depth should show"
        yield Flag(
            int(i), "few_genes", f"{found}, as when a library is made from too little RNA. Consider leaving it out."
        )
    for i in np.flatnonzero(quality.is_noisy & ~sparse):
        if i not in explained:
            found = f"It is {quality.noise[i]:.0f} times as noisy as a typical sample."
            yield Flag(int(i), "noisy", f"{found} Check its RNA and library, and leave it out if they were poor.")


def _depth_flags(reads: np.ndarray) -> Iterator[Flag]:
    for i in np.flatnonzero(reads < SHALLOW * np.median(reads)):
        found = f"It has {reads[i]:,.0f} reads, against a median of {np.median(reads):,.0f}."
        yield Flag(int(i), "few_reads", f"{found} Check that its library worked; if so, it can stay.")
