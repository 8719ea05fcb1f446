"""What sets each cluster apart from the others, as the parts of its name. ``report/names.py`` words them.

A part *fits* a cluster from 0 to 1: by the share of its rows in a category, or by their mean rank for "high". A name
fits as well as its worst part. Among the names that fit their own cluster best, the one is chosen that leaves the
other clusters least alike, at a price for each part.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from ..data.categories import says_no
from ..data.column import FEWEST_ROWS, Clock, Column, Kind
from ..data.terms import ANY_ENDING
from ..models.conditions import Membership
from ..models.rule import Rule
from ..search.equivalents import plainness
from ..support.arrays import Floats, Indices, Mask
from .column_figures import ColumnFigures, inverse_sizes, rounded, yes_category
from .keywords import LEAST_WORD_SHARE

NameLevel = Literal["high", "mid", "low", "missing"] | tuple[str, ...]

_MISSING = -1  # Its place among a column's levels.

_MOST_PARTS = 3
_LEAST_FIT = 0.56  # Any cluster fits "high" by a half, so a part must do visibly better.
_LEAST_SHARE = 0.6  # Of a cluster that "no" or "with" speaks of.
_NEARLY_ALL = 0.85  # With this share at zero, "no" says more than "low".
_SMALL_COUNT = 3  # Up to here, having any says more than how many.
_MOST_CATEGORIES = 12
_SHORT_SCALE = 3  # Steps.
# A marker is on in under half of the other rows and clearly more often here, which accounts for most of its effect.
_MOST_ELSEWHERE, _LEAST_EXCESS, _TELLS = 0.5, 0.25, 0.7
# Sizes of Cliff's delta: a difference that a reader would notice, one worth a mention, and a clear gap.
_OUTDONE, _NOTABLE, _APART = 0.15, 0.3, 0.5
_BY_LEVEL = 0.6  # Of a delta, what is not owed to having any at all. From here a name says "high".
_VISIBLE = 0.05  # A gap between medians, as a share of that of all rows or of their range, whichever is less.

# Prices, as shares of the likeness of the other clusters. They trade a short, plain name against a sharp one.
_PART_PRICE, _CATEGORY_PRICE, _HEDGE_PRICE = 0.05, 0.02, 0.03
_WORD_DISCOUNT = 0.2  # A word is short, and one seldom gives a subject.
_EFFECT_REWARD = 0.05  # Of parts that tell the clusters apart equally, the one that stands out most.
# Bounds on the search for one name.
_MOST_COLUMNS, _MOST_RIVALS, _BEAM = 30, 40, 6
_TANH_AS_NORMAL = 0.85  # The tanh of so many times z is within 0.02 of the normal chance of lying within z.
_SAME_FITS = 0.005  # Parts whose fits agree so well in every cluster say the same thing.


class NamePart(Struct, frozen=True, omit_defaults=True):
    """One thing that is true of a cluster, and not of the others.

    Attributes
    ----------
    level
        "high", "mid", "low", "missing", or some categories.
    typical, overall
        The figure in the cluster and in all rows. None for a cluster of too few rows.
    is_share
        The figures are the shares of rows that are as the part says, and not medians.
    is_present
        For a count, a flag or a yes-or-no column: whether the part says that there is some, or none.
    is_count
        What is present or absent is an amount, and not a yes or no.
    is_marker
        The column is zero in most other rows, so that its name alone says that this cluster has it.
    is_extreme, is_outdone
        Whether its figure is beyond that of every other cluster, of at least two, and whether one lies clearly beyond.
    onwards
        For steps of a scale, which are in its order: the end that they reach.
    keyword, is_stem
        For a term of a text: its title in whole words, and whether other forms of its last word count too.
    """

    column: str
    level: NameLevel
    typical: float | None = None
    overall: float | None = None
    is_share: bool = False
    is_present: bool | None = None
    is_count: bool = False
    is_extreme: bool = False
    is_outdone: bool = False
    kind: Kind = "number"
    clock: Clock | None = None
    is_marker: bool = False
    onwards: Literal["above", "below"] | None = None
    keyword: str | None = None
    is_stem: bool = False


class Portrait(NamedTuple):
    """The parts of a cluster's name, and the facts for its sentence: those parts, and the next most telling."""

    name_parts: tuple[NamePart, ...] = ()
    facts: tuple[NamePart, ...] = ()


