"""What is said and written of a table of texts."""

import csv

import numpy as np
import polars as pl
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


def explain_topics(topics):
    texts = [text for wordings in topics.values() for text in wordings * (60 // len(wordings))]
    return cw.explain({"text": texts}, np.repeat(list(topics), 60), kinds={"text": "text"})


def test_names_are_whole_words_and_phrases():
    explanation = explain_topics(
        {
            "rate": ["Exchange rate?", "The exchange rate", "Your exchange rates"],
            "top": ["Top-up, please", "A top up", "I top up", "It is topped up"],
            "check": ["Verify me", "Verify it", "Verified", "Verification"],
        }
    )
    names = {cluster.label: cluster.name for cluster in explanation.clusters}
    assert names == {"rate": '"exchange rate"', "top": '"top up"', "check": '"verify"'}
    assert '100% have a form of "verify"' in str(explanation)


def test_texts_with_nothing_in_common_are_the_rest(tmp_path):
    others = [f"Just {first}{second}zz" for first in "bcdfgh" for second in "jklmnpqrst"]
    explanation = explain_topics({"card": ["My card"], "pin": ["My PIN"], "other": others})
    explanation.save(tmp_path / "saved.json")
    assert cluster_of(cw.load(tmp_path / "saved.json"), "other").name == "the rest"
    assert "text has none of: " in str(explanation)


def test_a_cluster_is_described_by_what_it_has_where_that_will_do():
    explanation = explain_topics({"card": ["My card"], "cash": ["Cash", "An ATM", "Coins", "Banknotes"]})
    assert str(explanation.descriptions["cash"]).startswith("if text has at least 1 of: ")
    assert "the rest" not in str(explanation)


def test_typical_texts_are_printed_and_not_written(command, tmp_path):
    odd = [f"Odd word{letter} here" for letter in "abcdefghij"]
    texts = [*odd, *["Lost card"] * 10, *["My \x1b[2J card\nis lost, Zebedee"], *["New PIN"] * 20]
    pl.DataFrame({"text": texts, "topic": ["card"] * 21 + ["pin"] * 20}).write_csv(tmp_path / "in.csv")
    outputs = ("-o", tmp_path / "report.md", "--save", tmp_path / "saved.json")
    status, printed, _ = command(
        "explain", tmp_path / "in.csv", "--labels=topic", "--kind=text=text", "--examples=21", *outputs
    )
    examples = [" ".join(line.split()) for line in printed.rpartition("Cluster")[2].splitlines()]
    assert (status, examples[1]) == (0, "card 11 Lost card")
    assert r"21 My \x1b[2J card is lost, Zebedee" in examples
    assert not any("zebedee" in path.read_text().lower() for path in outputs[1::2])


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
