import pytest


@pytest.fixture(params=[1, 300], ids=["short", "long"])
def column(request, read_text):
    """Read cells from a tab-separated file. Long columns are parsed by another route."""

    def read_column(*cells, beside="x", **options):
        rows = "".join(f"{cell}\t{beside}\n" for cell in cells) * request.param
        values = read_text(f"value\tbeside\n{rows}", **options)["value"]
        assert values == values[: len(cells)] * request.param
        return values[: len(cells)]

    return read_column
