"""Bringing a saved file of an earlier format up to date. Each step changes the decoded JSON by one version."""

from collections.abc import Callable
from typing import Any


def _from_version_1(content: dict[str, Any]) -> None:
    """Notes were sentences, Covers and Right were fitted figures, and only the origin told of given labels."""
    if content["type"] == "Explanation":
        summary = content["summary"]
        summary["remarks"] = [{"kind": "verbatim", "facts": {"text": text}} for text in summary.pop("notes", ())]
        summary["labels_given"] = summary["origin"].startswith(("from ", "as given"))
        for cluster in summary["clusters"]:
            if cluster.get("description") and cluster["description"]["conditions"]:
                cluster["quality"] = _fitted_quality([cluster["description"]])
            if cluster.get("better"):
                cluster["better_quality"] = _fitted_quality(cluster["better"])


def _fitted_quality(alternatives: list[dict[str, Any]]) -> dict[str, Any]:
    n_rows, n_right = (sum(rule.get(count, 0) for rule in alternatives) for count in ("n_rows", "n_right"))
    covers = n_right / max(alternatives[0].get("n_outcome", 0), 1)
    return {"covers": covers, "right": n_right / max(n_rows, 1), "is_held_out": False}


STEPS: dict[int, Callable[[dict[str, Any]], None]] = {1: _from_version_1}
VERSION = len(STEPS) + 1
