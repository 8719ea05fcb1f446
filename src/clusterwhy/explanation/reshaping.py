"""The analyst's changes to an explanation: other clusters, other rules, and the names of an earlier one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace as changed
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..analysis.audit import audit
from ..analysis.fidelity import Fidelity, by_answer, measure_fidelity
from ..analysis.summary import Cluster, Summary
from ..data.labels import Label, Labels, check_label_count, read_given_labels
from ..data.source import as_source
from ..data.table import Table
from ..methods import registry
from ..methods.result import Clustering
from ..methods.weighted import cluster_weighted
from ..models.counting import count_rows
from ..models.parsing import parse_rules
from ..models.ruleset import RuleSet
from ..models.wording import outcome_words, plural
from ..report.names import cluster_names
from ..support.arrays import Floats, Indices, cross_counts
from ..support.errors import InputError, check_whole
from ..support.notes import Note
from ..support.options import option
from .context import FitContext
from .matrices import with_mentioned
from .running import run
from .texts import with_tested_words

# Notes that stay true of clusters that are merged or split again.
_HISTORY = ("merged_clusters", "split_cluster", "weak_before_reshaping")
# Notes that speak of the rules that typed ones replace.
_ON_THE_RULES = ("rules_define_clusters", "typed_rules", "idle_rules", "clustered_sample")
# An earlier cluster that is less of a new one stays out of its name: so few rows may be the rules' own error.
_LEAST_PART = 0.1


def merge(summary: Summary, context: FitContext, labels: Iterable[Any]) -> tuple[Summary, FitContext]:
    asked = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    merged = list({cluster.given: cluster for cluster in map(summary.find, asked)}.values())
    if len(merged) < 2:
        raise InputError("Merging needs at least two different clusters. List them all.")
    if len(merged) == len(summary.clusters):
        raise InputError("Merging all the clusters would leave nothing to tell apart. Leave one out.")
    merged.sort(key=lambda cluster: cluster.is_noise)
    name = " + ".join(str(cluster.label) for cluster in merged)
    label = name if isinstance(merged[0].given, str) else merged[0].given
    old = context.all_labels
    kept = _untouched(summary, merged)
    classes = (*(cluster.given for cluster in kept), label)
    codes = np.array([*(classes.index(c.given) if c in kept else len(kept) for c in summary.clusters), -1])
    assign, overlaps, stabilities = context.job.assign, context.job.clustering.overlaps, {}
    if overlaps is not None:
        membership = np.eye(len(classes))[codes[:-1]]
        overlaps = membership.T @ overlaps @ membership
        stabilities[label] = float(overlaps[-1, -1] / max(overlaps[-1].sum() + overlaps[:-1, -1].sum(), 1))
    return _explain_again(
        summary,
        context,
        Labels(classes, codes[old.codes]),
        assign=assign and (lambda table: codes[assign(table)]),
        overlaps=overlaps,
        stabilities=stabilities,
        kept=kept,
        names={label: name} if any(map(_is_renamed, merged)) else {},
        note=Note("merged_clusters", {"clusters": [c.title for c in merged], "into": _title(label, name, merged)}),
    )


def split(summary: Summary, context: FitContext, label: Any, n_clusters: int) -> tuple[Summary, FitContext]:
    cluster, job, old = summary.find(label), context.job, context.all_labels
    check_whole("The number of parts", n_clusters, 2)
    check_label_count(len(old.classes) + n_clusters - 1)
    if context.is_sample and not summary.is_sampled:
        raise InputError("The given clusters of a table beyond memory cannot be split. Explain a sample of it instead.")
    code, table = old.classes.index(cluster.given), job.columns.clustered
    rows = np.flatnonzero(old.codes == code)
    if len(rows) < n_clusters:
        raise InputError(f"Cannot make {n_clusters} parts from the {plural(len(rows), 'row')} of {cluster.called}.")
    entry, method = registry.resolve(job.method)
    method = method if entry.adapter.startswith("automatic") else None
    parts = cluster_weighted(method, table.take(rows), job.weights and job.weights.values[rows], n_clusters, job.seed)
    numbers = range(1, len(parts.labels.classes) + 1)
    names = [f"{cluster.label} {number}" for number in numbers]
    labels = _part_labels(old.classes, cluster, names)
    kept = _untouched(summary, [cluster])
    classes = (*(other.given for other in kept), *labels)

    def divide(codes: Indices, part_of: Callable[[Indices], Indices]) -> Indices:
        divided, members = codes - (codes > code), np.flatnonzero(codes == code)
        if len(members):
            divided[members] = len(kept) + part_of(members)
        return divided

    assign, assign_part = job.assign, parts.assign

    def assign_both(further: Table) -> Indices:
        assert assign and assign_part
        return divide(assign(further), lambda members: assign_part(further.take(members)))

    titles = [_title(part, name, [cluster]) for part, name in zip(labels, names, strict=True)]
    structure = parts.structure
    evidence = {"is_weak": bool(structure and structure.is_weak), "is_stable": bool(structure and structure.is_stable)}
    # A part comes back only if the whole does, and then divides in the same way.
    of_whole = 1.0 if cluster.stability is None else cluster.stability
    of_parts = structure.stabilities if structure else ()
    return _explain_again(
        summary,
        context,
        Labels(classes, divide(old.codes, lambda _: parts.labels.codes)),
        assign=assign_both if assign and assign_part else None,
        overlaps=_divided(job.clustering.overlaps, code, parts.overlaps),
        stabilities={part: of_whole * own for part, own in zip(labels, of_parts, strict=False)},
        kept=kept,
        names=dict(zip(labels, names, strict=True)) if _is_renamed(cluster) else {},
        note=Note("split_cluster", {"cluster": cluster.title, "parts": titles, **evidence}),
    )


def _divided(overlaps: Floats | None, code: int, of_parts: Floats | None) -> Floats | None:
    """``Clustering.overlaps`` with one cluster's parts in its stead, at the end. They share out what it exchanges."""
    if overlaps is None or of_parts is None:
        return None
    within, identity = of_parts / of_parts.sum(), np.eye(len(overlaps))
    shares = np.c_[np.delete(identity, code, axis=1), np.outer(identity[code], within.sum(axis=1))]
    divided = shares.T @ overlaps @ shares
    divided[-len(within) :, -len(within) :] = overlaps[code, code] * within
    return divided


