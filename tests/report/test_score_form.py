from datetime import time

import numpy as np
import polars as pl
import pytest
from browsers import Chromium

import clusterwhy as cw
from clusterwhy.models.points import Line

PLANS = ["basic", "</script><b>plus"]


def customers(n_rows, seed):
    rng = np.random.default_rng(seed)
    spend, hour, plan = rng.integers(200, size=n_rows) / 4, rng.integers(24, size=n_rows), rng.integers(2, size=n_rows)
    table = pl.DataFrame({"spend": spend, "start": [time(h, 30) for h in hour], "plan": np.take(PLANS, plan)})
    return table, np.digitize(spend + 2 * hour + 20 * plan, [45, 70])


@pytest.mark.engine
def test_the_form_gives_the_scores_and_the_cluster_of_predict(tmp_path):
    explanation = cw.explain(*customers(600, seed=0), titles={"spend": "Monthly spend"}).rename({1: "<i>mid"})
    explanation.report(tmp_path / "report.html")
    scores = explanation.scorecard()
    assert len(scores.items) == 3
    odd = {"spend": [None, -1e6, 1e6], "start": [time(0), None, time(23, 59)], "plan": ["new", "basic", None]}
    rows = pl.concat([pl.DataFrame(odd), customers(12, seed=1)[0]])
    with Chromium.start(tmp_path) as browser:
        browser.open((tmp_path / "report.html").as_uri(), 1200)
        fields = browser.page.locator("#scorer :is(input, select)").all()
        for row, totals, answer in zip(rows.to_dicts(), scores.totals(rows), scores.predict(rows), strict=True):
            for item, field in zip(scores.items, fields, strict=True):
                value = row[item.column.name]
                if isinstance(item, Line):
                    field.fill("" if value is None else str(value))
                else:
                    options = [text for text in field.locator("option").all_inner_texts() if str(value) in text]
                    field.select_option(label=options[0] if options else "any other, or missing" if value else "")
            assert browser.texts("#scorer td:nth-child(2)") == list(map(str, totals))
            assert browser.texts("#scored") == [f"Cluster: {answer}"]
        for box in browser.page.locator("#scorer input").all():
            box.fill("")
        assert browser.texts("#scored, #blanks") == ["Fill in at least 2 to see the cluster.", "Blank: 2 of 3 answers."]
        assert "Monthly spend" in browser.texts("#scorer label > span")
        browser.page.locator("#scorer input").first.fill("1,5")
        assert browser.texts("#scored")[0].startswith("Type ")
