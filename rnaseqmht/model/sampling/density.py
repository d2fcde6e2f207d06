"""A PyMC model's log density, compiled once for any gene and any number of draws.

The vectorised graph becomes a Python function of NumPy calls, each over thousands of draws. That needs no compiler
and takes under a second, where PyTensor's C and numba backends take many seconds for every new design. Unlike a
PyTensor function it keeps no state, so threads can share it. It uses PyTensor's internals, so pyproject.toml bounds
that version.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import joblib
import numpy as np
import pytensor
import pytensor.tensor as pt
import scipy.special
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.link.utils import fgraph_to_python
from pytensor.scalar import Add, Cast, Mul, Softplus

from rnaseqmht.model.effect_prior import EffectPrior
from rnaseqmht.model.model import Genes, Model
from rnaseqmht.model.sampling import graph

_PYTENSOR_LOCK = threading.Lock()  # its settings and caches are global
_MOST_KEPT = 8
_compiled: dict[str, "Density"] = {}


@dataclass(frozen=True)
class Density:
    function: Callable
    variables: list[str]
    data: list[str]

    def __call__(self, point: dict[str, np.ndarray], data: dict[str, np.ndarray]) -> np.ndarray:
        """The joint log density of the counts and each draw of `graph.point`."""
        return self.function(*(point[name].T for name in self.variables), *(data[name] for name in self.data))[0]


def log_density(model: Model, prior: graph.VariancePrior, effect_prior: EffectPrior | None) -> Density:
    """The density of `graph.build`'s model. Each process compiles it once."""
    key = joblib.hash((replace(model), prior, effect_prior))  # `replace` drops cached properties
    with _PYTENSOR_LOCK, pytensor.config.change_flags(cxx=""):
        if key not in _compiled:
            if len(_compiled) == _MOST_KEPT:
                del _compiled[next(iter(_compiled))]
            _compiled[key] = _compile(model, prior, effect_prior)
        return _compiled[key]


def _compile(model: Model, prior: graph.VariancePrior, effect_prior: EffectPrior | None) -> Density:
    shape, covariates = (len(model.columns), 1), np.zeros((prior.n_covariates, 1))
    any_gene = Genes(np.full(shape, 0.5), np.zeros(shape), covariates)  # with fractions, so that the model allows them
    built = graph.build(model, prior, effect_prior, any_gene)
    draws = {value: pt.tensor(value.name, shape=(None, *value.type.shape)) for value in built.value_vars}
    data = {shared: shared.type(shared.name) for shared in built.data_vars}
    vectorised = vectorize_graph(rewrite_pregrad(built.logp()), draws | data)
    # Without the checks, one draw whose variance underflows gets no weight, and does not stop the run.
    simplified: Any = rewrite_graph(vectorised, include=("canonicalize", "specialize", "local_remove_check_parameter"))
    function = fgraph_to_python(FunctionGraph([*draws.values(), *data.values()], [simplified]), _in_numpy)
    return Density(function, [value.name for value in draws], [shared.name for shared in data])


def _in_numpy(op: Any, node: Any, **_: Any) -> Callable:
    """An operation as a function of arrays. PyTensor's own would loop in Python over long sums and products.

    The draws are on the first axis, so results are kept in Fortran order, where NumPy's inner loops run along them.
    """
    scalar = op.scalar_op if isinstance(op, pt.elemwise.Elemwise) else None
    if isinstance(scalar, Add | Mul):
        combine = partial(np.add if isinstance(scalar, Add) else np.multiply, order="F")
        return lambda *terms: reduce(combine, sorted(terms, key=np.size))
    if isinstance(scalar, Softplus):
        return lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
    if isinstance(scalar, Cast):
        return partial(np.asarray, dtype=node.outputs[0].dtype)
    if specification := getattr(scalar, "nfunc_spec", None):
        module, _dot, name = specification[0].rpartition(".")
        ufunc = getattr(scipy.special if module else np, name)
        return lambda *inputs: ufunc(*inputs)

    def perform(*inputs: np.ndarray) -> np.ndarray:
        output: list[Any] = [None]
        op.perform(node, [np.asarray(value) for value in inputs], [output])
        return np.asarray(output[0], order="F") if isinstance(op, pt.math.Dot) else output[0]

    return perform
