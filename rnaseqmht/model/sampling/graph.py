"""The model of one gene, in PyMC."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from rnaseqmht.design.terms import RandomTerm
from rnaseqmht.model.effect_prior import EffectPrior
from rnaseqmht.model.laplace import Latent
from rnaseqmht.model.model import Genes, Model
from rnaseqmht.model.paper_prior import PRECISION_RATE, RHO_LOGIT_PRECISION, PaperPrior
from rnaseqmht.model.variance_prior import LearntPrior

VariancePrior = LearntPrior | PaperPrior


def gene_data(prior: VariancePrior, gene: Genes) -> dict[str, np.ndarray]:
    """All that differs from gene to gene, by the name of its ``pm.Data``."""
    whole = gene.counts[:, 0].round()
    data = {"counts": whole, "fractions": gene.counts[:, 0] - whole, "offsets": gene.offsets[:, 0]}
    data["resolution"] = gene.resolutions.astype(float)
    if isinstance(prior, LearntPrior):
        data |= {f"prior_{name}": values[:, 0] for name, values in vars(prior.at(gene.covariates)).items()}
    return data


def build(model: Model, prior: VariancePrior, effect_prior: EffectPrior | None, gene: Genes) -> pm.Model:
    """The alternative's model or, without an `effect_prior`, the null's. `point` must name the same variables."""
    drawn = model.without_effect()
    flat = np.isinf(drawn.variance)
    with pm.Model(coords={"source": model.variance_names}) as graph:
        data = {name: pm.Data(name, values, shape=values.shape) for name, values in gene_data(prior, gene).items()}
        theta = _theta(model, prior, data)
        variance = pt.exp(theta[: model.n_variances])
        if model.n_variances:
            pm.Deterministic("variance", variance, dims="source")

        predictor = pt.dot(drawn.columns[:, flat], pm.Flat("intercept", shape=int(flat.sum())))
        if not flat.all():
            coefficients = pm.Normal("coefficients", 0, np.sqrt(drawn.variance[~flat]), shape=int((~flat).sum()))
            predictor += pt.dot(drawn.columns[:, ~flat], coefficients)
        if effect_prior is not None:
            predictor += pt.dot(model.tested, _effect(effect_prior, model.n_tested, data["resolution"]))
        for term, levels in zip(model.random, _random_effects(model, theta, variance), strict=True):
            predictor += term.value * levels[term.level]
        if model.noise is not None:
            predictor = pm.Normal("log_rate", predictor, pt.sqrt(variance[0] * model.noise))
        log_mean, counts, fractions = data["offsets"] + predictor, data["counts"], data["fractions"]
        pm.Poisson("y", pt.exp(log_mean), observed=counts)
        if (gene.counts % 1).any():  # estimated counts, as from salmon, which pm.Poisson cannot observe
            factorials = pt.gammaln(counts + 1) - pt.gammaln(counts + fractions + 1)
            pm.Potential("fractional_part", pt.dot(log_mean, fractions) + factorials.sum())
    return graph


def point(
    model: Model, prior: VariancePrior, gene: Genes, theta: np.ndarray, effect: np.ndarray, latent: Latent
) -> dict[str, np.ndarray]:
    """Draws by the names of PyMC's unconstrained variables, each (size, draws). Every change has Jacobian 1."""
    flat = np.isinf(model.without_effect().variance)
    values = {"intercept": latent.coefficients[flat], "coefficients": latent.coefficients[~flat], "effect": effect}
    values |= {_name(term): levels for term, levels in zip(model.random, latent.random, strict=True)}
    if model.noise is not None:
        values["log_rate"] = latent.log_mean - gene.offsets
    if isinstance(prior, LearntPrior):
        return values | {"beta_logodds__": prior.at(gene.covariates).logit(theta[:, :, None])[:, :, 0]}
    return values | {"precision_log__": -theta[: model.n_variances], "rho_logit": theta[model.n_variances :]}


def _name(term: RandomTerm) -> str:
    return term.name.replace("/", " in ")  # a file of draws cannot have "/" in a name


