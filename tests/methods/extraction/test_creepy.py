import numpy as np
import pytest
from black_boxes import Recorder, sectors, square, wave

import clusterwhy as cw


@pytest.mark.parametrize("boxes", ["annealed", "published"])
@pytest.mark.parametrize(("name", "clusterer"), [("exact", cw.ExACT), ("cream", cw.CREAM)])
@pytest.mark.parametrize(("model", "output"), [(sectors, "label"), (wave, "constant"), (wave, "linear")])
def test_it_is_the_clusterer_fitted_on_the_models_answers(name, clusterer, model, output, boxes):
    X, asked = square(200), Recorder(model)
    found = cw.CReEPy(asked, name, max_depth=2, output=output, boxes=boxes).fit(X)
    assert found.rules_ == clusterer(2, output=output, boxes=boxes).fit(X, model(X)).rules_
    assert len(found.rules_) > 1
    assert len(asked.tables) == 1 and found.n_queries_ == 200


def test_no_ignored_column_is_in_a_condition_and_the_top_one_stays():
    X = square(200)
    assert cw.CReEPy(sectors).fit(X).rules_.columns == ("x0", "x1")
    assert cw.CReEPy(sectors, ignore_threshold=1).fit(X).rules_.columns == ("x0",)
    assert cw.CReEPy(sectors, importances=[1, 3], ignore_threshold=0.5).fit(X).rules_.columns == ("x1",)


def test_true_targets_never_affect_the_rules():
    X = square(200)
    assert cw.CReEPy(sectors).fit(X, np.arange(200) % 2).rules_ == cw.CReEPy(sectors).fit(X).rules_
