"""Explain clusters as short rules in your own units that run anywhere.

Names load on first use, so that importing the package, and ``clusterwhy --help``, stay quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "explain": "explaining",
    "Explanation": "explanation",
    "read_table": "table.files",
    "read_ontology": "table.ontology",
    "describe": "description.boxes",
    "RuleList": "description.rule_list",
    "Condition": "rules.conditions",
    "Rule": "rules.rule",
    "RuleSet": "rules.ruleset",
    "Drift": "description.drift_result",
    "load": "storage",
    "InputError": "support.errors",
    "tree_shap": "attribution.shap_values",
    "ExACT": "clustering.box_clusterers",
    "CREAM": "clustering.box_clusterers",
    "ThresholdTree": "clustering.threshold_tree",
    "CLASSIX": "clustering.classix",
    "pipeline_rules": "clustering.pipelines",
    "OrCHiD": "tuning.orchid",
    "PEDRO": "tuning.pedro",
    "CRASH": "tuning.crash",
    "BEEF": "beef.estimator",
    "REAL": "extraction.real",
    "Trepan": "extraction.trepan",
    "CART": "extraction.cart",
    "ITER": "extraction.iter",
    "GridEx": "extraction.grid",
    "GridREx": "extraction.grid",
    "CReEPy": "extraction.creepy",
    "extract": "extraction.default",
    "compare": "comparison",
    "audit": "description.audit",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clusterwhy' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
