"""What is said and written of a table of texts."""

import csv

import numpy as np
import pytest

import clusterwhy as cw

WORDS = {"cash": ["atm", "banknote", "withdraw"], "card": ["card", "card", "cards"], "pin": ["pin"] * 3}


@pytest.fixture(scope="module")
def explained():
    labels = np.repeat(list(WORDS), 60)
    texts = [
        f"My {WORDS[label][row % 3]}, and {WORDS[label][0] if row % 15 == 1 else 'so'}"
        for row, label in enumerate(labels)
    ]
    return cw.explain({"text": texts}, labels, kinds={"text": "text"})


def cluster_of(explained, label):
    return next(cluster for cluster in explained.summary.clusters if cluster.label == label)


def test_a_cluster_of_many_wordings_is_named_by_a_word_that_it_has(explained):
    assert cluster_of(explained, "cash").name.startswith('often "')
    assert "have no" not in str(explained)


def test_a_sentence_does_not_give_a_word_and_its_stem(explained):
    assert [fact.column for fact in cluster_of(explained, "card").facts] == ["text has card*"]


def test_a_csv_of_one_column_is_copied_with_commas(explained, tmp_path):
    (tmp_path / "in.csv").write_text('text\nMy pin\n"My card, the ""gold"" one"\nA pin again\nNo cards\n')
    explained.rules.apply(tmp_path / "in.csv", tmp_path / "out.csv")
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["text", "cluster"],
        ["My pin", "pin"],
        ['My card, the "gold" one', "card"],
        ["A pin again", "pin"],
        ["No cards", "card"],
    ]


def test_why_says_which_word_a_text_lacks(explained):
    story = str(explained.why({"text": "My card"}))
    assert ", but text lacks " in story.partition("It needs")[2]
    assert "is false" not in story
