"""Short names for clusters, made from their descriptions."""

from collections import Counter
from collections.abc import Mapping

from ..rules.conditions import Condition, Gap, Interval, Membership
from ..rules.rule import Rule
from ..rules.wording import shortened
from ..table.labels import Label

UNCLEAR = "no clear pattern"

_YES, _NO = {"yes", "y", "true"}, {"no", "n", "false"}
_LEAST_F1 = 0.3


def cluster_names(descriptions: Mapping[Label, Rule]) -> dict[Label, str]:
    """Each name words its description's first condition, and more of them only where two names would be alike."""
    phrases = {label: [_phrase(part) for part in rule.conditions] for label, rule in descriptions.items()}
    phrases |= {label: [] for label, rule in descriptions.items() if rule.f1 < _LEAST_F1}
    lengths = dict.fromkeys(phrases, 1)
    while True:
        names = {label: ", ".join(words[: lengths[label]]) or UNCLEAR for label, words in phrases.items()}
        uses = Counter(names.values())
        longer = [label for label, name in names.items() if uses[name] > 1 and lengths[label] < len(phrases[label])]
        if not longer:
            break
        lengths |= {label: lengths[label] + 1 for label in longer}
    return {
        label: f"{name} ({shortened(label)})" if uses[name] > 1 and name != UNCLEAR else name
        for label, name in names.items()
    }


def _phrase(condition: Condition) -> str:
    assert isinstance(condition, Gap | Interval | Membership)
    column, name = condition.column, shortened(condition.column.name)
    if isinstance(condition, Gap):
        return f"{name} {'missing' if condition.missing else 'known'}"
    if isinstance(condition, Interval):
        low, high = ("early", "late") if column.kind == "date" else ("low", "high")
        return f"{low if condition.low is None else high if condition.high is None else 'mid'} {name}"
    listed, negated = condition.categories, condition.negated
    if negated and 0 < len(column.categories) - len(listed) <= len(listed):
        listed, negated = tuple(other for other in column.categories if other not in listed), False
    if len(listed) == 1 and (word := listed[0].casefold()) in _YES | _NO:
        return name if (word in _YES) != negated else f"no {name}"
    shown = "/".join(map(shortened, listed[:2])) + "/…" * (len(listed) > 2)
    return f"{name} {'not ' * negated}{shown}"