class _NameCandidate(NamedTuple):
    """A part, with its fit in each cluster, and how well it tells its own cluster from each, from -1 to 1."""

    column: Column
    level: NameLevel
    fits: Floats
    separation: Floats
    effect: float
    score: float
    values: Floats
    overall: float
    is_share: bool = True
    is_present: bool | None = None
    is_count: bool = False
    is_marker: bool = False


class Namer:
    """Names the clusters of one table.

    Parameters
    ----------
    sizes, is_cluster
        For each label: the rows that ``columns`` were measured on, and whether it is not noise.
    positive
        Whether names say only what the rows have.
    """

    def __init__(
        self, columns: Sequence[ColumnFigures], sizes: Indices, is_cluster: Mask, *, positive: bool = False
    ) -> None:
        self._positive = positive
        self._columns, self._sizes, self._is_cluster = columns, sizes, is_cluster
        self._inverse_sizes = inverse_sizes(sizes)
        self._places = {figures.column.name: at for at, figures in enumerate(columns)}
        effects = np.array([figures.effects for figures in columns]).reshape(len(columns), len(sizes))
        self._order = np.argsort(-(effects if positive else np.abs(effects)), axis=0, kind="stable")
        # The largest of n chance scores is about the root of 2 ln n, and seldom one more.
        self._least_score = 1 + np.sqrt(2 * np.log(max(8, len(columns))))

    def portrait(self, code: int, description: Rule | None, keywords: Mapping[str, str]) -> Portrait:
        """``description`` is given if it can be trusted. Its columns then need no other proof of not being chance.

        Of a text's terms, only the cluster's ``keywords`` are used. They map a column's name to its title.
        """
        tests = description.conditions if description else ()
        trusted = set(description.columns if description else ())
        tested = {(t.column.name, name) for t in tests if isinstance(t, Membership) for name in t.categories}
        places = {*self._order[:_MOST_COLUMNS, code].tolist(), *(self._places[name] for name in keywords)}
        places |= {self._places[name] for name in trusted if name in self._places}
        candidates = [
            candidate
            for figures in (self._columns[at] for at in sorted(places))
            for candidate in (*_number_parts(figures, code, self._positive), *self._share_parts(figures, code, tested))
            if candidate.fits[code] >= _LEAST_FIT
            and not (self._positive and _says_lack(candidate))
            and (not figures.column.is_word or (candidate.is_present and figures.column.name in keywords))
            and (candidate.score >= self._least_score or figures.column.name in trusted)
        ]
        candidates = _without_repeats(candidates)
        if not candidates:
            return Portrait()
        named = [candidates[at] for at in self._choose(candidates, code)]
        named.sort(key=lambda candidate: -candidate.effect)
        facts = {candidate.column.name: candidate for candidate in named}
        for candidate in sorted(candidates, key=lambda candidate: self._price(candidate, code) - candidate.effect):
            is_notable = candidate.effect >= _NOTABLE and candidate.score >= self._least_score
            if len(facts) < _MOST_PARTS and is_notable and candidate.level != "mid" and _shows(candidate, code):
                facts.setdefault(candidate.column.name, candidate)
        parts = tuple(self._part(candidate, code, keywords.get(name)) for name, candidate in facts.items())
        return Portrait(parts[: len(named)], tuple(part for part in parts if part.typical is not None))

    def _share_parts(
        self, figures: ColumnFigures, code: int, tested: Collection[tuple[str, str]]
    ) -> Iterator[_NameCandidate]:
        """Being missing, and the one, two, three and all categories that are commoner here than elsewhere.

        A private category is offered only if the description tests it. Otherwise the gate would withhold the name.
        """
        column, shares = figures.column, figures.shares
        excess, private = shares.inside[code] - shares.outside[code], set(column.private)
        if excess.max() <= 0:
            return
        commoner = [
            at
            for at in np.argsort(-excess[:_MISSING], kind="stable")[:_MOST_CATEGORIES].tolist()
            if excess[at] > 0 and (shares.levels[at] not in private or (column.name, shares.levels[at]) in tested)
        ]
        choices = [commoner[:count] for count in sorted({1, 2, 3, len(commoner)}) if 0 < count <= len(commoner)]
        if column.n_steps:
            choices = _scale_choices(column, shares.levels, excess, commoner)
        if excess[_MISSING] > 0:
            choices.append([_MISSING])
        yes = yes_category(column)
        for chosen in choices:
            fits, overall = shares.inside[:, chosen].sum(axis=1), float(shares.overall[chosen].sum())
            level: NameLevel = "missing" if chosen == [_MISSING] else tuple(str(shares.levels[at]) for at in chosen)
            effect = float(excess[chosen].sum())
            score = effect / np.sqrt(max(overall * (1 - overall), 1e-12) * self._inverse_sizes[code])
            is_present = yes in level if yes and level != "missing" and len(level) == 1 else None
            yield _NameCandidate(
                column=column,
                level=level,
                fits=fits,
                separation=fits[code] - fits,
                effect=effect,
                score=score,
                values=fits,
                overall=overall,
                is_present=is_present,
            )

    def _choose(self, candidates: Sequence[_NameCandidate], code: int) -> tuple[int, ...]:
        """A beam search over sets of parts, each on its own column."""
        fits = np.array([candidate.fits for candidate in candidates])
        likeness = 1 - np.array([candidate.separation for candidate in candidates]).clip(0, 1)
        prices = np.array([self._price(candidate, code) for candidate in candidates])
        names = [candidate.column.name for candidate in candidates]
        rivals = np.argsort(-likeness.mean(axis=0), kind="stable")
        rivals = rivals[(rivals != code) & (self._sizes[rivals] > 0)][:_MOST_RIVALS]
        likeness, weights = likeness[:, rivals], np.sqrt(self._sizes[rivals])
        weights /= weights.sum()
        near_fits = fits[:, np.r_[code, rivals[self._is_cluster[rivals]]]]
        beam: list[tuple[int, ...]] = [()]
        found: dict[tuple[int, ...], tuple[bool, float]] = {}
        for _ in range(_MOST_PARTS):
            longer: dict[tuple[int, ...], tuple[bool, float]] = {}
            for chosen in map(list, beam):
                left = np.minimum(likeness, likeness[chosen].min(axis=0, initial=1))
                losses = np.sqrt((left**2 * weights).sum(axis=1)) + prices + prices[chosen].sum()
                worst = np.minimum(near_fits, near_fits[chosen].min(axis=0, initial=1))
                fits_another = worst.max(axis=1) > worst[:, 0]
                grades = list(zip(fits_another.tolist(), losses.round(9).tolist(), strict=True))
                taken = {names[at] for at in chosen}
                longer |= {tuple(sorted([*chosen, at])): grades[at] for at, n in enumerate(names) if n not in taken}
            found |= longer
            by_loss = sorted(longer, key=lambda chosen: longer[chosen][1])
            beam = list(dict.fromkeys([*by_loss[:_BEAM], *sorted(longer, key=longer.__getitem__)[:_BEAM]]))
        # Only the nearest rivals were heeded so far.
        best = sorted(found, key=found.__getitem__)[:_MOST_RIVALS]
        worst_fits = (fits[list(chosen)].min(axis=0) for chosen in best)
        holds = (worst[code] >= worst[self._is_cluster].max() for worst in worst_fits)
        return next((chosen for chosen, is_true in zip(best, holds, strict=True) if is_true), best[0])

    def _price(self, candidate: _NameCandidate, code: int) -> float:
        price = _PART_PRICE + _EFFECT_REWARD * (1 - candidate.effect)
        if candidate.column.is_word:
            return _WORD_DISCOUNT * price
        if isinstance(candidate.level, tuple):
            price += _CATEGORY_PRICE * min(len(candidate.level) - 1, _MOST_PARTS)
        if candidate.level == "mid" or self._is_outdone(candidate):
            price += _HEDGE_PRICE
        return price

    def _is_outdone(self, candidate: _NameCandidate) -> bool:
        return bool(candidate.separation[self._is_cluster & (self._sizes >= FEWEST_ROWS)].min(initial=0) < -_OUTDONE)

    def _part(self, candidate: _NameCandidate, code: int, keyword: str | None) -> NamePart:
        column, values = candidate.column, candidate.values
        is_date = column.kind == "date" and not candidate.is_share
        others = np.delete(values, code)[np.delete(self._is_cluster, code)]
        sign = -1 if candidate.level == "low" and not candidate.is_share else 1
        is_extreme = len(others) > 1 and candidate.level != "mid" and not (sign * others >= sign * values[code]).any()
        n_rows = self._sizes if candidate.is_share else self._columns[self._places[column.name]].n_known
        has_figures = min(n_rows[code], n_rows.sum() - n_rows[code]) >= FEWEST_ROWS
        has_figures = has_figures and np.isfinite([values[code], candidate.overall]).all()
        return NamePart(
            column=column.name,
            level=candidate.level,
            typical=rounded(values[code], is_date=is_date) if has_figures else None,
            overall=rounded(candidate.overall, is_date=is_date) if has_figures else None,
            is_share=candidate.is_share,
            is_present=candidate.is_present,
            is_count=candidate.is_count,
            is_marker=candidate.is_marker,
            is_extreme=is_extreme,
            is_outdone=self._is_outdone(candidate),
            kind=column.kind,
            clock=column.clock,
            onwards=_onwards(column, candidate.level),
            keyword=keyword,
            is_stem=column.is_word and str(column.term).endswith(ANY_ENDING),
        )


