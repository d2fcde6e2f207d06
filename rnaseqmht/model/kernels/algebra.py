"""Sparse weighted least squares on the pattern of a `Layout`, for 16 genes at a time."""

import numpy as np

from rnaseqmht.model.kernels.lanes import Lanes, full, get, inline, item, log, put
from rnaseqmht.model.kernels.layout import Layout, Work


@inline
def add_normal_equations(layout: Layout, work: Work) -> None:
    """Add A'WA and A'Wz to the Hessian."""
    w, wz, cell_w, cell_wz, scaled, hessian = work.w, work.wz, work.cell_w, work.cell_wz, work.scaled, work.hessian
    dense, start, width = layout.dense, layout.start, layout.dense.shape[1]
    n_dense, n_random, n_terms = len(layout.dense_prior), len(layout.term), layout.unknown.shape[1]
    for c in range(len(dense)):
        put(cell_w, c, full(0.0))
        put(cell_wz, c, full(0.0))
    for j in range(len(w)):
        c = item(layout.cell, j)
        put(cell_w, c, get(cell_w, c) + get(w, j))
        put(cell_wz, c, get(cell_wz, c) + get(wz, j))
    for a in range(n_dense):
        right = full(0.0)
        for j in range(len(dense)):
            put(scaled, j, get(cell_w, j) * item(dense, j * width + a))
            right += get(cell_wz, j) * item(dense, j * width + a)
        at = item(start, n_random + a) - a
        put(hessian, at + n_dense, right)
        for b in range(a, n_dense, 4):
            s0, s1, s2, s3 = full(0.0), full(0.0), full(0.0), full(0.0)
            for j in range(len(dense)):
                weight, here = get(scaled, j), j * width + b
                s0 += weight * item(dense, here)
                s1 += weight * item(dense, here + 1)
                s2 += weight * item(dense, here + 2)
                s3 += weight * item(dense, here + 3)
            for k in range(b, min(b + 4, n_dense)):
                put(hessian, at + k, get(hessian, at + k) + s0)
                s0, s1, s2 = s1, s2, s3
    for j in range(len(w)):
        for t in range(j * n_terms, (j + 1) * n_terms):
            weight = get(w, j) * item(layout.value, t)
            at = item(start, item(layout.unknown, t) + 1) - 1 - n_dense
            here = item(layout.cell, j) * width
            for b in range(n_dense):
                put(hessian, at + b, get(hessian, at + b) + weight * item(dense, here + b))
            put(hessian, at + n_dense, get(hessian, at + n_dense) + get(wz, j) * item(layout.value, t))
            for u in range(n_terms):
                slot = item(layout.slot, t * n_terms + u)
                if slot >= 0:
                    put(hessian, slot, get(hessian, slot) + weight * item(layout.value, j * n_terms + u))


@inline
def _eliminate_four(start: np.ndarray, hessian: np.ndarray, last: int) -> None:
    """Subtract four full columns, up to `last`, from all later ones in one pass: memory is what limits the speed."""
    # In a full column, row r is stored at the column's base plus r.
    base0, base1 = item(start, last - 3) - last + 3, item(start, last - 2) - last + 2
    base2, base3 = item(start, last - 1) - last + 1, item(start, last) - last
    for j in range(last + 1, len(start) - 1):
        f0 = get(hessian, base0 + j) * get(hessian, base0 + last - 3)
        f1 = get(hessian, base1 + j) * get(hessian, base1 + last - 2)
        f2 = get(hessian, base2 + j) * get(hessian, base2 + last - 1)
        f3 = get(hessian, base3 + j) * get(hessian, base3 + last)
        base = item(start, j) - j
        for r in range(j, len(start)):
            value = get(hessian, base + r) - f0 * get(hessian, base0 + r) - f1 * get(hessian, base1 + r)
            put(hessian, base + r, value - f2 * get(hessian, base2 + r) - f3 * get(hessian, base3 + r))


@inline
def factorise(layout: Layout, hessian: np.ndarray, kept: np.ndarray) -> Lanes:
    """Sparse LDL' in place, leaving 1 / D on the diagonal and L D below it. Returns the log determinant.

    `kept` gets the Schur complement of the last columns, as many as it has room for.
    """
    start, row = layout.start, layout.row
    log_det, product = full(0.0), full(1.0)
    for i in range(len(start) - 1):
        first, end = item(start, i), item(start, i + 1)
        if first == len(row) - len(kept):
            for k in range(len(kept)):
                put(kept, k, get(hessian, first + k))
        pivot = get(hessian, first)
        product *= pivot
        if i & 7 == 7:
            log_det, product = log_det + log(product), full(1.0)
        inverse = 1.0 / pivot
        put(hessian, first, inverse)
        # Every column ends with the same dense rows, so only the random effects need to be looked up.
        sparse_end = max(first, end - 1 - len(layout.dense_prior))
        in_panel, panel_left = (
            item(layout.panels, 0) <= i < item(layout.panels, 1),
            (item(layout.panels, 1) - 1 - i) & 3,
        )
        for a in range(first + 1, first + 1 + panel_left if in_panel else end - 1):
            factor = get(hessian, a) * inverse
            at = item(start, item(row, a))
            for b in range(a, sparse_end):
                while item(row, at) != item(row, b):
                    at += 1
                put(hessian, at, get(hessian, at) - factor * get(hessian, b))
            apart = item(start, item(row, a) + 1) - end
            for b in range(max(a, sparse_end), end):
                put(hessian, b + apart, get(hessian, b + apart) - factor * get(hessian, b))
        if in_panel and panel_left == 0:
            _eliminate_four(start, hessian, i)
    return log_det + log(product)


@inline
def substitute(layout: Layout, work: Work) -> None:
    """Solve for x by back substitution in the factor, whose columns end with the right-hand side."""
    hessian, x = work.hessian, work.x
    for i in range(len(x) - 1, -1, -1):
        first, last = item(layout.start, i), item(layout.start, i + 1) - 1
        total = get(hessian, last)
        for a in range(last - 1, first, -1):
            total -= get(hessian, a) * get(x, item(layout.row, a))
        put(x, i, total * get(hessian, first))
    for c in range(len(layout.dense)):
        total = full(0.0)
        for a in range(len(layout.dense_prior)):
            total += get(x, len(layout.term) + a) * item(layout.dense, c * layout.dense.shape[1] + a)
        put(work.cell_fit, c, total)


@inline
def predictor(layout: Layout, work: Work, j: int) -> Lanes:
    """Row j of A x, after `substitute`."""
    n_terms, x, total = layout.unknown.shape[1], work.x, get(work.cell_fit, item(layout.cell, j))
    for t in range(j * n_terms, (j + 1) * n_terms):
        total += get(x, item(layout.unknown, t)) * item(layout.value, t)
    return total
