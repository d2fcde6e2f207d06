"""What a column's name says of its numbers, and of its part in the experiment."""

import re

import numpy as np

_WORDS = {
    "subject": "patient|pt|subject|subj|donor|individual|participant|person|animal|mouse|rat|plant|pair|block|unit",
    "label": "id|code|sample|batch|lane|run|plate|flowcell|library|site|centre|center|cage|litter|family|replicate|rep|"
    "group|cluster|condition|genotype|strain|line|clone|type|cohort|arm|tissue",
    "time": "time|timepoint|second|minute|min|hour|hr|day|week|month|year|dpi|hpi",
    "quantity": "age|dose|dosage|concentration|conc|temperature|temp|weight|height|bmi|rin|score|size|depth|count|read|"
    "percent|pct|pmi|mass|volume|length|duration|purity|fraction",
}


def kinds_in_name(column: str) -> list[str]:
    """Of "subject", "label", "time" and "quantity", those that its words have. The last comes first, since it says
    most: "patient_age" is an age."""
    kinds = []
    for word in map(str.lower, reversed(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column))):
        for kind, words in _WORDS.items():
            if re.fullmatch(words, word):
                kinds.append(kind)
            elif re.fullmatch(words, word.removesuffix("s").removesuffix("id")):
                kinds.append("quantity" if kind == "time" else kind)  # "day" is an occasion, "days" a duration
    return kinds


def names_labels(column: str) -> bool | None:
    """Whether the name is that of labels rather than of a quantity; None where it gives no clue."""
    kinds = kinds_in_name(column)
    return kinds[0] in ("subject", "label") if kinds else None


def looks_like_labels(column: str, values: np.ndarray) -> bool:
    """Whole numbers under a name such as "donor", or a repeated run such as 1, 2, 3 under a name that gives no clue."""
    if (values != np.round(values)).any():
        return False
    if (named := names_labels(column)) is not None:
        return named
    distinct = np.unique(values)
    return len(distinct) < len(values) and np.ptp(distinct) == len(distinct) - 1


def looks_measured(column: str, values: np.ndarray) -> bool:
    """Whether samples share a value by chance or by rounding, and not because they belong together."""
    if names_labels(column):
        return False
    return "quantity" in kinds_in_name(column) or bool((values != np.round(values)).any()) or mostly_single(values)


def mostly_single(values: np.ndarray) -> bool:
    """Whether over half of the samples have a value that no other has."""
    return bool(2 * (np.unique(values, return_counts=True)[1] == 1).sum() > len(values))
