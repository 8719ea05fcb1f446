"""Rule extraction: fidelity against published floors and against CART, and time and memory on 100,000 x 10.

usage: python benchmarks/extraction.py [floors] [regression] [labels] [numbers]      (no argument runs all)
"""

import sys
import time

import numpy as np
from sklearn import datasets
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import peak_megabytes, timed

import clusterwhy as cw

# PSyKE 1.0.4's held-out fidelity on these splits and forests.
IRIS = {"CART": 0.97, "Trepan": 0.92, "GridEx": 0.92, "CReEPy": 0.86, "REAL": 0.86}
DIABETES = {"GridEx": 0.69, "GridREx": 0.79, "CReEPy": 0.38, "ITER": 0.38}


def floors():
    """Each method at its defaults, on a default forest."""
    held = []
    cases = [("iris", RandomForestClassifier, IRIS), ("diabetes", RandomForestRegressor, DIABETES)]
    for name, forest, least in cases:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        train, test, known, _ = train_test_split(X, y, random_state=0)
        model = forest(random_state=0).fit(train, known)
        for method, floor in least.items():
            fidelity = getattr(cw, method)(model).fit(train).score(test)
            print(f"{name:9} {method:8} {fidelity!r:62} PSyKE {floor}")
            held.append(fidelity >= floor)
        print(f"{name:9} extract  {cw.extract(model, train).score(test, model)!r}")
    return all(held)


def regression(budget=10):
    """``extract`` on a forest, against CART fitted to the forest's answers with twice the splits, as 1 - R2."""
    cases = {
        "diabetes": datasets.load_diabetes(return_X_y=True),
        **{f"friedman{n}": getattr(datasets, f"make_friedman{n}")(3000, random_state=0) for n in (1, 2, 3)},
        "sparse": datasets.make_sparse_uncorrelated(3000, random_state=0),
    }
    errors = []
    for name, (X, y) in cases.items():
        train, test, known, _ = train_test_split(X, y, random_state=0)
        model = RandomForestRegressor(30, random_state=0).fit(train, known)
        found = (cw.extract(model, train, max_comparisons=budget, output=output) for output in (None, "constant"))
        carts = (DecisionTreeRegressor(max_leaf_nodes=n + 1, random_state=0) for n in (budget, 2 * budget))
        fitted = [*found, *(cart.fit(train, model.predict(train)) for cart in carts)]
        errors.append([1 - rules.score(test, model.predict(test)) for rules in fitted])
        print("{:10} default {:.3f}  constants {:.3f}  CART 1x {:.3f}  2x {:.3f}".format(name, *errors[-1]))
    default, constants, once, twice = np.sum(errors, axis=0)
    print(f"error / CART's with twice the splits: {default / twice:.2f} (target <= 1)")
    print(f"with constants only: {constants / twice:.2f}, and {constants / once:.2f} of CART's with as many splits")
    return default <= twice


class Clocked:
    """A model that adds up its own seconds."""

    def __init__(self, model):
        self.model, self.seconds = model, 0.0

    def predict(self, X):
        start = time.perf_counter()
        answers = self.model.predict(X)
        self.seconds += time.perf_counter() - start
        return answers


def scale(X, model, tree, methods):
    """Own time, the model's excluded, in fits of one fully grown CART, and the peak of memory."""
    answers = model.predict(X)
    cart = timed(lambda: tree.fit(X, answers))[1]
    print(f"fully grown CART {cart:.2f} s")
    held, clocked = [], Clocked(model)
    for name, (limit, make) in methods.items():
        make(model, X[:500])
        clocked.seconds = 0.0
        rules, seconds = timed(lambda make=make: make(clocked, X))
        own, memory = seconds - clocked.seconds, peak_megabytes(lambda make=make: make(model, X)) if limit == 1 else 0
        fidelity = rules.score(X, model)
        size = f"{memory:4.0f} MB" if memory else " " * 7
        print(f"{name:16} {own:5.2f} s  {own / cart:5.2f} CARTs (limit {limit:2})  {size}  {fidelity!r}", flush=True)
        held.append(own < limit * cart and memory < 1000)
    return all(held)


def _methods(names, grid):
    def fitted(name):
        return lambda model, X: getattr(cw, name)(model).fit(X).rules_

    return {
        "extract": (1, cw.extract),
        **{name: (1, fitted(name)) for name in names},
        f"PEDRO({grid.__name__})": (10, lambda model, X: cw.PEDRO(grid(model)).fit(X).rules_),
        "CRASH": (10, lambda model, X: cw.CRASH(cw.CReEPy(model)).fit(X).rules_),
    }


def labels():
    X, y = datasets.make_classification(100_000, 10, n_informative=6, n_classes=3, random_state=0)
    model = HistGradientBoostingClassifier(max_iter=15, random_state=0).fit(X[:10_000], y[:10_000])
    names = ["CART", "REAL", "Trepan", "ITER", "GridEx", "CReEPy"]
    return scale(X, model, DecisionTreeClassifier(), _methods(names, cw.GridEx))


def numbers():
    X, y = datasets.make_friedman1(100_000, random_state=0)
    model = HistGradientBoostingRegressor(max_iter=40, random_state=0).fit(X[:10_000], y[:10_000])
    names = ["CART", "ITER", "GridEx", "GridREx", "CReEPy"]
    return scale(X, model, DecisionTreeRegressor(), _methods(names, cw.GridREx))


def main(names=()):
    parts = {part.__name__: part for part in (floors, regression, labels, numbers)}
    return all([parts[name]() for name in names or parts])  # noqa: C419  Every part runs, whatever the earlier ones show.


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