def _part_labels(classes: tuple[Label, ...], cluster: Cluster, names: list[str]) -> list[Label]:
    """Among numbers, the largest part keeps the cluster's and the others get the next free ones."""
    if isinstance(cluster.given, bool):
        raise InputError("The labels are true and false, which leaves none for a third cluster. Give them as text.")
    if isinstance(cluster.given, str):
        return list(names)
    kind = type(cluster.given)
    first_free = max(int(label) for label in (*classes, -1)) + 1
    free: list[Label] = [kind(first_free + at) for at in range(len(names))]
    return free if cluster.is_noise else [cluster.given, *free[:-1]]


def _untouched(summary: Summary, touched: list[Cluster]) -> list[Cluster]:
    return [cluster for cluster in summary.clusters if cluster not in touched]


def _is_renamed(cluster: Cluster) -> bool:
    return cluster.label not in (cluster.given, outcome_words(cluster.given, "cluster"))


def _title(label: Label, name: str, sources: list[Cluster]) -> str:
    return name if any(map(_is_renamed, sources)) else outcome_words(label, "cluster")


def _explain_again(
    summary: Summary,
    context: FitContext,
    labels: Labels,
    *,
    assign: Callable[[Table], Indices] | None,
    overlaps: Floats | None,
    stabilities: Mapping[Label, float],
    kept: list[Cluster],
    names: Mapping[Label, str],
    note: Note,
) -> tuple[Summary, FitContext]:
    """Explain new labels, whose classes are in any order. The clusters in ``kept`` stay as they were."""
    if len(set(labels.classes)) < len(labels.classes):
        raise InputError("A new cluster would have the label of another. Rename the clusters first.")
    job, classes = context.job, list(labels.classes)
    ordered = read_given_labels(classes, as_source({"label": classes}), None).labels
    codes, order = np.append(ordered.codes, -1), np.argsort(ordered.codes)
    history = [earlier for earlier in job.clustering.notes if earlier.kind in _HISTORY]
    origin = job.clustering.origin if history else f"{job.clustering.origin} and then reshaped"
    if summary.structure and summary.structure.is_weak:
        history.append(Note("weak_before_reshaping", {"is_stable": summary.structure.is_stable}))
    clustering = Clustering(
        Labels(ordered.classes, codes[labels.codes]),
        origin,
        notes=(*history, note),
        assign=assign and (lambda table: codes[assign(table)]),
        overlaps=None if overlaps is None else overlaps[np.ix_(order, order)],
    )
    new, new_context = run(changed(job, clustering=clustering))
    before = {cluster.given: cluster.relabel(cluster.given, cluster.name) for cluster in kept}
    taken = {cluster.name for cluster in kept}

    def carried_over(cluster: Cluster) -> Cluster:
        if cluster.given in before:  # Its sentence compares it with the other clusters, which have changed.
            return replace(before[cluster.given], facts=cluster.facts)
        name = f"{cluster.name} ({cluster.title})" if cluster.name in taken else cluster.name
        return replace(cluster, name=name, stability=stabilities.get(cluster.given))

    counts = tuple(dict.fromkeys((*summary.counts, *new.counts)))
    new = replace(new, clusters=tuple(map(carried_over, new.clusters)), counts=counts)
    if any(cluster.label != cluster.given for cluster in summary.clusters):
        new = new.rename({**{c.given: str(c.label) for c in kept if _is_renamed(c)}, **names})
    described = {c.given: context.described.get(c.given, context.describer) for c in kept}
    return new, changed(new_context, described=described)


