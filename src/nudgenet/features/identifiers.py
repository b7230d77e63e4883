"""Telling codes, row numbers and identifiers from measurements."""

import re
from collections import Counter
from functools import lru_cache

import numpy as np

from nudgenet.parsing.cells import Categorical

_TEXT_SAMPLE = 500
_THINGS = (
    "user|customer|client|member|account|patient|student|employee|person|player|team|item|"
    "product|movie|film|book|song|store|shop|seller|vendor|region|district|county|department|"
    "subject|participant|school|site|station|hospital|firm|company"
)
# Whole numbers do not show whether they measure or label, so the column's name must say.
_NAMES_A_CODE = re.compile(
    rf"(.* )?(id|sku|isbn|fips|zip|(zip|post|postal|bar)code|(?<!of )code)|id .*"
    rf"|({_THINGS})( ?(id|key|no|nr|number))?"
)
_NAMES_A_ROW = re.compile(
    r"|unnamed 0|(row|record|serial|case|order|invoice|ticket|s|sr|sl)? ?(no|nr|num|number|index)"
    r"|row|row ?names?|record|key|idx"
)
# Too loose to leave a column out, but enough to say nothing of one that is left out.
_NAMES_AN_IDENTIFIER = re.compile(
    r"(.* )?(\w*id|no|nr|num|number|index|key|ref|reference|serial|seq|sequence|counter|instant"
    r"|obs|observation|sample|case|entry|line|order|invoice|ticket|transaction|respondent"
    r"|address|street|title|name|url)"
    r"|(unnamed|column|level) \d+"
)
_NAMES_A_MEASURE = re.compile(r"[a-z] ?\d*|.*(time|day|week|month|quarter|year|period|step|age).*")
_NAMES_FREE_TEXT = re.compile(
    r"(.* )?(comment|review|description|feedback|message|remark|note|summary|complaint|text)s?"
)
# With each run of digits as 0: a number and then something else, or a decimal anywhere.
_QUANTITY_SHAPE = re.compile(r"\W*0[^0-].*|.*0[.,]0.*")


@lru_cache(4096)
def plain_name(name: str) -> str:
    """`userId`, `USER_ID` and `User ID` are all `user id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_whole(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    return bool(np.all(known == np.floor(known)))


def names_a_code(name: str) -> bool:
    return bool(_NAMES_A_CODE.fullmatch(plain_name(name)))


def names_an_identifier(name: str) -> bool:
    patterns = (_NAMES_A_CODE, _NAMES_A_ROW, _NAMES_AN_IDENTIFIER)
    return any(pattern.fullmatch(plain_name(name)) for pattern in patterns)


def is_code(name: str, values: np.ndarray) -> bool:
    return names_a_code(name) and is_whole(values)


def numbers_the_rows(name: str, values: np.ndarray) -> bool:
    """Whether it counts the rows off, or is named as if it once did."""
    if _NAMES_A_ROW.fullmatch(plain := plain_name(name)):
        return is_whole(values) and len(np.unique(values)) == len(values)
    counts_off = len(values) >= 30 and values[0] in (0, 1) and values[1] == values[0] + 1
    counts_off = counts_off and np.array_equal(values, values[0] + np.arange(len(values)))
    return counts_off and not _NAMES_A_MEASURE.fullmatch(plain)


def unique_share(cells: Categorical) -> float:
    """Of the cells that are not gaps, those whose value occurs once."""
    counts = cells.counts()
    return np.count_nonzero(counts == 1) / counts.sum()


def sample_texts(cells: Categorical) -> list[str]:
    """Distinct values, evenly spaced."""
    return [str(value) for value in cells.values[:: len(cells.values) // _TEXT_SAMPLE + 1]]


def likely_kind(name: str, cells: Categorical) -> str | None:
    """The kind of data that values which hardly repeat may be, if they may be no identifiers."""
    if names_an_identifier(name):
        return None
    texts = sample_texts(cells)
    if _NAMES_FREE_TEXT.fullmatch(plain_name(name)):
        return "text"
    shapes = Counter(re.sub(r"\d+", "0", text[:80]) for text in texts).most_common(5)
    n_quantities = sum(count for shape, count in shapes if _QUANTITY_SHAPE.fullmatch(shape))
    return "number" if n_quantities > len(texts) / 2 else None
