import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, PowerTransformer, StandardScaler

import clusterwhy as cw

WINES, GROWERS = load_wine(return_X_y=True, as_frame=True)


@pytest.mark.parametrize(
    "scaler",
    [
        StandardScaler(),
        MinMaxScaler().set_output(transform="pandas"),
        FunctionTransformer(np.log),
        FunctionTransformer(np.negative),
    ],
    ids=["standard", "minmax", "log", "negative"],
)
@pytest.mark.parametrize("last", [cw.ThresholdTree(4, method="imm"), cw.CREAM()], ids=repr)
def test_the_rules_answer_raw_rows_as_the_pipeline_does(scaler, last):
    pipeline = make_pipeline(scaler, last).fit(WINES, GROWERS)
    rules = cw.pipeline_rules(pipeline, WINES)
    assert np.array_equal(rules.predict(WINES), pipeline.predict(WINES))
    assert [rule.n_rows for rule in rules] == [rule.n_rows for rule in last.rules_]
    assert max(len(str(bound)) for rule in rules for test in rule.conditions for _, bound in test.comparisons) <= 6


def test_a_rule_list_is_restated_too():
    pipeline = make_pipeline(StandardScaler(), cw.RuleList(3)).fit(WINES, GROWERS)
    assert np.array_equal(cw.pipeline_rules(pipeline, WINES).predict(WINES), pipeline.predict(WINES))


def test_a_scaler_in_a_pipeline_gives_the_rules_of_built_in_scaling():
    pipeline = make_pipeline(StandardScaler(), cw.ThresholdTree(3, method="imm")).fit(WINES)
    built_in = cw.ThresholdTree(3, method="imm", scaling="standard").fit(WINES)
    assert str(cw.pipeline_rules(pipeline, WINES)) == str(built_in.rules_)


def test_filled_reordered_and_encoded_columns_come_back_as_themselves():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": np.repeat(["Basic", "Plus"], 60), "spend": rng.normal(np.tile([100, 100, 900], 40), 9)})
    X.loc[::7, "spend"] = np.nan
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer((numbers, ["spend"]), (OneHotEncoder(), ["plan"]))
    pipeline = make_pipeline(encoder, cw.ThresholdTree(4, method="imm")).fit(X)
    rules = cw.pipeline_rules(pipeline, X)
    assert np.array_equal(rules.predict(X), pipeline.predict(X))
    assert "plan is " in str(rules) and "spend <= 500 or missing" in str(rules)


def test_formulas_are_restated_unless_a_column_is_bent():
    X, y = WINES[["alcohol", "hue", "proline"]], WINES["flavanoids"]
    pipeline = make_pipeline(StandardScaler(), cw.CREAM(1, 0, output="linear")).fit(X, y)
    assert cw.pipeline_rules(pipeline, X).predict(X) == pytest.approx(pipeline.predict(X))
    with pytest.raises(cw.InputError, match="bends"):
        cw.pipeline_rules(pipeline.set_params(standardscaler=PowerTransformer()).fit(X, y), X)


def test_mixed_columns_have_no_original_units():
    with pytest.raises(cw.InputError, match="'pca0' from several columns"):
        cw.pipeline_rules(make_pipeline(StandardScaler(), PCA(1), cw.ThresholdTree(2)).fit(WINES), WINES)


def test_the_last_step_must_have_rules():
    with pytest.raises(cw.InputError, match="last step has rules_"):
        cw.pipeline_rules(make_pipeline(StandardScaler(), cw.CLASSIX()).fit(WINES), WINES)