def with_rules(summary: Summary, context: FitContext, text: str) -> tuple[Summary, FitContext]:
    """The same clusters and descriptions, with typed rules in place of the searched ones."""
    if not isinstance(text, str):
        raise InputError(f"The rules must be text, not a {type(text).__name__}. Read a file with Path.read_text.")
    summary, context = with_mentioned(summary, context, text)
    job = context.job
    job.check_input()
    outcomes = {words: c.given for c in summary.clusters for words in (outcome_words(c.given, "cluster"), c.called)}
    outcomes |= {cluster.title: cluster.given for cluster in summary.clusters}
    testable = dict.fromkeys((*job.columns.loaded.table.columns, *context.table.columns))
    parsed = parse_rules(text, tuple(testable), outcomes, job.columns.left_out)
    context = with_tested_words(context, parsed)
    data = context.data
    rules = RuleSet(parsed, context.rules.task, context.rules.target)
    if context.whole_counts is None:
        rules, counts = rules.counted(data.table, data.labels, data.weights), None
        fidelity = measure_fidelity([rules], [data], "fitted rows")
    else:
        given, classes = job.lazy_labels(), data.labels.classes
        counts = count_rows(given.table, rules, [], given, job.weights and job.weights.column)
        tally = counts.answered[:, :-1]
        weighted = counts.weighted and counts.weighted.answered[:, :-1]
        rules = rules.tallied(tally, classes, weighted)
        by_weight = None if weighted is None else by_answer(weighted, rules, classes)
        fidelity = Fidelity.of(by_answer(tally, rules, classes), "fitted rows", counts.efficiency, by_weight)
    searched = context.searched or context.rules
    named, protected = summary.as_named(rules), job.columns.protected
    guarded = None if protected is None else protected.take(context.all_labels.codes >= 0)
    summary = replace(
        summary,
        rules=named,
        fidelity=fidelity,
        audit=None if guarded is None else audit(named, data.table, guarded, weights=context.weights),
        is_typed=True,
        remarks=(*_typed_notes(rules, searched, context), *(n for n in summary.remarks if n.kind not in _ON_THE_RULES)),
    )
    context = changed(context, rules=rules, search=None, searched=searched, whole_counts=counts)
    if job.drawn and summary.is_sampled:
        return job.drawn.recount(summary, context)
    return summary, context


