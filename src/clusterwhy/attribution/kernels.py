"""The compiled loops of path-dependent TreeSHAP.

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

from typing import Any

from ..support.compiled import kernel

# The slab that holds 1 everywhere. Times a number, it is a leaf's output, or 0 for an output that a subtree lacks.
ONES = 0


@kernel
def plan_walks(nodes: Any, trees: Any, value: Any, steps: Any, pending: Any, latest: Any, base: Any) -> None:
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
def add_attributions(
    nodes: Any,
    trees: Any,
    value: Any,
    steps: Any,
    masks: Any,
    rules: Any,
    columns: Any,
    block: int | None,
    on_path: Any,
    pulls: Any,
    weights: Any,
    slabs: Any,
    slab_of: Any,
    free: Any,
    out: Any,
) -> None:
    """Add the SHAP values of a block of rows to ``out`` (columns, outputs, rows).

    Rows are the last axis of every array, so that the innermost loops vectorise. By seat, ``on_path`` says whether the
    row agreed with all the splits on the parent's column, ``pulls`` is ``d``, ``weights`` is ``P``, and ``slab_of``
    says which of ``slabs`` holds each output's ``S``. ``free`` is a stack of the unused slabs, and ``rules[n]`` holds
    the points and the weights of the quadrature with ``n`` points. ``block`` is the number of rows, or None for one
    row, which numba then compiles apart, without the loops over rows.
    """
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
            if step >= 0:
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
                            t = rules[n_points, 0, point]
                            gain = sign * t / (z + (1 - z) * t)
                            for row in range(n_rows):
                                r = share + pulls[seat, row] * gain
                                weights[below + side, point, row] = weights[seat, point, row] * r
                continue
            left_is_leaf, right_is_leaf = nodes[node.left].left < 0, nodes[node.right].left < 0
            for output in range(value.shape[1]):
                a = ONES if left_is_leaf else slab_of[below, output]
                b = ONES if right_is_leaf else slab_of[below + 1, output]
                a_scale = value[node.left, output] if left_is_leaf else 1.0 * (a != ONES)
                b_scale = value[node.right, output] if right_is_leaf else 1.0 * (b != ONES)
                slab_of[seat, output] = ONES
                if a_scale == 0 and b_scale == 0:
                    continue
                mixed, target = free[n_free - 1], tree.output + output
                for point in range(n_points):
                    t = rules[n_points, 0, point]
                    inverse = 1 / (z + (1 - z) * t)
                    gain, credit = t * inverse, rules[n_points, 1, point] * z * inverse * inverse
                    for row in range(n_rows):
                        d, right = pulls[seat, row], b_scale * slabs[b, point, row]
                        gap = a_scale * slabs[a, point, row] - right
                        added = credit * d * weights[seat, point, row] * gap
                        slabs[mixed, point, row] = right + (p + d * gain) * gap
                        out[column, target, row] += added
                if seat:  # Nothing reads the root's.
                    slab_of[seat, output] = mixed
                    n_free -= 1
                for used in (a, b):
                    if used != ONES:
                        free[n_free] = used
                        n_free += 1
        first_step = tree.last_step
