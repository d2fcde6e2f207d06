"""R's formula operators, with R's precedence, and lme4's bars.

formulaic's parser reads ``%in%``, ``(a + b) / c`` and ``(1 + a):b`` otherwise than R, has no bars, and cannot be
stopped once a product grows out of hand.
"""

import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rnaseqmht.design.expressions import Expression
from rnaseqmht.errors import InputError

MAX_TERMS = 500
MAX_ORDER = 8  # columns in one interaction
_MAX_STEPS = 100_000  # terms formed on the way, repeats included

_TOKEN = re.compile(r"%in%|\*\*|\|\||[\w.]+(?:\s*\()?|\S")
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "%in%": 3, ":": 4, "^": 6, "**": 6}
_SIGN_BINDING = 5

Term = tuple[Expression, ...]


@dataclass(frozen=True)
class Sum:
    """The value of a part of a formula."""

    terms: tuple[Term, ...] = ()
    intercept: bool | None = None  # None where nothing was said of it
    bars: tuple["Bar", ...] = ()

    @property
    def by_order(self) -> tuple[Term, ...]:
        return tuple(sorted(self.terms, key=len))


@dataclass(frozen=True)
class Bar:
    """A random term as written."""

    kind: str  # "|", "||" or "ar1"
    effects: Sum
    groups: Sum | None


def term_name(term: Term) -> str:
    return ":".join(expression.text for expression in term)


def expand(source: str, variable: Callable[[str], Expression], text: str) -> Sum:
    """Work out the operators of `source`. `variable` reads a name or a call, and errors quote `text`."""
    parser = _Parser(source, variable, text)
    try:
        result = parser.operand()
    except RecursionError:
        raise parser.unreadable() from None
    if parser.peek():
        raise parser.unreadable()
    return result


class _Parser:
    def __init__(self, source: str, variable: Callable[[str], Expression], text: str) -> None:
        self._source, self._variable, self._steps = source, variable, 0
        self._text = repr(text if len(text) <= 200 else text[:200] + " ...")
        self._ahead = list(_TOKEN.finditer(source))[::-1]

    def peek(self) -> str:
        return self._ahead[-1][0] if self._ahead else ""

    def unreadable(self) -> InputError:
        return InputError(
            f'Cannot read the formula {self._text}. Write it like "~ condition * time + (1|patient)", with each '
            "random term in brackets of its own. Python is never run."
        )

    def operand(self, binding: int = 0) -> Sum:
        """All up to the first operator that binds no tighter than `binding`."""
        left = self._atom()
        while _BINDING.get(operator := self.peek(), 0) > binding:
            self._take()
            if operator in ("^", "**"):
                left = self._power(left, self._exponent())
            else:
                left = self._apply(operator, left, self.operand(_BINDING[operator]))
        return left

    def _take(self) -> re.Match:
        if not self._ahead:
            raise self.unreadable()
        return self._ahead.pop()

    def _atom(self) -> Sum:
        token = self._take()
        match "".join(token[0].split()):
            case "+" | "-" as sign:
                return self._apply(sign, Sum(), self.operand(_SIGN_BINDING))
            case "0" | "1" as number:
                return Sum(intercept=number == "1")
            case "(":
                inner, bar, groups = self._bracket()
                return Sum(bars=(Bar(bar, inner, groups),)) if bar else inner
            case "ar1(":
                inner, _, groups = self._bracket()
                return Sum(bars=(Bar("ar1", inner, groups),))
            case ".":
                raise InputError(f'Name the columns in place of "." in {self._text}: a sheet also holds ids and notes.')
            case word if not re.match(r"[^\W\d]", word):
                raise self.unreadable()
        last, depth = token, token[0].count("(")
        while depth:
            last = self._take()
            depth += last[0].count("(") - last[0].count(")")
        return Sum(((self._variable(self._source[token.start() : last.end()]),),))

    def _bracket(self) -> tuple[Sum, str, Sum | None]:
        inner = self.operand()
        bar = self._take()[0] if self.peek() in ("|", "||") else ""
        groups = self.operand() if bar else None
        if self._take()[0] != ")":
            raise self.unreadable()
        return inner, bar, groups

    def _exponent(self) -> int:
        exponent = self._take()[0]
        if exponent == "(" and len(self._ahead) > 1 and self._ahead[-2][0] == ")":
            exponent, _ = self._take()[0], self._take()
        if not re.fullmatch("[1-9][0-9]{0,8}", exponent) or self.peek() in ("^", "**"):
            raise InputError(f"In {self._text}, ^ takes a whole number, as in (a + b + c)^2. For arithmetic, use I().")
        return int(exponent)

    def _power(self, base: Sum, exponent: int) -> Sum:
        if len(base.terms) == 1 and not base.bars:
            name = term_name(base.terms[0])
            raise InputError(
                f"In a formula, {name}^{exponent} is only {name}. For a power, write I({name}^{exponent})."
            )
        result = base
        for _ in range(min(exponent - 1, MAX_ORDER)):
            result = self._apply(":", base, result)
        return result

    def _apply(self, operator: str, left: Sum, right: Sum) -> Sum:
        if (right.bars and operator != "+") or (left.bars and operator not in "+-"):
            raise InputError(f'A random term cannot be part of an interaction. Join it with "+" in {self._text}.')
        if operator not in "+-" and not (left.terms and right.terms):
            raise InputError(f'In {self._text}, "{operator}" needs columns on both sides. Add 0 or 1 with "+".')
        a, b = left.terms, right.terms
        self._steps += len(a) * len(b) if operator in ":*" else len(a) + len(b)
        if self._steps > _MAX_STEPS:
            raise self._too_many()
        match operator:
            case "+":
                terms = [*a, *b]
            case "-":
                dropped = set(map(frozenset, b))
                terms = [term for term in a if frozenset(term) not in dropped]
            case ":":
                terms = _products(a, b)
            case "*":
                terms = [*a, *b, *_products(a, b)]
            case "/":
                terms = [*a, *_products([_joined(a)], b)]
            case _:
                terms = _products(a, [_joined(b)])
        distinct: dict[frozenset, Term] = {}
        for term in terms:
            distinct.setdefault(frozenset(term), term)
        if len(distinct) > MAX_TERMS or max(map(len, distinct), default=0) > MAX_ORDER:
            raise self._too_many()
        intercept = left.intercept if right.intercept is None else right.intercept != (operator == "-")
        return Sum(tuple(distinct.values()), intercept, left.bars + right.bars)

    def _too_many(self) -> InputError:
        return InputError(
            f"The formula {self._text} expands to too many interactions. The limits are {MAX_TERMS} terms and "
            f"{MAX_ORDER} columns in one interaction. List those that matter."
        )


def _joined(terms: Iterable[Term]) -> Term:
    return tuple(dict.fromkeys(key for term in terms for key in term))


def _products(first: Iterable[Term], second: Iterable[Term]) -> list[Term]:
    return list(map(_joined, itertools.product(first, second)))
