"""What a column's name says of the times in it. Names are given as `plain_name` writes them."""

import re

# These date a person or a thing, which may be of any age when its row is written.
_DATES_A_THING = re.compile(
    r"birth|born|\bdob\b|\byob\b|built|\bblt\b|build|construct|reno|remod|found|establish|model"
    r"|manufact|vintage|graduat|expir|death|died|geb(urt|oren)|bau|naissance|nacimiento|nascita"
)
_YEAR = re.compile(r"\b(year|yr|fy|season|\w*jahr|ann[eé]e|a[nñ]o|anno|jaar|[aå]r|rok)\b")
_PART_OF_A_DATE = re.compile(
    r"((sale|order|transaction|invoice|purchase|visit|event|arrival|date|calendar) )?"
    r"(year|yr|season|quarter|qtr|month|mnth|mo|week|weekday|dow|day of (the )?(week|month|year))"
    r"( sold)?"
)


def is_part_of_a_date(name: str) -> bool:
    return bool(_PART_OF_A_DATE.fullmatch(name))


def dates_a_thing(name: str) -> bool:
    return bool(_DATES_A_THING.search(name))


def holds_years(name: str, low: float, high: float) -> bool:
    return bool(_YEAR.search(name)) and (1800 <= low < high <= 2200 or name == "year")
