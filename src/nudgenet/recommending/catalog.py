"""The items that a recommender knows: their ids, titles and own columns."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from msgspec import Struct

from nudgenet.engine import Inputs, Ragged
from nudgenet.errors import NudgeError, issue, recording_warnings, warn
from nudgenet.features import personal
from nudgenet.features.encoder import Encoder
from nudgenet.features.identifiers import plain_name, sample_texts, unique_share
from nudgenet.features.inference import fit_encoder
from nudgenet.features.tokenizers import separator_of
from nudgenet.io.columns import discover
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical
from nudgenet.parsing.matching import UNKNOWN, Matcher
from nudgenet.phrasing import count_of, did_you_mean
from nudgenet.recommending.ids import as_given, read_ids

_KNOTS = 8  # Along a number's range, each with a vector.
_NUMBER_WEIGHT = 0.5
_FINAL_YEAR = re.compile(r"\(\d{4}\)\s*$")
_LONGEST_TITLE = 150


class Catalog(Struct, frozen=True, dict=True):
    """`ids` are sorted, so that their order tells nothing of any history.

    titles: from the column `title` of the items' table, or none at all
    encoder: of the items' own columns
    """

    ids: tuple[str, ...]
    title: str | None = None
    titles: tuple[str, ...] = ()
    encoder: Encoder | None = None

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.ids)

    @cached_property
    def _given(self) -> dict[bool, np.ndarray]:
        return {}

    @property
    def n_features(self) -> int:
        if not self.encoder:
            return 0
        scaler = self.encoder.scaler
        return self.encoder.n_codes + scaler.n_numbers + scaler.n_curves * _KNOTS

    def find(self, keys: Categorical) -> np.ndarray:
        """Each row's item, or -1."""
        return keys.per_row(list(map(self._matcher.index_of, keys.values)), UNKNOWN, np.int64)

    def find_one(self, item: Any) -> int:
        """By its id, or else by a title that no other has."""
        if (index := self._matcher.index_of(item)) != UNKNOWN:
            return index
        wanted = str(item).strip().casefold()
        found = [index for index, each in enumerate(self.titles) if each.casefold() == wanted]
        if not found and isinstance(item, str) and not _FINAL_YEAR.search(item):
            words = _title_words(item)
            found = [
                index
                for index, each in enumerate(self.titles)
                if words and _title_words(each) == words
            ]
        if len(found) == 1:
            return found[0]
        if found:
            listed = ", ".join(self.ids[index] for index in found[:10])
            problem = f"{len(found):,} items have the title {item!r}. Their ids are {listed}."
            raise NudgeError(problem, cause="ambiguous item")
        hint = did_you_mean(wanted, self.titles) if isinstance(item, str) else ""
        raise NudgeError(f"The recommender knows no item {item!r}.{hint}", cause="unknown item")

    def as_given(self, is_text: bool) -> np.ndarray:
        if is_text not in self._given:
            self._given[is_text] = as_given(self.ids, is_text)
        return self._given[is_text]

    def name_of(self, item: int) -> str:
        return (self.titles[item] if self.titles else "") or self.ids[item]

    def with_items(self, ids: Sequence[str], table: Table, rows: np.ndarray) -> "Catalog":
        """With new items after its own, which these rows of a table describe."""
        titles = _titles(table, self.title, rows) if self.title else ()
        return Catalog((*self.ids, *ids), self.title, self.titles + titles, self.encoder)

    def features(self, table: Table, rows: np.ndarray) -> Ragged:
        """Of the items in these rows. A row of -1 is an item that the table does not describe."""
        if not self.encoder:
            return Ragged.empty(len(rows))
        cells = [own[rows[rows >= 0]] for own in self.encoder.read(table)]
        inputs = self.encoder.encode_cells(cells, int(np.count_nonzero(rows >= 0)))
        described = _as_features(self.encoder, inputs)
        counts = np.zeros(len(rows), int)
        counts[rows >= 0] = described.counts
        return Ragged.of(counts, described.columns, described.values)


def _as_features(encoder: Encoder, inputs: Inputs) -> Ragged:
    """Codes, numbers, and a blend of two knots for each position. Each column counts alike."""
    numbers, positions, codes = inputs
    weights = (codes >= 0).astype(np.float32)
    for indices in encoder.indices:
        own = weights[:, indices.slots.start : indices.slots.stop]
        own /= np.sqrt(own.sum(axis=1, keepdims=True).clip(1))
    first_knot = encoder.n_codes + numbers.shape[1] + _KNOTS * np.arange(positions.shape[1])
    along = positions.clip(0, 1) * (_KNOTS - 1)
    below = np.minimum(along.astype(np.int32), _KNOTS - 2)
    own_rows = np.broadcast_to(encoder.n_codes + np.arange(numbers.shape[1]), numbers.shape)
    columns = np.hstack([codes, own_rows, first_knot + below, first_knot + below + 1], dtype="i4")
    blend = (along - below).astype(np.float32)
    values = np.hstack([weights, numbers * _NUMBER_WEIGHT, 1 - blend, blend], dtype="f4")
    values /= len(encoder.columns) ** 0.5
    is_kept = values != 0
    return Ragged.of(is_kept.sum(axis=1), columns[is_kept], values[is_kept])


