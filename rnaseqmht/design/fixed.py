"""The matrix of fixed effects, and the refusal of terms that the experiment cannot tell apart."""

import itertools
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rnaseqmht.design.advice import UnfitDesign
from rnaseqmht.design.algebra import Term, term_name
from rnaseqmht.design.coding import blocks_of, can_be_centred, left_out_by_r, row_products
from rnaseqmht.design.columns import Covariate, Factor, Variable
from rnaseqmht.design.expressions import Expression
from rnaseqmht.design.formula import Formula

MAX_COLUMNS = 500
ALIASED = 1e-10  # the share of a column's sum of squares that earlier columns must leave unexplained


@dataclass(frozen=True)
class FixedEffects:
    """How the columns of a design's matrix arise from its variables.

    The full matrix is the intercept and then, for each block, all products of its variables' columns. Where some
    combinations of levels have no samples, some of those columns repeat others, and only `kept` are fitted.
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


def check_coding(formula: Formula, factors: Collection[Expression]) -> None:
    """Refuse a formula whose model in R cannot be fitted here, or depends on the reference levels."""
    missing = left_out_by_r(formula.fixed, factors, formula.intercept)
    if () in missing or () not in blocks_of(formula.fixed, factors, formula.intercept):
        raise UnfitDesign(
            "This formula has neither an intercept nor a factor in its place, but each gene needs a level of its own.",
            [replace(formula, intercept=True)],
        )
    if missing:
        raise UnfitDesign(
            f"R would fit this formula without {', '.join(map(term_name, missing[:5]))}, in a way that depends on "
            "which level comes first.",
            [formula.adding(*missing)],
        )


def build_fixed(
    formula: Formula, variables: Mapping[Expression, Variable], n_samples: int
) -> tuple[FixedEffects, np.ndarray]:
    """The fixed effects and their full-rank matrix."""
    variables = dict(variables)
    blocks = blocks_of(formula.fixed, {key for key, variable in variables.items() if isinstance(variable, Factor)})
    del blocks[()]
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

    for key, variable in variables.items():
        if isinstance(variable, Covariate) and not can_be_centred(key, [(), *blocks]):
            variables[key] = replace(variable, centred=False)
    columns = {key: variable.matrix for key, variable in variables.items()}
    parts = [np.ones((n_samples, 1))]
    for block in blocks:
        part = row_products(columns[key] for key in block)
        has_covariate = any(isinstance(variables[key], Covariate) for key in block)
        parts.append(part - part.mean(axis=0) if has_covariate else part)
    matrix = np.hstack(parts)

    kept, null_space = independent_columns(matrix)
    _refuse_idle_terms(formula, variables, owners, kept, null_space)
    if len(kept) >= n_samples:
        raise UnfitDesign(
            f"There are no replicates: {' + '.join(map(term_name, formula.fixed)) or 'the intercept'} fits all "
            f"{n_samples} samples exactly, which leaves nothing to measure the noise by. It takes more samples or "
            "fewer terms.",
            smaller_formulas(formula, formula.fixed, variables),
        )
    fixed = FixedEffects(formula.fixed, variables, tuple(blocks), kept, null_space)
    return fixed, np.ascontiguousarray(matrix[:, kept])


def smaller_formulas(
    formula: Formula, terms: Collection[Term], variables: Mapping[Expression, Variable]
) -> list[Formula]:
    """The formula with one of `terms` made random, where that is a factor of many levels, or left out."""
    # In "disease + disease:patient" the grouping is the interaction.
    groupings = [
        term
        for term in terms
        if all(isinstance(variables[key], Factor) for key in term)
        and any(len(variables[key].scale) > 1 and (len(term) == 1 or (key,) not in formula.fixed) for key in term)
    ]
    groupings.sort(key=lambda term: -math.prod(len(variables[key].scale) for key in term))
    return [*map(formula.as_random, groupings), *map(formula.without, reversed(list(terms)))]


def independent_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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


def _refuse_idle_terms(
    formula: Formula, variables: Mapping[Expression, Variable], owners: list[Term], kept: np.ndarray, null: np.ndarray
) -> None:
    """Refuse a main effect of which nothing can be estimated. One that only overlaps another, as arm and day do in a
    shared control, is fitted, and each hypothesis is checked on its own."""
    dropped = np.setdiff1d(np.arange(len(owners)), kept)
    relations = null[:, [len(owners[j]) == 1 for j in dropped]]

    def involved(vectors: np.ndarray) -> list[Term]:
        return list(dict.fromkeys(owners[i] for i in np.flatnonzero(np.abs(vectors).max(axis=1) > 1e-6) if i))

    for relation in relations.T:
        if len(terms := involved(relation[:, None])) == 1:
            name, column = term_name(terms[0]), terms[0][0].column
            raise UnfitDesign(
                f"Column {column!r} has too few different values for {name}. Use fewer degrees of freedom."
            )
    for term in involved(relations) if relations.size else []:
        own = relations[[owner == term for owner in owners]]
        if np.linalg.matrix_rank(own, tol=1e-6) < len(own):
            continue
        rivals = involved(relations[:, np.abs(own).max(axis=0) > 1e-6])
        # "drug * dose", with other doses for each drug, asks for a mean in each cell, and can have it.
        finer = [other for other in rivals if owners.count(other) > len(own)]
        if not any({*term, *other} <= set(crossed) for other in finer for crossed in formula.fixed):
            raise _confounded(formula, rivals, variables)


def _confounded(formula: Formula, terms: list[Term], variables: Mapping[Expression, Variable]) -> UnfitDesign:
    cures = smaller_formulas(formula, terms, variables)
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
            [formula.as_random(inner), *cures],
        )
    return UnfitDesign(
        f"{' and '.join(map(term_name, terms))} are confounded: each can be worked out from the rest, so their "
        "effects cannot be told apart. If one is left out, its effect is credited to the rest.",
        cures,
    )


def _is_constant_within(variable: Variable, factor: Factor) -> bool:
    values = variable.codes if isinstance(variable, Factor) else variable.values
    return len(set(zip(factor.codes, values, strict=True))) == len(factor.levels)
