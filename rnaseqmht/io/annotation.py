"""Gene symbols and other annotation."""

import re

import pandas as pd

# Most telling first, as `plain_name` spells them.
SYMBOL_COLUMNS = (
    "symbol", "genesymbol", "genesymbols", "genename", "genenames", "hgncsymbol", "mgisymbol", "externalgenename",
    "geneshortname", "featurename", "name", "gene",
)  # fmt: skip


def plain_name(column: object) -> str:
    """A column's name without case, spaces or punctuation, so that "Gene name" and "gene_name" are one."""
    return re.sub(r"[\W_]+", "", str(column).casefold())


def symbols(var: pd.DataFrame) -> pd.Series:
    """Each gene's symbol, from the column that holds them under any usual name. A gene without one keeps its id.

    Examples
    --------
    >>> symbols(pd.DataFrame({"gene_name": ["TP53", None]}, index=["g1", "g2"])).tolist()
    ['TP53', 'g2']
    """
    ids = pd.Series(var.index.astype(str), index=var.index, name="symbol")
    position = {plain_name(column): i for i, column in reversed(list(enumerate(var.columns)))}
    name = next((name for name in SYMBOL_COLUMNS if name in position), None)
    if name is None:
        return ids
    found = var.iloc[:, position[name]].astype("string").str.strip().fillna("")
    return ids.where(found.isin(["", "NA", "nan", "None", "-"]).to_numpy(), found.to_numpy(dtype=object))
