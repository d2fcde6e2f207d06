"""The sample sheet, and joining it to the counts by name."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import pandas as pd

from rnaseqmht.errors import InputError, listing, near_matches
from rnaseqmht.io.names import names_samples, sample_name
from rnaseqmht.io.tables import MISSING, Source, read_table, to_numbers


class Sheet:
    """A sample sheet. Any of its columns may hold the samples' names."""

    def __init__(self, source: Source | pd.DataFrame) -> None:
        self.from_file = not isinstance(source, pd.DataFrame)
        if isinstance(source, pd.DataFrame):
            # Row numbers are positions, and must not be matched with samples that are called 0, 1, 2.
            self.table = source.reset_index(
                drop=isinstance(source.index, pd.RangeIndex) and source.index.name is None,
                names="" if source.index.name in (None, *source.columns) else source.index.name,
            )
        else:
            self.table = read_table(source)
        columns = self.table.columns
        if twice := list(columns[columns.duplicated() & (columns != "")]):
            raise InputError(f"The sample sheet has more than one column named {listing(twice)}. Rename one.")
        self.table = self.table.loc[:, ~columns.duplicated()]
        self.keys = {
            column: self.table[column].astype(str).tolist()
            for column in sorted(self.table, key=lambda column: not names_samples(column))
        }
        if self._label() is not None and all(map(str.isdigit, self.keys.get("", []))):
            self.keys.pop("", None)  # the row numbers that R and pandas write
        if self.table.empty:
            raise InputError("The sample sheet is empty.")

    def _label(self) -> str | None:
        """The column that names the samples, by its heading and by having a different value for each."""
        return next((column for column, ids in self.keys.items() if names_samples(column) and _all_differ(ids)), None)

    def match(self, names: Sequence[str]) -> tuple[str, dict[int, int]]:
        """The column that holds the most of `names`, and for each name that it holds, the row.

        One rule is applied to all names, the strictest of those that match the most, so that a single misspelt name is
        never rescued by a guess.
        """
        best: dict[str, dict[int, int]] = {next(iter(self.keys)): {}}
        for rule in (_same(str), _same(sample_name), _same(_loosely), _by_start):
            found = {column: rule(names, keys) for column, keys in self.keys.items()}
            most, so_far = max(map(len, found.values())), len(next(iter(best.values())))
            if most > so_far and (not so_far or rule is not _by_start):
                best = {column: rows for column, rows in found.items() if len(rows) == most}
            if most == len(self.table):
                break
        column, rows = next(iter(best.items()))
        if len(rows) == len(self.table) and not names_samples(column) and any(rows != r for r in best.values()):
            raise InputError(
                f"The columns {listing(best)} of the sample sheet all hold the samples' names, in different orders. "
                "Rename the right one to 'sample'."
            )
        return column, rows

    def join(self, names: Sequence[str], notes: list[str]) -> tuple[list[int], pd.DataFrame]:
        """The positions of the `names` that the sheet lists, and their rows, indexed by sample."""
        column, rows = self.match(names)
        keys = self.keys[column]
        unlisted = [sample_name(name) for i, name in enumerate(names) if i not in rows]
        if len(rows) < len(keys):
            raise self._unmatched(column, rows, unlisted)
        if unlisted:
            notes.append(f"Left out, as they are not in the sample sheet: {listing(unlisted)}.")
        pairs = [(sample_name(names[i]), sample_name(keys[row])) for i, row in rows.items()]
        if inexact := [f"{name!r} is {key!r}" for name, key in pairs if name != key]:
            notes.append(f"{len(inexact)} samples are spelt differently in the sample sheet; for example {inexact[0]}.")
        # Where the sheet has both, samples go by their names rather than by their files.
        label = self._label() or column
        if label != column:
            notes.append(f"Samples were found in the column {column!r} of the sample sheet, and named by {label!r}.")
        labels = [sample_name(key) for key in self.keys[label]]
        obs = self.table.drop(columns=[label, ""], errors="ignore")
        obs.index = pd.Index(labels if _all_differ(labels) else self.keys[label], name="sample")
        obs = obs.iloc[list(rows.values())]
        if "sample" in obs.columns:
            obs = obs.rename_axis(None)
        return list(rows), typed(obs, notes) if self.from_file else obs.copy()

    def _unmatched(self, column: str, rows: dict[int, int], unlisted: list[str]) -> InputError:
        keys, found = self.keys[column], set(rows.values())
        if rows and (twice := [key for key, n in Counter(keys).items() if n > 1 and key]):
            return InputError(f"The sample sheet lists {listing(twice)} more than once. Keep one row a sample.")
        absent = [key for row, key in enumerate(keys) if row not in found]
        hints = [
            f"{key!r} (did you mean {listing(near)}?)" if (near := near_matches(key, unlisted)) else repr(key)
            for key in absent[:8]
        ]
        return InputError(
            f"{len(absent)} of the {len(keys)} samples in the column {column!r} of the sample sheet have no counts: "
            f"{', '.join(hints)}{', ...' if len(absent) > 8 else ''}. "
            + (f"In the counts but not in the sheet: {listing(unlisted)}. " if unlisted else "")
            + "Samples are joined by name: mend the names, or remove those rows."
        )


