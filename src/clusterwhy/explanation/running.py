"""From a job's clusters to their descriptions, their rules and the summary."""

from dataclasses import replace
from itertools import chain, zip_longest

import msgspec
import numpy as np

from ..analysis.audit import audit
from ..analysis.cautions import code_notes, coded_cluster_notes, copy_notes, skipped_notes
from ..analysis.descriptions import Describer, check_labels
from ..analysis.fidelity import measure_fidelity
from ..analysis.held_out import HeldOutDescriptions
from ..analysis.profiles import profile_statistics
from ..analysis.rule_list import ValidatedRules
from ..analysis.shared_bounds import share_bounds
from ..analysis.summary import Cluster, Summary, Weighting
from ..data.dataset import Dataset
from ..data.sampling import as_generator
from ..data.screening import FREE_TEXT
from ..methods import registry
from ..methods.result import Clustering
from ..search.words import with_only
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option
from ..support.progress import stage
from ..support.threads import in_threads
from .context import FitContext
from .job import Job
from .matrices import with_candidates
from .naming import with_names
from .scoring import with_score_note
from .texts import telling_words


def run(job: Job) -> tuple[Summary, FitContext]:
    """Describe the job's clusters and search for their rules."""
    job.check_input()
    job = with_candidates(job)
    clustering, drawn = job.clustering, job.drawn
    summary, context = _explain(job)
    if clustering.structure and (stabilities := clustering.structure.stabilities):
        paired = zip_longest(summary.clusters, stabilities)
        clusters = tuple(msgspec.structs.replace(cluster, stability=stability) for cluster, stability in paired)
        summary = msgspec.structs.replace(summary, clusters=clusters)
    if drawn and not drawn.is_whole:
        summary, context = drawn.recount(summary, context)
    return with_score_note(with_names(summary, context), context), context


def _explain(job: Job) -> tuple[Summary, FitContext]:
    columns, clustering, method = job.columns, job.clustering, job.method
    max_comparisons, seed = job.max_comparisons, job.seed
    all_rows, is_labelled = columns.loaded.table, clustering.labels.codes >= 0
    rows = slice(None) if is_labelled.all() else is_labelled
    data = Dataset(all_rows, clustering.labels, job.weights and job.weights.values).take(rows)
    check_labels(data.labels)
    _check_weighs(data)
    clustering = registry.explain_labels(method, data, clustering, seed)
    if clustering.rules is not None and max_comparisons is not None:
        raise InputError(f"This method brings its own rules, so leave {option('max_comparisons')} out.")
    with stage("Describing the clusters"):
        describer = Describer(data, as_generator(seed), job.style)
    if clustering.rules is None:
        with stage("Searching for rules"):
            search = ValidatedRules(data, max_comparisons, seed)
        rules, fidelity = search.rules, search.fidelity
        describer.rules = {label: share_bounds(rule, rules, data) for label, rule in describer.rules.items()}
    else:
        search, rules = None, clustering.rules.counted(data.table, data.labels, data.weights)
        fidelity = measure_fidelity([rules], [data], "fitted rows")
    profiled = columns.profile.take(rows)
    clusters = _clusters(describer, replace(data, table=profiled))
    kinds = {column.input_name: column.shown_kind for column in all_rows.columns}
    if words := telling_words(data, (*rules, *chain(*clustering.solutions)), clusters):
        all_rows, data = with_only(all_rows, words), replace(data, table=with_only(data.table, words))
    guarded = None if columns.protected is None else columns.protected.take(rows)
    summary = Summary(
        n_rows=len(all_rows),
        n_columns=columns.width,
        columns=kinds,
        left_out=columns.left_out,
        origin=clustering.origin,
        clusters=clusters,
        rules=rules,
        fidelity=fidelity,
        label_column=columns.label_column,
        remarks=_notes(job, data, clustering),
        structure=clustering.structure,
        audit=None if guarded is None else audit(rules, data.table, guarded, weights=data.weights),
        boxes=clustering.solutions[0] if clustering.solutions else (),
        ties=clustering.solutions[1:],
        is_range=job.is_range and bool(clustering.candidates),
        labels_given=job.is_given,
        weighting=job.weights and Weighting(job.weights.column, data.effective_rows),
        max_comparisons=max_comparisons,
    )
    context = FitContext(all_rows, clustering.labels, data, describer, rules, search, clustering.model, seed, job)
    protected = () if columns.protected is None else columns.protected.columns
    return summary, replace(context, profiled=profiled, protected=protected)


def _notes(job: Job, data: Dataset, clustering: Clustering) -> tuple[Note, ...]:
    columns = job.columns
    notes = [*columns.loaded.notes, *skipped_notes(len(columns.loaded.table) - len(data)), *code_notes(data.table)]
    notes += coded_cluster_notes(data, notes)
    if job.is_given and clustering.model is None:
        notes += copy_notes(data)
    if texts := [name for name, reason in columns.left_out.items() if reason == FREE_TEXT]:
        notes.append(Note("unused_text", {"column": texts[0]}))
    if job.weights:
        notes.append(Note("weighted", {"column": job.weights.column and job.weights.column.name}))
    if not job.is_given:
        notes += columns.clustering_notes
    return (*notes, *clustering.notes)


@stage("Scoring the descriptions")
def _clusters(describer: Describer, profile: Dataset) -> tuple[Cluster, ...]:
    """They are named last, once the rows have their final weights."""
    labels = describer.labels
    sizes, profiles = labels.counts.tolist(), profile_statistics(profile)
    held_out = HeldOutDescriptions(describer)

    def cluster(code: int) -> Cluster:
        label = labels.classes[code]
        if label not in describer.rules:
            return Cluster(label, label, sizes[code], "noise", figures=profiles[code])
        assessment = held_out.assess(label)
        if assessment.has_failed:
            describer.withdraw(label)
            assessment = assessment._replace(quality=None)
        described = Cluster(label, label, sizes[code], "", describer.rules[label], figures=profiles[code])
        return msgspec.structs.replace(described, **assessment._asdict())

    clusters = in_threads(cluster, range(len(sizes)))
    if profile.weights is None:
        return tuple(clusters)
    weights = np.bincount(labels.codes, profile.weights, len(sizes)).tolist()
    return tuple(msgspec.structs.replace(found, weight=weight) for found, weight in zip(clusters, weights, strict=True))


def _check_weighs(data: Dataset) -> None:
    classes = data.labels.classes
    if data.weights is not None and not (totals := np.bincount(data.labels.codes, data.weights, len(classes))).all():
        raise InputError(
            f"Every row of the cluster {classes[totals.argmin()]!r} has a weight of zero. Drop those rows."
        )
