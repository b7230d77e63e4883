"""The `nudgenet` command. Commands import the library when they run, so that help is instant."""

import typer

from nudgenet.cli import demo, exporting, insights, learning, lessons, playground, using
from nudgenet.cli.output import speaking_to_the_terminal

app = typer.Typer(
    help="Neural networks for tables: train on a spreadsheet, then predict, rank and explain.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (demo, learning, using, insights, lessons, playground, exporting):
    for command in module.COMMANDS:
        app.command()(command)


def main() -> None:
    with speaking_to_the_terminal():
        app(prog_name="nudgenet")
