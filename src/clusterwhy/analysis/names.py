"""Short names for clusters, made from their descriptions."""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from ..data.labels import Label
from ..data.table import Table
from ..models.conditions import Condition, Interval, IsMissing, Membership
from ..models.rule import Rule
from ..models.simplify import sides
from ..models.wording import shortened
from ..support.arrays import thin

UNCLEAR = "no clear pattern"

YES = {"yes", "y", "true"}

_NO = {"no", "n", "false"}
_LEAST_F1 = 0.3  # A description that fits worse is no ground for a name.
_SAMPLE = 20_000  # Enough to tell a tail from a half.
_TAIL = 8  # A bound that cuts off this many times fewer rows than the other only trims a tail.


def cluster_names(descriptions: Mapping[Label, Rule], table: Table) -> dict[Label, str]:
    """Each name words its description's first condition, and more of them only where two names would be alike."""
    some = table.take(thin(len(table), _SAMPLE))
    phrases = {label: [_phrase(part, some) for part in rule.conditions] for label, rule in descriptions.items()}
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


def _phrase(condition: Condition, table: Table) -> str:
    assert isinstance(condition, IsMissing | Interval | Membership)
    column, name = condition.column, shortened(condition.column.name)
    if isinstance(condition, IsMissing):
        return f"{name} {'missing' if condition.missing else 'known'}"
    if isinstance(condition, Interval):
        low, high = ("early", "late") if column.kind == "date" or column.clock == "time" else ("low", "high")
        if condition.n_comparisons == 1:
            return f"{low if condition.low is None else high} {name}"
        below, above = (len(table) - replace(side, missing=True).holds(table).sum() for side in sides(condition))
        return f"{low if _TAIL * below < above else high if _TAIL * above < below else 'mid'} {name}"
    listed, negated = condition.categories, condition.negated
    if negated and not column.private and 0 < len(column.categories) - len(listed) <= len(listed):
        listed, negated = tuple(other for other in column.categories if other not in listed), False
    if len(listed) == 1 and (word := listed[0].casefold()) in YES | _NO:
        return name if (word in YES) != negated else f"no {name}"
    shown = "/".join(map(shortened, [*listed[:2], "…"] if len(listed) > 2 else listed))
    return f"{name} not {shown}" if negated else f"{name} {shown}"
