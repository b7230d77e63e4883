"""The words for months, days, units and large numbers in common languages, from Unicode's CLDR.

Loading them takes a few tenths of a second, so callers try English first.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

Meaning = TypeVar("Meaning")

ENGLISH = ("en",)
COMMON = (
    *("en_GB", "de", "de_AT", "fr", "es", "it", "pt", "nl", "pl", "cs", "sv", "da", "nb", "fi"),
    *("hu", "ro", "el", "tr", "ru", "uk", "id", "hi", "ar", "ja", "zh", "ko", "sk", "bg"),
)
_FOR_THEIR_MONEY = ("ms", "en_ZA", "en_KE", "en_UG", "en_TZ", "es_PE", "es_BO")
_INFORMAL_MONEY = {"tk": {"BDT"}, "dh": {"AED", "MAD"}, "dhs": {"AED", "MAD"}, "sfr": {"CHF"}}


def bare(word: str) -> str:
    """In lower case, without accents, dots or spaces."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(each for each in letters if each not in ". " and not unicodedata.combining(each))


def _locales(languages: Iterable[str]) -> Iterator[Any]:
    from babel import Locale

    return map(Locale.parse, languages)


def _unambiguous(pairs: Iterable[tuple[str, Meaning]]) -> dict[str, Meaning]:
    meanings: dict[str, set[Meaning]] = {}
    for word, meaning in pairs:
        meanings.setdefault(bare(word), set()).add(meaning)
    return {word: own.pop() for word, own in meanings.items() if len(own) == 1}


def _calendar_names(names: Any) -> Iterator[tuple[str, int]]:
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for number, name in names[context][width].items():
                yield from ((name[:length], number) for length in (3, 4, None))


@cache
def months(languages: tuple[str, ...]) -> dict[str, int]:
    return _unambiguous(
        pair for locale in _locales(languages) for pair in _calendar_names(locale.months)
    ) | ({} if languages == ENGLISH else {"mrz": 3} | months(ENGLISH))  # Excel's German March.


@cache
def weekdays(languages: tuple[str, ...]) -> set[str]:
    names = (name for locale in _locales(languages) for name, _ in _calendar_names(locale.days))
    return {bare(name).partition("-")[0] for name in names} | {"thurs"}


@cache
def powers() -> dict[str, int]:
    """The power of ten for which a word such as Mio. or tys. stands."""
    return _unambiguous(
        (word, len(size) - form.pattern.count("0"))
        for locale in _locales(COMMON)
        for by_plural in locale.compact_decimal_formats.values()
        for forms in by_plural.values()
        for size, form in forms.items()
        if "0" in form.pattern and (word := form.pattern.replace("'", "").strip("0\xa0 "))
    )


@cache
def currencies() -> dict[str, set[str]]:
    """The ISO codes for which a code, or a symbol such as kr, can stand. In lower case."""
    codes = dict(_INFORMAL_MONEY)
    for locale in _locales(ENGLISH + COMMON + _FOR_THEIR_MONEY):
        for code, symbol in locale.currency_symbols.items():
            for word in (code, symbol):
                codes.setdefault(word.rstrip(".").lower(), set()).add(code)
    return codes


def unit_names(unit: str) -> Iterator[str]:
    """For one of CLDR's units, such as mass-kilogram."""
    for locale in _locales(COMMON):
        names = locale.unit_display_names.get(unit, {})
        yield from (names[width] for width in ("long", "short") if width in names)
