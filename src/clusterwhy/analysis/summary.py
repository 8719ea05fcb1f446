"""The facts of an explanation, as plain immutable data. They hold no row of the table, and are what is saved."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..data.column import Column, Kind
from ..data.labels import Label, is_noise
from ..models.rule import Rule
from ..models.ruleset import RuleSet, relabel
from ..models.wording import answer_words, outcome_words
from ..support.errors import InputError, unknown
from ..support.notes import Note
from .audit_result import Audit
from .fidelity import Fidelity, Quality
from .names import NamePart
from .profiles import ProfileStatistic
from .structure import Structure

POOR_FIT = 0.75  # An F1 below which a description misses or misplaces over one row in four.
N_RESAMPLES = 8  # Each is a search for every cluster.


class SurrogateColumn(Struct, frozen=True):
    """``other`` would do as well as the column ``name`` in a description, as it does in ``rule``."""

    name: str
    other: str
    rule: Rule
    quality: Quality | None = None


class Weighting(Struct, frozen=True):
    """The column of the rows' weights, unless an array gave them, and how many equal rows would tell as much."""

    column: Column | None
    effective_rows: float


class Cluster(Struct, frozen=True, omit_defaults=True):
    """One cluster, or the noise.

    Attributes
    ----------
    label, given
        The label that rules answer, and the one that it had before any renaming.
    size, weight
        The number of its rows, and their weight if they have any.
    name
        Made from ``name_parts``, until the user gives one.
    name_parts, facts
        What sets it apart from the other clusters: for its name, and for its sentence.
    rarely_missing
        The columns of its description whose "or missing" matters to only a few rows.
    description
        Counted on all rows. Noise has none.
    better
        Where the description fits badly: one longer rule, or two alternatives.
    quality, better_quality
        Covers and Right of the description and of ``better``, on held-out rows. None where there are too few rows.
    figures
        Its summary of each ``profile`` column.
    stability
        Its mean Jaccard index with the best match among the clusters of resamples, where a method measured that.
    """

    label: Label
    given: Label
    size: int
    name: str
    description: Rule | None = None
    better: tuple[Rule, ...] = ()
    stand_ins: tuple[SurrogateColumn, ...] = ()
    figures: tuple[ProfileStatistic, ...] = ()
    stability: float | None = None
    quality: Quality | None = None
    better_quality: Quality | None = None
    name_parts: tuple[NamePart, ...] = ()
    facts: tuple[NamePart, ...] = ()
    rarely_missing: tuple[str, ...] = ()
    weight: float | None = None

    @property
    def amount(self) -> float:
        return self.size if self.weight is None else self.weight

    @property
    def is_noise(self) -> bool:
        return is_noise(self.given)

    @property
    def title(self) -> str:
        """The label as it prints."""
        return outcome_words(self.label, "cluster")

    @property
    def has_own_name(self) -> bool:
        return self.name not in (self.label, self.title)

    @property
    def heading(self) -> str:
        return f"{self.title}  {self.name}" if self.has_own_name else self.title

    @property
    def called(self) -> str:
        """The label within a sentence."""
        return answer_words(self.label, "cluster")

    def relabel(self, label: Label, name: str) -> "Cluster":
        return replace(
            self,
            label=label,
            name=name,
            description=self.description and replace(self.description, outcome=label),
            better=tuple(replace(rule, outcome=label) for rule in self.better),
            stand_ins=tuple(replace(swap, rule=replace(swap.rule, outcome=label)) for swap in self.stand_ins),
        )


