"""The error that bad input raises, and wording shared by its messages."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be analysed as given. The message names the cause and the cure.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> issubclass(mht.InputError, ValueError)
    True
    """


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, with a count of the rest."""
    names = [repr(str(item)) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def near_matches(name: object, choices: Iterable[object]) -> list[str]:
    """The choices that `name` may be a misspelling of, closest first."""
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    return [by_folded[match] for match in difflib.get_close_matches(str(name).casefold(), by_folded)]


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a name that is not among `choices`, such as a column, a level or a gene."""
    choices = list(choices)
    near = near_matches(name, choices)
    hint = f" Did you mean {listing(near)}?" if near else ""
    return InputError(f"There is no {kind} {str(name)!r}.{hint} The choices are: {listing(choices, 20) or 'none'}.")
