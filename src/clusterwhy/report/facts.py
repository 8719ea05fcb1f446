"""An explanation as plain JSON values, for programs to read."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import msgspec

from ..analysis.alternatives import Alternative
from ..analysis.contrast import Contrast, Neighbour
from ..analysis.fidelity import CurvePoint
from ..analysis.profiles import Effect
from ..analysis.summary import Cluster, Summary
from ..analysis.verdict import judge_groups, judge_rules
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..models.wording import conjunction_words, rule_lines
from . import names, sentences

_MOST_TRAITS = 10  # For each cluster. ``Explanation.profiles`` has more.


def as_dict(
    summary: Summary,
    traits: Sequence[Sequence[Effect]],
    curve: Sequence[CurvePoint],
    alternatives: Sequence[Alternative] = (),
    neighbours: Sequence[Neighbour | None] = (),
) -> dict[str, Any]:
    figures = summary.fidelity
    facts = {
        "verdict": {"groups": judge_groups(summary), "rules": judge_rules(summary)},
        "rows": summary.n_rows,
        "effective_rows": summary.weighting and summary.weighting.effective_rows,
        "columns": summary.columns,
        "titles": summary.titles,
        "left_out": summary.left_out,
        "origin": summary.origin,
        "clusters": [
            _cluster(cluster, effects, summary) | {"nearest": neighbour and _neighbour(neighbour, summary)}
            for cluster, effects, neighbour in zip_longest(summary.clusters, traits, neighbours)
            if not cluster.is_noise
        ],
        "covers_basis": "held-out rows" if sentences.is_held_out(summary) else "fitted rows",
        "noise": sum(cluster.size for cluster in summary.clusters if cluster.is_noise),
        "rules": rules_as_list(summary.rules),
        "solutions": [list(map(_box, boxes)) for boxes in (summary.boxes, *summary.ties) if boxes],
        "comparisons": summary.rules.n_comparisons,
        "fidelity": figures.share,
        "fidelity_interval": (figures.low, figures.high),
        "fidelity_basis": figures.basis,
        "baseline": figures.baseline,
        "curve": [{"comparisons": step.rules.n_comparisons, "fidelity": step.fidelity} for step in curve],
        "structure": summary.structure
        and {**msgspec.structs.asdict(summary.structure), "weak": summary.structure.is_weak},
        "alternatives": list(alternatives),
        "audit": summary.audit and summary.audit.to_dict(),
        "notes": [*sentences.rule_cautions(summary), *summary.notes],
    }
    return msgspec.json.decode(msgspec.json.encode(facts))


def rules_as_list(rules: RuleSet) -> list[dict[str, Any]]:
    return [
        {"text": text, "outcome": rule.outcome, "rows": rule.n_rows, "right": rule.n_right}
        for text, rule in zip(rule_lines(rules), rules, strict=True)
    ]


def contrast_as_dict(contrast: Contrast) -> dict[str, Any]:
    rule = sentences.description(contrast.rule)
    return msgspec.structs.asdict(contrast) | {"rule": rule, "columns": msgspec.to_builtins(contrast.columns)}


def _neighbour(neighbour: Neighbour, summary: Summary) -> dict[str, Any]:
    return {"label": summary.clusters[neighbour.position].label, "differences": neighbour.effects}


def _box(box: Rule) -> dict[str, Any]:
    return {"box": conjunction_words(box.conditions), "outcome": box.outcome, "rows": box.n_rows, "right": box.n_right}


def _cluster(cluster: Cluster, traits: Sequence[Effect], summary: Summary) -> dict[str, Any]:
    rule = cluster.description
    assert rule is not None
    return {
        "label": cluster.label,
        "name": cluster.name,
        "name_parts": [{"column": part.column, "level": part.level} for part in cluster.name_parts],
        "sentence": names.sentence(cluster, summary),
        "size": cluster.size,
        "share": summary.share(cluster),
        "stability": cluster.stability,
        "description": sentences.description(rule),
        "description_columns": rule.columns,
        "covers": cluster.quality and cluster.quality.covers,
        "right": cluster.quality and cluster.quality.right,
        "no_figures": sentences.why_no_figures(cluster) or None,
        "better": [conjunction_words(other.conditions) for other in cluster.better],
        "stand_ins": {swap.name: swap.other for swap in cluster.stand_ins},
        "stand_in_rules": {swap.name: conjunction_words(swap.rule.conditions) for swap in cluster.stand_ins},
        "traits": traits[:_MOST_TRAITS],
        "profile": {figure.name: figure for figure in cluster.figures},
    }
