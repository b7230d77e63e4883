"""What a table calls its rows. An ignored or personal column names none, unless it is asked for."""

from collections.abc import Mapping
from typing import Self

from nudgenet.features.encoder import Encoder
from nudgenet.features.inference import IDENTIFIER, ROW_NUMBERS
from nudgenet.features.personal import contact_details, names_or_addresses
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, as_categorical, key_of
from nudgenet.parsing.numbers import is_number
from nudgenet.phrasing import readable

# The reasons for leaving out an identifier, as model files hold them. Any other keeps it hidden.


def _tells_rows_apart(labels: Categorical) -> bool:
    """Numbers name rows only if they are whole, and never repeat."""
    some = list(map(key_of, labels.values[:100]))
    if all(map(is_number, some)):
        return len(labels.values) == len(labels) and all(map(str.isdigit, some))
    return len(labels.values) > len(labels) / 2


def _could_name(table: Table, column: str) -> bool:
    """A person's name or phone number also tells rows apart, and may pass for an identifier."""
    if column not in table.names:
        return False
    labels = as_categorical(table.cells(column))
    return _tells_rows_apart(labels) and not (
        contact_details(column, labels, lambda: labels) or names_or_addresses(column, labels)
    )


class Names:
    """Each row's value in one column. With no column, or in a gap, the name is empty."""

    def __init__(self, table: Table, column: str | None) -> None:
        self._labels = None if column is None else as_categorical(table.cells(table.find(column)))

    @classmethod
    def for_analyst(
        cls, table: Table, encoder: Encoder, left_out: Mapping[str, str], title: str | None
    ) -> Self:
        """From `title`, or else the first identifier or text input that tells most rows apart."""
        identifiers = [name for name, why in left_out.items() if why in (ROW_NUMBERS, IDENTIFIER)]
        texts = [column.name for column in encoder.columns if column.kind == "text"]
        found = (name for name in (*identifiers, *texts) if _could_name(table, name))
        return cls(table, title or next(found, None))

    def __getitem__(self, index: int) -> str:
        if self._labels is None or (code := self._labels.codes[index]) < 0:
            return ""
        return readable(key_of(self._labels.values[code]))
