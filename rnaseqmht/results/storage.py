"""A ranking inside ``adata.uns``, in types that h5ad and zarr files hold.

Format 1 has scanpy's fields, a data frame for each of `FRAMES`, "offsets" if there are any, "count_totals" (by
sample, to recognise the counts), and "analysis" and "layout" as JSON text, since a file's keys cannot hold "/".
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rnaseqmht.errors import InputError, listing, unknown
from rnaseqmht.results.export import scanpy_fields

if TYPE_CHECKING:
    from anndata import AnnData

    from rnaseqmht.results.ranking import Ranking

DEFAULT_KEY = "rank_genes_groups"
FORMAT = 1
FORMAT_KEY = "rnaseqmht_format"
FRAMES = ("table", "samples", "sample_checks", "hidden_factors", "variances", "effects")


def _is_ranking(value: object) -> bool:
    return isinstance(value, Mapping) and FORMAT_KEY in value


def _positions(wanted: pd.Index, names: pd.Index, kind: str) -> np.ndarray:
    """Where the ranking's genes or samples are in an AnnData, whose repeated names are numbered as in the fit."""
    from anndata.utils import make_index_unique

    positions = make_index_unique(names).get_indexer(wanted)
    if (positions < 0).any():
        raise InputError(
            f"The AnnData lacks {kind} of the ranking: {listing(wanted[positions < 0])}. "
            "Use the data that were ranked, before any subsetting or renaming."
        )
    return positions


def _pack(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A frame that a file can hold, and what `_unpack` needs to undo the changes."""
    columns, text = {}, []
    for position, (name, values) in enumerate(frame.items()):
        key = name if isinstance(name, str) and name.isidentifier() and name != "_index" else f"column {position}"
        if not isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.kind not in "biuf":
            # Categories are the one way to store text with gaps that every version of anndata writes by default.
            values = values.astype(object).map(str, na_action="ignore").astype("category")
            text.append(key)
        columns[key] = values.array.copy()
    layout = {"columns": frame.columns.tolist(), "levels": frame.columns.names, "index": frame.index.name, "text": text}
    return pd.DataFrame(columns, index=frame.index.tolist()), layout


def _unpack(packed: pd.DataFrame, layout: dict[str, Any]) -> pd.DataFrame:
    frame = packed.assign(**{key: packed[key].tolist() for key in layout["text"]})
    frame.index = pd.Index(packed.index.tolist(), name=layout["index"])
    if len(layout["levels"]) > 1:
        return frame.set_axis(pd.MultiIndex.from_tuples(layout["columns"], names=layout["levels"]), axis=1)
    return frame.set_axis(layout["columns"], axis=1)


def store(ranking: Ranking, adata: AnnData, key: str) -> None:
    if not isinstance(key, str) or not key or "/" in key:
        raise InputError(f"The key {key!r} cannot be saved in a file. Use a name without '/'.")
    if key in adata.uns and not _is_ranking(adata.uns[key]):
        raise InputError(f"adata.uns[{key!r}] holds something else, which would be lost. Pass another key=.")
    _positions(ranking.counts.columns, adata.var_names, "genes")

    stored, layouts = scanpy_fields(ranking), {}
    for name in FRAMES:
        if (frame := getattr(ranking, name)) is not None:
            stored[name], layouts[name] = _pack(frame)
    if ranking.offsets is not None:
        stored["offsets"] = ranking.offsets.copy()
    adata.uns[key] = stored | {
        FORMAT_KEY: FORMAT,
        "analysis": json.dumps(asdict(ranking.analysis), default=np.generic.item),
        "layout": json.dumps(layouts),
        "genes": ranking.counts.columns.to_numpy(object, copy=True),
        "count_totals": ranking.counts.to_numpy().sum(axis=1, dtype=float),
    }


def _counts(adata: AnnData, stored: Mapping[str, Any], samples: pd.Index, layer: str | None) -> pd.DataFrame:
    from rnaseqmht.counts.validate import read_matrix

    genes = pd.Index(list(stored["genes"]), name=adata.var_names.name)
    rows, columns = _positions(samples, adata.obs_names, "samples"), _positions(genes, adata.var_names, "genes")
    values = read_matrix(adata[rows], layer)[:, columns]
    if not np.allclose(values.sum(axis=1, dtype=float), stored["count_totals"], rtol=1e-6):
        raise InputError(
            f"{'adata.X' if layer is None else f'The layer {layer!r}'} no longer holds the counts that were ranked; "
            "it may have been normalised since. Pass layer= with the name of a layer that has the raw counts."
        )
    return pd.DataFrame(values, samples, genes)


def load(adata: AnnData, key: str, layer: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields of the Analysis, and the other fields of the Ranking."""
    if not _is_ranking(adata.uns.get(key)):
        raise unknown("stored ranking", key, [name for name, value in adata.uns.items() if _is_ranking(value)])
    stored = adata.uns[key]
    if stored[FORMAT_KEY] != FORMAT:
        raise InputError(
            f"The ranking is stored in format {stored[FORMAT_KEY]}, and this version reads format {FORMAT}. "
            "Upgrade rnaseqmht."
        )
    analysis = json.loads(stored["analysis"])
    analysis = {name: tuple(value) if isinstance(value, list) else value for name, value in analysis.items()}
    analysis["layer"] = analysis["layer"] if layer is None else layer
    fields = {name: _unpack(stored[name], layout) for name, layout in json.loads(stored["layout"]).items()}
    counts = _counts(adata, stored, fields["samples"].index, analysis["layer"])
    return analysis, fields | {"counts": counts, "offsets": stored.get("offsets")}
