"""The next term of Laplace's expansion, which matters where a sample, a level or a group has few reads.

With V the posterior covariance of eta and a_j = mu_j V_jj, the term is

    - sum_j a_j V_jj / 8  +  a'Va / 8  +  sum_jk mu_j mu_k V_jk^3 / 12.

V is the noise's diagonal plus C, which comes from the uncertainty of x. To keep the cost linear in the samples, the
last sum takes C_jk^3 as C_jj C_jk C_kk, which is exact within and between groups that share no effect.
"""

from rnaseqmht.model.kernels.lanes import Lanes, full, get, inline, item, put, sqrt
from rnaseqmht.model.kernels.layout import Layout, Work

# The series diverges for zeros under a wide prior, so its two signs are divided by 1 + these times V_jj. They were
# fitted to the exact integral for one count of 0 to 5 under a prior variance of 0.1 to 2,000. The worst error left is
# 0.11, and 0.024 for prior variances under 30.
_DAMP_NEGATIVE, _DAMP_POSITIVE = 0.094, 0.11


@inline
def _parent(layout: Layout, i: int) -> int:
    """The next unknown that a forward substitution from unknown i can reach."""
    return item(layout.row, item(layout.start, i) + 1)


@inline
def second_order(layout: Layout, work: Work) -> Lanes:
    """The correction to the log likelihood at the mode that `work` holds.

    With H = L D L', row j of A gives u_j = L^-1 A_j, and C_jk is shrink_j shrink_k u_j' D^-1 u_k. So the double sums
    need only weighted sums of the u_j.
    """
    hessian, u, by_a, by_c = work.hessian, work.u, work.by_a, work.by_c
    n_unknowns, n_random, n_terms = len(work.x), len(layout.term), layout.unknown.shape[1]
    for i in range(n_unknowns):
        put(by_a, i, full(0.0))
        put(by_c, i, full(0.0))
    total = full(0.0)
    for j in range(len(work.y)):
        lowest = n_random
        for t in range(j * n_terms, (j + 1) * n_terms):
            put(u, item(layout.unknown, t), full(item(layout.value, t)))
            lowest = min(lowest, item(layout.unknown, t))
        for a in range(n_unknowns - n_random):
            put(u, n_random + a, full(item(layout.dense, item(layout.cell, j) * layout.dense.shape[1] + a)))
        i, leverage = lowest, full(0.0)
        while i < n_unknowns:
            scaled = get(u, i) * get(hessian, item(layout.start, i))
            leverage += scaled * get(u, i)
            for at in range(item(layout.start, i) + 1, item(layout.start, i + 1) - 1):
                put(u, item(layout.row, at), get(u, item(layout.row, at)) - scaled * get(hessian, at))
            i = _parent(layout, i)

        mu, noise = get(work.mu, j), get(work.parameter, 0) * item(layout.noise, j)
        shrink = 1.0 / (1.0 + noise * mu)
        shared = shrink * shrink * leverage
        v = noise * shrink + shared
        damping = 1.0 / (1.0 + _DAMP_POSITIVE * v)
        own = v * v * noise * shrink / 8 + (v * v * v - shared * shared * shared) / 12
        total += mu * (mu * own * damping - v * v / (8.0 + 8 * _DAMP_NEGATIVE * v))
        weight, i = mu * shrink * sqrt(damping), lowest
        while i < n_unknowns:
            put(by_a, i, get(by_a, i) + get(u, i) * weight * v)
            put(by_c, i, get(by_c, i) + get(u, i) * weight * shared)
            put(u, i, full(0.0))
            i = _parent(layout, i)
    for i in range(n_unknowns):
        squares = get(by_a, i) * get(by_a, i) / 8 + get(by_c, i) * get(by_c, i) / 12
        total += squares * get(hessian, item(layout.start, i))
    return total
