"""A table of contrasts, such as the one that nf-core/differentialabundance takes."""

import re
from typing import Any

from rnaseqmht.errors import InputError, listing
from rnaseqmht.io.tables import MISSING, Source, read_table

_SYNONYMS = {"name": "id", "contrast": "id", "column": "variable", "factor": "variable"}
_PAIR = ("variable", "target", "reference")
# nf-core's ways to give one contrast its own model or samples. Here all contrasts share one fit.
_OWN_MODEL = {
    "exclude_samples_col": "Leave those samples out of the sample sheet, or analyse groups apart with --by.",
    "exclude_samples_values": "Leave those samples out of the sample sheet, or analyse groups apart with --by.",
    "formula": "Give the formula as --design.",
    "make_contrasts_str": "Give variable, target and reference, or test it alone with --coefficient.",
}
_KNOWN = ("id", *_PAIR, "term", "within", "blocking", *_OWN_MODEL)


def read_contrasts(source: Source, design: str) -> dict[str, dict[str, Any]]:
    """The tests of a table by name, for `rank_all`.

    A row has `variable`, `target` and `reference`, or else a `term`; and may have an `id`, `within`
    ("hours=6; sex=F") and `blocking`, whose columns must be in the `design`. Other columns are remarks.
    """
    table = read_table(source)
    headings = [re.sub(r"[\s-]+", "_", str(name).strip("# ").casefold()) for name in table.columns]
    headings = [name if _SYNONYMS.get(name) in headings else _SYNONYMS.get(name, name) for name in headings]
    if not (set(_PAIR) <= set(headings) or "term" in headings):
        raise InputError(
            f"{str(source)!r} needs the columns id, variable, reference and target, but it has "
            f"{listing(table.columns)}."
        )
    if repeated := [name for name in _KNOWN if headings.count(name) > 1]:
        raise InputError(f"{str(source)!r} has two columns for {listing(repeated)}. Keep one.")
    tests: dict[str, dict[str, Any]] = {}
    for number, cells in enumerate(table.to_numpy().tolist(), 1):
        row = dict.fromkeys(_KNOWN, "") | dict(zip(headings, cells, strict=True))
        # R fills empty cells with NA. Beside a variable, though, NA can be a level.
        kept = ("id", *_PAIR) if row["variable"] not in MISSING else ("id",)
        row = {name: "" if cell in MISSING and name not in kept else cell for name, cell in row.items()}
        try:
            name, test = _test(row, design)
            if name in tests:
                raise InputError(f"an earlier row is named {name!r} too. Give each its own id.")
        except InputError as error:
            which = repr(row["id"]) if row["id"] else number
            raise InputError(f"In contrast {which} of {str(source)!r}, {error}") from None
        tests[name] = test
    return tests


def _test(row: dict[str, str], design: str) -> tuple[str, dict[str, Any]]:
    for column, cure in _OWN_MODEL.items():
        if row[column] and row[column].replace(" ", "") != design.replace(" ", ""):
            raise InputError(f"{column} cannot be followed, as all contrasts share one fit. {cure}")
    blocks = [block.strip() for block in re.split("[;:]", row["blocking"])]
    if absent := [name for name in blocks if name and not re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", design)]:
        raise InputError(f'the blocking column {listing(absent)} is not in the design "{design}". Add it.')
    pair = tuple(row[column] for column in _PAIR)
    test: dict[str, Any]
    if all(pair) and not row["term"]:
        name, test = f"{row['target']} vs {row['reference']}", {"contrast": pair}
    elif row["term"] and not any(pair):
        name, test = row["term"], {"term": row["term"]}
    else:
        raise InputError("give all of variable, target and reference, or else a term alone.")
    held = [[word.strip() for word in part.split("=", 1)] for part in row["within"].split(";") if part.strip()]
    if not all(len(part) == 2 and all(part) for part in held) or len({part[0] for part in held}) < len(held):
        raise InputError(f"within is {row['within']!r}. Write each column once, as in hours=6 or hours=6; sex=F.")
    if held:
        test["within"] = {part[0]: part[1] for part in held}
    return row["id"] or name + "".join(f" at {column} {value}" for column, value in held), test
