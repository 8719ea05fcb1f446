"""The words and phrases of a column of text that rules may test, and the rows that have each. Labels play no part."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from os.path import commonprefix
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
NEGATED = frozenset(
    "don didn doesn isn aren wasn weren hasn haven hadn can couldn won wouldn shouldn".split()  # noqa: SIM905
)
_ENDINGS = "ications?|ations?|ions?|ments?|ings?|als?|ie[sd]|e[sd]?|ly|y|s"
_ENDING = re.compile(f"(?:{_ENDINGS})$")
# What may follow a root, and a doubled last letter, in a word of its family: "activ-ated", "receiv-er", "top-p-ing".
_FAMILY_ENDING = re.compile(f"(?:at|er|abl|it|ful|[lny])?(?:{_ENDINGS})?")
_NEARLY_ALL = 0.95  # Of a stem's rows. The others allow for slips of the pen.
# Letters of a stem that is a word, as "pay", and of one that is not, as "charg". Shorter ones begin unrelated words.
_SHORTEST_STEM, _SHORTEST_FRAGMENT = 3, 5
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
    stems = _find_stems(tokens.words, is_content, occurrences)
    parts = [
        Terms([tokens.words[code] for code in plain], occurrences[:, plain]),
        _stem_terms(stems, occurrences),
        *(_phrases(tokens, is_content, length) for length in (2, 3)),
        _open_phrases(tokens, is_content, stems),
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
    is_filler = word in FILLER or word in NEGATED or (len(word) == 1 and word.isascii())
    return 0 < len(word) <= _LONGEST_WORD and not is_filler and word.isprintable() and not _MAY_IDENTIFY.search(word)


def _incidence(rows: Indices, places: Indices, shape: tuple[int, int]) -> sparse.csc_array:
    matrix = sparse.csc_array((np.ones(len(rows), np.float32), (rows, places)), shape=shape)
    matrix.data[:] = 1
    return matrix


def root_of(word: str) -> str:
    """The word without its English ending, unless that leaves too little."""
    root = _ENDING.sub("", word)
    return root if len(root) >= _SHORTEST_STEM else word


def _find_stems(words: Sequence[str], is_content: Mask, occurrences: sparse.csc_array) -> dict[str, range]:
    """What the forms of one word begin with, as "verif" for "verify" and "verified", and the codes of those words.

    There is none that takes in other words, as "car" would "card", or that a longer one can stand for.
    """
    forms = defaultdict(list)
    for code in np.flatnonzero(is_content).tolist():
        forms[root_of(words[code])].append(words[code])
    ends, stems = occurrences.indptr.tolist(), {}

    def count(codes: range) -> int:
        return int(ends[codes.stop] - ends[codes.start])

    for root, own in forms.items():
        stem = commonprefix(own)  # noqa: RUF071
        if len(own) < 2 or len(stem) < (_SHORTEST_STEM if stem in own else _SHORTEST_FRAGMENT):
            continue
        begun = range(bisect_left(words, stem), bisect_left(words, stem + chr(0x10FFFF)))
        in_family = sum(ends[code + 1] - ends[code] for code in begun if _is_form(words[code], root))
        if in_family >= max(FEWEST_ROWS, _NEARLY_ALL * count(begun)):
            stems[stem] = begun
    too_short = {
        stem[:length]
        for stem, begun in stems.items()
        for length in range(_SHORTEST_STEM, len(stem))
        if stem[:length] in stems and count(begun) >= _NEARLY_ALL * count(stems[stem[:length]])
    }
    return {stem: stems[stem] for stem in sorted(stems.keys() - too_short)}


def _is_form(word: str, root: str) -> bool:
    ending = word.removeprefix(root)
    return any(map(_FAMILY_ENDING.fullmatch, (ending, ending.removeprefix(root[-1]), ending.removeprefix("e"))))


def _stem_terms(stems: Mapping[str, range], occurrences: sparse.csc_array) -> Terms:
    codes = np.array([code for begun in stems.values() for code in begun], np.intp)
    places = np.repeat(np.arange(len(stems)), np.array([len(begun) for begun in stems.values()], np.intp))
    matrix = sparse.csc_array(occurrences @ _incidence(codes, places, (occurrences.shape[1], len(stems))))
    matrix.data[:] = 1
    matrix.sort_indices()
    return Terms([stem + ANY_ENDING for stem in stems], matrix)


def _open_phrases(tokens: _Tokens, is_content: Mask, stems: Mapping[str, range]) -> Terms:
    """A word and then a stem, as ``exchange rate*``, where the texts have it in several forms."""
    names, stem_of = list(stems), np.full(len(tokens.words), -1)
    for place in reversed(range(len(names))):  # Of stems within each other, the shortest has all their words.
        stem_of[stems[names[place]]] = place
    first, last = tokens.codes[:-1], tokens.codes[1:]
    starts = np.flatnonzero(is_content[first] & (stem_of[last] >= 0))
    keys = first[starts] * len(names) + stem_of[last[starts]]
    distinct, examples, phrases, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    varies = np.bincount(phrases, last[starts] != last[starts[examples]][phrases], len(distinct)) > 0
    is_kept = varies & (counts >= FEWEST_ROWS)
    terms = [f"{tokens.words[first[at]]} {names[stem_of[last[at]]]}{ANY_ENDING}" for at in starts[examples[is_kept]]]
    return Terms(terms, _phrase_rows(tokens, starts, phrases, is_kept))


def _phrases(tokens: _Tokens, is_content: Mask, length: int) -> Terms:
    """Two words side by side or, with a ``length`` of 3, round one of filler. "didn't" counts as a word."""
    words, codes = tokens.words, tokens.codes
    is_filler = np.array([word in FILLER for word in words])
    is_negated = np.array([word in NEGATED for word in words])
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
    return Terms(terms, _phrase_rows(tokens, starts, phrases, is_kept))


def _phrase_rows(tokens: _Tokens, starts: Indices, phrases: Indices, is_kept: Mask) -> sparse.csc_array:
    """The matrix of the kept phrases, from the number of the phrase at each start."""
    rows, places = tokens.rows[starts[is_kept[phrases]]], (np.cumsum(is_kept) - 1)[phrases[is_kept[phrases]]]
    return _incidence(rows, places, (tokens.n_rows, int(is_kept.sum())))


def _spell(parts: Sequence[pl.Series]) -> list[str]:
    """The phrases, with the apostrophe that a reader expects. Searching takes it out again."""
    phrases = pl.select(pl.concat_str(map(pl.lit, parts), separator=" ")).to_series()
    return phrases.str.replace(r" (t|s|d|m|ll|re|ve)( |$)", "'${1}${2}").to_list()
