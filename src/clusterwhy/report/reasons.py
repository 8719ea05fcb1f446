"""Why rules or a scorecard give one row its outcome, and what would give it another, in words."""

from collections.abc import Sequence

from ..data.column import Column
from ..data.table import Table
from ..models.conditions import Condition, columns_of
from ..models.reasons import Change, Reason, cell_words
from ..models.rule import Linear
from ..models.ruleset import RuleSet
from ..models.score_reason import ScoreReason
from ..models.score_wording import aligned, presence_words
from ..models.term_wording import term_test
from ..models.wording import answer_words, condition_words, conjunction_words, outcome_words, percent, plural, quoted

_MOST_OUTCOMES = 4  # Of a scorecard: the winner and its nearest rivals.


def reason_text(reason: Reason) -> str:
    task, row = reason.rules.task, reason.row
    answer = answer_words(reason.rule.outcome, task)
    if isinstance(reason.rule.outcome, Linear):
        answer = f"{reason.outcome:.6g}, from {answer},"
    if reason.rule.conditions:
        lines = [f"The row gets {answer} by rule {reason.position + 1}, because:"]
        for part in reason.rule.conditions:
            test, facts = condition_words(part), _facts([part], row)
            lines.append(f"  {test}" if facts == test else f"  {test} ({facts})")
    else:
        lines = [f"The row gets {answer} because no other rule applies."]
    if reason.escaped:
        lines.append("Earlier rules that do not apply:")
    lines += [
        f"  rule {position + 1}, for {answer_words(rule.outcome, task)}, "
        f"needs {conjunction_words(failed)}, but {_facts(failed, row)}"
        for position, rule, failed in reason.escaped
    ]
    return "\n".join(lines)


def _facts(conditions: Sequence[Condition], row: Table) -> str:
    columns = columns_of(conditions)
    if len(columns) == 1 and columns[0].term is None:
        return f"it is {cell_words(columns[0], row)}"
    return ", ".join(fact_words(column, row) for column in columns)


def fact_words(column: Column, row: Table) -> str:
    """What the row has in a column, as a clause."""
    if column.term is not None:
        return condition_words(term_test(column, is_present=bool(row[column].item())))
    return f"{quoted(column.name)} is {cell_words(column, row)}"


def points_text(reason: ScoreReason) -> str:
    """The row's points as a sum, with the winner first."""
    scores, points, totals, probabilities = reason.scores, reason.points, reason.totals, reason.probabilities
    shown = sorted(totals, key=lambda outcome: -totals[outcome])[:_MOST_OUTCOMES]
    names = [answer_words(outcome, scores.task) for outcome in shown]
    base = dict(zip(scores.outcomes, scores.base, strict=True))
    rows = [["", "", *names], ["Start with", "", *(str(base[outcome]) for outcome in shown)]]
    for column in (item.column for item in scores.items):
        value = presence_words(bool(reason.row[column].item())) if column.term else cell_words(column, reason.row)
        rows.append([quoted(column.name), value, *(str(points[column.name][outcome]) for outcome in shown)])
    rows.append(["Score", "", *(str(totals[outcome]) for outcome in shown)])
    rows.append(["Probability", "", *(percent(probabilities[outcome]) for outcome in shown)])
    opening = f"The row gets {names[0]}"
    if len(shown) > 1:
        lead = totals[shown[0]] - totals[shown[1]]
        opening += f", {plural(lead, 'point')} ahead of {names[1]}" if lead else ", the first of equal scores"
    return "\n".join([f"{opening}:", *aligned(rows, n_left=2)])


def change_text(change: Change) -> str:
    model = change.rules
    answer = answer_words(change.outcome, model.task)
    if isinstance(model, RuleSet) and not any(rule.outcome == change.outcome for rule in model):
        given = ", ".join(dict.fromkeys(outcome_words(rule.outcome, model.task) for rule in model))
        return f"No rule gives {answer}, so no change to the row can. The rules give {given}."
    if change.position is None:
        if not change.exhaustive:
            return f"No change that gives {answer} was found before the search reached its limit."
        if isinstance(model, RuleSet):
            return f"No change to the row gives {answer}: no valid row meets a rule for it and escapes those before."
        return f"No change was found that gives {answer} the highest score."
    by_rule = f", by rule {change.position + 1}" if isinstance(model, RuleSet) else ""
    if not change.changes:
        return f"The row already gets {answer}{by_rule}."
    row, changed = change.row, change.changed_row
    lines = [f"The row would get {answer}{by_rule}{',' if by_rule else ''} if:"]
    lines += [f"  {_move(column, row, changed)}" for column in row.columns if column.name in change.changes]
    if not change.exhaustive:
        lines.append("A smaller change may exist: the search reached its limit.")
    return "\n".join(lines)


def _move(column: Column, row: Table, changed: Table) -> str:
    if column.term is not None:
        verb = "added to" if changed[column].item() else "taken out of"
        return f"{column.term!r} were {verb} {quoted(column.input_name)}"
    return f"{quoted(column.name)} were {cell_words(column, changed)} instead of {cell_words(column, row)}"
