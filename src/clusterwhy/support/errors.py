"""The error for mistakes that a user can mend, and checks that raise it."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral, Real

from .options import option


class InputError(ValueError):
    """A mistake in the input. The message is one line that names the cause and the remedy."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among ``known``, with the nearest one as a hint."""
    options = {str(option).casefold(): option for option in known}
    if nearest := get_close_matches(str(name).casefold(), options, n=1, cutoff=0.5):
        return InputError(f"There is no {what} {name!r}. Did you mean {options[nearest[0]]!r}?")
    return InputError(f"There is no {what} {name!r}. Choose from {listed(list(options.values()))}.")


def listed(items: Sequence[object], most: int = 10) -> str:
    """The first few items, quoted, and a count of the others."""
    shown = ", ".join(repr(item) for item in items[:most])
    return f"{shown} and {len(items) - most} more" if len(items) > most else shown


def first_line(error: BaseException) -> str:
    """Another library's complaint, to quote in a sentence. An error without a message gives its type."""
    return str(error).strip().partition("\n")[0].rstrip().rstrip(".") or type(error).__name__


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise unknown(name, value, choices)


def check_whole(name: str, value: object, at_least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise InputError(f"{_setting(name)} must be a whole number of at least {at_least}, not {value!r}.")


def check_between(name: str, value: object, low: float, high: float = float("inf")) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        wanted = f"at least {low}" if high == float("inf") else f"between {low} and {high}"
        raise InputError(f"{_setting(name)} must be a number {wanted}, not {value!r}.")


def _setting(name: str) -> str:
    """A parameter as the user would type it. A phrase for a part of one stays as it is."""
    return option(name) if name.isidentifier() else name