def _scale_choices(
    column: Column, levels: Sequence[str | None], excess: Floats, commoner: list[int]
) -> list[list[int]]:
    """The one commonest answer, and the run of steps that is commonest here beside the other rows."""
    steps = [levels.index(step) for step in column.scale if step in levels]
    runs = [steps[first:last] for first, last in combinations(range(len(steps) + 1), 2)]
    # Where it costs nothing, a run goes on to the end of the scale.
    best = max(runs, key=lambda run: (round(excess[run].sum(), 9), len(run)), default=[])
    choices = [commoner[:1], best] if len(best) > 1 and excess[best].sum() > 0 else [commoner[:1]]
    return [chosen for chosen in choices if chosen]


def _onwards(column: Column, level: NameLevel) -> Literal["above", "below"] | None:
    """On a short scale, both answers say more than "or above" does."""
    if column.n_steps <= _SHORT_SCALE or not isinstance(level, tuple) or len(level) < 2:
        return None
    return "above" if level[-1] == column.scale[-1] else "below" if level[0] == column.scale[0] else None


def _number_parts(figures: ColumnFigures, code: int, positive: bool) -> Iterator[_NameCandidate]:
    """High or low, and mid, for a column that most of the cluster has."""
    numbers, column = figures.numbers, figures.column
    if numbers is None or not figures.known[code] > figures.mass[code] / 2:
        return
    is_high = numbers.effects[code] > 0
    sign, effect = (1 if is_high else -1), abs(float(numbers.effects[code]))
    # Cliff's delta between two clusters, were their ranks normal.
    spread = np.hypot(numbers.spreads[code], numbers.spreads) + 1e-9
    above = _or_zero(np.tanh(_TANH_AS_NORMAL * (numbers.ranks[code] - numbers.ranks) / spread))
    part = _NameCandidate(
        column=column,
        level="high" if is_high else "low",
        fits=_or_zero(numbers.ranks if is_high else 1 - numbers.ranks),
        separation=sign * above,
        effect=effect,
        score=abs(float(numbers.scores[code])),
        values=numbers.medians,
        overall=numbers.median,
        is_share=False,
    )
    shares = _or_zero(1 - numbers.at_lowest if is_high else numbers.at_lowest)
    overall = figures.mean_of(shares)
    starts_at_zero = numbers.lowest == 0 and column.kind == "number" and not column.clock
    is_small_count = starts_at_zero and column.whole and numbers.highest <= _SMALL_COUNT
    if column.is_word and is_high:
        is_telling = shares[code] >= LEAST_WORD_SHARE
    elif is_small_count:
        is_telling = shares[code] >= _LEAST_SHARE and shares[code] - overall >= abs(numbers.ranks[code] - 0.5)
    else:
        is_telling = starts_at_zero and not is_high and shares[code] >= _NEARLY_ALL
    may_mark = bool(positive and is_high and starts_at_zero and not column.is_word)
    is_marker = may_mark and _is_marker(shares, above, figures, code, effect)
    if is_telling or is_marker:
        counted = part._replace(values=shares, overall=overall, separation=shares[code] - shares, is_share=True)
        yield counted._replace(is_present=bool(is_high), is_count=not figures.is_flag, is_marker=is_marker)
    elif not figures.is_flag and sign * numbers.medians[code] > sign * numbers.median:
        yield part
    if above.min() < -_APART and above.max() > _APART and not figures.is_flag:
        fits = _or_zero(numbers.centrality)
        # A rank's distance from the middle is uniform, with a deviation of one over the root of twelve.
        excess = fits[code] - figures.mean_of(fits)
        score = excess * np.sqrt(12 * figures.n_known[code])
        separation = np.where(fits < fits[code], np.abs(above), 0)
        yield part._replace(level="mid", fits=fits, separation=separation, effect=2 * excess, score=score)


