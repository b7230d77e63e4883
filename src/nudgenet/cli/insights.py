"""Commands that show a model's arithmetic."""

from nudgenet.cli.options import Command

COMMANDS: tuple[Command, ...] = ()
