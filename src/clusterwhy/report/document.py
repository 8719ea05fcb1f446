"""What a report says, apart from how it is laid out.

A document is sections of blocks. Every format lays out the five basic blocks. The page has its own layout for each
:class:`Rich` block too, while the workbook and Markdown take the basic blocks that it stands for.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from ..analysis.verdict import Grade
from ..models.wording import percent

# Fills from the lowest shade to the highest, which dark text can be read on. The middle one is no shade.
FILLS = ("#9cc3e2", "#bcd7ec", "#d8e8f4", "#edf4fa", "#ffffff", "#fef6ec", "#fce9d1", "#f9d7ad", "#f4c084")
DEEPEST = len(FILLS) // 2


@dataclass(frozen=True)
class Tag:
    """A cluster: its label as it prints, its name if that says more, and its colour."""

    title: str
    name: str
    colour: str

    @property
    def text(self) -> str:
        return f"{self.title}: {self.name}" if self.name else self.title


@dataclass(frozen=True)
class Figure:
    """A number and its words. ``shade`` runs from ``-DEEPEST`` to ``DEEPEST``, and a date's value is microseconds."""

    value: float | None
    text: str
    form: Literal["number", "count", "share", "date", "duration"] = "number"
    shade: int = 0

    @classmethod
    def count(cls, value: int) -> Self:
        return cls(value, f"{value:,}", "count")

    @classmethod
    def share(cls, value: float | None) -> Self:
        return cls(value, "–" if value is None else percent(value), "share")

    @classmethod
    def score(cls, value: float) -> Self:
        return cls(round(value, 2), f"{value:.2f}")


@dataclass(frozen=True)
class Code:
    """Conditions, to be shown letter for letter."""

    text: str


Cell: TypeAlias = str | Tag | Figure | Code


def cell_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    tone: Literal["plain", "quiet", "caution", "rule"] = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Grid:
    """``scale`` has the low, middle and high ends of a colour scale. With ``sheet``, it is the workbook's alone."""

    headings: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    scale: tuple[float, float, float] | None = None
    sheet: str | None = None

    @property
    def holds_figures(self) -> list[bool]:
        """For each column, whether it is set flush right."""
        return [any(isinstance(row[at], Figure) for row in self.rows) for at in range(len(self.headings))]


@dataclass(frozen=True)
class Sql:
    """One statement, by the name of each database that it is written for. The first is the default."""

    title: str
    statements: dict[str, str]


class Rich(ABC):
    @abstractmethod
    def simplify(self) -> Iterable["Block"]:
        """Simpler blocks that say the same."""


Basic: TypeAlias = Heading | Text | Bullets | Grid | Sql
Block: TypeAlias = Basic | Rich


def basic_blocks(blocks: Iterable[Block]) -> Iterator[Basic]:
    for block in blocks:
        if isinstance(block, Rich):
            yield from basic_blocks(block.simplify())
        else:
            yield block


@dataclass(frozen=True)
class Finding(Rich):
    """The verdict on one question."""

    question: str
    level: Grade
    reasons: Sequence[str]

    def simplify(self) -> Iterable[Block]:
        return [Heading(f"{self.question} {self.level.capitalize()}"), Text(" ".join(self.reasons))]


@dataclass(frozen=True)
class Beside(Rich):
    """Blocks that stand side by side where there is room."""

    blocks: Sequence[Block]

    def simplify(self) -> Iterable[Block]:
        return self.blocks


@dataclass(frozen=True)
class Entry:
    """``parts`` has the cluster's part of the total beside each of its ``figures``, where that means anything."""

    tag: Tag
    size: int
    share: float
    sentence: str
    figures: Sequence[Cell]
    parts: Sequence[float | None]


@dataclass(frozen=True)
class Roster(Rich):
    """The clusters in words, each with a figure under each of ``headings``."""

    entries: Sequence[Entry]
    headings: Sequence[str]

    def simplify(self) -> Iterable[Block]:
        """The sentences stand below the table, which would otherwise be too wide to print."""
        headings = ["Cluster", "Rows", "Share"]
        rows: list[list[Cell]] = [[e.tag, Figure.count(e.size), Figure.share(e.share)] for e in self.entries]
        for at, heading in enumerate(self.headings):
            has_parts = any(entry.parts[at] is not None for entry in self.entries)
            headings += [heading, f"Part of all {heading}"] if has_parts else [heading]
            for row, entry in zip(rows, self.entries, strict=True):
                row.append(entry.figures[at])
                if has_parts:
                    row.append(Figure.share(entry.parts[at]))
        return [Grid(headings, rows), Bullets([f"{e.tag.text}. {e.sentence}" for e in self.entries])]


@dataclass(frozen=True)
class Cards(Rich):
    cards: Sequence[tuple[Tag, Sequence[Block]]]

    def simplify(self) -> Iterable[Block]:
        return [block for tag, blocks in self.cards for block in (Heading(tag.text), *blocks)]


@dataclass(frozen=True)
class Bars(Rich):
    """Shares of a whole, each after its words."""

    headings: tuple[str, str]
    shares: Sequence[tuple[str, float]]

    def simplify(self) -> Iterable[Block]:
        return [Grid(self.headings, [[words, Figure.share(share)] for words, share in self.shares])]


@dataclass(frozen=True)
class Chart(Rich):
    """Shares over whole numbers, with a ring round the point at position ``ring``."""

    title: str
    x_name: str
    y_name: str
    xs: Sequence[int]
    ys: Sequence[float]
    ring: int
    follows_slider: bool = False

    def simplify(self) -> Iterable[Block]:
        rows = [[Figure.count(x), Figure.share(y)] for x, y in zip(self.xs, self.ys, strict=True)]
        return [Heading(self.title), Grid([self.x_name, self.y_name], rows)]


@dataclass(frozen=True)
class Picture(Rich):
    """An image, as a data address, of what a table beside it says."""

    address: str
    description: str

    def simplify(self) -> Iterable[Block]:
        return []


@dataclass(frozen=True)
class Slider(Rich):
    """Chooses the size of the rule list. ``spoken`` has each position in words."""

    spoken: Sequence[str]
    chosen: int

    def simplify(self) -> Iterable[Block]:
        return []


@dataclass(frozen=True)
class BySize(Rich):
    """Blocks for each position of the slider. Whatever depends on the rule list stands in one of these."""

    variants: Sequence[Sequence[Block]]
    chosen: int

    def simplify(self) -> Iterable[Block]:
        return self.variants[self.chosen]


@dataclass(frozen=True)
class Section:
    """``name`` is short, for a link or a sheet. A section that ``is_folded`` is closed until the reader opens it."""

    name: str
    title: str
    blocks: Sequence[Block]
    is_folded: bool = False


@dataclass(frozen=True)
class Document:
    """The first section is the opening, for a reader who goes no further."""

    title: str
    lead: str
    sections: Sequence[Section]

    footer = "Made with clusterwhy. This report holds no row of the table."

    @classmethod
    def of(cls, title: str, lead: str, *sections: Section) -> Self:
        """Without the sections that have nothing to say."""
        return cls(title, lead, [section for section in sections if section.blocks])
