"""Telling a model from its saved answers."""

import pandas as pd
import pytest

import clusterwhy as cw
from clusterwhy.support.errors import InputError

TABLE = {"x": [1.5, 2.5, 8.5, 9.5] * 10}
ANSWERS = ["low", "low", "high", "high"] * 10


def test_a_column_called_predict_holds_answers():
    saved = pd.DataFrame({"predict": ANSWERS})
    rules = cw.extract(saved, TABLE)
    assert rules.score(TABLE, saved) == 1


def test_a_model_that_fails_without_a_message_gives_one_line():
    class Failing:
        def predict(self, X):
            raise NotImplementedError

    with pytest.raises(InputError, match="cannot label the table: NotImplementedError"):
        cw.explain(TABLE, labels=Failing())
