"""A column of labels, with its gaps found, and yes, no and codes written in one way."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from nudgenet.parsing import locales, markers
from nudgenet.parsing.cells import Categorical, key_of, trimmed
from nudgenet.parsing.formats import ColumnFormat
from nudgenet.parsing.markers import GAPS, TRUTHS, folded
from nudgenet.parsing.series import Text
from nudgenet.parsing.units import CURRENCY, ROUGHLY, currency_codes, is_english

_LONGEST_EXACT = 15  # A float holds this many digits.
_LEADING_ZERO = re.compile(r"\s*0\d+\s*")
_PROPER_NAME = re.compile(r"\d+ ([A-Z][a-z]+(?: [A-Z][a-z]+)+)")
_PREFIXED = re.compile(
    rf"(?!(?:{CURRENCY}|{ROUGHLY})[-\d ])([^\W\d_]+/?)([-.: ]*)(\d(?:[\d.,]| \d\d\d\b)*)"
)


def _is_digit_codes(text: Text, sample: Sequence[str]) -> bool:
    """Digits that lose something as numbers: a leading zero, or the end of a long identifier."""
    lengths = sorted(len(value) for value in sample if value.isdigit())
    if 2 * len(lengths) <= len(sample) or any(re.search(r"\d[.,]\d", value) for value in sample):
        return False
    if lengths[len(lengths) // 2] > _LONGEST_EXACT:
        return True
    if isinstance(text, Categorical):
        return any(type(value) is str and _LEADING_ZERO.fullmatch(value) for value in text.values)
    zeros = text.filter(text.str.starts_with("0") | text.str.starts_with(" "))
    return bool(zeros.str.contains(f"^{_LEADING_ZERO.pattern}$").any())


def _is_prefixed_codes(sample: Sequence[str]) -> bool:
    """Such as A1, Room 12 and AB-10, but not RM 450 or Tk 1,200."""
    parts = [match.groups() for value in sample if (match := _PREFIXED.fullmatch(value))]
    if 2 * len(parts) <= len(sample):
        return False
    words, joints, numbers = map(set, zip(*parts, strict=True))
    if "-" in joints or max(map(len, words)) > 4:
        return True
    if any(re.search(r"\d[., ]\d{3}[.,]\d|\d,\d{3}$", number) for number in numbers):
        return False
    if joints <= {" ", ". "} and all(re.fullmatch(r"\d\d+[.,]\d\d", each) for each in numbers):
        return False  # Cents.
    is_serial = joints == {""} and (min(map(len, words)) == 1 or len(set(map(len, numbers))) == 1)
    return is_serial or len(words) > 3 or not all(map(currency_codes, words))


def _is_phrases(sample: Sequence[str]) -> bool:
    """Such as 12 Oak St or 2Story. The words beside a column's numbers are few, or are units."""
    names = [match[1] for value in sample if (match := _PROPER_NAME.fullmatch(value))]
    n_names = sum(not (is_english(each) or is_english(each.split()[0])) for each in names)
    if 2 * n_names > len(sample):
        return True
    found = {each for value in sample for each in re.findall(r"(\d?)([A-Za-z]{3,})", value)}
    digit_before = {word: digit for digit, word in sorted(found) if not is_english(word)}
    return len(digit_before) > max(3, len(sample) / 2) or sum(map(bool, digit_before.values())) > 1


def is_codes(text: Text, sample: Sequence[Any], form: str) -> bool:
    """Whether a column is of labels, although they could be read in this form."""
    texts = [str(value).strip() for value in sample]
    if form == "numbers":
        if _is_digit_codes(text, texts):
            return True
        with_digits = [each for each in texts if re.search(r"\d", each)]
        has_letters = re.search(r"[^\W\d]", "".join(texts))
        return bool(has_letters) and (_is_phrases(with_digits) or _is_prefixed_codes(with_digits))
    # Set-10 and Set-11 are hardly two Septembers in Italian.
    word, *others = {re.sub(r"-\d\d$", "", each) for each in texts}
    return not others and word.isalpha() and word.lower() not in locales.months(locales.ENGLISH)


def _trimmed(labels: Categorical) -> Categorical:
    return labels.renamed([trimmed(each) if type(each) is str else each for each in labels.values])


def _standardised(labels: Categorical, known: ColumnFormat) -> Categorical:
    def standard(value: Any) -> Any:
        if type(value) is str and value.lower() in GAPS and value not in known.not_missing:
            return None
        if known.missing and key_of(value) in known.missing:
            return None
        if known.no_and_yes and (answer := TRUTHS.get(folded(value))) is not None:
            return known.no_and_yes[answer]
        if known.n_digits and key_of(value).isdigit():
            return key_of(value).zfill(known.n_digits)
        return value

    is_plain = not (known.missing or known.no_and_yes or known.n_digits)
    if is_plain and GAPS.isdisjoint(map(str.lower, map(str, labels.values))):
        return labels
    return labels.renamed(list(map(standard, labels.values)))


def read_labels(labels: Categorical, known: ColumnFormat) -> Categorical:
    return _standardised(_trimmed(labels), known)


def infer_labels(labels: Categorical, declared: ColumnFormat) -> tuple[Categorical, ColumnFormat]:
    labels = _trimmed(labels)
    found = replace(declared, not_missing=markers.gap_words_in_use(labels.values))
    labels = _standardised(labels, found)
    if no_and_yes := markers.no_and_yes(labels.values):
        found = replace(found, no_and_yes=no_and_yes)
        return _standardised(labels, found), found
    if all(type(value) is str and value.isdigit() for value in labels.values):
        lengths = set(map(len, labels.values))
        if len(lengths) == 1 and any(map(_LEADING_ZERO.fullmatch, labels.values)):
            found = replace(found, n_digits=lengths.pop())
    return labels, found
