"""Writing files so that a reader finds the whole new file or the old one, never a part."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rnaseqmht.errors import InputError


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same name as `path`, and move it there if the block succeeds.

    Examples
    --------
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with atomic(f"{folder}/genes.txt") as temporary:
    ...         _ = temporary.write_text("TTN")
    ...     os.listdir(folder)
    ['genes.txt']
    """
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}: there is no folder {str(target.parent)!r}. Create it first.")
    # A folder beside the target keeps the rename on one file system, and lets the file get the usual permissions.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as folder:
        temporary = Path(folder) / target.name
        yield temporary
        temporary.replace(target)
