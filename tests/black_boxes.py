"""Small models whose rules are known, and tables to ask them about."""

import itertools

import numpy as np


def square(n_rows=400, width=2, seed=0):
    """Uniform rows that span [-1, 1] exactly."""
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, width))
    X[0], X[1] = -1, 1
    return X


def all_bits(width):
    return np.array(list(itertools.product([0, 1], repeat=width)))


def wave(X):
    return np.sin(3 * X[:, 0]) + X[:, 1] ** 2


def sectors(X):
    return np.where(X[:, 0] + X[:, 1] > 0.5, "a", np.where(X[:, 0] > X[:, 1] ** 2 - 0.5, "b", "c"))


def n_matches(rules, X):
    """How many of the rules each row meets."""
    return np.sum([rule.covers(X) for rule in rules], axis=0)


def by_disjoint(rules, X):
    """The answers of rules of which each row must meet exactly one."""
    inside = np.array([rule.covers(X) for rule in rules])
    assert (inside.sum(axis=0) == 1).all()
    return np.array([rule.outcome for rule in rules])[inside.argmax(axis=0)]


class Recorder:
    """A model that keeps every table that it was asked about."""

    def __init__(self, function):
        self.function, self.tables = function, []

    def predict(self, X):
        self.tables.append(X)
        return self.function(X)

    @property
    def n_rows(self):
        return sum(map(len, self.tables))