def typed(text: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Columns of text as numbers where nothing is lost by it, and otherwise as categories."""
    return pd.DataFrame({name: _typed(text[name], notes) for name in text}, index=text.index)


def _typed(column: pd.Series, notes: list[str]) -> pd.Series:
    column = column.mask(column.isin(MISSING))
    text = column.dropna().astype(str)
    numbers = to_numbers(text)
    # "007" is a name, and so are "1.1" and "1.10".
    if numbers.notna().all() and numbers.nunique() == text.nunique() and not text.str.match(r"0\d").any():
        return numbers.reindex(column.index)
    if 0 < numbers.isna().mean() <= 0.5:
        notes.append(
            f"The column {column.name!r} of the sample sheet was read as text, not as numbers, because of "
            f"{listing(text[numbers.isna()].unique())}."
        )
    return _one_spelling(column, notes).astype("category")


def _one_spelling(column: pd.Series, notes: list[str]) -> pd.Series:
    """Make "Control" and "control." one level, under the commoner spelling; but not "Aa" and "aa", or "A" and "a"."""
    spellings = defaultdict(list)
    times = Counter(column.dropna())
    for level in times:
        spellings[unicodedata.normalize("NFKC", level).casefold().rstrip(".")].append(level)
    for folded, levels in spellings.items():
        if len(levels) > 1:
            levels.sort(key=lambda level: (-times[level], not level.isascii(), len(level), not level.islower()))
            apart = re.fullmatch(r".?|(([a-z])/?\2[ ;]?)+", folded)
            verdict = "are different levels" if apart else f"were read as one level, {levels[0]!r}"
            notes.append(f"In the column {column.name!r} of the sample sheet, {listing(levels)} {verdict}.")
            column = column if apart else column.mask(column.isin(levels), levels[0])
    return column


def _all_differ(names: Sequence[str]) -> bool:
    return "" not in names and len(set(names)) == len(names)


def _loosely(name: str) -> str:
    """Without case, kind of punctuation, or the X that R puts before a digit."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"[ ._-]", "_", sample_name(name).casefold()))


def _positions(names: Sequence[str]) -> dict[str, int]:
    """Where each name is, for those that occur once."""
    times = Counter(names)
    return {name: i for i, name in enumerate(names) if name and times[name] == 1}


def _same(spelling: Callable[[str], str]) -> Callable[[Sequence[str], Sequence[str]], dict[int, int]]:
    def rule(names: Sequence[str], keys: Sequence[str]) -> dict[int, int]:
        row = _positions([spelling(key) for key in keys])
        return {i: row[name] for name, i in _positions([spelling(name) for name in names]).items() if name in row}

    return rule


def _by_start(names: Sequence[str], keys: Sequence[str]) -> dict[int, int]:
    """Match "WT_1_L001_trimmed" to "WT_1". Several names with one start, such as lanes, match nothing."""
    known = {_loosely(key) for key in keys}

    def start(name: str) -> str:
        while name and name not in known:
            name = name.rpartition("_")[0]
        return name

    return _same(_loosely)([start(_loosely(name)) for name in names], keys)
