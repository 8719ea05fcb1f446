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
    text = "=".join(map(str, *value.items())) if isinstance(value, dict) else str(value)
    return f"{flag}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"
