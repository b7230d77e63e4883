"""How a delimited file is written, from its first lines.

`csv.Sniffer` is misled by titles and decimal commas, and Polars must be told the separator.
"""

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from nudgenet.errors import NudgeError, warn
from nudgenet.io import grid
from nudgenet.io.header import HEAD_ROWS, Header, Row, could_be_names, filled, find_header
from nudgenet.parsing.numbers import is_number, read_number

HEAD_BYTES = 8 * 2**20
_SEPARATORS = "\t;,| "  # The first wins a tie: a comma is the likelier to be part of a value.
_ESCAPED_QUOTE = re.compile(r'\\"\w')  # As R and MySQL write one.
_OTHER_FORMAT = re.compile(
    rb"(?i).*?[\0-\x08]|.{1,3}PNG\r\n\x1a|\s*(%PDF|\{\\rtf|<(\?xml|!doctype|html|table|stata_dta))"
)


@dataclass(frozen=True)
class Dialect:
    source: str
    separator: str
    is_loose: bool  # It has padded fields, escaped quotes or the line ends of old Macs.
    header: Header
    n_header_lines: int
    n_fields: int  # The header's, give or take separators at the ends of lines.


def not_a_table(source: str, reason: str = "it is in no format that nudgenet reads") -> NudgeError:
    return NudgeError(
        f"{source} is not a table: {reason}.",
        "Export the table as CSV, xlsx or Parquet from the program that holds it.",
        cause="not a table",
    )


def refuse_other_formats(start: bytes, source: str) -> None:
    if re.match(rb"\0?([ -~]\0){4}", start):
        problem = f"{source} has a zero byte beside each letter, as UTF-16 has."
        remedy = "Name its encoding with the option encoding, such as 'utf-16-le'."
        raise NudgeError(problem, remedy, options={"encoding": None}, cause="encoding")
    if _OTHER_FORMAT.match(start, 0, 10_000):
        raise not_a_table(source)


def lines_of(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), "utf-8", errors="replace", newline="")


def rows_of(lines: Sequence[str], separator: str) -> dict[int, list[str]]:
    """A lenient look at a few lines. Each row is keyed by the line on which it ends."""
    lines = [line.replace('\\"', '""') if _ESCAPED_QUOTE.search(line) else line for line in lines]
    trimmed = map(str.strip, lines) if separator == " " else lines
    reader, rows = csv.reader(trimmed, delimiter=separator, skipinitialspace=True), {}
    with suppress(csv.Error):  # A very long cell ends the look. Polars has no such limit.
        for row in reader:
            rows[reader.line_num] = row
    return rows


def _usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of fields above 1, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _choose_separator(lines: Sequence[str]) -> str:
    first = next((line for line in lines if line.strip()), "")
    if declared := re.fullmatch(r'"?sep=([\t;,|])"?\s*', first):
        return declared[1]

    def fit(separator: str) -> float:
        """How many rows it splits evenly, and what share they are. The header counts for more."""
        rows = [row for row in rows_of(lines, separator).values() if row]
        width, n_rows = _usual_width(rows)
        # A bar more often joins tags, so it must be in the very first line.
        if width == 1 or (separator == "|" and separator not in first):
            return 0
        score = n_rows**2 / len(rows)
        if separator == " ":
            # It more often parts words, so it must part quotes or numbers, and not as in 12 kg.
            is_even = n_rows >= 0.8 * (len(rows) - 1) and separator in first.strip()
            is_header = len(rows[0]) == width and set(first) & set(_SEPARATORS) == {" "}
            is_parting = '" "' in first or any(map(is_number, itertools.chain(*rows[-5:])))
            # No column of phrases has three words in every row.
            is_parting |= is_header and width > 2 and n_rows == len(rows) > 3
            is_parting &= any(math.isnan(read_number(line)[0]) for line in filled(lines)[1:])
            return (score + 2 * is_header) * (is_even and is_parting)
        start = next(row for row in rows if len(row) >= width)
        return score + 2 * (separator in first or could_be_names(start))

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if not fits[best]:
        return ","
    # One name above 1,5 and 2,25 is a single column with decimal commas.
    cells = filled(lines)[1:]
    is_lone_column = best not in first and all(re.fullmatch(r"-?\d+(,\d+)?", x) for x in cells)
    return ";" if is_lone_column else best


def _is_prose(rows: Sequence[Row]) -> bool:
    """Cells of several words, in rows that differ in length or that no short name heads."""
    cells = [cell for row in rows for cell in filled(row)]
    n_words = sum(len(cell.split()) for cell in cells)
    if n_words <= 3 * len(cells) or 5 * sum(map(is_number, cells)) > len(cells):
        return False
    if len({len(row) for row in rows}) > 1:
        is_headed = len(rows[0]) == max(map(len, rows)) and len(cells[0].split()) <= 3
        return not is_headed and _usual_width(rows)[1] < 0.7 * (len(rows) - 1)
    return len(cells[0].split()) > 3 and rows[0][-1].rstrip().endswith((".", "!"))


def _has_row_names(first_line: str, rows: Sequence[Row], separator: str, source: str) -> bool:
    """R starts each row with its name, and gives that column none."""
    names, *body = [row for row in rows if row] or [[]]
    if len(names) < 2 or filled(names) != names or not could_be_names(names):
        return False
    if {len(row) for row in body} != {len(names) + 1} or not filled([row[-1] for row in body]):
        return False
    has_numbers = [any(map(is_number, row)) for row in body]
    if len({row[0] for row in body}) < len(body) or has_numbers[0] < any(has_numbers):
        return False  # The first line may be a title.
    if first_line.startswith('"') or separator == ",":
        return first_line.startswith('"')  # Or the extra field may follow a decimal comma.
    problem = f"{source} has one name too few, so its first column was taken to name the rows."
    warn(problem, "If another column lacks its name, add it.", cause="row names")
    return True


def find_dialect(text: bytes, source: str) -> Dialect:
    """From a file's first bytes, in UTF-8."""
    refuse_other_formats(text, source)
    lines = list(itertools.islice(lines_of(text[:HEAD_BYTES]), HEAD_ROWS))
    if len(text) > HEAD_BYTES and 1 < len(lines) < HEAD_ROWS:
        lines.pop()  # It was cut short.
    head = "".join(lines)
    separator = _choose_separator(lines)
    by_line = rows_of(lines, separator)
    rows = list(by_line.values())
    if lines and not rows:
        raise not_a_table(source, "its first line is too long to hold names")
    grid.check_width(max(map(len, rows), default=0), source)
    if _is_prose([row for row in rows if filled(row)]):
        raise not_a_table(source, "it reads as prose, with no row of names and no even columns")
    if rows and _has_row_names(lines[0], rows, separator, source):
        rows[0].insert(0, "")
    header = find_header(rows, source)
    names, body = header.names, [row for row in rows[header.n_rows :] if filled(row)]
    n_fields = _usual_width(body)[0]
    is_consistent = all(len(row) != len(names) for row in body)
    if not (body and is_consistent and set(names[n_fields:]) <= set(header.unnamed)):
        n_fields = len(names)
    mark = re.escape(separator)
    is_loose = separator == " " or re.search(rf'{mark} +"[^"\r\n{mark}]|\r(?!\n)', head)
    is_loose = is_loose or _ESCAPED_QUOTE.search(head)
    n_header_lines = [0, *by_line][header.n_rows]
    return Dialect(source, separator, bool(is_loose), header, n_header_lines, n_fields)
