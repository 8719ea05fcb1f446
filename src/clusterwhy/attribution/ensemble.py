"""Any library's trees in one flat form, and their exact path-dependent SHAP values.

A Shapley value is an integral over ``t``, the chance that each other column is known. For one ``t``, a split sends a
share ``r`` of a row to the left, so the subtree's expected output is ``S = r * S_left + (1 - r) * S_right``, and the
shares along a path multiply to the weight ``P`` with which the row arrives. Let

    p = the share of the training weight that went left,
    z = the share that survived the earlier splits on the same column,
    d = (1 if the row goes left, else 0) - p, or 0 if the row left the path at one of those splits,
    f = z + (1 - z) * t.

Then ``r = p + d * t / f``, and the split adds the integral of ``d * z / f**2 * P * (S_left - S_right)`` to its
column. Over a whole tree these terms sum to a polynomial of degree below the most distinct columns on a path, so
Gauss-Legendre quadrature with half as many points is exact. Each step is a weighted mean, so depth costs no precision.

The node in hand, its ancestors and their siblings each keep their numbers in a *seat*: 0 for the root, and
``2 * depth`` or ``2 * depth + 1`` for a left or right child.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import roots_sh_legendre

from ..support.arrays import Floats, Indices, Values
from ..support.compiled import kernel
from ..support.threads import in_threads

# Rows that walk a tree together: enough to pay for each loop's start, and few enough to stay in the cache.
BLOCK = 128
_gauss_legendre = cache(roots_sh_legendre)

# A node: what its reader gives, then what ``_plan_walks`` works out. ``reach`` is its share of all training weight,
# and ``survived`` the share that the splits on its parent's column let through. The module's docstring has the rest.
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

# The slab that holds 1 everywhere. Times a number, it is a leaf's output, or 0 for an output that a subtree lacks.
_ONES = 0


class FlatTree(NamedTuple):
    """One tree, with an entry for each node in each array. The root is node 0.

    Attributes
    ----------
    left, right
        The children. ``left`` is negative in a leaf.
    column, threshold, missing_left
        A row goes left if ``x <= threshold``, or if ``x`` is NaN and ``missing_left``.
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


class _Plan(NamedTuple):
    """All that does not depend on the row. ``quadrature[n]`` holds the points and weights of the rule with n points."""

    nodes: Values
    trees: Values
    value: Floats
    steps: Indices
    masks: Values
    quadrature: Floats


class _Scratch(NamedTuple):
    """Working space for a block of rows, which are the last axis, so that the innermost loops vectorise.

    By seat, ``on_path`` says whether the row agreed with all the splits on the parent's column, ``pulls`` is ``d``,
    ``weights`` is ``P``, and ``slab_of`` says which of ``slabs`` holds each output's ``S``. ``free`` is a stack of the
    unused slabs.
    """

    on_path: Floats
    pulls: Floats
    weights: Floats
    slabs: Floats
    slab_of: Indices
    free: Indices


