"""Explanations that the tests of the report share."""

from functools import cache

import numpy as np
import polars as pl
from sklearn.datasets import make_blobs

import clusterwhy as cw

RNG = np.random.default_rng(0)
MARKUP = ["<script>window.broken = 1</script>", '"><img src=x onerror="window.broken = 1">', "{{ 7 * 7 }} $x^2$ &amp;"]


def blobs(n_rows, names, n_clusters=3):
    X, y = make_blobs(n_rows, n_features=len(names), centers=n_clusters, cluster_std=3, random_state=2)
    return pl.DataFrame(X, names, orient="row"), y


@cache
def plain():
    return cw.explain(*blobs(900, ["a", "b", "c", "d"]))


@cache
def hostile():
    table, y = blobs(600, [f"{text} column" for text in MARKUP])
    words = np.array(MARKUP)
    table = table.with_columns(kind=words[np.where(RNG.random(600) < 0.9, y, 0)], group=RNG.choice(words, 600))
    return cw.explain(table, words[y], profile="group", protected="group")


@cache
def crowded():
    table, y = blobs(3100, ["客户年收入总额", "w" * 150, "very long name " * 10, "d"], 30)
    return cw.explain(table, np.array([f"第{at}组客户" if at % 5 else f"{at}" + "n" * 150 for at in range(30)])[y])


@cache
def shoppers():
    """Three segments, told by `spend`, `visits` and `plan` in turn, and 20 idle columns."""
    rng, segment = np.random.default_rng(1), np.repeat([0, 1, 2], [400, 300, 200])
    columns = {f"idle{at}": rng.normal(size=900).round(2) for at in range(20)}
    columns["spend"] = rng.normal(100 + 80 * (segment == 0), 20).round()
    columns["visits"] = rng.poisson(3 + 9 * (segment == 1))
    columns["plan"] = np.where(segment == 2, "Gold", rng.choice(["Basic", "Plus", "Trial", "Staff", "Zinc"], 900))
    columns["churned"] = rng.random(900) < 0.1 + 0.4 * (segment == 1)
    table = pl.DataFrame(columns).with_columns(segment=segment)
    return table, cw.explain(table, "segment", profile="churned")
