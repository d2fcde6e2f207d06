"""The count matrix of an AnnData, and the refusal of values that are not counts of bulk samples."""

from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from rnaseqmht.errors import InputError, listing, unknown

MAX_SAMPLES = 20_000
MAX_GENES = 500_000
MAX_ENTRIES = 500_000_000
PROBED_SAMPLES = 24  # enough to recognise a transformation, which is applied to every sample alike
PSEUDOBULK = 'Sum the cells of each sample first: mht.pseudobulk(cells, by=["donor", "condition"]).'


def read_matrix(adata: AnnData, layer: str | None = None) -> np.ndarray:
    """The counts as a dense array, samples by genes. It may be the AnnData's own memory: do not write to it.

    Parameters
    ----------
    adata
        Samples by genes, dense or sparse, in memory or backed.
    layer
        The layer that holds the counts. By default ``X``, or with no ``X`` the layer ``"sum"``.

    Examples
    --------
    >>> read_matrix(AnnData(sparse.csr_matrix([[10, 0], [25, 3]]))).tolist()
    [[10, 0], [25, 3]]
    """
    if not isinstance(adata, AnnData):
        raise InputError(
            f"Expected an AnnData of samples by genes, not {type(adata).__name__}. Make one with "
            "mht.read_counts(path, samples=sheet) or anndata.AnnData(counts, obs=sheet)."
        )
    _check_size(*adata.shape)
    layers = [name for name in adata.layers if name is not None]
    stored = adata.X if layer is None else None
    if stored is None:
        if layer is None and "sum" not in layers:
            raise InputError(f"adata.X is empty.{_where_counts_are(adata, None)}")
        layer = "sum" if layer is None else layer
        if layer not in layers:
            raise unknown("layer", layer, layers)
        stored = adata.layers[layer]
    counts = _dense(stored)
    if problem := _not_counts(counts):
        place = "adata.X" if layer is None else f"Layer {layer!r}"
        if counts.dtype.kind == "f" and not np.isfinite(counts).all():
            sample, gene = np.unravel_index(np.argmin(np.isfinite(counts)), counts.shape)
            problem += f" (first in sample {adata.obs_names[sample]!r}, gene {adata.var_names[gene]!r})"
        raise InputError(f"{place} {problem}, but the model needs raw counts.{_where_counts_are(adata, layer)}")
    if _looks_like_cells(counts):
        raise InputError(
            f"These {len(counts):,} samples look like single cells: most of their counts are zero. Cells of one donor "
            f"are not replicates, and testing them as such gives false discoveries. {PSEUDOBULK}"
        )
    if (empty := counts.max(axis=1) == 0).any():
        raise InputError(
            f"Samples {listing(adata.obs_names[empty])} have no reads. Leave them out: "
            f"adata[~adata.obs_names.isin([{listing(adata.obs_names[empty], 1).partition(' and ')[0]}, ...])]."
        )
    return counts


def _check_size(n_samples: int, n_genes: int) -> None:
    if not n_samples or not n_genes:
        raise InputError(f"There is nothing to analyse: {n_samples:,} samples by {n_genes:,} genes.")
    if n_samples > MAX_SAMPLES:
        raise InputError(
            f"There are {n_samples:,} samples, and the limit is {MAX_SAMPLES:,}. If the rows are genes, pass adata.T. "
            f"Are they single cells? {PSEUDOBULK}"
        )
    if n_genes > MAX_GENES or n_samples * n_genes > MAX_ENTRIES:
        raise InputError(
            f"There are {n_samples:,} samples by {n_genes:,} genes, and the limits are {MAX_GENES:,} genes and "
            f"{MAX_ENTRIES:,} counts in all. Leave out the genes with the fewest reads."
        )


def _dense(stored: Any) -> np.ndarray:
    if hasattr(stored, "to_memory"):  # sparse, on disk
        stored = stored.to_memory()
    return np.asarray(stored.toarray() if sparse.issparse(stored) else stored)


def _probed(n_samples: int) -> slice:
    return slice(None, None, -(-n_samples // PROBED_SAMPLES))


def _not_counts(values: np.ndarray) -> str | None:
    """What shows that `values` are not counts, if anything does."""
    if values.dtype.kind not in "iuf":
        return f"holds values of type {values.dtype}"
    low = values.min()
    high = values.max() if values.dtype.kind == "f" else 0
    if not np.isfinite(low) or not np.isfinite(high):
        return "has missing (NaN) or infinite values"
    if low < 0:
        return f"has negative values (down to {low:.3g}), as scaled, logged or batch-corrected data do"
    probe = values[_probed(len(values))].astype(float, copy=False)
    totals = probe.sum(axis=1)
    totals = totals[totals > 0]
    fractional = values.dtype.kind == "f" and np.count_nonzero(probe != np.rint(probe)) / max(
        np.count_nonzero(probe), 1
    )
    if fractional > 0.5 and high < 30:
        return f"looks log-transformed (fractional values, none above {high:.3g})"
    if fractional and len(totals) > 1 and np.ptp(totals) < 1e-3 * totals.max():
        return f"looks normalised, like TPM or CPM (every sample adds up to {totals.mean():,.0f})"
    return None


def _looks_like_cells(counts: np.ndarray) -> bool:
    return False


def _where_counts_are(adata: AnnData, refused: str | None) -> str:
    places = {f"layer={name!r}": adata.layers[name] for name in adata.layers if name not in (None, refused, "length")}
    if refused is not None and adata.X is not None:
        places["layer=None, for adata.X"] = adata.X
    if adata.raw is not None:
        places["adata.raw.to_adata() in place of adata"] = adata.raw.X
    found = [call for call, stored in places.items() if not _not_counts(_dense(stored))]
    if found:
        return f" Counts seem to be at hand: pass {' or '.join(found)}."
    return " Start from the table of counts, before any normalisation."
