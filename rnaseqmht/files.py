"""Writing files so that a reader finds the whole new file or the old one, never a part."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rnaseqmht.errors import InputError

# What a scheduler, `kill` and a closed terminal send. By default they end Python without running any `finally`.
_FATAL_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_unfinished: set[str] = set()  # the folders that `staged` has open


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
    with staged(path) as (temporary, target):
        yield temporary
        temporary.replace(target)


def write_delimited(table: Any, file: Path | IO[str], separator: str, **options: Any) -> None:
    """`table.to_csv`, for a DataFrame or Series, with a space for each line break in a name or cell.

    Quotes would not do: before Python 3.13 a carriage return gets none, and GSEA and the shell's tools ignore them.
    """

    def one_line(value: object) -> object:
        return " ".join(value.splitlines()) if isinstance(value, str) else value

    table = table.to_frame() if table.ndim == 1 else table.copy(deep=False)
    for i, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(i, table.iloc[:, i].astype(object).map(one_line))
    table.set_axis(table.index.map(one_line)).rename(columns=one_line).to_csv(file, sep=separator, **options)


@contextmanager
def staged(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """Yield a temporary path and the real path that it stands for. The first is gone afterwards, even on SIGTERM."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}: there is no folder {str(target.parent)!r}. Create it first.")
    # A program that handles a signal itself, or ignores it as under nohup, keeps its own way.
    with _handling([number for number in _FATAL_SIGNALS if signal.getsignal(number) == signal.SIG_DFL], _tidy_and_end):
        folder = ""
        try:
            with uninterrupted():
                # Beside the target, the rename stays on one file system and the file gets the usual permissions.
                _unfinished.add(folder := tempfile.mkdtemp(dir=target.parent, prefix=".writing-"))
            yield Path(folder) / target.name, target
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            _unfinished.discard(folder)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and requests to end the process until a short block is over."""
    held: list[int] = []
    try:
        with _handling([signal.SIGINT, *_FATAL_SIGNALS], lambda number, _: held.append(number)):
            yield
    finally:
        for number in held:
            signal.raise_signal(number)


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    # Only the main thread may set handlers, and one that was set outside Python (None) could not be put back.
    allowed = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handler) for n in numbers if allowed and signal.getsignal(n) is not None}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _tidy_and_end(number: int, frame: Any) -> None:
    for folder in list(_unfinished):
        shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container is not ended by a signal's default action