class Summary(Struct, frozen=True, omit_defaults=True):
    """Everything that the terminal shows.

    Attributes
    ----------
    n_rows, n_columns
        Of the whole input.
    columns, left_out
        The kind of each column that was used, and why each other one was not.
    origin, label_column
        Where the clusters came from, as words that follow "3 clusters", and their column if they had one.
    clusters
        In the order that every table and plot follows. Noise is last.
    remarks
        The notes as data. ``notes`` has them in words.
    structure
        The evidence for the number of clusters, if k-means found them.
    boxes, ties
        BEEF's boxes, each counted on its own, and any other sets of boxes that are as good.
    is_range, is_typed
        Whether a range of counts was compared, and whether the user typed the rules.
    titles
        What names, sentences and captions call a column, where that is not its own name.
    counts
        The columns of descriptions that hold whole numbers, none of them negative.
    has_estimated_facts
        The clusters' ``facts`` were taken on a sample.
    is_sampled
        Only a sample of a large table was clustered, and the sizes and counts are that sample's.
    weighting
        None unless the rows have weights. Every share is then weighted, and every count is still of rows.
    labels_given, max_comparisons
        Whether the user brought the labels, and the budget if the user set one.
    """

    n_rows: int
    n_columns: int
    columns: dict[str, Kind]
    left_out: dict[str, str]
    origin: str
    clusters: tuple[Cluster, ...]
    rules: RuleSet
    fidelity: Fidelity
    label_column: str | None = None
    remarks: tuple[Note, ...] = ()
    structure: Structure | None = None
    audit: Audit | None = None
    boxes: tuple[Rule, ...] = ()
    is_sampled: bool = False
    ties: tuple[tuple[Rule, ...], ...] = ()
    is_range: bool = False
    is_typed: bool = False
    labels_given: bool = False
    max_comparisons: int | None = None
    titles: dict[str, str] = {}
    counts: tuple[str, ...] = ()
    has_estimated_facts: bool = False
    weighting: Weighting | None = None

    def __post_init__(self) -> None:
        labels = [cluster.label for cluster in self.clusters]
        if not self.n_labelled > 0 or any(r.outcome not in labels for r in chain(self.rules, self.boxes, *self.ties)):
            raise ValueError("the rules answer with clusters that are not described")
        if self.weighting and not all(cluster.amount > 0 for cluster in self.clusters):
            raise ValueError("a cluster lacks its weight")
        if any(cluster.size < 0 or (cluster.description is None) != cluster.is_noise for cluster in self.clusters):
            raise ValueError("a cluster lacks its size or its description")
        if {len(self.fidelity.confusion), *map(len, self.fidelity.confusion)} != {len(labels)}:
            raise ValueError("the confusion counts do not suit the clusters")

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self.remarks))

    @property
    def n_labelled(self) -> int:
        return sum(cluster.size for cluster in self.clusters)

    def share(self, cluster: Cluster) -> float:
        """The cluster's part of the labelled rows, by weight if they have any."""
        return cluster.amount / sum(other.amount for other in self.clusters)

    @property
    def counted_on(self) -> str:
        return "the sampled rows" if self.is_sampled else "all rows"

    @property
    def evidence(self) -> tuple[Rule, ...]:
        """The rules that were each counted on their own: BEEF's boxes, or else the descriptions."""
        return self.boxes or tuple(cluster.description for cluster in self.clusters if cluster.description)

    def find(self, label: Any) -> Cluster:
        """The cluster that has this label, or had it, or that prints as it."""
        for spelling in (lambda c: (c.label,), lambda c: (c.given,), lambda c: (c.title, str(c.given), c.name)):
            for cluster in self.clusters:
                if label in spelling(cluster) or str(label) in spelling(cluster):
                    return cluster
        raise unknown("cluster", label, [cluster.label for cluster in self.clusters])

    def rename(self, names: Mapping[Any, str]) -> "Summary":
        """The same facts with these names for labels. The other labels become text, as they print."""
        new = {self.find(label).label: name for label, name in names.items()}
        if not all(isinstance(name, str) and name.strip() for name in new.values()):
            raise InputError("Each new name must be text, and not empty.")
        labels = {c.label: new.get(c.label, c.label if isinstance(c.label, str) else c.title) for c in self.clusters}
        if len(set(labels.values())) < len(labels):
            raise InputError("Two clusters would have the same name. Give each its own.")
        clusters = tuple(c.relabel(labels[c.label], new.get(c.label, c.name)) for c in self.clusters)
        rules = relabel(self.rules, labels)
        outcomes = tuple(dict.fromkeys(outcome_words(rule.outcome, rules.task) for rule in rules))
        audit = self.audit and replace(self.audit, outcomes=outcomes)
        boxes, *ties = (
            tuple(replace(box, outcome=labels[self.find(box.outcome).label]) for box in solution)
            for solution in (self.boxes, *self.ties)
        )
        return replace(self, clusters=clusters, rules=rules, audit=audit, boxes=boxes, ties=tuple(ties))

    def as_named(self, rules: RuleSet) -> RuleSet:
        """Rules that answer with the given labels, changed to answer with the present ones."""
        if all(cluster.label == cluster.given for cluster in self.clusters):
            return rules
        return relabel(rules, {cluster.given: cluster.label for cluster in self.clusters})


def joint(alternatives: tuple[Rule, ...]) -> Rule:
    """A rule that holds the size and the counts of some alternatives together. It is not for applying."""
    conditions = tuple(condition for rule in alternatives for condition in rule.conditions)
    n_rows, n_right = sum(rule.n_rows for rule in alternatives), sum(rule.n_right for rule in alternatives)
    first = alternatives[0]
    inside, right = (sum(rule.amounts[at] for rule in alternatives) for at in (0, 1))
    weights = first.weights and (inside, right, first.weights[2])
    return Rule(conditions, first.outcome, n_rows, n_right, first.n_outcome, weights)
