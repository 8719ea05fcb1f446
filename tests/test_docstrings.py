"""Every public name is documented in numpydoc's form, and every example in a docstring runs."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest
from matplotlib import pyplot

import clusterwhy as cw

SOURCE = Path(cw.__file__).parent
# Found by their text, since some modules import an optional library.
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    for path in SOURCE.rglob("*.py")
    if ">>>" in path.read_text("utf-8")
)
PUBLIC = {name: thing for name in cw.__all__ if callable(thing := getattr(cw, name))}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("clusterwhy")


def members(kind):
    """The methods and properties that a user of the class can see."""
    for name, member in inspect.getmembers(kind):
        member = getattr(member, "fget", None) or getattr(member, "func", member)
        if not name.startswith("_") and inspect.isroutine(member) and is_ours(member):
            yield name, member


def undocumented(function, docstring):
    """The parameters that have no line with their type, and with their default if they have one."""
    for name, parameter in inspect.signature(function).parameters.items():
        line = re.search(rf"^\**(\w+, )*{name}(, \w+)* : (.+)$", docstring, re.M)
        needs_default = parameter.default is not parameter.empty
        if name not in ("self", "cls") and (not line or (needs_default and not re.search("default|optional", line[3]))):
            yield name


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    thing = PUBLIC[name]
    docstring, is_estimator = inspect.getdoc(thing), hasattr(thing, "fit")
    faults = []
    if inspect.isfunction(thing) or is_estimator:
        faults += undocumented(thing, docstring)
        faults += [] if ">>>" in docstring else ["no example"]
    for member_name, member in members(thing) if inspect.isclass(thing) else ():
        text = inspect.getdoc(member)
        faults += [f"{member_name}({part})" for part in undocumented(member, text)] if text else [member_name]
    assert faults == []


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_of_a_module_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    pyplot.close("all")
    assert result.attempted and not result.failed
