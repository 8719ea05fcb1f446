"""Each cluster's colour and marker, which follow its position among the clusters."""

import colorsys
from collections.abc import Sequence
from typing import NamedTuple

from ...data.labels import Label, is_noise

# Okabe and Ito's colours, then three of Paul Tol's: readers with any common colour blindness can tell them apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255")
_GOLDEN = 0.618034  # Steps of this part of a turn keep any number of further hues well apart.
_LIGHTNESSES = (0.62, 0.3, 0.46)
_MARKERS = "os^Dv<>P"


class Look(NamedTuple):
    colour: str
    marker: str


NOISE = Look("#9A9A9A", ".")


def looks(labels: Sequence[Label]) -> dict[Label, Look]:
    """A look for each label, in order. Noise is grey, and markers tell clusters apart once colours grow alike."""
    clusters = [label for label in labels if not is_noise(label)]
    found = {
        label: Look(_colour(index), _MARKERS[index // len(_COLOURS) % len(_MARKERS)])
        for index, label in enumerate(clusters)
    }
    return {label: found.get(label, NOISE) for label in labels}


def _colour(index: int) -> str:
    if index < len(_COLOURS):
        return _COLOURS[index]
    channels = colorsys.hls_to_rgb((index + 1) * _GOLDEN % 1, _LIGHTNESSES[index % len(_LIGHTNESSES)], 0.6)
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)
