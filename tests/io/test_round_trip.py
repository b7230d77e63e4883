"""A table written in any dialect reads back equal."""

import csv
import gzip
import io
import random
import re
import warnings
from collections import Counter
from datetime import datetime

from hypothesis import given, settings
from hypothesis import strategies as st

import nudgenet
from nudgenet.io.tables import open_table

DAYS = {
    "%Y-%m-%d": None,
    "%d %b %Y": None,
    "%B %d, %Y": None,
    "%d/%m/%Y": True,
    "%d.%m.%Y": True,
    "%m/%d/%Y": False,
}
# It starts and ends with a letter that no number, gap or answer does.
words = st.text('ab é€,;|\t"\n', max_size=8).map("w{}w".format)
cents = st.integers(-(10**11), 10**11).map(lambda number: number / 100)
days = st.dates(datetime(1900, 1, 1).date()).map(lambda day: datetime(*day.timetuple()[:3]))
codes = st.integers(0, 9999).map("{:05}".format)
rows = st.tuples(
    st.integers(-(10**9), 10**9), *(st.none() | each for each in (words, cents, days, codes))
)
dialects = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t"),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ",")]),
        "money": st.sampled_from(["{}", "${}", "{} €"]),
        "day": st.sampled_from(list(DAYS)),
        "gap": st.sampled_from(["", "NA", "n/a", "NULL", "#N/A"]),
        "title": st.sampled_from([[], [["Report"], []], [["Made", "2024-01-31"], [""] * 5]]),
        "margin": st.sampled_from([[], [""]]),
        "is_gzipped": st.booleans(),
        "repeats": st.sampled_from([1, 1, 1, 500]),
    }
)


def written(table, dialect):
    marks = str.maketrans(dict(zip(",.", dialect["marks"], strict=True)))
    spellers = [
        lambda count: f"{count:,}".translate(marks),
        str,
        lambda cost: dialect["money"].format(f"{cost:,.2f}".translate(marks)),
        lambda day: day.strftime(dialect["day"]),
        str,
    ]
    body = [
        [
            dialect["gap"] if value is None else spell(value)
            for spell, value in zip(spellers, row, strict=True)
        ]
        for row in table
    ]
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=dialect["separator"],
        lineterminator=dialect["line_end"],
        quoting=dialect["quoting"],
    )
    writer.writerows(dialect["title"])
    names = ["count", "word", "cost, net", "day", "code"]
    writer.writerows(row + dialect["margin"] for row in [names, *body])
    data = text.getvalue().encode(dialect["encoding"])
    return gzip.compress(data) if dialect["is_gzipped"] else data


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(rows, min_size=1, max_size=6), dialects)
def test_any_dialect_reads_back_equal(tmp_path_factory, table, dialect):
    table, path = table * dialect["repeats"], tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes(written(table, dialect))
    settling = {"decimal": dialect["marks"][1], "day_first": DAYS[dialect["day"]]}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*far from its other values")
        assert nudgenet.read(path, **settling).rows() == table
        if dialect["separator"] != "," or dialect["marks"][1] == ".":
            try:
                assert nudgenet.read(path).rows() == table
            except nudgenet.NudgeError as error:
                assert "can be read in two ways" in str(error)  # noqa: PT017


PIECES = [*'a1,,,;\t"\n\r {}[]:.-/%$é\0', '","', "Total", "01", "2024"]


def scribbles(longest):
    rng = random.Random(0)
    return ["".join(rng.choices(PIECES, k=rng.randint(1, longest))) for _ in range(300)]


def test_any_text_is_read_or_refused(save):
    """Python's csv module is the judge: where it finds even rows, so must we, and the same."""
    outcomes = Counter()
    for scribble in scribbles(5):
        text = "name,note\n" + "x,y\n" * 30 + f"w{scribble}w\n" + "x,y\n" * 3
        try:
            rows = list(csv.reader(io.StringIO(text, newline=None), strict=True))[1:]
        except csv.Error:
            rows = [[]]
        try:
            with warnings.catch_warnings(action="ignore"):
                read = open_table(save(text)).frame.fill_null("").rows()
        except nudgenet.NudgeError as error:
            read = str(error)
        if all(len(row) == 2 for row in rows):
            assert read == list(map(tuple, rows)), repr(scribble)
            outcomes["even"] += 1
        elif isinstance(read, str):
            assert re.search(r"line 3[2-6],", read), repr(scribble)
            outcomes["refused"] += 1
        else:
            assert read.count(("x", "y")) == 33, repr(scribble)
    assert min(outcomes["even"], outcomes["refused"]) >= 50


def test_scribbles_never_crash_the_reader(save):
    n_read = 0
    for scribble in scribbles(40):
        try:
            with warnings.catch_warnings(action="ignore"):
                assert nudgenet.read(save(scribble)).height <= len(scribble.splitlines())
            n_read += 1
        except nudgenet.NudgeError:
            assert re.search(r'[\n\r\0"\[{]', scribble) or not scribble.strip(" \t,;")
    assert n_read >= 50
