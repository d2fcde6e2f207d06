"""From a formula and a sample sheet to a checked design."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rnaseqmht.design.columns import Factor, read_factor, read_times, read_variable
from rnaseqmht.design.expressions import quote
from rnaseqmht.design.fixed import FixedEffects, build_fixed
from rnaseqmht.design.formula import Formula, RandomSpec, UnfitDesign, parse_formula
from rnaseqmht.design.random import build_random, check_identifiable, check_parameter_count
from rnaseqmht.design.terms import RandomTerm
from rnaseqmht.errors import InputError, unknown

MAX_SAMPLES = 20_000
MAX_CURES_TRIED = 12


@dataclass(frozen=True)
class Design:
    """An experiment's model as arrays, with an account of how the sample sheet was read."""

    formula: str
    # (samples, columns), of full rank. The intercept comes first, factors are treatment-coded and covariates are
    # centred and scaled.
    matrix: np.ndarray
    columns: tuple[str, ...]
    random: tuple[RandomTerm, ...]
    readings: dict[str, str]  # for each column used, plain words on how it was read
    subject: str | None  # the column that says which samples belong together
    fixed: FixedEffects = field(repr=False)

    @property
    def residual_df(self) -> int:
        """Samples less fixed-effect columns."""
        return self.matrix.shape[0] - self.matrix.shape[1]


def build_design(formula: str, samples: pd.DataFrame, factors: Collection[str] = ()) -> Design:
    """Build the model that a formula describes, or say why the experiment cannot support it.

    Parameters
    ----------
    formula
        Fixed and random terms, such as ``"~ group * time + (1|patient)"``.
    samples
        The sample sheet, one row a sample.
    factors
        Columns to read as factors even if they hold numbers.

    Examples
    --------
    >>> samples = pd.DataFrame({"patient": [1, 1, 2, 2, 3, 3], "tissue": ["normal", "tumour"] * 3})
    >>> design = build_design("~ tissue + (1|patient)", samples)
    >>> design.columns, design.subject, design.residual_df
    (('Intercept', 'tissue[T.tumour]'), 'patient', 4)
    """
    if not 2 <= len(samples) <= MAX_SAMPLES:
        hint = " If the rows are genes, pass adata.T; if cells, use mht.pseudobulk." * (len(samples) > 2)
        raise InputError(f"An analysis takes from 2 to {MAX_SAMPLES:,} samples, but there are {len(samples):,}.{hint}")
    if not all(isinstance(column, str) for column in samples.columns):
        samples = samples.rename(columns=str)
    parsed = parse_formula(formula, samples.columns)
    for column in sorted(set(factors) - set(samples.columns)):
        raise unknown("column", column, samples.columns)
    check_parameter_count(parsed)
    try:
        return replace(_assemble(parsed, samples, factors), formula=formula)
    except UnfitDesign as error:
        notes = [str(error)]
        for column in sorted({key.column for term in parsed.fixed for key in term if key.is_bare} & set(factors)):
            if samples[column].dtype.kind in "iuf" and samples[column].nunique() > 2:
                notes.append(
                    f"The test names values of {column}, which makes it a factor; I({quote(column)}) is a slope."
                )
        if cure := _first_that_works(error.cures, samples, factors):
            notes.append(f'This formula would work: "{cure}".')
        raise InputError(" ".join(notes)) from None


def _first_that_works(cures: list[Formula], samples: pd.DataFrame, factors: Collection[str]) -> Formula | None:
    for _ in range(MAX_CURES_TRIED):
        if not cures:
            break
        cure = cures.pop(0)
        if not cure.fixed:
            continue
        try:
            check_parameter_count(cure)
            _assemble(cure, samples, factors)
        except InputError as error:
            cures[:0] = getattr(error, "cures", [])
        else:
            return cure
    return None


def _assemble(formula: Formula, samples: pd.DataFrame, factors: Collection[str]) -> Design:
    groups = {column: read_factor(samples, column) for spec in formula.random for column in spec.groups}
    times = {spec.time: read_times(samples, spec.time) for spec in formula.random if spec.time}
    slopes = [spec.slope for spec in formula.random if spec.slope]
    in_fixed = [key for term in formula.fixed for key in term]
    curved = {key.column for key in in_fixed if not key.is_bare and key.function != "C"}  # as in "x + I(x**2)"
    quantities = {*times, *curved, *(slope.column for slope in slopes)}
    # Only a lone grouping is a label everywhere: "~ day + (1|patient:day)" still has a slope.
    labels = {*factors, *(spec.groups[0] for spec in formula.random if len(spec.groups) == 1)} - curved
    variables = {key: read_variable(samples, key, labels, quantities) for key in dict.fromkeys(in_fixed + slopes)}
    fixed, matrix = build_fixed(formula, variables, len(samples), factors)

    readings = defaultdict(list)
    for variable in fixed.variables.values():
        readings[variable.column].append(variable.reading)
    for column, group in groups.items():
        readings[column].append(f"a grouping with {len(group.levels):,} levels")
    random = {}
    for spec in formula.random:
        slope = variables[spec.slope] if spec.slope else None
        time = times[spec.time][0] if spec.time else None
        random[spec] = build_random(spec, [groups[column] for column in spec.groups], slope, time, len(samples))
        if spec.time:
            readings[spec.time].append(f"in {spec}, {times[spec.time][1]}")
        if slope:
            apart = ", fitted as independent of the random intercept" * (RandomSpec(spec.groups) in formula.random)
            readings[slope.column].append(f"a random slope for each {':'.join(spec.groups)}{apart}")
    if random:
        check_identifiable(formula, random, matrix)

    names = fixed.names
    subject = max(groups, key=lambda column: len(groups[column].levels), default=None)
    return Design(
        formula=str(formula),
        matrix=matrix,
        columns=tuple(names[i] for i in fixed.kept),
        random=tuple(random.values()),
        readings={column: "; ".join(parts) for column, parts in readings.items()},
        subject=subject or _pairing_factor(fixed, matrix, factors),
        fixed=fixed,
    )


def _pairing_factor(fixed: FixedEffects, matrix: np.ndarray, tested: Collection[str]) -> str | None:
    """An additive factor with many small levels, within which no two samples are treated alike."""
    crossed = {key for term in fixed.terms if len(term) > 1 for key in term}
    candidates = [
        variable
        for key, variable in fixed.variables.items()
        if isinstance(variable, Factor) and key not in crossed and variable.column not in tested
        if len(variable.levels) >= np.bincount(variable.codes).max()
    ]
    if not candidates or len({row.tobytes() for row in matrix}) < len(matrix):
        return None
    return max(candidates, key=lambda factor: len(factor.levels)).column
