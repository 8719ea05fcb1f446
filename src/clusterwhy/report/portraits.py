"""The profile table, a contrast and typical rows, as plain text."""

from collections.abc import Mapping, Sequence

from ..analysis.contrast import Contrast
from ..analysis.profile_table import ColumnProfile, ProfileLine, ProfileTable
from ..analysis.profiles import Effect, rough_words
from ..analysis.summary import Summary
from ..models.wording import answer_words, conjunction_words, outcome_words, percent, plural, shortened
from .names import column_title
from .tables import page_width, paragraphs, text_table

_MOST_COLUMNS = 10  # Of a contrast. The rest differ less, and are in ``Contrast.columns``.
_LONGEST_TEXT = 300  # Characters of an example, which are enough to tell its subject.


def profile_text(table: ProfileTable, summary: Summary) -> str:
    rows = [
        [_heading(column, line, summary.titles), *_cells(column, line)]
        for column in table.columns
        for line in column.lines
    ]
    legend = "Means and shares, the most telling first. In brackets is the index, where 100 is as all rows."
    if table.n_sampled:
        legend += f" They are those of a sample of {plural(table.n_sampled, 'row')}."
    if table.n_omitted:
        legend += f" Not shown: {plural(table.n_omitted, 'column')}."
    headings = ["Column", *(shortened(cluster.title) for cluster in summary.clusters), "All rows"]
    return f"{text_table(headings, rows)}\n{legend}"


def _heading(column: ColumnProfile, line: ProfileLine, titles: Mapping[str, str]) -> str:
    title = column_title(column.name, titles)
    return title if line.level is None else f"{title}: {shortened(line.level)}"


def _cells(column: ColumnProfile, line: ProfileLine) -> list[str]:
    def words(value: float | None, index: float | None) -> str:
        if value is None:
            return ""
        is_share = line.level is not None or column.is_flag
        figure = percent(value) if is_share else rough_words(column.column, value, line.values)
        return figure if index is None else f"{figure} ({index:.0f})"

    return list(map(words, line.values, (*column.index(line)[:-1], None)))


def contrast_text(contrast: Contrast) -> str:
    a, b = (answer_words(label, "cluster") for label in (contrast.a, contrast.b))
    if not contrast.rule.conditions:
        lines = [f"No short rule tells {a} from {b}."]
    else:
        lines = [f"What tells {a} from {b}: {conjunction_words(contrast.rule.conditions)}"]
    if contrast.covers is not None and contrast.right is not None:
        lines.append(
            f"On held-out rows of the two, it covers {percent(contrast.covers)} of {a}, "
            f"and is {percent(contrast.right)} right."
        )
    elif contrast.rule.conditions:
        lines.append("There are too few rows to tell how well.")
    if contrast.is_sampled:
        lines.append("The figures are those of a sample of this large table.")
    rows = [
        [effect_title(e, contrast.titles), e.typical, e.others, f"{e.effect:+.2f}"]
        for e in contrast.columns[:_MOST_COLUMNS]
    ]
    titles = (shortened(outcome_words(label, "cluster")) for label in (contrast.a, contrast.b))
    return paragraphs("\n".join(lines), text_table(["Median or share", *titles, "Effect"], rows))


def effect_title(effect: Effect, titles: Mapping[str, str]) -> str:
    return column_title(effect.name, titles) + (f" is {shortened(effect.category, 48)}" if effect.category else "")


def examples_text(positions: Mapping[str, Sequence[int]], texts: Mapping[str, Mapping[int, str]]) -> str:
    """Typical rows by the title of their cluster. Any ``texts``, by column and then by row, stand beside them."""
    if texts:
        lines = [
            ["" if rank else title, str(row), *(_excerpt(cells[row]) for cells in texts.values())]
            for title, found in positions.items()
            for rank, row in enumerate(found)
        ]
        headings = ["Cluster", "Row", *map(shortened, texts)]
        return text_table(headings, lines, left=(0, *range(2, len(headings))), width=page_width())
    rows = [[title, ", ".join(map(str, found))] for title, found in positions.items()]
    return text_table(["Cluster", "Typical rows"], rows, left=(0, 1))


def _excerpt(text: str) -> str:
    return shortened(" ".join(text.split()), _LONGEST_TEXT)
