"""Any library's trees in one flat form, and their exact SHAP values."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import roots_sh_legendre

from ..support.arrays import Floats, Values
from ..support.threads import in_threads

# Rows that walk a tree together: enough to pay for each loop's start, and few enough to stay in the cache.
BLOCK = 128

# A node: what its reader gives, then what ``plan_walks`` works out. ``reach`` is its share of all training weight, and
# ``survived`` the share that the splits on its parent's column let through. ``kernels`` explains the others.
_NODE = np.dtype(
    [
        *((name, "i4") for name in ("left", "right", "column", "mask_start", "mask_size")),
        *((name, "i4") for name in ("parent", "earlier", "seat", "earlier_seat")),
        ("missing_left", "?"),
        *((name, "f8") for name in ("threshold", "cover", "p", "z", "reach", "survived")),
    ],
    align=True,
)
_TREE = np.dtype([(name, "i8") for name in ("root", "output", "last_step", "n_points")])


class FlatTree(NamedTuple):
    """One tree, with an entry for each node in each array. The root is node 0.

    Attributes
    ----------
    left, right
        The children. ``left`` is negative in a leaf.
    column, threshold, gaps_left
        A row goes left if ``x <= threshold``, or if ``x`` is NaN and ``gaps_left``.
    cover
        The training weight that reached the node.
    value, output
        (nodes, width): what a leaf adds to the model's outputs, from number ``output`` on.
    masks
        For each split on categories, the codes that go left in place of the threshold, as bits, lowest first.
    """

    left: Values
    right: Values
    column: Values
    threshold: Values
    missing_left: Values
    cover: Values
    value: Values
    output: int = 0
    masks: Mapping[int, bytes] = {}


class Ensemble:
    """Trees whose outputs are summed and multiplied by ``scale``. ``expected`` is their mean output in training."""

    def __init__(self, trees: Sequence[FlatTree], n_columns: int, n_outputs: int, scale: float = 1.0) -> None:
        from .kernels import plan_walks

        self.n_outputs, self._scale = n_outputs, scale
        sizes = np.array([len(tree.left) for tree in trees])
        self._trees = np.zeros(len(trees), _TREE)
        self._trees["root"], self._trees["output"] = np.cumsum(sizes) - sizes, [tree.output for tree in trees]
        self._nodes, self._masks = _joined(trees, self._trees["root"], sizes)
        self._value = np.ascontiguousarray(np.concatenate([tree.value for tree in trees]), np.float64)
        self._steps, pending = np.empty(sizes.sum(), np.intp), np.empty(sizes.max() + 2, np.intp)
        self.expected = np.zeros(n_outputs)
        plan_walks(self._nodes, self._trees, self._value, self._steps, pending, np.full(n_columns, -1), self.expected)
        self.expected *= scale
        self._n_seats = int(self._nodes["seat"].max()) + 1
        most = self._trees["n_points"].max()
        self._rules = np.zeros((most + 1, 2, most))
        for n_points in set(self._trees["n_points"].tolist()) - {0}:
            self._rules[n_points, :, :n_points] = _quadrature(n_points)

    def attribute(self, matrix: Floats, out: Floats) -> None:
        """Write the SHAP values of ``matrix`` (rows, columns) to ``out`` (rows, columns, outputs)."""

        def fill(start: int) -> None:
            rows = slice(start, start + BLOCK)
            np.multiply(self._of_block(matrix[rows]).transpose(2, 0, 1), self._scale, out=out[rows])

        in_threads(fill, range(0, len(matrix), BLOCK))

    def _of_block(self, matrix: Floats) -> Floats:
        from .kernels import ONES, add_attributions

        columns = np.array(matrix.T, np.float64, order="C")
        n_rows, n_points, width = len(matrix), self._rules.shape[2], self._value.shape[1]
        n_slabs = (self._n_seats // 2 + 1) * width + 2  # A finished subtree may wait at each depth.
        on_path, pulls = np.ones((2, self._n_seats, n_rows))
        weights, slabs = np.empty((self._n_seats, n_points, n_rows)), np.empty((n_slabs, n_points, n_rows))
        weights[0] = slabs[ONES] = 1
        slab_of, free = np.empty((self._n_seats, width), np.intp), np.arange(n_slabs - 1, ONES, -1)
        out = np.zeros((len(columns), self.n_outputs, n_rows))
        model = (self._nodes, self._trees, self._value, self._steps, self._masks, self._rules)
        add_attributions(
            *model, columns, n_rows if n_rows > 1 else None, on_path, pulls, weights, slabs, slab_of, free, out
        )
        return out


@cache
def _quadrature(n_points: int) -> Any:
    return roots_sh_legendre(n_points)


def _joined(trees: Sequence[FlatTree], roots: Values, sizes: Values) -> tuple[Values, Values]:
    """All nodes in one array, and all masks in another."""
    nodes = np.zeros(sizes.sum(), _NODE)
    shift = np.repeat(roots, sizes)
    for name in ("left", "right", "column", "threshold", "missing_left", "cover"):
        field = np.concatenate([getattr(tree, name) for tree in trees])
        nodes[name] = np.where(field < 0, -1, field + shift) if name in ("left", "right") else field
    masks = {root + node: mask for root, tree in zip(roots, trees, strict=True) for node, mask in tree.masks.items()}
    lengths = np.array([len(mask) for mask in masks.values()], np.intp)
    nodes["mask_size"][list(masks)], nodes["mask_start"][list(masks)] = lengths, np.cumsum(lengths) - lengths
    return nodes, np.frombuffer(bytearray().join(masks.values()), np.uint8)
