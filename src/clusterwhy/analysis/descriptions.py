"""One short rule for each cluster, against all the other rows."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from msgspec.structs import replace

from ..data.column import FEWEST_ROWS, Kinds, Number
from ..data.dataset import Dataset
from ..data.labels import Label, Labels, is_noise, read_given_labels, read_labels
from ..data.matrix_table import is_positive, load_searchable
from ..data.pairing import in_row_order
from ..data.sampling import as_generator
from ..data.screening import FREE_TEXT
from ..data.source import Source, as_source
from ..data.table import Table
from ..models.conditions import AtLeast, Condition, Conjunction, Interval, all_hold, columns_of
from ..models.rule import Rule
from ..search.boxes import SAMPLE, BinnedBox, count_rule, is_hopeless, polish_box, search_box
from ..search.candidates import choose_candidates
from ..search.checklist import MAX_ITEMS, BinnedChecklist, polish_checklist, search_checklist
from ..search.f_beta import f_beta, gains_inside
from ..search.kernels import MAX_CONDITIONS
from ..search.sample import Sample
from ..support.arrays import Mask, thin
from ..support.errors import InputError, check_between, check_choice, check_whole
from ..support.notes import Note
from ..support.progress import stage
from ..support.threads import in_threads
from .detail import in_detail
from .summary import N_RESAMPLES, POOR_FIT, SurrogateColumn, joint

Form = Literal["box", "checklist"]
Found = BinnedBox | BinnedChecklist

_CHECKLIST = 8  # Comparisons in a checklist, unless the user says otherwise. More are hard to tick off.
_LEAST_BETA, _MOST_BETA = 0.01, 100  # Beyond these, precision or recall counts for nothing.
_LONGER = 6  # Columns in a longer rule. Boxes stop improving at about five.
_TIE = 1.15  # A twin column must cut the error by this factor to replace the first, so that seeds agree.
_BETTER, _AS_GOOD = 0.05, 0.015  # Differences of F1 that a reader would, and would not, act on.
_PLAINER = 0.1  # The F1 that it is worth to say what texts have, and not what they lack.
_FEWEST_FOR_SURROGATES = 10  # Members. Among fewer, many columns do as well by luck.
_SURROGATE_EFFORT, _RESAMPLE_EFFORT = 100, 120  # Moves a round: these searches need only find the columns.
_EFFORT, _TRIAL_EFFORT = 300, 150  # The same for a description, and for one that is found again to be scored.
_OWN_SAMPLE = 4000  # Rows binned for one cluster of a wide table, of which it gets an eighth at least.
_ORDERING_ROWS = 20_000  # Enough to rank a few conditions.


@stage("Describing the clusters")
def describe(
    X: Any,
    y: Any,
    max_columns: int = 3,
    random_state: int | None = 0,
    *,
    form: Form | None = None,
    max_comparisons: int | None = None,
    positive: bool | None = None,
    beta: float = 1,
    kinds: Kinds | None = None,
) -> dict[Label, Rule]:
    """Describe each cluster by the rule that best sets it apart from all other rows, as measured by F-beta.

    Parameters
    ----------
    X : table
        A pandas, polars or pyarrow table, a NumPy array, a SciPy sparse matrix or an AnnData.
        Identifiers are not used, nor is free text unless ``kinds`` names it.
    y : str or array-like of shape (n_rows,)
        The name of a column, which may be of an AnnData's ``obs``, or one label for each row.
        Negative integers are noise, which gets no description.
    max_columns : int, default=3
        The most columns that a box may test, up to 8. It does not bound a checklist.
    random_state : int or None, default=0
        Seeds the search.
    form : {"box", "checklist"}, default=None
        A row must meet all the conditions of a box, and "at least m of these n" in a checklist.
        By default it is a box, unless ``kinds`` names a ``"text"``.
    max_comparisons : int, default=None
        The most bounds and listed categories in one rule, up to 32. None means 8 for a checklist, and leaves a box to
        ``max_columns``.
    positive : bool, default=None
        Whether to say only what the rows have: lower bounds, and "is" a category.
        By default it is so for a sparse matrix or an AnnData that has no negative value.
    beta : float, default=1
        How many times as much recall counts as precision. Below 1 gives purer rules, and above 1 wider ones.
    kinds : dict of str to str, default=None
        The kind of any column that should not be inferred, as for :func:`explain`.

    Returns
    -------
    dict of label to Rule
        Each rule's ``recall`` and ``precision`` are counted on these rows, not on held-out ones.

    Examples
    --------
    >>> import clusterwhy as cw
    >>> cw.describe({"age": [21, 25, 28, 24, 61, 67, 70, 64]}, [0, 0, 0, 0, 1, 1, 1, 1])
    {0: if age <= 40 then 0, 1: if age > 40 then 1}

    These clusters part on the sum of three answers, which no box can follow:

    >>> from itertools import product
    >>> answers = list(product([0, 1], repeat=3)) * 10
    >>> table = dict(zip(["car", "garden", "dog"], zip(*answers)))
    >>> cw.describe(table, [int(sum(row) >= 2) for row in answers], form="checklist")[1]
    if at least 2 of {car > 0; garden > 0; dog > 0} then 1
    """
    source = X if isinstance(X, Table) else as_source(X)
    style = Style(choose_form(form, kinds), max_columns, max_comparisons, is_positive(source, positive), beta)
    named = read_given_labels(y, source, X) if isinstance(y, str) and isinstance(source, Source) else None
    loaded = load_searchable(source, exclude=[str(named.column)] if named else (), kinds=kinds, positive=positive)
    labels = named.labels if named else read_labels(in_row_order(y, source), len(loaded.table))
    check_labels(labels)
    table = loaded.table.chosen_for(labels.codes)
    check_usable(table, loaded.left_out)
    rows = slice(None) if labels.codes.min() >= 0 else labels.codes >= 0
    return Describer(Dataset(table, labels).take(rows), as_generator(random_state), style).rules


def choose_form(form: Form | None, kinds: Kinds | None) -> Form:
    """Texts of one cluster say the same thing in different words, which a box cannot follow."""
    if form is not None:
        return form
    return "checklist" if any(isinstance(kind, str) and kind == "text" for kind in (kinds or {}).values()) else "box"


def passes_blank_text(rule: Rule) -> bool:
    """Whether it tests only words, and a text needs none of them to pass."""
    columns = columns_of(rule.conditions)
    if not columns or not all(column.is_word for column in columns):
        return False
    return bool(all_hold(rule.conditions, Table.from_matrix(columns, np.zeros((1, len(columns)))))[0])


def check_labels(labels: Labels) -> None:
    if all(map(is_noise, labels.classes)):
        raise InputError("Every row is noise (a negative label), so there is no cluster to explain.")
    if len(labels.classes) == 1:
        raise InputError(f"There is only one cluster, {labels.classes[0]!r}, so there is nothing to tell it from.")


def check_usable(table: Table, left_out: dict[str, str]) -> None:
    if not table.columns:
        reasons = ", ".join(f"{name!r} ({reason})" for name, reason in list(left_out.items())[:5])
        message = "No column is left to explain the clusters with."
        texts = [name for name, reason in left_out.items() if reason == FREE_TEXT]
        remedy = f" {Note('unused_text', {'column': texts[0]})}" if texts else ""
        raise InputError(f"{message} Left out: {reasons}.{remedy}" if reasons else message)


@dataclass(frozen=True)
class Style:
    """What kind of description is wanted. The fields are the parameters of :func:`describe`."""

    form: Form = "box"
    max_columns: int = 3
    max_comparisons: int | None = None
    positive: bool = False
    beta: float = 1

    def __post_init__(self) -> None:
        check_choice("form", self.form, get_args(Form))
        check_whole("max_columns", self.max_columns, 1)
        check_between("max_columns", self.max_columns, 1, MAX_CONDITIONS)
        if self.max_comparisons is not None:
            check_whole("max_comparisons", self.max_comparisons, 1)
            check_between("max_comparisons", self.max_comparisons, 1, MAX_ITEMS)
        check_between("beta", self.beta, _LEAST_BETA, _MOST_BETA)

    def reshaped(self, form: Form, max_columns: int = 3) -> "Style":
        """The same aim in another form or size."""
        return Style(form, max_columns, None, self.positive, self.beta)


class _SearchSpace(NamedTuple):
    """Where one cluster's description is sought: binned rows and columns, and the cluster's class among them."""

    sample: Sample
    code: int
    twins: list[int]
    is_wide: bool = False


class Describer:
    """Finds the descriptions of one table's clusters, or of ``only`` some, and on request variations on them.

    Unless they are to be ``shown``, hopeless ones keep the long thresholds of their bins.
    """

    def __init__(
        self,
        data: Dataset,
        rng: np.random.Generator,
        style: Style | None = None,
        only: Collection[Label] | None = None,
        *,
        effort: int = _EFFORT,
        shown: bool = True,
    ) -> None:
        self.data, self.table, self.labels, self.style = data, data.table, data.labels, style or Style()
        self._effort, self._is_shown = effort, shown
        self._labels = labels = data.by_appearance().labels
        self.detailed = in_detail(labels)
        self._candidates = choose_candidates(data.table, labels.codes, rng, positive=self.style.positive)
        if self._candidates is None:
            self._sample = Sample.draw(data.table, labels.codes, SAMPLE, rng, weights=data.weights)
            self._twins = self._sample.later_twins()
        self.seed = int(rng.integers(2**62))
        wanted, counts = labels.classes if only is None else only, labels.counts
        self._codes = {c: at for at, c in enumerate(labels.classes) if counts[at] and c in wanted and not is_noise(c)}
        described = [label for label in self.labels.classes if label in self._codes]
        results = in_threads(self._describe, described)
        self._found = {label: found for label, (found, _) in zip(described, results, strict=True)}
        self.rules = {label: rule for label, (_, rule) in zip(described, results, strict=True)}

    def repeat(self, data: Dataset, only: Collection[Label], number: int) -> "Describer":
        """The same search on other rows, for ``held_out.py``. Every setting of the search must be passed on here."""
        rng = np.random.default_rng([self.seed, number])
        return Describer(data, rng, self.style, only, effort=_TRIAL_EFFORT, shown=False)

    def withdraw(self, label: Label) -> None:
        """Leave a cluster without a description, as if none had been found."""
        self.rules[label] = count_rule((), self.table, self._members(label), label, self.data.weights)

    def stand_ins(self, label: Label) -> tuple[SurrogateColumn, ...]:
        """For each column of a box, another that could take its place on the fitted rows."""
        rule = self.rules[label]
        if rule.n_outcome < _FEWEST_FOR_SURROGATES or self.style.form == "checklist":
            return ()
        space, box, swaps = self._space(label), self._found[label], []
        for banned in dict.fromkeys(box.columns):
            variant = self._search_without(space, label, [banned])
            if variant.score < box.score - _AS_GOOD:
                continue
            other = self._finish(space, label, variant)
            gone, new = set(rule.columns) - set(other.columns), set(other.columns) - set(rule.columns)
            if other.f1 >= rule.f1 - _AS_GOOD and len(gone) == len(new) == 1:
                swaps.append(SurrogateColumn(gone.pop(), new.pop(), other))
        return tuple(swaps)

    def without(self, label: Label, name: str) -> Rule:
        """The best description that does not test this column."""
        if name not in self.rules[label].columns:
            return self.rules[label]
        space = self._space(label)
        banned = [at for at, bins in enumerate(space.sample.bins) if bins.column.name == name]
        return self._finish(space, label, self._search_without(space, label, banned))

    def better(self, label: Label) -> tuple["Variation", tuple[Rule, ...]] | None:
        """The variation on a box that does best on the fitted rows, and its rules, if it is clearly better."""
        if self.style.form == "checklist":
            return None
        rule = self.rules[label]

        def merit(rules: tuple[Rule, ...]) -> float:  # More comparisons fit a little better by luck alone.
            return joint(rules).f1 - (joint(rules).n_comparisons - rule.n_comparisons) / rule.n_outcome

        variations: tuple[Variation, ...] = (Describer.longer, Describer.alternatives)
        vary, rules = max(((vary, vary(self, label)) for vary in variations), key=lambda option: merit(option[1]))
        if merit(checklist := self.checklist(label)) > merit(rules) + _AS_GOOD:  # Boxes are easier to read.
            vary, rules = Describer.checklist, checklist
        return (vary, rules) if merit(rules) >= rule.f1 + _BETTER else None

    def longer(self, label: Label) -> tuple[Rule, ...]:
        """One box of more columns."""
        return (self._reshape(label, self.style.reshaped("box", _LONGER)),)

    def checklist(self, label: Label) -> tuple[Rule, ...]:
        """One checklist."""
        return (self._reshape(label, self.style.reshaped("checklist")),)

    def alternatives(self, label: Label) -> tuple[Rule, ...]:
        """The description, and a second one that is counted on the rows that the first leaves."""
        first = self.rules[label]
        rest = ~all_hold(first.conditions, self.table)
        members = self._members(label)[rest]
        if members.all() or not members.any():
            return (first,)
        parted = Dataset(self.table, Labels((0, 1), self._members(label).astype(np.intp)), self.data.weights)
        second = Describer(parted.take(rest), np.random.default_rng(self.seed), self.style, only=[1]).rules[1]
        weights = second.weights and (*second.weights[:2], first.amounts[2])
        return first, replace(second, outcome=label, n_outcome=first.n_outcome, weights=weights)

    def stability(self) -> dict[Label, dict[str, float]]:
        """For each column of each description, the share of random halves of the rows whose description has it."""

        def halve(sample: Sample) -> list[Sample]:
            rng = np.random.default_rng(self.seed)
            return [sample.halved(rng) for _ in range(N_RESAMPLES)]

        shared_halves = halve(self._sample) if self._candidates is None else None

        def shares(label: Label) -> dict[str, float]:
            space, rng, kept = self._space(label), self._rng(label), Counter[str]()
            for half in shared_halves or halve(space.sample):
                found = _search_steadily(space._replace(sample=half), self.style, rng, _RESAMPLE_EFFORT)
                kept.update(half.bins[at].column.name for at in set(found.columns))
            return {name: kept[name] / N_RESAMPLES for name in self.rules[label].columns}

        # The one row that a tiny cluster keeps in every half would make any description look stable.
        large = [
            label for label, rule in self.rules.items() if rule.n_outcome >= FEWEST_ROWS and label in self.detailed
        ]
        return dict(zip(large, in_threads(shares, large), strict=True))

    def _describe(self, label: Label) -> tuple[Found, Rule]:
        space = self._space(label)
        found = _search_steadily(space, self.style, self._rng(label), self._effort)
        rule = self._finish(space, label, found)
        if passes_blank_text(rule):
            found = self._by_own_words(space, label, found)
            rule = self._finish(space, label, found)
        return found, rule

    def _by_own_words(self, space: _SearchSpace, label: Label, by_lack: Found) -> Found:
        """What the texts have, if that will do. Otherwise they are only the rest, and get a plain list of lacks."""
        found = _search(space, dataclasses.replace(self.style, positive=True), self._rng(label), self._effort)
        if found.score >= min(POOR_FIT, by_lack.score - _PLAINER):
            return found
        if self.style.form == "box":
            return by_lack
        box = Style("box", MAX_CONDITIONS, self.style.max_comparisons, beta=self.style.beta)
        return _search(space, box, self._rng(label), self._effort)

    def _reshape(self, label: Label, style: Style) -> Rule:
        space = self._space(label)
        return self._finish(space, label, _search(space, style, self._rng(label), self._effort))

    def _space(self, label: Label) -> _SearchSpace:
        """In a wide table each cluster has its own, which is drawn anew each time, as all would not fit in memory."""
        if self._candidates is None:
            return _SearchSpace(self._sample, self._codes[label], self._twins)
        columns = self._candidates[self._codes[label]]
        table, classes, rng = self.table.select(columns), self._members(label).astype(np.intp), self._rng(label)
        sample = Sample.draw(table, classes, _OWN_SAMPLE, rng, weights=self.data.weights, max_columns=len(columns))
        is_wide = not any(column.is_word for column in columns)  # A short text has too few words to leave a margin.
        return _SearchSpace(sample, 1, sample.later_twins(), is_wide=is_wide)

    def _search_without(self, space: _SearchSpace, label: Label, banned: Collection[int]) -> Found:
        style = self.style.reshaped("box", max(len(self.rules[label].columns), 1))
        return _search(space, style, self._rng(label), _SURROGATE_EFFORT, banned=banned, start=self._found[label])

    def _finish(self, space: _SearchSpace, label: Label, found: Found) -> Rule:
        """What a search found as a counted rule, polished on all rows."""
        members = self._members(label)
        if isinstance(found, BinnedBox) and not self._is_shown and is_hopeless(space.sample, found.score):
            conditions = tuple(space.sample.conditions(found.packed[0]))
            return count_rule(conditions, self.table, members, label, self.data.weights)
        gains = gains_inside(members, found.score, self.style.beta)
        if self.data.weights is not None:
            gains *= self.data.weights
        table = self.table.gather([space.sample.bins[at].column for at in dict.fromkeys(found.columns)])
        if isinstance(found, BinnedBox):
            conditions = polish_box(space.sample, found, table, gains)
        else:
            conditions = polish_checklist(space.sample, found, table, gains)
        step = thin(len(table), _ORDERING_ROWS)
        in_order = _most_telling_first(conditions, table.take(step), members[step])
        return count_rule(in_order, table, members, label, self.data.weights)

    def _members(self, label: Label) -> Mask:
        return self._labels.codes == self._codes[label]

    def _rng(self, label: Label) -> np.random.Generator:
        return np.random.default_rng([self.seed, self._codes[label]])


Variation = Callable[[Describer, Label], tuple[Rule, ...]]


def _search(
    space: _SearchSpace,
    style: Style,
    rng: np.random.Generator,
    effort: int,
    *,
    banned: Collection[int] = (),
    start: Found | None = None,
) -> Found:
    """Run the search that suits the style. A positive box is a checklist of lower bounds that needs them all."""
    effort = space.sample.affordable(effort)
    if style.form == "box" and not style.positive:
        return search_box(
            space.sample,
            space.code,
            style.max_columns,
            rng,
            beta=style.beta,
            max_comparisons=style.max_comparisons,
            start=start if isinstance(start, BinnedBox) else None,
            banned=banned,
            effort=effort,
        )
    most = style.max_comparisons or _CHECKLIST
    return search_checklist(
        space.sample,
        space.code,
        min(most, style.max_columns) if style.form == "box" else most,
        rng,
        beta=style.beta,
        positive=style.positive,
        needs_all=style.form == "box",
        is_wide=space.is_wide,
        banned=banned,
        effort=effort,
    )


def _search_steadily(space: _SearchSpace, style: Style, rng: np.random.Generator, effort: int) -> Found:
    """The best rule, with the first of any twin columns in place of a later one unless that fits clearly worse."""
    found = _search(space, style, rng, effort)
    if not set(found.columns) & set(space.twins):
        return found
    rival = _search(space, style, rng, effort, banned=space.twins)
    return rival if 1 - rival.score <= _TIE * (1 - found.score) else found


def _most_telling_first(conditions: Conjunction, table: Table, members: Mask) -> Conjunction:
    """The conditions, or a checklist's items, by how much each alone says. Those on one column follow its order."""
    match conditions:
        case [AtLeast(m, items)]:
            return (AtLeast(m, _most_telling_first(items, table, members)),)

    def alone(condition: Condition) -> float:
        inside = condition.holds(table)
        return f_beta(*(int(np.count_nonzero(rows)) for rows in (inside & members, inside, members)))

    ordered = sorted(conditions, key=alone, reverse=True)
    columns = [condition.columns for condition in ordered]

    def place(condition: Condition) -> tuple[int, list[Number]]:
        bounds = [bound for _, bound in condition.comparisons] if isinstance(condition, Interval) else []
        return columns.index(condition.columns), bounds

    return tuple(sorted(ordered, key=place))
