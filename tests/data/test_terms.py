import numpy as np
import polars as pl
import pytest

import clusterwhy as cw
from clusterwhy.data.choices import find_separator
from clusterwhy.data.loading import load_table, read_columns
from clusterwhy.data.terms import PUNCTUATION, searchable_cell, searchable_series
from clusterwhy.data.vocabulary import FILLER
from clusterwhy.models.conditions import AtLeast
from clusterwhy.models.parsing import parse_rules
from clusterwhy.models.term_wording import term_test

TOPICS = {
    "atm": ["ATM", "swallowed", "stuck", "kept my card", "machine"],
    "rate": ["exchange rate", "euros", "convert", "converted", "dollars"],
    "pin": ["PIN", "blocked", "didn't work", "unblock", "forgot"],
}
TEXT = {"text": "text"}


@pytest.fixture(scope="module")
def tickets():
    rng = np.random.default_rng(0)
    topics = rng.choice(list(TOPICS), 300)
    anything = [word for words in TOPICS.values() for word in words]
    texts = [
        "Hi, the " + " - the ".join([*rng.choice(TOPICS[topic], 3, replace=False), rng.choice(anything)]) + "!"
        for topic in topics
    ]
    texts[:4] = [f"{text} Rumpelstiltskin" for text in texts[:4]]
    texts[4:12] = [f"{text} 4929123456" for text in texts[4:12]]
    return pl.DataFrame({"age": rng.integers(20, 70, 300), "text": texts, "topic": topics})


@pytest.fixture(scope="module")
def explained(tickets):
    return cw.explain(tickets, "topic", kinds=TEXT)


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    cells = [
        ";".join(rng.choice(["Web", "App", "Shop, in town", "Apps"], rng.integers(1, 4), False)) for _ in range(200)
    ]
    segment = [int("App" in cell.split(";")) for cell in cells]
    return pl.DataFrame({"age": rng.integers(20, 70, 200), "uses": cells, "segment": segment})


def words_of(text):
    return "".join(" " if letter in PUNCTUATION else letter for letter in (text or "").lower()).split()


def has(text, term):
    words, wanted = words_of(text), words_of(term)
    if term.endswith("*"):
        runs = (words[at : at + len(wanted)] for at in range(len(words) - len(wanted) + 1))
        return any(run[:-1] == wanted[:-1] and run[-1].startswith(wanted[-1]) for run in runs)
    return any(words[at : at + len(wanted)] == wanted for at in range(len(words)))


def test_fitting_and_new_rows_find_the_terms_that_a_plain_search_finds():
    rng = np.random.default_rng(0)
    pieces = ["card", "Cards", "my", "didn't", "DIDN’T", "work", "Été", "the", "up", "top"]
    gaps = [" ", " ", ", ", "\n", "-", "_", "…", "\xa0"]
    texts = ["".join(rng.choice(pieces) + rng.choice(gaps) for _ in range(rng.integers(6))) for _ in range(800)]
    frame = pl.DataFrame({"text": [*texts, None]})
    table = load_table(frame, kinds=TEXT).table
    again = read_columns(frame, table.columns)
    terms = {column.term for column in table.columns}
    assert {"card", "card*", "top card*", "didn't", "didn't work", "top up", "été"} <= terms
    for column in table.columns:
        expected = [has(text, column.term) for text in frame["text"]]
        assert table[column].tolist() == again[column].tolist() == expected
        assert sum(expected) >= 5
        assert column.term not in FILLER


def test_a_stem_takes_in_no_other_word():
    words = "car cars card cards rate rates rating rather verify verified verifying apple apply state states"
    frame = pl.DataFrame({"text": words.split() * 5 + ["statement", "statements"] * 200})
    stems = {column.term for column in load_table(frame, kinds=TEXT).table.columns if column.term.endswith("*")}
    assert stems == {"card*", "verif*", "statement*"}


@pytest.mark.parametrize("separator", [None, ";"])
def test_polars_and_python_make_a_cell_searchable_alike(separator):
    cells = [f"A{chr(code)}b" for code in [*range(1, 256), *map(ord, PUNCTUATION)]]
    expected = [searchable_cell(cell, separator) for cell in cells]
    assert searchable_series(pl.Series(cells), separator).to_list() == expected
    assert separator or {searchable_cell(f"A{mark}b", None) for mark in PUNCTUATION} == {" a b "}


def test_texts_are_described_by_checklists_of_their_own_words(tickets):
    for topic, rule in cw.describe(tickets.drop("topic"), tickets["topic"], kinds=TEXT, positive=True).items():
        assert str(rule).startswith("if text has at least 2 of: ")
        assert np.mean(rule.covers(tickets) == (tickets["topic"] == topic).to_numpy()) > 0.98


def test_words_mix_with_other_columns(tickets):
    labels = [int(has(text, "stuck") and age > 40) for age, text, _ in tickets.rows()]
    rule = cw.describe(tickets.drop("topic"), labels, kinds=TEXT)[1]
    assert set(str(rule).removeprefix("if ").removesuffix(" then 1").split(" and ")) == {"text has stuck", "age > 40"}


