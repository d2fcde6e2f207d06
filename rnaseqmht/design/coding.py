"""Which columns a list of terms stands for.

A block is all products of its variables' columns, where a factor has a column for each level but the first. The empty
block is the intercept.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator
from functools import reduce

import numpy as np

from rnaseqmht.design.algebra import Term
from rnaseqmht.design.expressions import Expression


def row_products(matrices: Iterable[np.ndarray]) -> np.ndarray:
    """All products of one column from each matrix, the last matrix varying fastest."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), matrices)


def blocks_of(terms: Iterable[Term], factors: Collection[Expression], intercept: bool = True) -> dict[Term, Term]:
    """Each block, and the term that brings it. A term brings the margins of its factors that no earlier term has."""
    blocks: dict[frozenset, tuple[Term, Term]] = {}
    for term in [()] * intercept + list(terms):
        for block in _margins(term, factors):
            blocks.setdefault(frozenset(block), (block, term))
    return dict(blocks.values())


def left_out_by_r(terms: Collection[Term], factors: Collection[Expression], intercept: bool) -> list[Term]:
    """The blocks that R's model.matrix lacks, which makes its model depend on the reference levels.

    R drops a factor's first level wherever the rest of the term is part of an earlier one. After ``a:x`` it takes the
    effect of ``a`` to be there already, which holds only if ``x`` is a factor.
    """
    earlier: set[frozenset] = {frozenset()}
    in_r, has_constant = set(earlier) if intercept else set(), intercept
    for term in terms:
        whole = [key for key in term if key in factors and not (has_constant and frozenset(term) - {key} in earlier)]
        in_r |= set(map(frozenset, _margins(term, whole)))
        earlier |= set(map(frozenset, _margins(term, term)))
        has_constant |= bool(whole)  # R makes up for a missing intercept once, at the first factor
    return [block for block in blocks_of(terms, factors, intercept) if frozenset(block) not in in_r]


def can_be_centred(key: Expression, blocks: Iterable[Term]) -> bool:
    """Whether moving a variable's zero leaves the model as it is. In "~ dose + drug:dose" the lines meet at dose 0."""
    present = set(map(frozenset, blocks))
    return all(block - {key} in present for block in present)


def _margins(term: Term, optional: Collection[Expression]) -> Iterator[Term]:
    """The term without each choice of its `optional` variables, the shortest first."""
    spare = [i for i, key in enumerate(term) if key in optional]
    for size in range(len(spare) + 1):
        for chosen in itertools.combinations(spare, size):
            yield tuple(key for i, key in enumerate(term) if i in chosen or i not in spare)
