"""Functions of one column, such as ``log(dose)``. Their syntax tree is checked and walked, never run as Python."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rnaseqmht.design import curves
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
LINEAR = ("I", "scale", "center")  # of a column alone, these are reported in the column's own units
POINTWISE: dict[str, Callable[..., Any]] = {
    "I": np.asarray,
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    **{name: getattr(np, name) for name in ("log2", "log10", "log1p", "sqrt", "exp", "abs", "sin", "cos")},
}
# These learn from the samples, and keep what they learnt in `state`.
STANDARDISERS: dict[str, Callable[..., Any]] = {"scale": curves.scale, "center": partial(curves.scale, scale=False)}
CURVES: dict[str, Callable[..., Any]] = {"bs": curves.bs, "ns": curves.ns, "cr": curves.cr, "poly": curves.poly}
# The arguments after the first. Only the first of these can be given without its name.
OPTIONS = {
    "log": ("base",),
    "scale": ("center", "scale"),
    "bs": ("df", "degree", "knots"),
    "ns": ("df", "knots"),
    "cr": ("df", "knots"),
    "poly": ("degree", "raw"),
}
CONSTANTS = {"TRUE": True, "T": True, "FALSE": False, "F": False, "pi": np.pi}
# What to write for functions of R and its packages that are not offered.
INSTEAD = {
    "C|relevel|ordered|reorder|droplevels|as.character": "Write C(column). Reference levels need no setting: the "
    "contrast names its levels.",
    "interaction|paste0?": "Write a:b for the combinations of two columns.",
    "as.numeric|as.integer|as.double": "Write I(column) for a slope.",
    "offset": "Give offsets as size_factors= or offsets=.",
    "s|te|rcs|lo": "Write ns(column, df=3) for a smooth curve.",
    "us|diag|cs|Error": "Write (1|g) for subjects, (1 + x|g) for slopes, or (1 + x||g) for slopes without correlation.",
}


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
    def bare(self) -> "Expression":
        """The column itself."""
        return Expression(quote(self.column), self.column, ast.Name("column"))

    @property
    def function(self) -> str | None:
        return ast.unparse(self.tree.func) if isinstance(self.tree, ast.Call) else None

    @property
    def is_linear(self) -> bool:
        """Whether its value is the column's own."""
        match self.tree:
            case ast.Call(args=[ast.Name(), *_]):
                return self.function in LINEAR
        return self.is_bare

    def unit(self, state: dict) -> float:
        """What ``scale(x)`` divides by, which `evaluate` undoes to report in the units of x. 1 for all else."""
        return state[ast.dump(self.tree)]["scale"] if self.is_linear and self.function == "scale" else 1.0

    def evaluate(self, x: np.ndarray, state: dict) -> np.ndarray:
        """(len(x), columns). Means and knots are those of the first call, which `state` keeps."""
        try:
            with np.errstate(all="ignore"):
                value = _evaluate(self.tree, x, state) * self.unit(state)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise InputError(f"{self.text} cannot be built from column {self.column!r}: {error}") from None
        return np.asarray(value, dtype=float).reshape(len(x), -1)


def spelling(text: str) -> str:
    """The same for all ways to write a variable or a term's name."""
    return re.sub(r"[\s`]", "", text).replace("**", "^")


def quote(column: str) -> str:
    """A column's name as a formula spells it."""
    return column if column.isidentifier() else f"`{column}`"


def restore(source: str, aliases: Mapping[str, str]) -> str:
    """`source` with each alias replaced by the column that it stands for."""
    return re.sub(r"\w+", lambda word: quote(aliases[word[0]]) if word[0] in aliases else word[0], source)


