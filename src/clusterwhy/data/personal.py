"""Spotting columns that say who a row is about. They are identifiers however often their values repeat."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from ..support.arrays import Values
from .headings import english_words, without_accents

MOST_GROUPS = 20  # So few different values are groups, unless they are plainly personal.


def _word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PEOPLE = _word_set(
    "customer cust client member patient employee emp user person student buyer subscriber passenger guest contact "
    "owner holder cardholder applicant respondent participant donor driver agent rep salesperson manager doctor "
    "physician teacher author recipient sender tenant borrower staff"
)
_RECORDS = _word_set("account acct acc card loyalty policy passport licence license invoice order ticket household")
_NUMBERING = _word_set("number no nr num code key ref reference id #")
_NAME_PARTS = _word_set("first last full given family middle maiden nick sur fore")
_NAME_WORDS = _word_set("surname forename fname lname")
_CONTACT_WORDS = _word_set("name address addr street email mail phone telephone tel mobile fax msisdn iban login")
# What is often called after a person. A long list of firms may be one of sole traders.
_THINGS = _word_set(
    "brand make marque manufacturer product model collection item store shop airport station stadium school "
    "university hospital museum city town county team club fund"
)
_FIRMS = _word_set("company firm business label designer retailer chain supplier vendor merchant competitor")
_PAGES = _word_set("page landing referrer referer source campaign product path endpoint")
_GIVEN_NAMES = _word_set(
    "aaron adam ahmed aisha alan alex alexander ali alice amanda amy ana andrea andrew angela ann anna anne anthony "
    "antonio ashley barbara ben benjamin betty bob brandon brian carlos carmen carol catherine charles chen chris "
    "christine christopher claire cynthia dan daniel dave david deborah dennis diana donald donna dorothy edward elena "
    "elizabeth emily emma eric eva eve fatima francesco frank gary george giulia grace hannah hans heather helen henry "
    "hiroshi ian isabel ivan jack jacob james jan jane jason jean jeffrey jennifer jessica joe john jonathan jorge "
    "jose joseph joshua juan julia julie justin karen kate katherine kelly kenneth kevin kimberly klaus larry "
    "laura lauren li liam linda lisa luca lucas lucy luis marco margaret maria marie mark martin mary matthew "
    "melissa mia michael michelle miguel mike mohamed mohammed muhammad nancy nicholas nicole noah olga oliver olivia "
    "omar pamela patricia patrick paul pedro peter pierre priya rachel rahul raj rebecca richard robert ronald ruth "
    "ryan sam samantha samuel sandra sara sarah scott sharon sofia sophia sophie stefan stephanie stephen steven susan "
    "thomas timothy tom tyler wei william yuki "
    "agnieszka alain alejandro alessandro anders andreas andrzej anja ayse birgit camille chiara diego dieter dmitri "
    "erik fernando francisco francois francoise giovanni giuseppe ingrid isabelle jacques javier joao johan jurgen "
    "katarzyna katrin krzysztof lars laurent lucia lukas manuel markus marta matteo mehmet monika mustafa nathalie "
    "nicolas pablo paolo petra philippe pieter piotr rafael sabine sergei sergio sven sylvie tomasz ursula uwe "
    "wolfgang mr mrs ms miss dr herr frau mme mlle sr sra"
)
_STREETS = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|close|terrace|square"
_GROUPED = r"[1-9]\d{0,2}(?:[. ]\d{3})+"
_PHONE = r"(?=(?:\D*\d){9,19}\D*$)(?:\+\d|0\d|\(\d+\)|\d+[ .-]\d+[ .-]\d)(?:[ ./-]?[\d()])+(?: ?x\d+)?$"
_PERSONAL_TEXT = re.compile(
    "|".join(
        [
            r"[^\s@]+@[^\s@]+\.[a-z]{2,}",
            rf"^(?!{_GROUPED}-{_GROUPED}$){_PHONE}",  # A band of incomes, as 10.000-19.999, looks much like one.
            r"^[a-z]{2}\d\d ?[a-z\d]{4}(?: ?\d){7}[a-z\d ]*$",  # IBAN.
            r"^\d{1,3}(?:\.\d{1,3}){3}$",  # IP address.
            rf"\b\d+[a-z]?,? (?!wheel )(?:[\w.']+ ){{1,3}}(?:{_STREETS})\b(?:[.,]|$| (?:apt|suite|[nsew]{{1,2}})\b)",
            r"(?:stra(?:ss|ß)e|str\.|weg|gasse|straat|laan|gatan|vej) \d+|^(?:\d+,? )?(?:rue|calle|rua) \w",
        ]
    ),
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(\d\d?) (\D+)")
_URL = re.compile(r"(?:https?://|www\.|(?=[\w.-]+\.[a-z]{2,}/))([^\s/?]+)([/?]\S+)?", re.IGNORECASE)
_SOCIAL_HOST = re.compile(r"(?:^|\.)(?:linkedin|facebook|instagram|twitter|x|xing|github|tiktok)\.com$")
_PROFILE_WORDS = _PEOPLE | _NAME_WORDS | _word_set("people profile u team name")
_PERSONAL_SHARE = 0.3  # Of the different values. The list of given names is short, and other cells may be stand-ins.
_LONGEST_TEXT = 200  # Bounds the work of the patterns.
_SHORTEST_NUMBER, _LONG_NUMBER = 4, 7  # In digits.


def is_personal_text(name: str, examples: Sequence[str], n_values: int) -> bool:
    """Whether a column holds people's names, addresses, or phone or account numbers. ``examples`` are distinct."""

    def share(test: Callable[[str], object]) -> float:
        return float(np.mean([bool(test(text[:_LONGEST_TEXT])) for text in examples]))

    words, examples = english_words(name), _without_numbering(examples)
    if words[-1] in _NAME_WORDS or (words[-1] == "name" and set(words[-2:-1]) & (_PEOPLE | _NAME_PARTS)):
        return True
    if max(share(_PERSONAL_TEXT.search), share(_is_profile_link)) >= _PERSONAL_SHARE:
        return True
    subject = words[-2] if len(words) > 1 and words[-1] == "name" else words[-1]
    is_thing = subject in _THINGS or (subject in _FIRMS and n_values <= MOST_GROUPS)
    if not is_thing and share(_is_full_name) >= _PERSONAL_SHARE:
        return True
    if share(_URL.fullmatch) > 0.5:  # No list tells a surname in a link from any other word.
        return _PAGES.isdisjoint(words) and (n_values > MOST_GROUPS or not _PROFILE_WORDS.isdisjoint(words))
    is_other_name = len(words) > 1 and words[-1] == "name"  # Such as a product's or a country's.
    if is_other_name or not is_called_personal(name):
        return False
    return n_values > MOST_GROUPS or share(_is_given_name) >= _PERSONAL_SHARE or share(_has_long_number) > 0.5


