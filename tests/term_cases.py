"""Rules on words and choices, with cells that are written in every odd way."""

import polars as pl

import clusterwhy as cw
from clusterwhy.data.column import Column
from clusterwhy.data.terms import PUNCTUATION, term_column
from clusterwhy.models.term_wording import term_test

WORDS = {
    "kept my card": ["Kept  my\ncard", *(f"it{mark}kept{mark} my card{mark}" for mark in PUNCTUATION)],
    "didn't": ["I DIDN’T", "'didn't'"],
    "verif*": ["Verify", "(verification)"],
    "été": ["ÉTÉ!", "l'été"],
    "atm": ["atm", "\tATM\xa0"],
}
NO_WORDS = [None, "", "atms", "unverified", "kept card", "didn", "éatm", "%"]
CHOICES = {
    "App": ["App", "Web; app ", "Apps;APP;Web"],
    "Shop, it's 50%": ["Web;Shop, it's 50%"],
    "Café": ["CAFÉ;"],
}
NO_CHOICES = [None, "", "Apps", "Web App", "Shop"]


def term_case():
    """Rules, rows and their answers. A row's answer is the number of the term that it has."""
    text, uses = Column("the text", width=2), Column("uses", position=1, width=2)
    columns = [*(term_column(text, word) for word in WORDS), *(term_column(uses, choice, ";") for choice in CHOICES)]
    rules = [cw.Rule((term_test(column, is_present=True),), at) for at, column in enumerate(columns)]
    lacking = cw.AtLeast(2, tuple(term_test(column, is_present=False) for column in columns[-3:]))
    rows = [(cell, None, at) for at, cells in enumerate(WORDS.values()) for cell in cells]
    rows += [("", cell, at) for at, cells in enumerate(CHOICES.values(), len(WORDS)) for cell in cells]
    rows += [*((cell, "", 50) for cell in NO_WORDS), *((None, cell, 50) for cell in NO_CHOICES)]
    frame = pl.DataFrame(rows, schema=["the text", "uses", "answer"], orient="row")
    model = cw.RuleSet((*rules, cw.Rule((lacking,), 50), cw.Rule((), 99)))
    return model, frame.drop("answer"), frame["answer"].to_list()
