"""Explain clusters as short rules in your own units that run anywhere.

Names load on first use, so that importing the package, and ``clusterwhy --help``, stay quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "explain": "explanation.explaining",
    "Explanation": "explanation.result",
    "read_table": "io.files",
    "read_ontology": "io.ontology",
    "describe": "analysis.descriptions",
    "RuleList": "methods.rule_list.estimator",
    "Condition": "models.conditions",
    "Rule": "models.rule",
    "RuleSet": "models.ruleset",
    "Drift": "analysis.drift_result",
    "load": "explanation.storage",
    "InputError": "support.errors",
    "tree_shap": "attribution.shap_values",
    "ExACT": "methods.exact_cream.estimators",
    "CREAM": "methods.exact_cream.estimators",
    "ThresholdTree": "methods.threshold_tree.estimator",
    "CLASSIX": "methods.classix.estimator",
    "pipeline_rules": "methods.pipelines",
    "OrCHiD": "methods.tuning.orchid",
    "PEDRO": "methods.tuning.pedro",
    "CRASH": "methods.tuning.crash",
    "BEEF": "methods.beef.estimator",
    "REAL": "methods.extraction.real",
    "Trepan": "methods.extraction.trepan.estimator",
    "CART": "methods.extraction.cart",
    "ITER": "methods.extraction.iter",
    "GridEx": "methods.extraction.gridex",
    "GridREx": "methods.extraction.gridex",
    "CReEPy": "methods.extraction.creepy",
    "extract": "methods.extraction.default",
    "compare": "methods.extraction.comparison",
    "audit": "analysis.audit",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clusterwhy' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
