"""The `nudgenet` command. Commands import the library when they run, so that help is instant."""

from typing import Annotated

import typer

from nudgenet.cli import (
    demo,
    exporting,
    insights,
    learning,
    lessons,
    playground,
    recommending,
    using,
)
from nudgenet.cli.output import speaking_to_the_terminal
from nudgenet.version import __version__

app = typer.Typer(
    help="Neural networks for tables: train on a spreadsheet, then predict, rank and explain.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (demo, learning, using, recommending, insights, lessons, playground, exporting):
    for command in module.COMMANDS:
        # Left to itself, the list of commands would cut each summary short.
        app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"nudgenet {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def main() -> None:
    with speaking_to_the_terminal():
        app(prog_name="nudgenet")
