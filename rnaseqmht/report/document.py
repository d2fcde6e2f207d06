"""One HTML file that holds its styles, scripts, libraries and data."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from rnaseqmht.errors import InputError, listing
from rnaseqmht.files import atomic
from rnaseqmht.plots.chart import Drawing
from rnaseqmht.report.archive import Archive
from rnaseqmht.report.figures import figures
from rnaseqmht.results import summary, wording

FOLDER = Path(__file__).parent


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"commas": "{:,.0f}".format, "percent": summary.percent, "listing": listing}
    templates.globals |= {"summary": summary, "wording": wording, "source": _source}
    return templates


def _source(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def render(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(**context)


def check_name(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so its name must end in .html, unlike {str(path)!r}.")


def document(template: str, archive: Archive, contents: object, libraries: Sequence[str], **context: Any) -> str:
    """A template that extends base.html. Its scripts find `contents` under that name, and from there the archive."""
    for name in libraries:
        archive.add_compressed(name, (FOLDER / "vendor" / f"{name}.js.gz").read_bytes())
    return render(template, contents=archive.json(contents), blocks=archive.blocks, **context)


def write_page(path: str | os.PathLike[str], template: str, drawings: Mapping[str, Drawing], **context: Any) -> None:
    """A page of text and charts. `samples`, in the context, names the points of its charts."""
    check_name(path)
    with atomic(path) as temporary:
        archive = Archive()
        contents = {"figures": figures(drawings, archive), "samples": list(map(str, context.get("samples", ())))}
        page = document(template, archive, contents, ["plotly"], drawings=drawings, **context)
        temporary.write_text(page, encoding="utf-8")
