"""From the text of a formula to its fixed and random terms."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import formulaic
from formulaic.errors import FormulaicError

from rnaseqmht.design.expressions import Expression, parse_expression, quote, restore
from rnaseqmht.errors import InputError, unknown

MAX_LENGTH = 10_000
MAX_EXPANSION = 20_000
RANDOM_TERM = re.compile(
    r"\bar1\s*\((?P<time>[^()|]*)(?:\|(?P<series>[^()|]*))?\)"
    r"|(?<![\w)])\((?P<effects>(?:[^()|]|\([^()|]*\))*)\|\|?(?P<groups>(?:[^()|]|\([^()|]*\))*)\)"
)

Term = tuple[Expression, ...]


def term_name(term: Term) -> str:
    return ":".join(expression.text for expression in term)


@dataclass(frozen=True)
class RandomSpec:
    """One variance: an intercept, a slope or an AR(1) series for each combination of `groups`."""

    groups: tuple[str, ...]
    slope: Expression | None = None
    time: str | None = None

    def __str__(self) -> str:
        groups = ":".join(map(quote, self.groups))
        if self.time is not None:
            return f"ar1({quote(self.time)}|{groups})" if groups else f"ar1({quote(self.time)})"
        return f"(0+{self.slope.text}|{groups})" if self.slope else f"(1|{groups})"


@dataclass(frozen=True)
class Formula:
    """The terms beside the intercept, main effects first."""

    fixed: tuple[Term, ...]
    random: tuple[RandomSpec, ...]

    def __str__(self) -> str:
        return "~ " + (" + ".join([*map(term_name, self.fixed), *map(str, self.random)]) or "1")

    def without(self, dropped: Term | RandomSpec) -> "Formula":
        """The formula less a term and the interactions that contain it."""
        if isinstance(dropped, RandomSpec):
            return replace(self, random=tuple(spec for spec in self.random if spec != dropped))
        return replace(self, fixed=tuple(term for term in self.fixed if not set(dropped) <= set(term)))

    def as_random(self, term: Term) -> "Formula":
        """The formula with a fixed term turned into a random intercept."""
        spec = RandomSpec(tuple(expression.column for expression in term))
        return Formula(self.without(term).fixed, (*self.without(spec).random, spec))


class UnfitDesign(InputError):
    """The experiment cannot support the formula. `cures` are formulas that it might support, best first."""

    def __init__(self, message: str, cures: Iterable[Formula] = ()) -> None:
        super().__init__(message)
        self.cures = list(cures)


def parse_formula(text: str, columns: Iterable[str]) -> Formula:
    """Read a formula in the notation of lme4, given the names of the sample sheet's columns."""
    if not isinstance(text, str) or not text.strip(" ~") or len(text) > MAX_LENGTH:
        raise InputError(f'The design must be a formula such as "~ condition", of up to {MAX_LENGTH:,} characters.')
    source, aliases = _alias_columns(text, columns)
    response, _, source = source.rpartition("~")
    if response.strip():
        raise InputError(f'The counts are the response, so start the formula at the "~": "~{text.split("~")[-1]}".')
    random: dict[str, list[RandomSpec]] = {}

    def set_aside(match: re.Match) -> str:
        key = f"_random{len(random)}_"
        random[key] = _random_specs(match, aliases)
        return f" {key} "

    terms = _expand(RANDOM_TERM.sub(set_aside, source), text)
    if any(len(term) > 1 and random.keys() & term for term in terms):
        raise InputError(f'A random term cannot be part of an interaction. Join it with "+" in {text!r}.')
    fixed = [tuple(parse_expression(name, aliases) for name in term) for term in terms if term[0] not in random]
    for term in fixed:
        if len({expression.column for expression in term}) < len(term):
            raise InputError(f"{term_name(term)} crosses a column with itself. For a curve, write poly(column, 2).")
    specs = [spec for term in terms for spec in random.get(term[0], [])]
    return Formula(tuple(fixed), tuple(dict.fromkeys(specs)))