def _typed_notes(typed: RuleSet, searched: RuleSet, context: FitContext) -> list[Note]:
    """What the edit costs. Both lists are scored on the same rows, so that the figures can be compared."""
    is_moved = typed.predict(context.table) != searched.predict(context.table)
    facts = {
        "rows": sum(rule.n_rows for rule in typed),
        "right": [sum(rule.n_right for rule in rules) for rules in (typed, searched)],
        "comparisons": [typed.n_comparisons, searched.n_comparisons],
        "moved": float(np.average(is_moved, weights=context.data.weights)),
    }
    if context.job.weights:
        total = sum(rule.amounts[0] for rule in typed)
        facts["shares"] = [sum(rule.amounts[1] for rule in rules) / total for rules in (typed, searched)]
    notes = [Note("typed_rules", facts)]
    if idle := [number for number, rule in enumerate(typed[:-1], 1) if not rule.n_rows]:
        notes.append(Note("idle_rules", {"numbers": idle}))
    return notes


def names_to_take(earlier: Summary) -> list[Cluster]:
    """The clusters that a user named, by renaming them or by giving words as labels."""
    named = [cluster for cluster in earlier.clusters if _is_renamed(cluster) or isinstance(cluster.given, str)]
    if not named:
        raise InputError(f"The explanation in {option('names_from')} has no names of yours. Rename its clusters first.")
    return named


def take_names(summary: Summary, context: FitContext, earlier: Summary) -> tuple[Summary, FitContext]:
    """Name each cluster after the earlier ones that have mostly gone into it, if they are most of its rows.

    That is stricter than the matching of a drift check, since a wrong name misleads more than none.
    """
    named, labels, source = names_to_take(earlier), context.all_labels, context.job.source()
    try:
        fired = earlier.rules.fired(source)
    except InputError as error:
        raise InputError(f"Cannot take the earlier names. {error}") from None
    summary, context = _take_titles(summary, context, earlier, source.variable_labels)
    old_labels: list[Any] = [cluster.label for cluster in earlier.clusters]
    old = np.array([old_labels.index(rule.outcome) for rule in earlier.rules])[fired[labels.codes >= 0]]
    shared = cross_counts(old, context.labels.codes, len(old_labels), len(labels.classes))
    shares = shared / np.maximum(shared.sum(axis=0), 1)
    is_part = (2 * shared > shared.sum(axis=1, keepdims=True)) & (shares >= _LEAST_PART)
    names, overlaps, continued = {}, {}, []
    for code, now in enumerate(summary.clusters):
        largest_first = np.argsort(-shares[:, code], kind="stable").tolist()
        places = [at for at in largest_first if is_part[at, code] and earlier.clusters[at].is_noise == now.is_noise]
        parts, share = [earlier.clusters[at] for at in places], float(shares[places, code].sum())
        if share > 0.5 and any(part in named for part in parts):
            name = " + ".join(str(part.label) if part in named else f"earlier {part.title}" for part in parts)
            names[now.label], overlaps[outcome_words(name, "cluster")] = name, share
            continued += parts
    for cluster in summary.clusters:  # A cluster that continues none gives up a label that now belongs to another.
        if cluster.label not in names and cluster.title in (*overlaps, *(c.title for c in continued if c in named)):
            names[cluster.label] = f"{cluster.label} (new)"
    note = Note("names_taken", {"overlaps": overlaps, "unused": [c.title for c in named if c not in continued]})
    return replace(summary.rename(names) if names else summary, remarks=(*summary.remarks, note)), context


def _take_titles(
    summary: Summary, context: FitContext, earlier: Summary, variable_labels: Mapping[str, str]
) -> tuple[Summary, FitContext]:
    """The earlier titles yield to those that the user has given now, but not to the file's own."""
    job = context.job
    unclaimed = {
        c.input_name for c in context.columns if job.titles.get(c.input_name) == variable_labels.get(c.input_name)
    }
    taken = {name: title for name, title in earlier.titles.items() if name in unclaimed}
    if taken.items() <= job.titles.items():
        return summary, context
    titles = summary.titles | taken
    parts = {cluster.label: cluster.name_parts for cluster in summary.clusters}
    before, after = cluster_names(parts, summary.titles), cluster_names(parts, titles)
    clusters = tuple(replace(c, name=after[c.label]) if c.name == before[c.label] else c for c in summary.clusters)
    context = changed(context, job=changed(job, titles=job.titles | taken))
    return replace(summary, clusters=clusters, titles=titles), context
