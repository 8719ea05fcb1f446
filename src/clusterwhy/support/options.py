"""Naming a setting in a message: as a parameter in the library, and as an option under the command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Spelling = Callable[[str, object], str]

# The settings that the library takes through a method.
_CALLS = {"recode": ".recode({!r})", "allow_new": ".recode(allow_new={!r})"}


def _as_parameter(name: str, value: object) -> str:
    if name in _CALLS:
        return _CALLS[name].format(value)
    return name if value is None else f"{name}={value!r}"


# Not a context variable, since worker threads raise errors too.
_spellings: list[Spelling] = [_as_parameter]


def option(name: str, value: object = None) -> str:
    """The library's parameter ``name``, with its value if one is given, as the user would type it."""
    return _spellings[-1](name, value)


@contextmanager
def options_spelled(spelling: Spelling) -> Iterator[None]:
    """Within the block, :func:`option` answers with ``spelling``."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()