def parse_expression(source: str, aliases: Mapping[str, str]) -> Expression:
    """Check `source`, in which the sample sheet's columns go by their `aliases`."""
    text = restore(source, aliases)
    try:
        tree = _FromR().visit(ast.parse(" ".join(source.split()).replace("^", "**"), mode="eval").body)
        allowed = _allowed(tree)
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        if "(" not in source:
            raise unknown("column", text, aliases.values()) from None
        allowed = False
    if not allowed:
        function = source.partition("(")[0].strip()
        general = (
            f"A formula may use columns, C(column), {', '.join(POINTWISE | STANDARDISERS)} with arithmetic, and "
            f"ns(column, df=3), bs, cr or poly(column, 2) with up to {MAX_CURVE_COLUMNS} columns. Compute anything "
            "else as a new column of adata.obs."
        )
        cure = next((cure for names, cure in INSTEAD.items() if re.fullmatch(names, function)), general)
        raise InputError(f"{text} is not allowed in a formula, and Python is never run. {cure}")
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in functions}
    for name in sorted(names - aliases.keys()):
        raise unknown("column", name, aliases.values())
    if len(names) != 1:
        raise InputError(
            f"{text} must use exactly one column. Write a:b for a product, or compute a new column of adata.obs."
        )
    return Expression(restore(ast.unparse(tree).replace(" ** ", "^"), aliases), aliases[names.pop()], tree)


class _FromR(ast.NodeTransformer):
    """R's constants and vectors, as Python writes them."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(CONSTANTS[node.id]) if node.id in CONSTANTS else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(func=ast.Name(id="c"), keywords=[]):
                return ast.List(node.args, ast.Load())
        return node


def _allowed(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[ast.Name()], keywords=[]):
            return True
        case ast.Call(func=ast.Name(id=name), args=[x, *_]) if name in CURVES:
            return _is_arithmetic(x) and _options(node) is not None
    return _is_arithmetic(node)


def _is_arithmetic(node: ast.expr) -> bool:
    match node:
        case ast.Name() | ast.Constant(value=int() | float()):
            return True
        case ast.UnaryOp(op=op, operand=x):
            return type(op) in OPERATORS and _is_arithmetic(x)
        case ast.BinOp(op=op, left=x, right=y):
            return type(op) in OPERATORS and _is_arithmetic(x) and _is_arithmetic(y)
        case ast.Call(func=ast.Name(id=name), args=[x, *_]) if name in POINTWISE | STANDARDISERS:
            return _is_arithmetic(x) and _options(node) is not None
    return False


def _options(call: ast.Call) -> dict[str, Any] | None:
    """The arguments after the first, by name, if the function takes them and they are plain numbers."""
    known = OPTIONS.get(ast.unparse(call.func), ())
    nodes = dict(zip(known[:1], call.args[1:], strict=False)) | {str(k.arg): k.value for k in call.keywords}
    if len(nodes) != len(call.args) - 1 + len(call.keywords) or not nodes.keys() <= set(known):
        return None
    options: dict[str, Any] = {}
    for name, node in nodes.items():
        items = node.elts if name == "knots" and isinstance(node, ast.List) else [node]
        if not all(_is_arithmetic(item) and not _uses_a_column(item) for item in items):
            return None
        with np.errstate(all="ignore"):
            values = [_evaluate(item, np.empty(0), {}) for item in items]
        if name == "knots" and len(values) <= MAX_CURVE_COLUMNS:
            options[name] = sorted(values)
        elif name in ("df", "degree") and values[0] in range(1, MAX_CURVE_COLUMNS + 1):
            options[name] = int(values[0])
        elif name in ("base", "center", "scale", "raw"):
            options[name] = values[0]
        else:
            return None
    return options


def _uses_a_column(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Name) and part.id not in POINTWISE for part in ast.walk(node))


def _evaluate(node: ast.expr, x: np.ndarray, state: dict) -> Any:
    value = partial(_evaluate, x=x, state=state)
    match node:
        case ast.Constant(value=bool() as switch):
            return switch
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.UnaryOp(op=op, operand=a):
            return OPERATORS[type(op)](1.0 * value(a))
        case ast.BinOp(op=op, left=a, right=b):
            return OPERATORS[type(op)](1.0 * value(a), value(b))
        case ast.Call(func=ast.Name(id=name), args=[a, *_]):
            options = _options(node) or {}
            if name in POINTWISE:
                return POINTWISE[name](value(a), **options)
            return (STANDARDISERS | CURVES)[name](value(a), state.setdefault(ast.dump(node), {}), **options)
    return x
