"""What all plots share: a plain frame, and users' text kept as text."""

from matplotlib.axes import Axes

from ..rules.wording import printable


def ready(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The given axes, or those of a new pyplot figure, without the top and right lines."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def caption(text: object, most: int = 32) -> str:
    """A name, shortened in the middle to fit, with ``$`` escaped so that matplotlib does not read a formula."""
    words = printable(str(text))
    if len(words) > most:
        words = f"{words[: most - 1 - most // 3]}…{words[-(most // 3) :]}"
    return words.replace("$", r"\$")
