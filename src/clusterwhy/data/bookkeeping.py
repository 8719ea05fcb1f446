"""Columns of a survey that are no answers: what the survey tool recorded, and weights. They form no clusters."""

import re
from collections.abc import Sequence

import numpy as np

from ..support.arrays import Values
from .column import Column
from .headings import name_words
from .table import Table

# Each pattern is matched against a name's words, joined without spaces.
_RESPONSE_KEY = re.compile(r"(response|respondent|collector|submission|interview)(id|number|no)")
_EVENT = "(start|end|finish|submit|submission|completion|recorded|created|modified|lastmodified|interview|response)"
_MOMENT = re.compile(
    rf"{_EVENT}(ed|ted)?(date|time|datetime|at|on)?(utc)?|(date|time)({_EVENT}(ed|ted)?|stamp|lastaction)(utc)?|date"
)
_RECORD = re.compile(
    r"(interview|survey|response|total|completion)?(duration|timetaken|timespent)((in)?(sec|seconds|min|minutes))?"
    r"|(interview|survey|response|completion)(time|length)|loi|timetocomplete|progress|finished|lastpage"
    r"|(location|geo|gps)?(latitude|longitude|accuracy)|locationaccuracy|ip(address|addr)?|collectorid"
    r"|distributionchannel|(user|start)language|.*recaptchascore|.*(firstclick|lastclick|pagesubmit|clickcount)"
)
_FEWEST_SCALES = 3  # Columns on a scale that make a table a survey.
_FEWEST_RECORDS = 2  # Beside a key of responses, so many recorded columns make it an export.

_WEIGHT = "(weight|weights|wt|wgt|wght)"
_SURVEY_WEIGHT = re.compile(
    rf"(survey|sampling|design|respondent|case|rim|raked|raking|poststrat\w*|population|pop|p|psp|an|fnl){_WEIGHT}"
    r"|wtfinl|wtssall|wtssps|wt(int|mec)yr|perwt|hhwt|pwgtp"
)
_ANY_WEIGHT = re.compile(rf"{_WEIGHT}\w*|\w*{_WEIGHT}")
# Weights are scaled to a mean of one, which dropping some rows moves a little. Few things weigh just that on average.
_MEAN_SLACK = 0.05


def find_bookkeeping(table: Table, all_names: Sequence[str]) -> list[str]:
    """The times, durations, places and progress in a survey's export. In other tables these are what rows are about."""
    found = [column.name for column in table.columns if _is_recorded(column)]
    keys = [_key(name) for name in all_names]
    n_records = sum(bool(_MOMENT.fullmatch(key) or _RECORD.fullmatch(key)) for key in keys)
    is_export = any(map(_RESPONSE_KEY.fullmatch, keys)) and n_records >= _FEWEST_RECORDS
    has_scales = sum(column.n_steps > 0 for column in table.columns) >= max(_FEWEST_SCALES, len(table.columns) / 4)
    return found if is_export or has_scales else []


def find_weights(table: Table) -> list[str]:
    """The columns that look like survey weights, and not like what a person or a parcel weighs."""
    return [column.name for column in table.columns if _is_weight(column, table[column])]


def _key(name: str) -> str:
    return "".join(name_words(name))


def _is_recorded(column: Column) -> bool:
    if column.kind == "date" or column.clock == "time":
        return bool(_MOMENT.fullmatch(_key(column.name)))
    return not column.n_steps and bool(_RECORD.fullmatch(_key(column.name)))


def _is_weight(column: Column, values: Values) -> bool:
    key = _key(column.name)
    is_named = bool(_SURVEY_WEIGHT.fullmatch(key))
    if column.kind != "number" or column.unit or not (is_named or _ANY_WEIGHT.fullmatch(key)):
        return False
    values = values.astype(float)
    if np.nanmin(values) < 0:
        return False
    return is_named or (not column.whole and abs(float(np.nanmean(values)) - 1) <= _MEAN_SLACK)
