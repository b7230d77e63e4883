"""The course in the terminal."""

from nudgenet.cli.options import Command

COMMANDS: tuple[Command, ...] = ()
