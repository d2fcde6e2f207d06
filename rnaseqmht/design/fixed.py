"""The matrix of fixed effects, and the refusal of terms that the experiment cannot tell apart."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rnaseqmht.design.columns import Covariate, Factor, Variable
from rnaseqmht.design.expressions import Expression
from rnaseqmht.design.formula import Formula, Term, UnfitDesign, term_name

MAX_COLUMNS = 500
ALIASED = 1e-10  # the share of a column's sum of squares that earlier columns must leave unexplained


@dataclass(frozen=True)
class FixedEffects:
    """How the columns of a design's matrix arise from its variables.

    The full matrix is the intercept and then, for each block, all products of its variables' columns. Where an
    interaction has empty cells, some of those columns repeat others, and only `kept` are fitted.
    """

    terms: tuple[Term, ...]
    variables: dict[Expression, Variable]
    blocks: tuple[Term, ...]
    kept: np.ndarray  # indices into the full matrix
    null_space: np.ndarray  # (full columns, dropped): a contrast can be estimated if it is orthogonal to these

    def of_column(self, column: str) -> dict[Expression, Variable]:
        return {key: variable for key, variable in self.variables.items() if variable.column == column}

    @property
    def names(self) -> list[str]:
        """Of the full matrix's columns."""
        products = (itertools.product(*(self.variables[key].names for key in block)) for block in self.blocks)
        return ["Intercept", *(":".join(parts) for block in products for parts in block)]


def row_products(matrices: Iterable[np.ndarray]) -> np.ndarray:
    """All products of one column from each matrix, the last matrix varying fastest."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), matrices)


def build_fixed(
    formula: Formula, variables: Mapping[Expression, Variable], n_samples: int, tested: Collection[str]
) -> tuple[FixedEffects, np.ndarray]:
    """The fixed effects and their full-rank matrix. Cures for a faulty design keep the `tested` columns."""
    variables = {key: variables[key] for term in formula.fixed for key in term}
    blocks = _blocks(formula.fixed, variables)
    widths = [math.prod(len(variables[key].scale) for key in block) for block in blocks]
    if 1 + sum(widths) > MAX_COLUMNS:
        widest = max(zip(widths, blocks.values(), strict=True), key=lambda pair: pair[0])[1]
        largest = max(widest, key=lambda key: len(variables[key].scale))
        raise UnfitDesign(
            f"The formula has {1 + sum(widths):,} fixed-effect columns, and the limit is {MAX_COLUMNS}. Most come "
            f"from {term_name(widest)}. A factor with many levels belongs in a random term, such as (1|patient).",
            [formula.as_random((largest,))],
        )
    owners = [(), *(term for term, width in zip(blocks.values(), widths, strict=True) for _ in range(width))]

    # In "~ dose + drug:dose" the lines meet at dose 0. Centring the dose would move that point: another model.
    present = {frozenset(), *map(frozenset, blocks)}
    for key, variable in variables.items():
        if isinstance(variable, Covariate) and any(block - {key} not in present for block in present):
            variables[key] = replace(variable, centred=False)
    columns = {key: variable.matrix for key, variable in variables.items()}
    parts = [np.ones((n_samples, 1))]
    for block in blocks:
        part = row_products(columns[key] for key in block)
        has_covariate = any(isinstance(variables[key], Covariate) for key in block)
        parts.append(part - part.mean(axis=0) if has_covariate else part)
    matrix = np.hstack(parts)

    kept, null_space = _independent_columns(matrix)
    for dropped, relation in zip(np.setdiff1d(np.arange(len(owners)), kept), null_space.T, strict=True):
        if len(owners[dropped]) == 1:
            involved = dict.fromkeys(owners[i] for i in np.flatnonzero(np.abs(relation) > 1e-6) if i)
            raise _confounded(formula, list(involved), variables, tested)
    if len(kept) >= n_samples:
        raise _unreplicated(formula, n_samples, tested)
    fixed = FixedEffects(formula.fixed, variables, tuple(blocks), kept, null_space)
    return fixed, np.ascontiguousarray(matrix[:, kept])


def _blocks(terms: Iterable[Term], variables: Mapping[Expression, Variable]) -> dict[Term, Term]:
    """Each block, and the term that brings it. A term brings the margins of its factors that no earlier term has."""
    blocks: dict[frozenset, tuple[Term, Term]] = {}
    for term in terms:
        covariates = {key for key in term if isinstance(variables[key], Covariate)}
        for size in range(1, len(term) + 1):
            for block in itertools.combinations(term, size):
                if covariates <= set(block):
                    blocks.setdefault(frozenset(block), (block, term))
    return dict(blocks.values())


def _independent_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that earlier ones do not explain, and for each of the others a vector of the null space."""
    gram = matrix.T @ matrix
    basis = np.zeros_like(gram)  # Gram-Schmidt: `matrix @ basis` has orthonormal or zero columns
    kept, null_space = [], []
    for j, residual in enumerate(np.eye(len(gram))):
        for _ in range(2):  # the second pass removes the rounding error of the first
            residual = residual - basis @ (basis.T @ (gram @ residual))
        square = residual @ gram @ residual
        if square > ALIASED * max(gram[j, j], 1):
            basis[:, j] = residual / np.sqrt(square)
            kept.append(j)
        else:
            null_space.append(residual)
    return np.array(kept), np.reshape(null_space, (-1, len(gram))).T


def _confounded(
    formula: Formula, terms: list[Term], variables: Mapping[Expression, Variable], tested: Collection[str]
) -> UnfitDesign:
    if len(terms) == 1:
        name, column = term_name(terms[0]), terms[0][0].column
        return UnfitDesign(f"Column {column!r} has too few different values for {name}. Use fewer degrees of freedom.")
    cures = [formula.without(term) for term in reversed(terms) if term[0].column not in tested]
    for inner, outer in itertools.permutations(terms, 2):
        fine, coarse = variables[inner[0]], variables[outer[0]]
        if fine.column == coarse.column or not isinstance(fine, Factor) or not _is_constant_within(coarse, fine):
            continue
        if len(coarse.scale) == len(fine.scale):
            return UnfitDesign(
                f"{fine.column} and {coarse.column} split the samples in the same way, so no analysis can tell their "
                "effects apart. If one is left out, its effect is credited to the other.",
                cures,
            )
        return UnfitDesign(
            f"{fine.column} is nested in {coarse.column}: each {fine.column} has a single {coarse.column}, so they "
            "cannot both be fixed effects.",
            cures if fine.column in tested else [formula.as_random(inner), formula.without(inner)],
        )
    return UnfitDesign(
        f"{' and '.join(map(term_name, terms))} are confounded: each can be worked out from the rest, so their "
        "effects cannot be told apart. If one is left out, its effect is credited to the rest.",
        cures,
    )


def _is_constant_within(variable: Variable, factor: Factor) -> bool:
    values = variable.codes if isinstance(variable, Factor) else variable.values
    return len(set(zip(factor.codes, values, strict=True))) == len(factor.levels)


def _unreplicated(formula: Formula, n_samples: int, tested: Collection[str]) -> UnfitDesign:
    spare = [term for term in reversed(formula.fixed) if len(term) > 1 or term[0].column not in tested]
    return UnfitDesign(
        f"There are no replicates: {' + '.join(map(term_name, formula.fixed)) or 'the intercept'} fits all "
        f"{n_samples} samples exactly, which leaves nothing to measure the noise by. It takes more samples or "
        "fewer terms.",
        map(formula.without, spare),
    )