def _alias_columns(text: str, columns: Iterable[str]) -> tuple[str, dict[str, str]]:
    """Swap columns' names for identifiers, so that "cell type", "dose-mg" and "class" need no quoting."""
    alias = {column: f"_column{i}_" for i, column in enumerate(columns)}
    bare = sorted((name for name in alias if name in text and re.search(r"[^\W\d]", name)), key=len, reverse=True)
    pattern = rf"`([^`]*)`|(?<![\w.])({'|'.join(map(re.escape, bare)) or '(?!)'})(?![\w.]|\s*[(=])"

    def swap(match: re.Match) -> str:
        name = match[2] or match[1]
        if name not in alias:
            raise unknown("column", name, alias)
        return alias[name]

    source = re.sub(pattern, swap, text)
    aliases = {key: column for column, key in alias.items()}
    # Words with only spaces or dots between them can only be a misspelt name.
    for words in re.findall(r"(?<![\w.])[^\W\d]\w*(?:[ .]+\w+)+(?![\w.]|\s*\()", source):
        raise unknown("column", restore(words, aliases).replace("`", ""), alias)
    return re.sub(r"\b(?:as\.)?factor\(", "C(", re.sub(r"\bnp\.(?=log|sqrt|exp)", "", source)), aliases


def _expand(source: str, text: str) -> list[list[str]]:
    """The variables of each term, once ``*``, ``/``, ``-`` and brackets are worked out."""
    outside_calls = re.sub(r"(?<=\w)\([^()]*\)", "", source)
    sums = [inner.count("+") + 2 for inner in re.findall(r"\(([^()]*)\)", outside_calls)]
    power = math.prod(map(float, re.findall(r"(?:\*\*|\^)[\s(]*(\d+)", outside_calls)))
    flattened = re.sub(r"\([^()]*\)", "", outside_calls)
    products = max(part.count("*") for part in f"{outside_calls}+{flattened}".split("+"))
    if products + power * math.log2(max(sums, default=2)) > math.log2(MAX_EXPANSION):
        raise InputError(f"The formula {text!r} expands to too many interactions. List those that matter.")
    try:
        parsed = formulaic.Formula(source)
    except (FormulaicError, SyntaxError, ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise InputError(
            f'Cannot read the formula {text!r}. Write it like "~ condition * time + (1|patient)", with each random '
            "term in brackets of its own. Python is never run."
        )
    terms = [[factor.expr for factor in term.factors] for term in parsed]
    return [term for term in terms if term != ["1"]]


def _random_specs(match: re.Match, aliases: Mapping[str, str]) -> list[RandomSpec]:
    text = restore(match[0], aliases)

    def groupings(source: str) -> list[tuple[str, ...]]:
        terms = [[parse_expression(name, aliases) for name in term] for term in _expand(source, text)]
        if not terms or any(not e.is_bare and e.function != "C" for term in terms for e in term):
            raise InputError(f"{text} must name plain columns, as in (1|patient) or ar1(time|patient).")
        return [tuple(expression.column for expression in term) for term in terms]

    if match["time"] is not None:
        times, series = groupings(match["time"]), [()] if match["series"] is None else groupings(match["series"])
        if len(times[0]) > 1 or len(times) > 1:
            raise InputError(f"{text} must name one column of times, as in ar1(time|patient).")
        return [RandomSpec(groups, time=times[0][0]) for groups in series]
    terms = _expand(match["effects"], text)
    if any(len(term) > 1 for term in terms):
        raise InputError(f"{text} has a random slope on an interaction. Compute it as a new column of adata.obs.")
    slopes: list[Expression | None] = [parse_expression(term[0], aliases) for term in terms]
    if len(formulaic.Formula(match["effects"])) > len(terms):  # it has an intercept
        slopes.insert(0, None)
    return [RandomSpec(groups, slope) for groups in groupings(match["groups"]) for slope in slopes]
