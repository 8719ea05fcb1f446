import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.datasets import load_wine, make_blobs, make_moons

import clusterwhy as cw
from clusterwhy.report.plots.tree import plot_tree

WINES, GROWERS = load_wine(return_X_y=True, as_frame=True)


def boxes(ax):
    return [text for text in ax.texts if text.get_bbox_patch()]


def test_the_tree_shows_each_test_and_leaf_without_overlap():
    tree = cw.ThresholdTree(8, method="imm", scaling="standard").fit(WINES)
    ax = tree.plot(WINES.iloc[0])
    ax.figure.canvas.draw()
    pyplot.close(ax.figure)
    extents = [text.get_bbox_patch().get_window_extent() for text in boxes(ax)]
    assert len(extents) == 15 and not any(one.overlaps(other) for one, other in combinations(extents, 2))
    assert {f"cluster {rule.outcome}\n{rule.n_rows} rows" for rule in tree.rules_} <= {t.get_text() for t in boxes(ax)}
    bold = [text.get_text() for text in boxes(ax) if text.get_bbox_patch().get_linewidth() > 1]
    assert len(bold) == len(tree.explain(WINES.iloc[0]).conditions) + 1
    assert bold[-1].startswith(f"cluster {tree.labels_[0]}")


def test_a_plain_list_is_drawn_as_a_chain_with_names_as_text():
    X = WINES.rename(columns=lambda name: rf"$\{name}$")
    rules, ax = cw.RuleList(3).fit(X, GROWERS).rules_, Figure().subplots()
    assert plot_tree(rules, ax=ax) is ax and len(boxes(ax)) == 2 * len(rules) - 1
    ax.figure.savefig(io.BytesIO())


def test_one_leaf_can_be_drawn():
    assert len(boxes(cw.ThresholdTree(1).fit(WINES).plot(ax=Figure().subplots()))) == 1


def test_the_chain_is_drawn_through_its_starting_points_in_original_units():
    X = pd.DataFrame(100 * make_moons(300, noise=0.04, random_state=0)[0], columns=["east", "north"])
    model = cw.CLASSIX(0.2).fit(X)
    other = max(range(30), key=lambda row: len(model.explain(0, row).chain))
    way = [model.groups_[0], *(step.next_group for step in model.explain(0, other).chain)]
    ax = model.plot(0, other, Figure().subplots())
    assert ax.lines[0].get_xydata() == pytest.approx(X.to_numpy()[model.starting_points_[way]])
    assert len(ax.patches) == len(way) > 3 and ax.get_xlabel() == "east"


@pytest.mark.parametrize(("width", "name"), [(1, "x0"), (4, "first principal axis")])
@pytest.mark.parametrize("rows", [(), (0,), (0, 1)])
def test_any_width_can_be_drawn(width, name, rows):
    model = cw.CLASSIX(0.2).fit(make_blobs(100, n_features=width, random_state=0)[0])
    ax = model.plot(*rows, ax=Figure().subplots())
    assert ax.get_xlabel() == name and len(ax.patches) == len(np.unique(model.groups_[list(rows)])) + (
        max(len(model.explain(*rows).chain) - 1, 0) if len(rows) == 2 else 0
    )
