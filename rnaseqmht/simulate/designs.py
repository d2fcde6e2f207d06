"""Experimental designs of every supported kind, with the structure needed to simulate them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

KINDS = (
    "two_groups", "batch", "slope", "term", "interaction", "paired", "between", "crossed", "nested", "random_slope",
    "ar1",
)  # fmt: skip


@dataclass(frozen=True)
class Layout:
    """A sample sheet, the analysis that suits it, and how each source of variation reaches the samples."""

    samples: pd.DataFrame
    formula: str
    tested: np.ndarray  # (samples, effects)
    random: list[np.ndarray] = field(default_factory=list)  # each Z, (samples, levels); Z Z' is the covariance
    fixed: np.ndarray | None = None  # (samples, columns) known effects that are not tested
    test: dict[str, Any] = field(default_factory=lambda: {"contrast": ("group", "b", "a")})


def _indicators(labels: np.ndarray) -> np.ndarray:
    return np.equal.outer(labels, np.unique(labels)).astype(float)


def _named(prefix: str, codes: np.ndarray) -> list[str]:
    return [f"{prefix}{code}" for code in codes]


def make_design(kind: str, n: int, rng: np.random.Generator) -> Layout:
    """A design of this kind with about `n` samples a group, or `n` subjects a group where there are subjects."""
    if kind in ("two_groups", "batch", "slope", "term", "interaction"):
        return _independent(kind, n, rng)
    within = kind in ("paired", "crossed", "random_slope")
    visits = np.full(n, 4 if kind == "random_slope" else 2) if within else rng.integers(2, 5, 2 * n)
    if not within and n > 2:
        visits[0] = 1  # a subject with one sample
    subject = np.repeat(np.arange(len(visits)), visits)
    visit = np.concatenate([np.arange(count) for count in visits])
    b = visit % 2 if within else subject % 2
    sheet = pd.DataFrame({"group": np.array(["a", "b"])[b], "subject": _named("s", subject)})
    random, terms = [_indicators(subject)], "(1|subject)"
    if kind == "crossed":
        batch = rng.permutation(len(b)) % max(3, n // 2)
        sheet["batch"], terms = _named("b", batch), "(1|subject) + (1|batch)"
        random.append(_indicators(batch))
    elif kind == "nested":
        site = subject * max(2, n // 2) // len(visits)
        sheet["site"], terms = _named("c", site), "(1|site/subject)"
        random.append(_indicators(site))
    elif kind == "random_slope":
        terms = "(1 + group || subject)"
        random.append(random[0] * (b[:, None] - 0.5) * 2)
    elif kind == "ar1":
        sheet["day"] = day = 7 * visit + rng.integers(0, 7, len(b))
        covariance = np.equal.outer(subject, subject) * rng.uniform(0.3, 0.9) ** (np.abs(day[:, None] - day) / 7)
        random, terms = [np.linalg.cholesky(covariance)], "ar1(day|subject)"
    return Layout(sheet, f"~ group + {terms}", b[:, None].astype(float), random)


def _independent(kind: str, n: int, rng: np.random.Generator) -> Layout:
    if kind == "slope":
        dose = rng.normal(0, 0.5, 2 * n)
        return Layout(pd.DataFrame({"dose": dose}), "~ dose", dose[:, None], test={"contrast": "dose"})
    if kind == "term":
        level = np.repeat(np.arange(rng.integers(3, 7)), n)
        sheet = pd.DataFrame({"group": _named("g", level)})
        return Layout(sheet, "~ group", _indicators(level) / np.sqrt(2), test={"term": "group"})
    if kind == "interaction":
        b, late = np.repeat([0, 1], 2 * n), np.tile([0, 1], 2 * n)
        sheet = pd.DataFrame({"group": np.array(["a", "b"])[b], "time": np.array(["early", "late"])[late]})
        test = {"contrast": (("group", "b", "a"), ("time", "late", "early"))}
        return Layout(sheet, "~ group * time", (b * late)[:, None].astype(float), fixed=np.c_[b, late], test=test)
    b = np.repeat([0, 1], [n, round(n * rng.choice([1, rng.uniform(1, 3)], p=[0.75, 0.25]))])
    sheet = pd.DataFrame({"group": np.array(["a", "b"])[b]})
    if kind == "two_groups":
        return Layout(sheet, "~ group", b[:, None].astype(float))
    batch = np.arange(len(b)) % rng.integers(2, min(n, 6) + 1)
    sheet["batch"] = _named("b", batch)
    return Layout(sheet, "~ batch + group", b[:, None].astype(float), fixed=_indicators(batch))