class Ensemble:
    """Trees whose outputs are summed and multiplied by ``scale``. ``expected`` is their mean output in training."""

    def __init__(self, trees: Sequence[FlatTree], n_columns: int, n_outputs: int, scale: float = 1.0) -> None:
        self.n_columns, self.n_outputs, self._scale = n_columns, n_outputs, scale
        sizes = np.array([len(tree.left) for tree in trees])
        records = np.zeros(len(trees), _TREE)
        records["root"], records["output"] = np.cumsum(sizes) - sizes, [tree.output for tree in trees]
        nodes, masks = _concatenate(trees, records["root"], sizes)
        value = np.ascontiguousarray(np.concatenate([tree.value for tree in trees]), np.float64)
        steps, pending = np.empty(sizes.sum(), np.intp), np.empty(sizes.max() + 2, np.intp)
        self.expected = np.zeros(n_outputs)
        _plan_walks(nodes, records, value, steps, pending, latest=np.full(n_columns, -1), base=self.expected)
        self.expected *= scale
        self._n_seats = int(nodes["seat"].max()) + 1
        most = records["n_points"].max()
        quadrature = np.zeros((most + 1, 2, most))
        for n_points in set(records["n_points"].tolist()) - {0}:
            quadrature[n_points, :, :n_points] = _gauss_legendre(n_points)
        self._plan = _Plan(nodes, records, value, steps, masks, quadrature)

    def attribute(self, matrix: Floats, out: Floats) -> None:
        """Write the SHAP values of ``matrix`` (rows, columns) to ``out`` (rows, columns, outputs)."""

        def fill(start: int) -> None:
            rows = slice(start, start + BLOCK)
            np.multiply(self._attribute_block(matrix[rows]).transpose(2, 0, 1), self._scale, out=out[rows])

        in_threads(fill, range(0, len(matrix), BLOCK))

    def _attribute_block(self, matrix: Floats) -> Floats:
        columns = np.array(matrix.T, np.float64, order="C")
        n_rows, n_points, width = len(matrix), self._plan.quadrature.shape[2], self._plan.value.shape[1]
        n_slabs = (self._n_seats // 2 + 1) * width + 2  # A finished subtree may wait at each depth.
        on_path, pulls = np.ones((2, self._n_seats, n_rows))
        weights, slabs = np.empty((self._n_seats, n_points, n_rows)), np.empty((n_slabs, n_points, n_rows))
        weights[0] = slabs[_ONES] = 1
        slab_of, free = np.empty((self._n_seats, width), np.intp), np.arange(n_slabs - 1, _ONES, -1)
        scratch = _Scratch(on_path, pulls, weights, slabs, slab_of, free)
        out = np.zeros((len(columns), self.n_outputs, n_rows))
        _add_attributions(self._plan, scratch, columns, n_rows if n_rows > 1 else None, out)
        return out


def _concatenate(trees: Sequence[FlatTree], roots: Values, sizes: Values) -> tuple[Values, Values]:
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


@kernel
def _plan_walks(
    nodes: Values, trees: Values, value: Floats, steps: Indices, pending: Indices, latest: Indices, base: Floats
) -> None:
    """Fill in what does not depend on the row: the order of the walk, the rest of each record, and the base values.

    A step is a split's index on the way down, and its complement on the way up. ``latest`` holds, for each column, the
    node just below the path's last split on it, and starts as -1.
    """
    n_steps = 0
    for index in range(len(trees)):
        tree = trees[index]
        nodes[tree.root].reach = 1.0
        pending[0] = tree.root
        top, n_distinct = 1, 0
        while top:
            top -= 1
            step = pending[top]
            node = nodes[step if step >= 0 else ~step]
            if step >= 0 and step != tree.root:
                latest[nodes[node.parent].column] = step
            if node.left < 0:
                for output in range(value.shape[1]):
                    base[tree.output + output] += node.reach * value[step, output]
                continue
            steps[n_steps] = step
            n_steps += 1
            if step < 0:
                latest[node.column] = node.earlier
                n_distinct -= node.earlier < 0
                continue
            node.earlier = latest[node.column]
            node.z = 1.0
            if node.earlier >= 0:
                node.z, node.earlier_seat = nodes[node.earlier].survived, nodes[node.earlier].seat
            n_distinct += node.earlier < 0
            if 2 * tree.n_points < n_distinct:
                tree.n_points += 1
            cover = nodes[node.left].cover + nodes[node.right].cover
            node.p = nodes[node.left].cover / cover if cover > 0 else 0.5
            pending[top] = ~step
            for side in range(2):
                at, share = (node.right, 1 - node.p) if side else (node.left, node.p)
                child = nodes[at]
                child.parent, child.seat = step, (node.seat | 1) + 1 + side
                child.reach, child.survived = node.reach * share, node.z * share
                pending[top + 2 - side] = at
            top += 3
        tree.last_step = n_steps


@kernel(fastmath={"contract"})
def _add_attributions(plan: _Plan, scratch: _Scratch, columns: Floats, block: int | None, out: Floats) -> None:
    """Add the SHAP values of a block of rows to ``out`` (columns, outputs, rows).

    ``block`` is the number of rows, or None for one row, which numba then compiles apart, without the loops over rows.
    """
    nodes, trees, value, steps, masks, quadrature = plan
    on_path, pulls, weights, slabs, slab_of, free = scratch
    n_rows = 1 if block is None else block
    n_free, first_step = len(free), 0
    for index in range(len(trees)):
        tree = trees[index]
        n_points = tree.n_points
        for position in range(first_step, tree.last_step):
            step = steps[position]
            node = nodes[step if step >= 0 else ~step]
            seat, column, p, z = node.seat, node.column, node.p, node.z
            below = (seat | 1) + 1
            if step >= 0:  # On the way down: route the rows, and pass P to the children.
                threshold, missing_left, earlier = node.threshold, node.missing_left, node.earlier_seat
                if node.mask_size:
                    for row in range(n_rows):
                        x = columns[column, row]
                        goes_left = (x != x) & missing_left
                        if 0 <= x < 8 * node.mask_size:
                            goes_left = masks[node.mask_start + (int(x) >> 3)] >> (int(x) & 7) & 1 == 1
                        pulls[seat, row] = goes_left
                else:
                    for row in range(n_rows):
                        x = columns[column, row]
                        pulls[seat, row] = (x <= threshold) | ((x != x) & missing_left)
                for row in range(n_rows):
                    agreed = on_path[earlier, row]
                    left = agreed * pulls[seat, row]
                    on_path[below, row], on_path[below + 1, row] = left, agreed - left
                    pulls[seat, row] = left - agreed * p
                for side in range(2):
                    if nodes[node.right if side else node.left].left >= 0:
                        share, sign = (1 - p, -1.0) if side else (p, 1.0)
                        for point in range(n_points):
                            t = quadrature[n_points, 0, point]
                            gain = sign * t / (z + (1 - z) * t)
                            for row in range(n_rows):
                                r = share + pulls[seat, row] * gain
                                weights[below + side, point, row] = weights[seat, point, row] * r
                continue
            # On the way up: mix the children's S, and credit the split's column.
            left_is_leaf, right_is_leaf = nodes[node.left].left < 0, nodes[node.right].left < 0
            for output in range(value.shape[1]):
                a = _ONES if left_is_leaf else slab_of[below, output]
                b = _ONES if right_is_leaf else slab_of[below + 1, output]
                a_scale = value[node.left, output] if left_is_leaf else (0.0 if a == _ONES else 1.0)
                b_scale = value[node.right, output] if right_is_leaf else (0.0 if b == _ONES else 1.0)
                slab_of[seat, output] = _ONES
                if a_scale == 0 and b_scale == 0:
                    continue
                mixed, target = free[n_free - 1], tree.output + output
                for point in range(n_points):
                    t = quadrature[n_points, 0, point]
                    inverse = 1 / (z + (1 - z) * t)
                    gain, credit = t * inverse, quadrature[n_points, 1, point] * z * inverse * inverse
                    for row in range(n_rows):
                        d, right = pulls[seat, row], b_scale * slabs[b, point, row]
                        difference = a_scale * slabs[a, point, row] - right
                        added = credit * d * weights[seat, point, row] * difference
                        slabs[mixed, point, row] = right + (p + d * gain) * difference
                        out[column, target, row] += added
                if seat:  # Nothing reads the root's.
                    slab_of[seat, output] = mixed
                    n_free -= 1
                for used in (a, b):
                    if used != _ONES:
                        free[n_free] = used
                        n_free += 1
        first_step = tree.last_step
