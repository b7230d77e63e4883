"""The command that opens the playground."""

import contextlib
import logging
import threading
import webbrowser
from typing import Annotated, Any

import typer

from nudgenet.cli.options import with_options
from nudgenet.cli.output import notice
from nudgenet.errors import require_extra
from nudgenet.settings import ReadOptions


@with_options(ReadOptions)
def playground(
    table: Annotated[
        str | None, typer.Argument(metavar="[TABLE]", help="A table of your own to start with.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port, or 0 for any free one.")
    ] = 8642,
    browser: Annotated[bool, typer.Option(help="Whether to open the page.")] = True,
    *,
    options: dict[str, Any],
) -> None:
    """Watch a network learn, or train a model and predict with it, on a local page.

    Example: nudgenet playground houses.csv
    """
    for library in ("starlette", "uvicorn"):
        require_extra(library, "playground")
    from nudgenet.playground.server import serve
    from nudgenet.playground.tab import Given

    def announce(address: str) -> None:
        notice(f"The playground is at {address} (Ctrl+C stops it)")
        if browser:
            # Opening some browsers returns only once they have the page, or have been closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with contextlib.suppress(KeyboardInterrupt):
        given = Given.read(table, options) if table else None
        # From here on, the page says how each table was read.
        logging.getLogger("nudgenet").setLevel(logging.WARNING)
        serve(given, port, announce)


COMMANDS = (playground,)
