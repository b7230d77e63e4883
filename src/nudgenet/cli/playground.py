"""The command that opens the playground."""

from nudgenet.cli.options import Command

COMMANDS: tuple[Command, ...] = ()