def _or_zero(figures: Floats) -> Floats:
    """Zero for the clusters without a value. It is called too often for ``nan_to_num``, which is ten times slower."""
    return np.where(np.isnan(figures), 0.0, figures)


def _is_marker(shares: Floats, above: Floats, figures: ColumnFigures, code: int, effect: float) -> bool:
    """Whether having any of a column at all sets the cluster apart, and no other cluster merely has less of it.

    For each cluster, ``shares`` are of its rows that have any, and ``above`` is how far this one's ranks lie above.
    """
    if ((above - (shares[code] - shares))[figures.n_known >= FEWEST_ROWS] > _BY_LEVEL).any():
        return False
    others = np.delete(figures.known, code)
    elsewhere = np.delete(shares, code) @ others / (others.sum() or 1)
    return bool(elsewhere < _MOST_ELSEWHERE and shares[code] - elsewhere >= max(_LEAST_EXCESS, _TELLS * effect))


def _shows(candidate: _NameCandidate, code: int) -> bool:
    """Whether a reader would see it in the figures. Ranks can differ where medians are 4.87 and 4.86."""
    scale = min(abs(candidate.overall), np.fmax.reduce(candidate.values) - np.fmin.reduce(candidate.values))
    return candidate.is_share or bool(abs(candidate.values[code] - candidate.overall) >= _VISIBLE * scale)


def _says_lack(candidate: _NameCandidate) -> bool:
    if isinstance(candidate.level, tuple) and any(map(says_no, candidate.level)):
        return True
    return candidate.level in ("low", "mid", "missing") or candidate.is_present is False


def _without_repeats(candidates: Sequence[_NameCandidate]) -> list[_NameCandidate]:
    """Of parts that fit every cluster alike, as those of a column and of its copy do, only the plainest."""

    def order(candidate: _NameCandidate) -> tuple[int, ...]:
        return plainness(candidate.column, " ".join(candidate.level) if isinstance(candidate.level, tuple) else "")

    kept: list[_NameCandidate] = []
    for candidate in sorted(candidates, key=order):
        alike = (other for other in kept if abs(other.effect - candidate.effect) < _SAME_FITS)
        if not any(np.abs(other.fits - candidate.fits).max() < _SAME_FITS for other in alike):
            kept.append(candidate)
    return kept