def _titles(table: Table, name: str, rows: np.ndarray) -> tuple[str, ...]:
    if not table.names_like(name):
        return ("",) * len(rows)
    titles = read_ids(table, name).keys
    return tuple(np.append(titles.per_row(titles.values, "", object), "")[rows])


def _title_column(table: Table, names: Sequence[str]) -> str | None:
    """Short text that tells the items apart, unless it names people."""
    for name in sorted(names, key=lambda name: plain_name(name) not in ("title", "name")):
        cells = discover(table, name)[0]
        if not isinstance(cells, Categorical) or not cells.values or unique_share(cells) < 0.8:
            continue
        texts = sample_texts(cells)
        is_personal = personal.names_or_addresses(name, cells) or personal.contact_details(
            name, cells, partial(table.cells, name)
        )
        if not (is_personal or separator_of(texts) or max(map(len, texts)) > _LONGEST_TITLE):
            return name
    return None


def item_rows(table: Table, item: str) -> tuple[list[str], np.ndarray]:
    """The distinct ids in a table of items, and the first row of each."""
    try:
        keys = read_ids(table, item).keys
    except NudgeError as error:
        raise error.reworded(f"The items need their ids too. {error.problem}") from None
    codes, rows = np.unique(keys.codes, return_index=True)
    codes, rows = codes[codes >= 0], rows[codes >= 0]
    return [keys.values[code] for code in codes.tolist()], rows


def fit_catalog(
    chosen: Sequence[str], table: Table | None, item: str, ignore: Sequence[str], kinds: Mapping
) -> tuple[Catalog, Ragged]:
    """The items that were chosen or are in the table, and their features."""
    if table is None:
        return Catalog(tuple(sorted(chosen))), Ragged.empty(len(chosen))
    listed, first_rows = item_rows(table, item)
    matcher, row_of = Matcher(chosen), dict.fromkeys(chosen, -1)
    exact = set(listed)
    for key, row in zip(listed, first_rows.tolist(), strict=True):
        index = matcher.index_of(key)
        row_of[key if index == UNKNOWN or chosen[index] in exact else chosen[index]] = row
    ids = tuple(sorted(row_of))
    rows = np.array([row_of[key] for key in ids])
    _check_coverage(item, chosen, [key for key in chosen if row_of[key] < 0])
    if n_unused := table.n_rows - len(listed):
        warn(
            f"Left out {count_of(n_unused, 'row')} of the items, whose {item!r} is blank or "
            "repeats an earlier row's.",
            cause="repeated item",
            column=item,
            counts_rows=True,
        )

    left_out = set(map(table.find, (item, *ignore)))
    names = [name for name in table.names if name not in left_out]
    title = _title_column(table, names)
    with recording_warnings() as held:
        own_kinds = {table.find(name): kind for name, kind in kinds.items()}
        encoder = fit_encoder(table, names, own_kinds, first_rows)[0]
    for warning in held:
        if warning.column != title or warning.cause != "left out":
            issue(warning)
    titles = _titles(table, title, rows) if title else ()
    catalog = Catalog(ids, title, titles, encoder if encoder.columns else None)
    with recording_warnings():  # Fitting has just given them.
        return catalog, catalog.features(table, rows)


def _check_coverage(item: str, chosen: Sequence[str], undescribed: Sequence[str]) -> None:
    if len(undescribed) == len(chosen):
        raise NudgeError(
            f"None of the history's items, such as {chosen[0]!r}, is in the table of items.",
            f"Check that both write {item!r} the same way.",
            cause="items do not match",
            column=item,
        )
    if undescribed:
        warn(
            f"The table of items lacks {len(undescribed):,} of the {len(chosen):,} that were "
            f"chosen, such as {undescribed[0]!r}. They are known by who chose them alone.",
            cause="undescribed items",
            column=item,
            counts_rows=True,
        )


def _title_words(title: str) -> list[str]:
    """The same for "The Godfather" as for a catalogue's "Godfather, The (1972)"."""
    undated = _FINAL_YEAR.sub("", title).casefold()
    name, _, article = undated.rpartition(",")
    return re.findall(r"\w+", f"{article} {name}" if len(article.split()) == 1 else undated)
