"""What all plots share: a plain frame, and users' text kept as text."""

import re
from functools import cache

from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from ...models.wording import shortened

_WIDE_FONTS = "Sans CJK|Source Han Sans|PingFang|Hiragino Sans|YaHei|WenQuanYi|Arial Unicode"


def prepare_axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The given axes, or those of a new pyplot figure, without the top and right lines."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def caption(text: object, most: int = 32) -> str:
    """A name, shortened in the middle to fit, with ``$`` escaped so that matplotlib does not read a formula."""
    return shortened(text, most).replace("$", r"\$")


def finish_axes(ax: Axes, title: str = "") -> Axes:
    """Set the title, and let text that the usual font lacks, such as Chinese, use an installed font that has it."""
    ax.set_title(title, loc="left", fontsize="medium")
    for text in ax.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily([*text.get_fontfamily(), *_wide_fonts()])
    return ax


@cache
def _wide_fonts() -> list[str]:
    return sorted(name for name in fontManager.get_font_names() if re.search(_WIDE_FONTS, name))[:2]