def _theta(model: Model, prior: VariancePrior, data: dict[str, Any]) -> Any:
    if isinstance(prior, LearntPrior):
        mode, left, right, slope_on_noise = (
            data[f"prior_{name}"] for name in ("mode", "left", "right", "slope_on_noise")
        )
        deviation = pm.math.logit(pm.Beta("beta", left, right, shape=model.n_parameters)) - pt.log(left / right)
        return mode + deviation + slope_on_noise * deviation[0]
    parts = [pt.zeros(0)]
    if model.n_variances:
        parts = [-pt.log(pm.Gamma("precision", 1, PRECISION_RATE, shape=model.n_variances))]
    if n_correlations := model.n_parameters - model.n_variances:
        parts.append(pm.Normal("rho_logit", 0, tau=RHO_LOGIT_PRECISION, shape=n_correlations))
    return pt.concatenate(parts)


def _random_effects(model: Model, theta: Any, variance: Any) -> list[Any]:
    """Each term's effects. A correlated term is normal given the terms before it."""
    roots = model.correlation_roots(theta)
    rows = {t: row for run, root in zip(model.correlated, roots, strict=True) for t, row in zip(run, root, strict=True)}
    effects = []
    deviates: dict[int, Any] = {}
    for t, term in enumerate(model.random):
        deviation = pt.sqrt(variance[t + (model.noise is not None)])
        if term.gap is not None:
            rho = model.rho(theta[model.n_variances + model.autoregressive.index(t)])
            effects.append(_autoregression(term, deviation, pm.Deterministic(f"rho {_name(term)}", rho)))
        elif t not in rows:
            effects.append(pm.Normal(_name(term), 0, deviation, shape=term.n_levels))
        else:
            partners = range(t - term.partners, t)
            mean = deviation * sum(rows[t][i] * deviates[s] for i, s in enumerate(partners))
            effects.append(pm.Normal(_name(term), mean, deviation * rows[t][-1], shape=term.n_levels))
            deviates[t] = (effects[t] - mean) / (deviation * rows[t][-1])
            for s in partners:
                correlation = sum(a * b for a, b in zip(rows[s], rows[t], strict=False))
                pm.Deterministic(f"correlation {_name(model.random[s])} {_name(term)}", correlation)
    return effects


def _effect(prior: EffectPrior, size: int, resolution: Any) -> Any:
    """Normals that all share one of several variances, which those of ``pm.NormalMixture`` do not."""
    deviations = pt.sqrt(prior.variances[:, None].repeat(size, axis=1) + pt.maximum(resolution - prior.variances[0], 0))
    if len(prior.variances) == 1:
        return pm.Normal("effect", 0, deviations[0])

    def log_density(effect: Any, weights: Any, deviations: Any) -> Any:
        terms = pt.log(weights) + pm.logp(pm.Normal.dist(0, deviations), effect[..., None, :]).sum(axis=-1)
        # PyTensor 3 vectorises its logsumexp by a loop over the draws, and would rewrite log(sum(exp)) into it.
        top = terms.max(axis=-1)
        return top + pt.log1p(pt.exp(terms - top[..., None]).sum(axis=-1) - 1)

    return pm.CustomDist("effect", prior.weights, deviations, logp=log_density, signature="(m),(m,r)->(r)")


def _autoregression(term: RandomTerm, deviation: Any, rho: Any) -> Any:
    """A stationary AR(1) with uneven gaps and many series, which ``pm.AR`` does not offer."""
    assert term.gap is not None
    linked = np.isfinite(term.gap)
    gap = np.where(linked, term.gap, 1.0)
    correlation = linked * pt.abs(rho) ** gap * pt.switch(np.floor(gap + 0.5) % 2 == 1, pt.sign(rho), 1.0)
    before = np.maximum(np.arange(len(gap)) - 1, 0)

    def log_density(levels: Any, deviation: Any, correlation: Any) -> Any:
        innovation = deviation * pt.sqrt(1 + 1e-10 - correlation**2)
        return pm.logp(pm.Normal.dist(correlation * levels[..., before], innovation), levels).sum(axis=-1)

    return pm.CustomDist(_name(term), deviation, correlation, logp=log_density, signature="(),(n)->(n)")