def is_personal_number(name: str, distinct: Values) -> bool:
    """Whether sorted whole numbers are those of customers, accounts or phones."""
    if distinct[0] < 0:
        return False
    words = english_words(name)
    fewest, most = (len(str(int(end))) for end in (distinct[0], distinct[-1]))
    if is_called_personal(name):
        if words[-1] in _NUMBERING:
            return len(distinct) > MOST_GROUPS or fewest >= _SHORTEST_NUMBER
        if len(words) == 1 and len(distinct) > MOST_GROUPS and fewest == most >= _SHORTEST_NUMBER:
            return True
        return fewest >= _LONG_NUMBER
    # No measurement fills the numbers of one length evenly from end to end.
    deciles = np.quantile(distinct.astype(float), np.linspace(0, 1, 10)) / 10.0 ** (most - 1)
    is_even = bool(np.abs(deciles - np.arange(1, 11)).max() < 1)
    return len(distinct) > MOST_GROUPS and fewest == most >= _LONG_NUMBER and is_even


def is_called_personal(name: str) -> bool:
    """As ``customer``, ``account_no`` and ``home_phone`` are, but not ``customer_type`` or ``sales_per_customer``."""
    words = english_words(name)
    *before, last = words[:-1] if len(words) > 1 and words[-1] in _NUMBERING else words
    is_numbered = words[-1] in _NUMBERING
    if last in _PEOPLE | _RECORDS:
        return is_numbered or not before or before in (["sales"], ["account"], ["credit"], ["bank"])
    return last in _CONTACT_WORDS and "per" not in before


def _without_numbering(examples: Sequence[str]) -> Sequence[str]:
    """Different answers under numbers in a row are a scale, although "3 Very close" looks like an address."""
    matches = [match for text in examples if (match := _NUMBERED.fullmatch(text))]
    numbers, answers = sorted(int(match[1]) for match in matches), [match[2] for match in matches]
    is_scale = len(set(answers)) == len(examples) > 1 and numbers == list(range(numbers[0], numbers[-1] + 1))
    return answers if is_scale else examples


def _is_given_name(text: str) -> bool:
    return without_accents(text).casefold().rstrip(".") in _GIVEN_NAMES


def _is_full_name(text: str) -> bool:
    """Two to four words that start with a common given name or a title, perhaps after the surname and a comma."""
    given = text.rpartition(",")[2].split()
    return 2 <= len(text.replace(",", " ").split()) <= 4 and bool(given) and _is_given_name(given[0].partition("-")[0])


def _is_profile_link(text: str) -> bool:
    """A link to someone's page: on a social network, after a word such as "users", or with a given name in it."""
    link = _URL.fullmatch(text.casefold())
    if link is None:
        return False
    host, path = link[1], link[2] or ""
    if path and (_SOCIAL_HOST.search(host) or re.search("/[~@]", path)):
        return True
    *folders, page = re.split("[/?=&]+", path.strip("/"))
    if any(english_words(folder.removesuffix("s"))[-1] in _PROFILE_WORDS for folder in folders):
        return True
    names = (re.split("[-_.+]", part) for part in (page, host.removeprefix("www.").rpartition(".")[0]))
    return any(len(words) > 1 and _is_given_name(words[0]) for words in names)


def _has_long_number(text: str) -> bool:
    return sum(map(str.isdigit, text)) >= _SHORTEST_NUMBER
