"""The density map, against the rows that it stands for."""

import re

import numpy as np
import pytest
from matplotlib.path import Path
from msgspec.structs import astuple
from sklearn.datasets import make_blobs

import clusterwhy as cw
from clusterwhy.report.document import Tag
from clusterwhy.report.outlines import draw_map


@pytest.mark.parametrize("seed", range(5))
def test_cells_have_five_rows_or_more_and_together_have_all(seed):
    sizes = [4, *np.random.default_rng(seed).integers(5, 200, 3).tolist()]
    cells = cw.explain(*make_blobs(sizes, n_features=4, random_state=seed)).details.density_map.cells
    assert [sum(cell.n_rows for cell in some) for some in cells] == [0, *sizes[1:]]
    assert min(cell.n_rows for some in cells for cell in some) >= 5


def test_near_clusters_are_drawn_near_and_each_outline_holds_only_its_own_peak():
    X, y = make_blobs(900, centers=[[0, 0, 0], [6, 6, 0], [30, 30, 20]], random_state=0)
    density = cw.explain(X, y).details.density_map
    cells = [np.array(list(map(astuple, some))) for some in density.cells]
    first, second, third = (np.average(some[:, 1:3], axis=0, weights=some[:, 0]) for some in cells)
    assert 3 * np.linalg.norm(first - second) < np.linalg.norm(second - third)
    assert all(trend.rises == (third[0] > first[0]) for trend in density.across) and density.across
    shapes = draw_map(density, [Tag(str(at), "", "#000") for at in range(3)], {}).shapes
    outlines = [Path(np.array(re.findall(r"(\d+),(\d+)", shape.paths[0]), float)) for shape in shapes]
    inside = [outline.contains_points([(shape.x, shape.y) for shape in shapes]) for outline in outlines]
    assert np.array_equal(inside, np.eye(3))


def test_rows_along_one_line_have_a_report_without_a_map():
    values = np.arange(60.0) % 20
    explanation = cw.explain({"a": values, "twice": 2 * values}, values > 9)
    assert explanation.details.density_map is None and "Where the clusters lie" not in explanation._repr_html_()