def test_lists_of_terms_parse_back(tickets, survey):
    rows = tickets.with_columns(uses=survey["uses"].gather(np.arange(300) % 200))
    table, rng = load_table(rows, kinds=TEXT).table, np.random.default_rng(0)
    for turn in range(60):
        sources = [{"text"}, {"uses"}, {"text", "uses"}][turn % 3]
        columns = rng.permutation([c for c in table.columns if c.source in sources])[: rng.integers(1, 5)]
        tests = tuple(term_test(column, is_present=rng.random() < 0.7) for column in columns)
        conditions = (AtLeast(int(rng.integers(len(tests))) + 1, tests), *tests[: turn % 2])
        rules = cw.RuleSet((cw.Rule(conditions, 1), cw.Rule((), 0)))
        parsed = cw.RuleSet(parse_rules(str(rules), table.columns, {"0": 0, "1": 1}))
        assert str(parsed) == str(rules)
        assert parsed.predict(table).tolist() == rules.predict(table).tolist()


def test_typed_rules_may_test_any_common_word(explained, tickets):
    typed = explained.with_rules(
        "if text has at least 1 of: Machine, stuck (less 1 for each of: euros) then atm else pin"
    )
    counts = [has(text, "machine") + has(text, "stuck") - has(text, "euros") for text in tickets["text"]]
    assert typed.predict(tickets).tolist() == ["atm" if count >= 1 else "pin" for count in counts]
    with pytest.raises(ValueError, match="needs five rows"):
        explained.with_rules("if text has Rumpelstiltskin then atm else pin")


def test_saved_files_and_reports_hold_no_rare_word_and_no_long_number(explained, tickets, tmp_path):
    explained.save(tmp_path / "saved.json")
    explained.report(tmp_path / "report.html")
    loaded = cw.load(tmp_path / "saved.json")
    assert loaded.predict(tickets).tolist() == explained.predict(tickets).tolist()
    assert explained.columns == {"age": "number", "text": "text"}
    assert "text" in loaded.rules.columns
    for name in ("saved.json", "report.html"):
        written = (tmp_path / name).read_text().lower()
        assert "rumpel" not in written
        assert "4929123456" not in written


def test_words_appear_in_names_profiles_and_reasons(explained):
    name = explained.to_dict()["clusters"][0]["name"]
    assert any(f'"{word.lower()}"' in name for word in TOPICS["atm"])
    assert any(column.startswith("text has ") for column in explained.profile_table()["column"])
    row = {"age": 30, "text": "The ATM swallowed it, and kept my card. Stuck in the machine!"}
    assert explained.why(row).outcome == "atm"
    assert " were " in str(explained.why_not(row, "pin"))


def test_free_text_that_is_left_out_says_how_to_use_it(tickets):
    assert "kinds={'text': 'text'}" in " ".join(str(cw.explain(tickets, "topic")).split())
    with pytest.raises(ValueError, match="To use the words in 'text'"):
        cw.describe(tickets[["text"]], tickets["topic"])


def test_choices_are_recognised_and_tested_whole(survey):
    explanation = cw.explain(survey, "segment")
    assert str(explanation.descriptions[1]) == "if uses includes App then 1"
    assert explanation.columns["uses"] == "choices"
    assert explanation.predict({"uses": ["Apps", "web ; app", None, "Fax;App"]}).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    "cells",
    [
        ["Paris, France", "Lyon, France", "Bonn, Germany", "Berlin, Germany", "Singapore"],
        ["Yes", "No", "Yes, often", "No, never", "Yes, rarely"],
        ["Own", "Rent", "Married, spouse absent", "Married"],
        [f"{start};{end}" for start in "ABCD" for end in "ABCD"],
    ],
)
def test_categories_with_a_comma_are_no_choices(cells):
    assert find_separator(pl.Series(cells * 20)) is None


def agreement(explanation, table, truth):
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(truth, explanation.labelled()[:, table.width])


def test_text_alone_is_clustered_on_its_words(tickets):
    table = tickets[["text"]]
    assert agreement(cw.explain(table, kinds=TEXT, n_clusters=3), table, tickets["topic"]) > 0.9


@pytest.mark.parametrize("form", ["array", "polars", "pandas"])
def test_vectors_form_clusters_and_never_describe_them(tickets, form):
    rng = np.random.default_rng(0)
    codes = np.unique(tickets["topic"].to_numpy(), return_inverse=True)[1]
    vectors, table = rng.normal(size=(3, 40))[codes] + rng.normal(size=(300, 40)), tickets.drop("topic")
    if form == "array":
        explanation = cw.explain(table, kinds=TEXT, cluster_on=vectors)
    elif form == "polars":
        explanation = cw.explain(table.with_columns(embedding=pl.Series(vectors.tolist())), kinds=TEXT)
    else:
        explanation = cw.explain(table.to_pandas().assign(embedding=list(vectors)), kinds=TEXT)
    found = np.asarray(explanation.labelled()["cluster"])
    assert len(set(zip(found, codes, strict=True))) == len(set(found)) == 3
    assert "text" in explanation.rules.columns
    assert "component" not in str(explanation) + str(explanation.to_dict())


def test_vectors_must_suit_the_rows(tickets):
    with pytest.raises(ValueError, match="has 3 vectors, but the table has 300 rows"):
        cw.explain(tickets, cluster_on=np.eye(3))
    with pytest.raises(ValueError, match="missing or infinite"):
        cw.explain(tickets, cluster_on=np.full((300, 2), np.nan))
