"""MkDocs hooks that let the same Markdown serve a git host and the built manual."""

import re
from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
PAGES_AND_LINKED_FILES = [
    "README.md",
    "CHANGELOG.md",
    "CITATION.cff",
    "LICENSE",
    "benchmarks/*.py",
    "data/**/*",
    "docs/**/*",
    "rnaseqmht/datasets/download.py",
    "vignettes/**/*",
]


def on_files(files: Files, config) -> Files:
    """Give each file its path in the repository, so that no relative link has to be rewritten."""
    theme = [file for file in files if file.src_dir != config.docs_dir]
    found = (path for pattern in PAGES_AND_LINKED_FILES for path in ROOT.glob(pattern))
    paths = sorted(path for path in found if path.is_file() and path.suffix != ".pyc")
    ours = [File(str(path.relative_to(ROOT)), str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    return Files(theme + ours)


def on_page_markdown(markdown: str, **_) -> str:
    """Git hosts need a bar escaped in a table's code, where Python-Markdown would print the backslash."""

    def unescape(row: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"^\|.*", unescape, markdown, flags=re.MULTILINE)
