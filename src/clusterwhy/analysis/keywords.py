"""The words and phrases by which a person would call each cluster of texts. ``names.py`` chooses among them."""

from bisect import bisect_left
from collections.abc import Collection, Sequence

import numpy as np

from ..data.column import Column
from ..data.dataset import Dataset
from ..data.terms import ANY_ENDING
from ..data.vocabulary import FILLER, NEGATED, root_of
from ..search.words import count_hits, highest, word_columns, word_matrix, word_scores
from ..support.arrays import Floats

# English words that help a rule, or a phrase such as "top up" or "how long", but name no subject on their own.
_PARTICLES = frozenset("up ups down out off over back through away".split())  # noqa: SIM905
_GENERAL = frozenset(
    """again yet still now ago before after already not no nor cannot cant dont didnt what whats why how when where
    which who all both other another more most much many only one per via between else well get gets got getting go
    goes going gone went make makes made making take takes took taking need needs needed want wants wanted use uses
    used using like know tell see try tried trying able way something anything""".split()  # noqa: SIM905
)
_VAGUE = FILLER | NEGATED | _PARTICLES | _GENERAL

LEAST_WORD_SHARE = 0.2  # Texts say one thing in many ways, so that no word may be in most of them.
_MOST_RANKED, _MOST_KEPT = 40, 5  # A cluster's terms: those that are looked at, and those left for its three parts.
_SAID_IN_FULL = 0.65  # A phrase takes the place of its word if it is in so many of the members that have the word.


def find_keywords(data: Dataset) -> list[dict[Column, str]]:
    """For each cluster, its most telling terms, and each as whole words. No two have a word in common, in any form."""
    words = word_columns(data.table)
    if not words:
        return [{} for _ in data.labels.classes]
    codes, lexicon = data.labels.codes, _Lexicon(words)
    hits = count_hits(word_matrix(data.table), codes)
    is_common = hits >= LEAST_WORD_SHARE * np.bincount(codes)[:, None]
    return list(map(lexicon.keywords, word_scores(hits, codes) * is_common, hits))


class _Lexicon:
    """The terms of a table's texts, by their places. ``hits`` are always the members of a cluster that have each."""

    def __init__(self, words: Sequence[Column]) -> None:
        self._words = words
        self._places = {(word.input_name, str(word.term)): at for at, word in enumerate(words)}
        self._sorted = sorted(self._places)

    def keywords(self, scores: Floats, hits: Floats) -> dict[Column, str]:
        spelt = {at: self._spell(at, hits) for at in highest(scores, _MOST_RANKED).tolist()}
        free = [at for at, text in spelt.items() if _roots(text) and not self._is_cut_short(at, text, hits)]
        kept: dict[Column, str] = {}
        while free and len(kept) < _MOST_KEPT:
            best = free[0]
            phrases = (at for at in free if _extends(spelt[at], spelt[best]) and hits[at] >= _SAID_IN_FULL * hits[best])
            chosen = max(phrases, key=hits.__getitem__, default=best)
            kept[self._words[chosen]] = spelt[chosen]
            free = [at for at in free if not any(_is_among(root, _roots(spelt[chosen])) for root in _roots(spelt[at]))]
        return kept

    def _spell(self, at: int, hits: Floats) -> str:
        """A stem is given as its commonest form, and as nothing if no one form is in enough rows to be shown."""
        source, term = self._words[at].input_name, str(self._words[at].term)
        if not term.endswith(ANY_ENDING):
            return term
        stem = term.removesuffix(ANY_ENDING)
        first, last = (bisect_left(self._sorted, (source, end)) for end in (stem, stem + chr(0x10FFFF)))
        forms = (form for _, form in self._sorted[first:last] if form == stem or form[len(stem) :].isalpha())
        return max(forms, key=lambda form: hits[self._places[source, form]], default="")

    def _is_cut_short(self, at: int, text: str, hits: Floats) -> bool:
        """Whether it parts a verb from its particle, as "auto top" and "up by card" do."""
        source, words = self._words[at].input_name, text.split()

        def count(term: str) -> float:
            return float(hits[self._places[source, term]]) if (source, term) in self._places else 0

        with_particle = sum(count(f"{words[-1]} {particle}") for particle in _PARTICLES)
        return words[0] in _PARTICLES or with_particle > _SAID_IN_FULL * count(words[-1])


def _roots(text: str) -> set[str]:
    """What a term is about."""
    return {root_of(word) for word in text.replace("'", " ").split() if word not in _VAGUE and not word.isdigit()}


def _is_among(root: str, roots: Collection[str]) -> bool:
    """One word can leave two roots, as "transfer" and "transferred" do."""
    return any(root.startswith(other) or other.startswith(root) for other in roots)


def _extends(phrase: str, term: str) -> bool:
    return phrase.count(" ") > term.count(" ") and _roots(term) <= _roots(phrase)
