"""The command's option for each of the library's parameters."""

import shlex

# The parameters whose option is not simply their name with hyphens.
_OPTIONS = {
    "n_clusters": "clusters",
    "random_state": "seed",
    "titles": "title",
    "kinds": "kind",
    "name": "column",
    "n_boxes": "boxes",
    "n_features": "features",
    "n_solutions": "solutions",
    "fixed_features": "fixed",
}


def as_option(name: str, value: object) -> str:
    """What to type on the command line for the parameter ``name``, with its value if there is one."""
    flag = f"--{_OPTIONS.get(name, name).replace('_', '-')}"
    if value is None or value is True:
        return flag
    text = _value_text(value)
    return f"{flag}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def _value_text(value: object) -> str:
    """A dict of one entry is KEY=VALUE, and with another within it, KEY:KEY=VALUE."""
    if not isinstance(value, dict):
        return str(value)
    ((key, inner),) = value.items()
    return f"{key}{':' if isinstance(inner, dict) else '='}{_value_text(inner)}"
