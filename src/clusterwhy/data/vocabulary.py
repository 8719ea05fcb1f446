"""The words and phrases of a column of text that rules may test, and the rows that have each. Labels play no part."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from ..support.arrays import Indices, Mask
from .column import FEWEST_ROWS
from .terms import ANY_ENDING, searchable_series

# English words that say nothing of a text's subject. Negations and question words do, as does the "up" of "top up".
FILLER = frozenset(
    """a an the this that these those some any each such i me my mine myself we us our ours you your yours he him his
    she her hers it its they them their theirs there here am is are was were be been being do does did doing have has
    had having will would shall should can could may might must and or but if so as than then because while also just
    very really too of to in on at by for with from into about onto s t d m ll re ve im ive please thanks thank hi
    hello""".split()  # noqa: SIM905
)
# What stands before the apostrophe of "didn't". It is no word alone, and the pair is not filler.
_NEGATED = frozenset(
    "don didn doesn isn aren wasn weren hasn haven hadn can couldn won wouldn shouldn".split()  # noqa: SIM905
)
_ENDING = re.compile(r"(?:ications?|ations?|ions?|ments?|ings?|als?|ie[sd]|e[sd]?|ly|y|s)$")
_SHORTEST_STEM = 3  # Shorter ones begin too many unrelated words.
_LONGEST_WORD = 30
_MAY_IDENTIFY = re.compile(r"\d{4}")  # Part of an account's or a telephone's number.
_MOST_TERMS = 10_000  # The commonest. Each costs time in every search, and a rarer one covers little of any cluster.


class Terms(NamedTuple):
    """Terms, and a matrix of (rows, terms) that is 1 where the row has the term."""

    terms: list[str]
    matrix: sparse.csc_array


class _Tokens(NamedTuple):
    """All texts in one run of codes into the sorted ``words``. An empty word stands at each end of a text."""

    words: list[str]
    codes: Indices
    rows: Indices
    n_rows: int


def find_terms(text: pl.Series) -> Terms:
    """The words, stems and phrases that at least five rows have, and not all."""
    tokens = _split(text)
    is_content = np.array([_is_content(word) for word in tokens.words])
    occurrences = _incidence(tokens.rows, tokens.codes, (tokens.n_rows, len(tokens.words)))
    plain = np.flatnonzero(is_content & (np.diff(occurrences.indptr) >= FEWEST_ROWS))
    parts = [
        Terms([tokens.words[code] for code in plain], occurrences[:, plain]),
        _stems(tokens.words, is_content, occurrences),
        *(_phrases(tokens, is_content, length) for length in (2, 3)),
    ]
    terms = [term for part in parts for term in part.terms]
    matrix = sparse.hstack([part.matrix for part in parts], format="csc")
    sizes = np.diff(matrix.indptr)
    usable = np.flatnonzero((sizes >= FEWEST_ROWS) & (sizes < tokens.n_rows))
    kept = np.sort(usable[np.argsort(-sizes[usable], kind="stable")[:_MOST_TERMS]])
    return Terms([terms[at] for at in kept], matrix[:, kept])


def _split(text: pl.Series) -> _Tokens:
    lists = searchable_series(text, None).str.split(" ")
    flat = lists.explode()
    words = flat.unique().sort()
    codes = flat.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.intp)
    return _Tokens(words.to_list(), codes, np.repeat(np.arange(len(text)), lists.list.len().to_numpy()), len(text))


def _is_content(word: str) -> bool:
    is_filler = word in FILLER or word in _NEGATED or (len(word) == 1 and word.isascii())
    return 0 < len(word) <= _LONGEST_WORD and not is_filler and word.isprintable() and not _MAY_IDENTIFY.search(word)


def _incidence(rows: Indices, places: Indices, shape: tuple[int, int]) -> sparse.csc_array:
    matrix = sparse.csc_array((np.ones(len(rows), np.float32), (rows, places)), shape=shape)
    matrix.data[:] = 1
    return matrix


def _stems(words: Sequence[str], is_content: Mask, occurrences: sparse.csc_array) -> Terms:
    """Beginnings that several forms of a word share, as ``verif*`` for "verify" and "verification"."""
    forms = Counter(_ENDING.sub("", words[code]) for code in np.flatnonzero(is_content).tolist())
    ends = occurrences.indptr.tolist()
    terms: list[str] = []
    codes: list[int] = []
    places: list[int] = []
    for stem, n_forms in forms.items():
        if n_forms < 2 or len(stem) < _SHORTEST_STEM:
            continue
        begun = range(bisect_left(words, stem), bisect_left(words, stem + chr(0x10FFFF)))
        if ends[begun.stop] - ends[begun.start] < FEWEST_ROWS:
            continue
        codes += begun
        places += [len(terms)] * len(begun)
        terms.append(_shared_beginning(words[begun[0]], words[begun[-1]]) + ANY_ENDING)
    members = _incidence(np.array(codes, np.intp), np.array(places, np.intp), (len(words), len(terms)))
    matrix = sparse.csc_array(occurrences @ members)
    matrix.data[:] = 1
    matrix.sort_indices()
    distinct = np.unique(terms, return_index=True)[1]
    return Terms([terms[at] for at in distinct], matrix[:, distinct])


def _shared_beginning(first: str, last: str) -> str:
    length = next((at for at, letters in enumerate(zip(first, last, strict=False)) if len(set(letters)) > 1), None)
    return first[:length]


def _phrases(tokens: _Tokens, is_content: Mask, length: int) -> Terms:
    """Two words side by side or, with a ``length`` of 3, round one of filler. "didn't" counts as a word."""
    words, codes = tokens.words, tokens.codes
    is_filler = np.array([word in FILLER for word in words])
    is_negated = np.array([word in _NEGATED for word in words])
    first, second, last = codes[: 1 - length], codes[1 : len(codes) - length + 2], codes[length - 1 :]
    is_negation = is_negated[first] & (second == (words.index("t") if "t" in words else -1))
    if length == 2:
        starts = np.flatnonzero(is_negation | (is_content[first] & is_content[last]))
    else:
        starts = np.flatnonzero((is_negation | (is_content[first] & is_filler[second])) & is_content[last])
    is_common = np.bincount(codes) >= FEWEST_ROWS
    starts = starts[is_common[first[starts]] & is_common[second[starts]] & is_common[last[starts]]]
    ranks, shape = np.cumsum(is_common), (int(is_common.sum()) + 1,) * length
    keys = np.ravel_multi_index([ranks[codes[starts + step]] for step in range(length)], shape)
    distinct, phrases, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_kept, spellings = counts >= FEWEST_ROWS, pl.Series(words).filter(is_common)
    terms = _spell([spellings.gather(rank - 1) for rank in np.unravel_index(distinct[is_kept], shape)])
    rows, places = tokens.rows[starts[is_kept[phrases]]], (np.cumsum(is_kept) - 1)[phrases[is_kept[phrases]]]
    return Terms(terms, _incidence(rows, places, (tokens.n_rows, len(terms))))


def _spell(parts: Sequence[pl.Series]) -> list[str]:
    """The phrases, with the apostrophe that a reader expects. Searching takes it out again."""
    phrases = pl.select(pl.concat_str(map(pl.lit, parts), separator=" ")).to_series()
    return phrases.str.replace(r" (t|s|d|m|ll|re|ve)( |$)", "'${1}${2}").to_list()
