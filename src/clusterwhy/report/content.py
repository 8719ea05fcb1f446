"""The content of an explanation's report, gathered once from the facts that ``explanation/gate.py`` released."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from ..analysis.detail import MOST_IN_FULL, N_LARGEST
from ..analysis.fidelity import CurvePoint
from ..analysis.profiles import Effect, ProfileStatistic
from ..analysis.summary import N_RESAMPLES, Cluster, Summary
from ..analysis.verdict import judge_groups, judge_rules, shares_found
from ..data.column import FEWEST_ROWS
from ..models.rule import Rule
from ..models.wording import checklist_lines, percent, plural, printable, shortened
from . import names, sentences, verdict
from .alternatives import change_words, stability_legend, way_words
from .document import (
    Bars,
    Beside,
    Block,
    Bullets,
    BySize,
    Cards,
    Cell,
    Chart,
    Document,
    Entry,
    Figure,
    Finding,
    Grid,
    Heading,
    Picture,
    Roster,
    Section,
    Slider,
    Tag,
    Text,
)
from .heat_map import Pair, heat_map
from .markers import marker_blocks
from .outlines import draw_map
from .plots.palette import looks
from .portraits import effect_title
from .rule_blocks import ROOM, audit_blocks, rule_table, select_answers, select_members
from .scorecard import scorecard_blocks

if TYPE_CHECKING:
    from ..explanation.context import Details

# Each position of the slider costs its SQL for every database, so those nearest to the chosen size are kept.
_MOST_SHORTER, _MOST_LONGER = 4, 2
_MOST_ON_SLIDER = 300  # Comparisons, in all those lists together.
_MOST_IN_MATRIX = 8  # A wider confusion matrix would not fit on paper.
_LONGEST_HEADING = 24  # Characters of a cluster's title above a column of that matrix.
_MOST_MIXUPS = 12
_MOST_TRANSLATED_CARDS = 20  # SQL for every database would take too long for more.
_MOST_DIFFERENCES = 3
_LINES, _FEW_LINES = 5, 2  # Lines in each list of a card, and among very many cards.
_CHANCE_EFFECT = 2.0  # Over the root of a cluster's size, it is about three and a half standard errors.


def explanation_document(summary: Summary, details: "Details") -> Document:
    content = _Content(summary, details)
    return Document.of(
        f"The clusters of {printable(details.table_name)}" if details.table_name else "The clusters",
        f"{plural(summary.n_labelled, 'row')} in {plural(len(content.found), 'cluster')} {summary.origin}.",
        Section("Summary", "Summary", list(content.opening())),
        Section("Table", "How the clusters differ", list(content.table())),
        Section("Pairs", "Two clusters side by side", list(content.pairs())),
        Section("Map", "Where the clusters lie", list(content.map())),
        Section("Clusters", "Each cluster in short", list(content.cards())),
        Section("Markers", "The markers of each cluster", list(content.markers())),
        Section("Rules", "Rules that give any row a cluster", list(content.rules())),
        Section("Scorecard", "Points that give any row a cluster", list(content.scorecard())),
        Section("Boxes", "The boxes", list(content.boxes())),
        Section("Protected", "How the rules treat protected groups", list(content.audit())),
        Section("Alternatives", "Other ways to divide the rows", list(content.alternatives())),
        Section("Method", "Method and fine print", list(content.method()), is_folded=True),
    )


class _Content:
    """Has a method for each section, which gives its blocks, or none if the facts are lacking."""

    def __init__(self, summary: Summary, details: "Details") -> None:
        self.summary, self.details = summary, details
        self.found = [cluster for cluster in summary.clusters if not cluster.is_noise]
        colours = looks([cluster.given for cluster in summary.clusters])
        self.tags = {
            c.label: Tag(c.title, c.name if c.has_own_name else "", colours[c.given].colour) for c in summary.clusters
        }
        self.steps, self.chosen = _steps(summary, details.curve)

    def opening(self) -> Iterator[Block]:
        summary, groups = self.summary, judge_groups(self.summary)
        real = Finding(verdict.GROUPS_QUESTION, groups.level, verdict.groups_words(summary, groups))
        yield Beside([real, BySize([[finding] for finding in self._rule_findings], self.chosen)])
        for caution in (
            sentences.chance_caution(summary),
            *(n for n in summary.remarks if n.kind in verdict.UNDERMINING),
        ):
            if caution:
                yield Text(str(caution), "caution")
        headings = [self._title(figure.name) for figure in summary.clusters[0].figures]
        yield Roster(list(map(self._entry, summary.clusters)), headings)
        if overall := names.overall_profile(summary):
            yield Text(overall, "quiet")

    def table(self) -> Iterator[Block]:
        if not (table := self.details.profile_table) or not any(column.lines for column in table.columns):
            return
        yield Text(
            "Each cluster's mean, or its share of a category, with the most telling columns first. Orange or ▲ is "
            "higher than the other rows, and blue or ▼ is lower. What chance could give is not marked.",
            "quiet",
        )
        yield heat_map(
            table, list(self.tags.values()), list(map(self.summary.share, self.summary.clusters)), self.summary.titles
        )
        remarks = [f"A dash stands where there is no figure, or one of fewer than {FEWEST_ROWS} rows."]
        if table.n_omitted:
            remarks.append(f"Not shown: {plural(table.n_omitted, 'less telling column')}.")
        if table.n_sampled:
            remarks.append(f"The figures are those of a sample of {plural(table.n_sampled, 'row')}.")
        yield Text(" ".join(remarks), "quiet")

    def pairs(self) -> Iterator[Block]:
        tags, table = list(self.tags.values()), self.details.profile_table
        nearest = [(at, neighbour) for at, neighbour in enumerate(self.details.neighbours) if neighbour]
        if not nearest:
            return
        if table and any(column.lines for column in table.columns):
            yield Pair(tags, nearest[0][0], nearest[0][1].position)
        rows: list[list[Cell]] = []
        for at, neighbour in nearest:
            differences = [f"{self._trait_words(e)}: {e.typical} against {e.others}" for e in neighbour.effects]
            rows.append(
                [tags[at], tags[neighbour.position], "; ".join(differences[:_MOST_DIFFERENCES]) or "Nothing clear"]
            )
        yield Heading("Each cluster and the one most like it")
        yield Grid(["Cluster", "Most like", "How they differ, in medians and shares"], rows)

    def map(self) -> Iterator[Block]:
        if self.details.density_map:
            yield draw_map(self.details.density_map, list(self.tags.values()), self.summary.titles)

    def cards(self) -> Iterator[Block]:
        yield Text(
            "Each description stands alone. It covers a share of its cluster, and is right for a share of the rows "
            f"that meet it. {sentences.quality_basis(self.summary)}",
            "quiet",
        )
        clusters = enumerate(self.summary.clusters)
        yield Cards([(self.tags[c.label], list(self._card(at, c))) for at, c in clusters if not c.is_noise])

    def markers(self) -> Iterator[Block]:
        if self.details.markers:
            yield from marker_blocks(self.details.markers, self.summary)

    def rules(self) -> Iterator[Block]:
        yield Text(
            "Read from the top: the first rule that a row meets gives its cluster. Each rule's Rows and Right are "
            f"counted on {self.summary.counted_on}, with none held out.",
            "quiet",
        )
        if len(self.steps) > 1:
            spoken = [f"{_size_words(step)}, right for {percent(step.fidelity)}" for step in self.steps]
            yield Slider(spoken, self.chosen)
        yield BySize([list(self._rule_list(at)) for at in range(len(self.steps))], self.chosen)

    def scorecard(self) -> Iterator[Block]:
        if self.details.scores:
            tags = {cluster.given: self.tags[cluster.label] for cluster in self.summary.clusters}
            yield from scorecard_blocks(self.details.scores, tags, self.summary.titles, self.summary.fidelity.share)

    def boxes(self) -> Iterator[Block]:
        summary = self.summary
        for number, boxes in enumerate(filter(None, (summary.boxes, *summary.ties)), 1):
            if summary.ties:
                yield Heading(f"Solution {number} of {len(summary.ties) + 1}, all equally good")
            yield Text("Each box is counted on its own.", "quiet")
            yield rule_table(boxes, self._outcome)
            if len({name for box in boxes for name in box.columns}) > 1:
                from .plots.box_picture import box_picture

                yield Picture(box_picture(summary, boxes), "The boxes over the two columns that they test most")

    def audit(self) -> Iterator[Block]:
        if self.summary.audit:
            yield self._if_chosen(list(audit_blocks(self.summary.audit)))

    def alternatives(self) -> Iterator[Block]:
        if len(alternatives := self.details.alternatives) < 2:
            return
        yield Text(
            "Apart is near 1 for groups with gaps between them, and Stable is 1 if other samples of the rows give the "
            "same groups. Each way has its own rule list, and numbers its clusters from 0.",
            "quiet",
        )
        rows: list[list[Cell]] = []
        for way in alternatives:
            name = f"{way_words(way)} (this report)" if way.is_chosen else way_words(way)
            change = ""
            if way.compared_with is not None:
                change = f"From {way_words(alternatives[way.compared_with])}: {change_words(way)}"
            figures = [Figure.score(way.separation), Figure.score(fmean(way.stabilities)), Figure.share(way.fidelity)]
            rows.append([name, sentences.some(list(map(percent, way.shares))), *figures, change])
        yield Grid(["Clusters", "Shares", "Apart", "Stable", "Rules right", "What changes"], rows)

    def _forest_words(self) -> str:
        drivers = self.details.drivers
        fitted, explained = (
            f"{'all' if count >= self.summary.n_labelled else 'a sample of'} {plural(count, 'row')}"
            for count in (drivers.n_fitted, drivers.n_explained)
        )
        return (
            f"What pushes rows in: a random forest, fitted on {fitted}, gives the right cluster for "
            f"{percent(drivers.fidelity)} of held-out rows. Its exact SHAP values are averaged over {explained}. "
            "Columns that move together share their credit."
        )

    def method(self) -> Iterator[Block]:
        summary, structure = self.summary, self.summary.structure
        points = [
            "All of this says what the clusters are, not why they exist. There are no p-values, since the clusters "
            "were fitted to these rows.",
            *(str(note) for note in summary.remarks if note.kind not in verdict.UNDERMINING),
            sentences.left_out(summary.left_out),
            self._forest_words(),
        ]
        if len(summary.clusters) > MOST_IN_FULL:
            points.append(
                f"Of so many clusters, only the {N_LARGEST} largest were searched for other descriptions, described "
                "again on other rows, and set beside their nearest."
            )
        if kept := [share for columns in self.details.stability for share in columns.values()]:
            points.append(
                f"Found again on {N_RESAMPLES} random halves of the rows, the descriptions keep "
                f"{percent(sum(kept) / len(kept))} of their columns. One that comes and goes has a close rival, or "
                "adds little."
            )
        if self.details.profile_table:
            points.append(
                "An index of 100 is as all rows. An effect runs from -1 to 1, against the other rows: Cliff's delta "
                "for a number, and the difference in share for a category. Colours follow the effect."
            )
        if self.details.density_map:
            points.append(
                "The page's map is the plane in which the clusters' centres are furthest apart, with each axis "
                f"stretched to fit. Its outlines are smoothed from cells of at least {FEWEST_ROWS} rows."
            )
        yield Bullets(list(filter(None, points)))
        yield Heading("How the verdict is reached")
        yield Bullets(verdict.THRESHOLDS)
        yield from self._stability()
        yield Heading("Where the rules go wrong")
        yield self._if_chosen([Text(f"{sentences.fidelity(summary)}."), *self._mistakes()])
        if len(self.steps) > 1:
            sizes, shares = [s.rules.n_comparisons for s in self.steps], [s.fidelity for s in self.steps]
            title = "Held-out rows that get their own cluster, by the size of the list"
            yield Chart(title, "Comparisons", "Right", sizes, shares, self.chosen, follows_slider=True)
        if structure and structure.has_cost_curve:
            counts, title = range(1, len(structure.inertias) + 1), "The spread left within clusters, by their number"
            yield Chart(title, "Clusters", "Spread", counts, structure.inertias, structure.k - 1)

    def _entry(self, cluster: Cluster) -> Entry:
        return Entry(
            tag=self.tags[cluster.label],
            size=cluster.size,
            share=self.summary.share(cluster),
            sentence=self._sentence(cluster),
            figures=list(map(_profile_cell, cluster.figures)),
            parts=[None if figure.form == "number" else figure.share_of_total for figure in cluster.figures],
        )

    def _sentence(self, cluster: Cluster) -> str:
        if cluster.description is None:
            return "Rows that belong to no cluster."
        if sentence := names.sentence(cluster, self.summary):
            return sentence
        if not cluster.description.conditions:
            return "No short rule was found."
        return f"Best described by {names.brief_description(cluster, self.summary)}."

    def _title(self, column: str) -> str:
        return names.column_title(column, self.summary.titles)

    def _trait_words(self, trait: Effect) -> str:
        return effect_title(trait, self.summary.titles)

    def _outcome(self, rule: Rule) -> Tag:
        return self.tags[rule.outcome]  # type: ignore[index]

    def _if_chosen(self, blocks: Sequence[Block]) -> BySize:
        """For figures that were taken for the chosen list alone."""
        other = [Text("This was measured for the recommended rule list only. Move the slider back to see it.", "quiet")]
        return BySize([blocks if at == self.chosen else other for at in range(len(self.steps))], self.chosen)

    @cached_property
    def _rule_findings(self) -> list[Finding]:
        findings = []
        for at, step in enumerate(self.steps):
            answer = judge_rules(self.summary, step)
            reasons = verdict.rules_words(self.summary, step, answer)
            if at != self.chosen:
                reasons.append(f"This list is {'shorter' if at < self.chosen else 'longer'} than the recommended one.")
            findings.append(Finding(verdict.RULES_QUESTION, answer.level, reasons))
        return findings

    def _rule_list(self, at: int) -> Iterator[Block]:
        step, finding = self.steps[at], self._rule_findings[at]
        yield Finding(f"{_size_words(step)}:", finding.level, finding.reasons)
        yield rule_table(step.rules, self._outcome)
        if len(self.found) <= _MOST_MIXUPS:
            found = shares_found(step.rules)
            shares = (f"{percent(found.get(c.label, 0))} of {shortened(c.called)}" for c in self.found)
            yield Text(f"The list finds {', '.join(shares)}.", "quiet")
        yield select_answers(step.rules, "rule_cluster", ROOM if at == self.chosen else ROOM // len(self.steps))

    def _card(self, at: int, cluster: Cluster) -> Iterator[Block]:
        rule = cluster.description
        assert rule is not None
        yield Text(f"{plural(cluster.size, 'row')}, {percent(self.summary.share(cluster))} of all", "quiet")
        heading, *items = checklist_lines(rule) or [names.brief_description(cluster, self.summary)]
        yield Text(heading, "rule")
        if items:
            yield Bullets(items)
        if cluster.quality:
            yield Bars(("The description", ""), [("Covers", cluster.quality.covers), ("Right", cluster.quality.right)])
        if cluster.size < FEWEST_ROWS:
            yield Text("Typical values are not shown for so few rows, as they would give the rows away.", "quiet")
        n_lines = _LINES if len(self.found) <= MOST_IN_FULL else _FEW_LINES
        traits = [trait for trait in self.details.traits[at] if self._is_clear(trait, at)]
        if traits:
            yield Grid(
                ["Typical values", "Here", "Others"],
                [[self._trait_words(t), t.typical, t.others] for t in traits[:n_lines]],
            )
        clear = {trait.name for trait in traits}
        if drivers := [driver for driver in self.details.drivers.by_cluster[at] if driver.name in clear][:n_lines]:
            total = sum(driver.strength for driver in self.details.drivers.by_cluster[at])
            yield Bars(("What pushes rows in", ""), [(shortened(d.direction, 60), d.strength / total) for d in drivers])
        remarks = (sentences.fit_remark(cluster, self.summary), sentences.stand_in_remark(cluster))
        yield from (Text(remark, "quiet") for remark in remarks if remark)
        if rule.conditions:
            room = ROOM // len(self.found) if len(self.found) <= _MOST_TRANSLATED_CARDS else 0
            yield select_members(rule, shortened(cluster.called), room)

    @cached_property
    def _clear_lines(self) -> dict[str, list[tuple[bool, ...]]]:
        columns = self.details.profile_table.columns if self.details.profile_table else ()
        return {column.name: [line.is_clear for line in column.lines] for column in columns}

    def _is_clear(self, trait: Effect, at: int) -> bool:
        """Whether chance would not give it: as the table says, or roughly for a column that is not in the table."""
        if trait.name in self._clear_lines:
            return any(is_clear[at] for is_clear in self._clear_lines[trait.name])
        return abs(trait.effect) * self.summary.clusters[at].size ** 0.5 >= _CHANCE_EFFECT

    def _stability(self) -> Iterator[Block]:
        clusters = self.summary.clusters
        legend = stability_legend(clusters)
        rows: list[list[Cell]] = []
        for cluster, kept in zip(clusters, self.details.stability, strict=True):
            stable: list[Cell] = [Figure.score(cluster.stability) if cluster.stability is not None else ""]
            if not cluster.is_noise and (kept or legend):
                rows.append([self.tags[cluster.label], *(stable if legend else []), sentences.stability_remark(kept)])
        if not rows:
            return
        yield Heading("What comes back from other samples of the rows")
        if legend:
            yield Text(legend, "quiet")
        yield Grid(["Cluster", *(["Stable"] if legend else []), "Its description"], rows)

    def _mistakes(self) -> Iterator[Block]:
        counts, tags = self.summary.fidelity.confusion, list(self.tags.values())
        if len(tags) <= _MOST_IN_MATRIX:
            answers = [Tag(shortened(tag.title, _LONGEST_HEADING), "", tag.colour) for tag in tags]
            rows: list[list[Cell]] = [[tag, *map(Figure.count, row)] for tag, row in zip(tags, counts, strict=True)]
            yield Text("Rows by their own cluster (down) and the rules' answer (across).", "quiet")
            yield Grid(["", *answers], rows)
            return
        amounts = self.summary.fidelity.amounts
        mixups = [
            (n, own, other) for own, row in enumerate(counts) for other, n in enumerate(row) if n and own != other
        ]
        rows = [
            [tags[own], tags[other], Figure.count(n), Figure.share(amounts[own][other] / (sum(amounts[own]) or 1))]
            for n, own, other in sorted(mixups, reverse=True)[:_MOST_MIXUPS]
        ]
        if rows:
            yield Grid(["Rows of", "Are given", "Rows", "Share"], rows)


def _steps(summary: Summary, curve: Sequence[CurvePoint]) -> tuple[list[CurvePoint], int]:
    """The rule lists of the slider, from the shortest, and the position of the explanation's own."""
    size = summary.rules.n_comparisons
    others = sorted((s for s in curve if s.rules.n_comparisons != size), key=lambda step: step.rules.n_comparisons)
    shorter = [step for step in others if step.rules.n_comparisons < size][-_MOST_SHORTER:]
    longer = [step for step in others if step.rules.n_comparisons > size][:_MOST_LONGER]
    while sum(step.rules.n_comparisons for step in (*shorter, *longer)) > _MOST_ON_SLIDER:
        if longer:
            longer.pop()
        else:
            shorter.pop(0)
    shorter, longer = ([CurvePoint(summary.as_named(s.rules), s.fidelity) for s in part] for part in (shorter, longer))
    return [*shorter, CurvePoint(summary.rules, summary.fidelity.share), *longer], len(shorter)


def _size_words(step: CurvePoint) -> str:
    return f"{plural(len(step.rules), 'rule')}, {plural(step.rules.n_comparisons, 'comparison')}"


def _profile_cell(figure: ProfileStatistic) -> Cell:
    if figure.form is None:
        return figure.words
    return Figure(figure.mean, figure.words, "share" if figure.form == "share" else "number")
