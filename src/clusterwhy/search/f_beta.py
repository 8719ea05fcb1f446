"""F-beta, which descriptions are searched by. Recall counts ``beta`` times as much as precision."""

from ..support.arrays import Floats, Mask


def precision_weight(beta: float) -> float:
    """The weight of precision in the harmonic mean."""
    return 1 / (1 + beta**2)


def f_beta(both: float, inside: float, members: float, beta: float = 1.0) -> float:
    """The score of a rule with so many rows inside, ``both`` of which are members."""
    weight = precision_weight(beta)
    return float(both / (weight * inside + (1 - weight) * members)) if both else 0.0


def gains_inside(is_member: Mask, score: float, beta: float = 1.0) -> Floats:
    """What each row earns by being inside. A rule that earns more than one of this ``score`` also scores more."""
    return 2 * (is_member - precision_weight(beta) * score)
