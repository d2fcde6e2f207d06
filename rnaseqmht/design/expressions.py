"""Functions of one column, such as ``log(dose)``. Their syntax tree is checked and walked, never run as Python."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS

from rnaseqmht.errors import InputError, unknown

MAX_CURVE_COLUMNS = 50
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
}
# Every covariate is standardised inside and reported in its own units, which leaves nothing for these to do.
IDENTITIES = ("I", "scale", "center")
POINTWISE: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(IDENTITIES, np.asarray),
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "sqrt", "exp")},
}
# Without the constraint a natural spline would span the intercept.
CURVES: dict[str, Any] = {
    "bs": TRANSFORMS["bs"],
    "cr": partial(TRANSFORMS["cr"], constraints="center"),
    "poly": TRANSFORMS["poly"],
}
CURVE_OPTIONS = ("df", "degree", "knots")


@dataclass(frozen=True)
class Expression:
    """One variable of a formula: a column, ``C(column)`` or a function of a column."""

    text: str
    column: str
    tree: ast.expr = field(compare=False)

    @property
    def is_bare(self) -> bool:
        return isinstance(self.tree, ast.Name)

    @property
    def function(self) -> str | None:
        return ast.unparse(self.tree.func) if isinstance(self.tree, ast.Call) else None

    @property
    def is_linear(self) -> bool:
        """Whether its value is the column's own."""
        match self.tree:
            case ast.Call(args=[ast.Name()]):
                return self.function in IDENTITIES
        return self.is_bare

    def evaluate(self, x: np.ndarray, state: dict) -> np.ndarray:
        """(len(x), columns). A curve keeps its knots in `state`, from the first call on."""
        try:
            with np.errstate(all="ignore"):
                value = _evaluate(self.tree, x, state)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise InputError(f"{self.text} cannot be built from column {self.column!r}: {error}") from None
        if isinstance(value, dict):
            value = np.column_stack([value[key] for key in value if key != 0])  # column 0 is the spline's intercept
        return np.asarray(value, dtype=float).reshape(len(x), -1)


def quote(column: str) -> str:
    """A column's name as a formula spells it."""
    return column if column.isidentifier() else f"`{column}`"


def restore(source: str, aliases: Mapping[str, str]) -> str:
    """`source` with each alias replaced by the column that it stands for."""
    return re.sub(r"\w+", lambda word: quote(aliases[word[0]]) if word[0] in aliases else word[0], source)


def parse_expression(source: str, aliases: Mapping[str, str]) -> Expression:
    """Check `source`, in which the sample sheet's columns go by their `aliases`."""
    text = restore(source.strip(), aliases)
    try:
        tree = ast.parse(source.strip().replace("^", "**"), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise unknown("column", text, aliases.values()) from None
    if not _allowed(tree):
        raise InputError(
            f"{text} is not allowed in a formula, and Python is never run. A formula may use columns, C(column), "
            f"{', '.join(POINTWISE)} with arithmetic, and bs(column, df=4), cr(column, df=3) or poly(column, 2) "
            f"with up to {MAX_CURVE_COLUMNS} columns. Compute anything else as a new column of adata.obs. "
            "Reference levels need no setting: the contrast names its levels."
        )
    functions = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in functions}
    for name in sorted(names - aliases.keys()):
        raise unknown("column", name, aliases.values())
    if len(names) != 1:
        raise InputError(f"{text} must use exactly one column. Compute it as a new column of adata.obs.")
    return Expression(text, aliases[names.pop()], tree)


def _allowed(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[ast.Name()], keywords=[]):
            return True
        case ast.Call(func=ast.Name(id=name), args=[x, *sizes], keywords=options) if name in CURVES:
            sizes += [option.value for option in options if option.arg != "knots"]
            knots = [option.value for option in options if option.arg == "knots"]
            return (
                _is_arithmetic(x)
                and all(option.arg in CURVE_OPTIONS for option in options)
                and all(isinstance(k, ast.List) and all(map(_is_arithmetic, k.elts)) for k in knots)
                and all(isinstance(s, ast.Constant) and s.value in range(1, MAX_CURVE_COLUMNS + 1) for s in sizes)
            )
    return _is_arithmetic(node)


def _is_arithmetic(node: ast.expr) -> bool:
    match node:
        case ast.Name() | ast.Constant(value=int() | float()):
            return True
        case ast.UnaryOp(op=op, operand=x):
            return type(op) in OPERATORS and _is_arithmetic(x)
        case ast.BinOp(op=op, left=x, right=y):
            return type(op) in OPERATORS and _is_arithmetic(x) and _is_arithmetic(y)
        case ast.Call(func=ast.Name(id=name), args=[x], keywords=[]):
            return name in POINTWISE and _is_arithmetic(x)
    return False


def _evaluate(node: ast.expr, x: np.ndarray, state: dict) -> Any:
    value = partial(_evaluate, x=x, state=state)
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.List(elts=items):
            return [float(value(item)) for item in items]
        case ast.UnaryOp(op=op, operand=a):
            return OPERATORS[type(op)](value(a))
        case ast.BinOp(op=op, left=a, right=b):
            return OPERATORS[type(op)](value(a), value(b))
        case ast.Call(func=ast.Name(id=name), args=[a]) if name in POINTWISE:
            return POINTWISE[name](value(a))
        case ast.Call(func=ast.Name(id=name), args=[a, *sizes], keywords=keywords):
            options = {str(k.arg): value(k.value) if k.arg == "knots" else int(value(k.value)) for k in keywords}
            return CURVES[name](value(a), *(int(value(size)) for size in sizes), **options, _state=state)
    return x
