"""Bringing a saved file of an earlier format up to date. Each step changes the decoded JSON by one version."""

from collections.abc import Callable
from typing import Any


def _from_version_1(content: dict[str, Any]) -> None:
    """Notes were sentences."""
    if content["type"] == "Explanation":
        summary = content["summary"]
        summary["remarks"] = [{"kind": "verbatim", "facts": {"text": text}} for text in summary.pop("notes", ())]


STEPS: dict[int, Callable[[dict[str, Any]], None]] = {1: _from_version_1}
VERSION = len(STEPS) + 1
