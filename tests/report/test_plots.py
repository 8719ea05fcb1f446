"""Each plot draws what the explanation says."""

import io
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import clusterwhy as cw
from clusterwhy.report.plots.palette import looks
from clusterwhy.report.plots.rules import plot_boxes

RNG = np.random.default_rng(0)
Y = np.repeat([0, 1, 2], [300, 200, 100])
PRICE = r"$\bad{ price $"
TABLE = pl.DataFrame(
    {
        PRICE: RNG.normal(np.array([20, 50, 50])[Y], 3),
        "visits": RNG.normal(np.array([5, 5, 25])[Y], 2).round(),
        "plan": np.where(RNG.random(600) < 0.5, "$1 to $2^", "_basic"),
        "day": [None if at % 50 == 0 else date(2024, 1, 1) + timedelta(at % 90) for at in range(600)],
    }
)
COLOURS = [look.colour.lower() for look in looks([0, 1, 2]).values()]
PLOTS = {
    "profiles": (),
    "histogram": (PRICE,),
    "scatter": ("day", "plan"),
    "boxes": (),
    "regions": ("plan", "day"),
    "beeswarm": ("_first",),
    "waterfall": (5,),
    "fidelity": (),
    "elbow": (),
    "confusion": (),
}


@pytest.fixture(scope="module")
def explanation():
    return cw.explain(TABLE.with_columns(twice=pl.col("visits") + np.arange(600) % 7 / 7, double=2 * pl.col(PRICE)))


@pytest.fixture(scope="module")
def given():
    return cw.explain(TABLE, Y)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_given_axes_and_keeps_names_as_text(explanation, name):
    figure, ax = pyplot.subplots()
    assert getattr(explanation.rename({0: "_first", 1: r"$\oops$"}).plot, name)(*PLOTS[name], ax=ax) is ax
    figure.savefig(io.BytesIO(), dpi=30)
    assert ax.has_data()
    if name in ("profiles", "histogram", "scatter", "boxes", "regions"):
        legend = ax.get_legend()
        assert legend.get_texts()[0].get_text() == "_first"
        assert [to_hex(mark.get_color()) for mark in legend.legend_handles][:3] == COLOURS


def test_a_scatter_shows_each_row_in_its_colour_raw_or_scaled(given):
    raw, scaled = (given.plot.scatter(PRICE, "visits", scaled).collections for scaled in (False, True))
    for label, points in enumerate(raw):
        assert to_hex(points.get_facecolor()[0]) == COLOURS[label]
        np.testing.assert_allclose(points.get_offsets()[:, 0], TABLE[PRICE].filter(label == Y))
    np.testing.assert_allclose(np.vstack([points.get_offsets() for points in scaled]).std(axis=0), 1)


def test_histogram_bars_are_shares_of_each_cluster(given):
    heights = [bar.get_height() for bar in given.plot.histogram("plan").patches]
    expected = [100 * (TABLE["plan"].filter(label == Y) == "$1 to $2^").mean() for label in range(3)]
    np.testing.assert_allclose(heights[::2], expected)


def test_a_box_has_its_rule_s_bounds(given):
    rule = given.descriptions[2]
    (box,) = plot_boxes([rule], TABLE, Y, PRICE, "visits").patches
    assert (str(rule), box.get_linestyle()) == (f"if visits > {box.get_y():.0f} then 2", "-")


def test_regions_have_the_colour_of_the_rules_answer(given):
    (image,) = given.rules.plot(TABLE, x=PRICE, y="visits").images
    left, right, bottom, top = image.get_extent()
    for label, (x, y) in enumerate([(20, 5), (50, 5), (50, 25)]):
        row, column = (int(240 * share) for share in ((y - bottom) / (top - bottom), (x - left) / (right - left)))
        assert to_hex(image.get_array()[row, column][:3]) == COLOURS[label]


def test_a_waterfall_runs_from_the_base_to_the_row_s_probability(given):
    story, bars = given.why(599), given.plot.waterfall(599, most=2).patches
    assert bars[0].get_x() == pytest.approx(100 / 6, abs=0.5)
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(
        100 * (story.base + sum(p.shap for p in story.pushes))
    )


def test_a_beeswarm_lists_the_drivers_in_order_with_their_direction(given):
    ax = given.plot.beeswarm(2)
    assert ax.get_yticklabels()[0].get_text() == "high visits"
    spreads = [np.abs(dots.get_offsets()[:, 0]).mean() / 100 for dots in ax.collections]
    np.testing.assert_allclose(spreads, list(given.drivers[2].values()))


def test_a_plot_that_cannot_be_drawn_says_why(given):
    with pytest.raises(cw.InputError, match="elbow only where"):
        given.plot.elbow()
    with pytest.raises(cw.InputError, match="Did you mean 'visits'"):
        given.plot.scatter("visit")


@pytest.mark.parametrize("model", [cw.ThresholdTree(2), cw.CLASSIX()])
def test_a_clusterers_plot_gives_chinese_names_a_font_that_has_them(model, monkeypatch):
    monkeypatch.setattr("clusterwhy.report.plots.axes._wide_fonts", lambda: ["DejaVu Serif"])
    ax = model.fit({"年龄": [1.0, 1.1, 1.2, 9.0, 9.1, 9.2]}).plot()
    named = [text for text in ax.findobj(pyplot.Text) if "年龄" in text.get_text()]
    assert named and all("DejaVu Serif" in text.get_fontfamily() for text in named)
