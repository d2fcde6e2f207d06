"""From the text of a formula to its fixed and random terms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

from rnaseqmht.design.algebra import Bar, Sum, Term, expand, term_name
from rnaseqmht.design.expressions import parse_expression, quote, restore
from rnaseqmht.design.names import names_labels
from rnaseqmht.errors import InputError, unknown

MAX_LENGTH = 10_000
MAX_RANDOM = 20  # intercepts and slopes that are read at all; far fewer can be fitted


@dataclass(frozen=True)
class RandomSpec:
    """For each combination of `groups`: an intercept and `slopes`, all correlated, or an AR(1) series in `time`."""

    groups: Term
    slopes: tuple[Term, ...] = ()
    intercept: bool = True
    time: str | None = None

    @property
    def grouping(self) -> str:
        return term_name(self.groups)

    @property
    def columns(self) -> set[str]:
        return {key.column for term in (self.groups, *self.slopes) for key in term} | set(filter(None, [self.time]))

    def independent(self) -> list["RandomSpec"]:
        """What lme4 makes of it with a double bar."""
        slopes = [RandomSpec(self.groups, (slope,), intercept=False) for slope in self.slopes]
        return [RandomSpec(self.groups)] * self.intercept + slopes

    def __str__(self) -> str:
        if self.time is not None:
            return f"ar1({quote(self.time)}|{self.grouping})" if self.groups else f"ar1({quote(self.time)})"
        return f"({'+'.join([str(int(self.intercept)), *map(term_name, self.slopes)])}|{self.grouping})"


@dataclass(frozen=True)
class Formula:
    """The fixed terms, main effects first, and the random ones."""

    fixed: tuple[Term, ...]
    random: tuple[RandomSpec, ...]
    intercept: bool = True

    def __str__(self) -> str:
        parts = ["0"] * (not self.intercept) + [*map(term_name, self.fixed), *map(str, self.random)]
        return "~ " + (" + ".join(parts) or "1")

    @property
    def fixed_columns(self) -> set[str]:
        return {key.column for term in self.fixed for key in term}

    @property
    def columns(self) -> set[str]:
        return self.fixed_columns.union(*(spec.columns for spec in self.random))

    def adding(self, *terms: Term) -> "Formula":
        new = [term for term in terms if set(term) not in map(set, self.fixed)]
        return replace(self, fixed=tuple(sorted([*self.fixed, *new], key=len)))

    def without(self, dropped: Term) -> "Formula":
        """The formula less a fixed term and the interactions that contain it."""
        return replace(self, fixed=tuple(term for term in self.fixed if not set(dropped) <= set(term)))

    def swapping(self, old: RandomSpec, *new: RandomSpec) -> "Formula":
        """The formula with any number of random terms in place of one."""
        specs = (each for spec in self.random for each in (new if spec == old else [spec]))
        return replace(self, random=tuple(dict.fromkeys(specs)))

    def as_random(self, term: Term) -> "Formula":
        """The formula with a fixed term turned into a random intercept."""
        spec = RandomSpec(tuple(key.bare if names_labels(key.column) else key for key in term))
        return replace(self.without(term), random=tuple(dict.fromkeys([*self.random, spec])))


def parse_formula(text: str, columns: Iterable[str]) -> Formula:
    """Read a formula in the notation of R and lme4, given the names of the sample sheet's columns."""
    if not isinstance(text, str) or not text.strip(" ~") or len(text) > MAX_LENGTH:
        raise InputError(f'The design must be a formula such as "~ condition", of up to {MAX_LENGTH:,} characters.')
    source, aliases = _alias_columns(text, columns)
    response, _, source = source.rpartition("~")
    if response.strip():
        raise InputError(f'The counts are the response, so start the formula at the "~": "~{text.split("~")[-1]}".')
    whole = expand(source, cache(partial(parse_expression, aliases=aliases)), text)
    if sum((1 + len(bar.effects.terms)) * len((bar.groups or bar.effects).terms) for bar in whole.bars) > MAX_RANDOM:
        raise InputError("The random terms expand to too many interactions. Keep a few, as in (1 + time|patient).")
    random = tuple(dict.fromkeys(spec for bar in whole.bars for spec in _random_specs(bar)))
    for term in (*whole.terms, *(slope for spec in random for slope in spec.slopes)):
        if len({expression.column for expression in term}) < len(term):
            raise InputError(f"{term_name(term)} crosses a column with itself. For a curve, write poly(column, 2).")
    return Formula(whole.by_order, random, whole.intercept is not False)


def _alias_columns(text: str, columns: Iterable[str]) -> tuple[str, dict[str, str]]:
    """Swap columns' names for identifiers, so that "cell type", "dose-mg" and "class" need no quoting."""
    alias = {column: f"_column{i}_" for i, column in enumerate(columns)}
    bare = sorted((name for name in alias if name in text and re.search(r"[^\W\d]", name)), key=len, reverse=True)
    pattern = rf"%in%|`([^`]*)`|(?<![\w.])({'|'.join(map(re.escape, bare)) or '(?!)'})(?![\w.]|\s*[(=])"

    def swap(match: re.Match) -> str:
        if match[0] == "%in%":
            return match[0]
        name = match[2] or match[1]
        if name not in alias:
            raise unknown("column", name, alias)
        return alias[name]

    source = re.sub(pattern, swap, text)
    aliases = {key: column for column, key in alias.items()}
    # Words with only spaces or dots between them can only be a misspelt name.
    for words in re.findall(r"(?<![\w.])[^\W\d]\w*+(?:[ .]++\w++)++(?![\w.]|\s*[(=])", source):
        raise unknown("column", restore(words, aliases).replace("`", ""), alias)
    source = re.sub(r"\b(?:np\.(?=log|sqrt|exp)|(?:splines|stats|base)::)", "", source)
    return re.sub(r"\b(?:as\.)?factor\(", "C(", source), aliases


def _random_specs(bar: Bar) -> list[RandomSpec]:
    def plain(part: Sum) -> tuple[Term, ...]:
        if part.bars or not part.terms or any(not e.is_bare and e.function != "C" for t in part.terms for e in t):
            raise InputError("A random term must name plain columns, as in (1|patient) or ar1(time|patient).")
        return part.by_order

    groupings = ((),) if bar.groups is None else plain(bar.groups)
    if bar.kind == "ar1":
        (time, *crossed), *others = plain(bar.effects)
        if crossed or others:
            raise InputError("ar1 must name one column of times, as in ar1(time|patient).")
        return [RandomSpec(groups, time=time.column) for groups in groupings]
    slopes, intercept = bar.effects.by_order, bar.effects.intercept is not False
    if bar.effects.bars or not (slopes or intercept):
        raise InputError(f"Before its bar a random term takes 1 or columns, as in (1|{term_name(groupings[0])}).")
    specs = [RandomSpec(groups, slopes, intercept) for groups in groupings]
    return [part for spec in specs for part in spec.independent()] if bar.kind == "||" else specs
