"""From a table with a row for each choice, to a row of items for each user."""

import logging
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from nudgenet.data.roles import split_keys
from nudgenet.engine import Ragged
from nudgenet.errors import warn
from nudgenet.io.columns import ColumnFormat
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical
from nudgenet.phrasing import count_of, did_you_mean
from nudgenet.recommending.feedback import Feedback
from nudgenet.recommending.ids import Ids, read_ids
from nudgenet.settings import Settings


class Histories(NamedTuple):
    """Each user's items, each once, with its strength. With times, the earliest come first.

    ages: for each entry, how many of that user's choices came later. None without times.
    """

    strengths: Ragged
    ages: np.ndarray | None = None

    def take(self, users: np.ndarray) -> "Histories":
        ages = None if self.ages is None else self.ages[self.strengths.places(users)]
        return Histories(self.strengths.take(users), ages)

    def where(self, is_kept: np.ndarray) -> "Histories":
        kept = self.strengths.where(is_kept)
        if self.ages is None:
            return Histories(kept)
        ages = self.ages[is_kept]
        return Histories(kept, ages - ages[kept.starts[1:][kept.rows] - 1])

    def shuffled(self, rng: np.random.Generator) -> "Histories":
        """Each in a random order, as far as its times allow."""
        ragged = self.strengths
        moments = ragged.rows if self.ages is None else ragged.starts[1:][ragged.rows] - self.ages
        order = np.argsort(moments + rng.random(len(moments)))
        return Histories(
            Ragged.of(ragged.counts, ragged.columns[order], ragged.values[order]), self.ages
        )

    @property
    def likes(self) -> Ragged:
        return self.strengths.where(self.strengths.values > 0)

    def inputs(self, recency: float = 0.0) -> Ragged:
        """As the network takes them: with older choices faded, and each row of length 1."""
        ragged, users = self.strengths, self.strengths.rows
        values = ragged.values if self.ages is None else ragged.values / (1 + recency * self.ages)
        lengths = np.sqrt(np.bincount(users, values * values, ragged.n_rows))
        return ragged.with_values(values / lengths[users])


class Rows(NamedTuple):
    """A history table as read. With no `users`, the rows are one person's."""

    users: Ids | None
    items: Ids
    numbers: np.ndarray | None
    times: np.ndarray | None


class Roles(Struct, frozen=True):
    """The columns of a history, as training read them."""

    user: str
    item: str
    feedback: Feedback | None = None
    time: str | None = None
    time_format: ColumnFormat = ColumnFormat()

    def read(self, table: Table) -> Rows:
        """Only the item's column must be there."""
        items, users, numbers, times = read_ids(table, self.item), None, None, None
        if table.names_like(self.user):
            users = read_ids(table, self.user)
        else:
            self._warn_of_renamed_user(table)
        if self.feedback and table.names_like(self.feedback.name):
            numbers = self.feedback.read(table)
        if self.time and table.names_like(self.time):
            times = split_keys(table, Settings(time=self.time), {"time": self.time_format})["time"]
        return Rows(users, items, numbers, times)

    def _warn_of_renamed_user(self, table: Table) -> None:
        taken = {table.find(self.item), self.time, self.feedback and self.feedback.name}
        if hint := did_you_mean(self.user, set(table.names) - taken):
            warn(
                f"The history has no column {self.user!r}, so all its rows are one person's.{hint}",
                cause="no user column",
                column=self.user,
            )

    def histories(
        self, rows: Rows, users: np.ndarray, items: np.ndarray, n_users: int
    ) -> Histories:
        """`users` and `items` number each row's, with -1 to leave it out.

        Of repeated rows, the latest rating holds, and counts add up.
        """
        is_rated = self.feedback is not None and self.feedback.kind == "rating"
        numbers = np.full(len(items), np.nan) if rows.numbers is None else rows.numbers
        order = np.flatnonzero((users >= 0) & (items >= 0) & (is_rated | ~(numbers <= 0)))
        pairs = users * (items.max(initial=0) + 1) + items
        if is_rated and rows.times is not None:
            order = order[np.argsort(rows.times[order], kind="stable")]
        if is_rated:  # A row with no rating does not undo an earlier one.
            order = order[np.argsort(~np.isnan(numbers[order]), kind="stable")]
        order = order[np.argsort(pairs[order], kind="stable" if is_rated else None)]
        firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        lasts = order[np.flatnonzero(np.diff(pairs[order], append=-1))]
        if self.feedback and is_rated:
            strengths = self.feedback.of_ratings(numbers[lasts])
        else:
            counts = np.where(np.isnan(numbers), 1, numbers)[order]
            strengths = np.log1p(np.add.reduceat(counts, firsts)).clip(1e-6)
        if n_repeated := len(order) - len(lasts):
            outcome = "The latest rating holds" if is_rated else "They add up to a stronger liking"
            logging.getLogger("nudgenet").info(
                f"A user and item recur in {count_of(n_repeated, 'row')}. {outcome}."
            )
        ragged = Ragged.of(np.bincount(users[lasts], minlength=n_users), items[lasts], strengths)
        if rows.times is None:
            return Histories(ragged)
        return _in_time_order(ragged, np.maximum.reduceat(rows.times[order], firsts))


def _in_time_order(ragged: Ragged, times: np.ndarray) -> Histories:
    users = ragged.rows
    order = np.lexsort((times, users))
    times, is_last = times[order], np.ones(len(order), bool)  # Of those made at one moment.
    is_last[:-1] = (times[1:] != times[:-1]) | (users[1:] != users[:-1])
    lasts = np.flatnonzero(is_last)[np.cumsum(is_last) - is_last]
    ordered = Ragged.of(ragged.counts, ragged.columns[order], ragged.values[order])
    return Histories(ordered, ragged.starts[1:][users] - 1 - lasts)


def warn_of_blanks(name: str, ids: Categorical) -> None:
    if n_blank := np.count_nonzero(ids.codes < 0):
        warn(
            f"Left out {count_of(int(n_blank), 'row')} with no {name!r}.",
            cause="blank id",
            column=name,
            counts_rows=True,
        )
