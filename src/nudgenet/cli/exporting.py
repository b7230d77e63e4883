"""The command that exports a model."""

from nudgenet.cli.options import Command

COMMANDS: tuple[Command, ...] = ()
