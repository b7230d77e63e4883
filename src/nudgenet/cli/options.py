"""Arguments that several commands share, and the options of `settings` as command-line flags."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from nudgenet.errors import NudgeError

TablePath = Annotated[
    str, typer.Argument(metavar="TABLE", help="A table's file, or - for standard input.")
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that train saved.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

Command = Callable[..., None]


def _parameter(option: Field[Any]) -> inspect.Parameter:
    form, rule = option.metadata["form"], option.metadata["rule"]
    flag = option.metadata.get("flag", "--" + option.name.replace("_", "-"))
    help = option.metadata["help"]
    if (rule.expected.startswith("'") and form == "one") or option.name == "loss":
        help += f" One of {rule.expected}."
    if rule.parse is bool:
        kind: Any = bool | None
        declared = typer.Option(f"{flag}/{option.metadata['opposite']}", help=help)
    else:
        kind = str | None if form == "one" else list[str] | None
        metavar = {int: "N", float: "NUMBER"}.get(rule.parse, "TEXT")
        metavar = option.metadata.get("metavar", metavar)
        if form.startswith("keyed"):
            metavar = "NAME=VALUE" if "names" in option.metadata else "[NAME=]VALUE"
        declared = typer.Option(flag, help=help + " Repeatable." * (form != "one"), metavar=metavar)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind, declared],
    )


def _value(option: Field[Any], typed: Any) -> Any:
    form, rule = option.metadata["form"], option.metadata["rule"]

    def parse(text: str) -> Any:
        try:
            return rule.parse(text)
        except ValueError:
            raise NudgeError(f"{option.name} must be {rule.expected}, not {text!r}.") from None

    if form == "one":
        return parse(typed)
    if form == "many":
        # A comma separates numbers, but may be part of a column's name.
        pieces = ",".join(typed).split(",") if rule.parse is int else typed
        return [parse(piece) for piece in pieces if piece]
    pairs = [text.rpartition("=") for text in typed]
    if form == "keyed lists":
        lists: dict[str | None, list[Any]] = {}
        for text, (name, _, value) in zip(typed, pairs, strict=True):
            lists.setdefault(name or None, []).append(parse(value if name else text))
        return lists
    if len(typed) == 1 and not pairs[0][1]:
        return parse(typed[0])
    if not all(name for name, _, _ in pairs):
        raise NudgeError(f"Give {option.name} once for everything, or as NAME=VALUE each time.")
    return {name: parse(value) for name, _, value in pairs}


def with_options(*kinds: type) -> Callable[[Command], Command]:
    """Give a command a flag for each field of `kinds`. It receives those set as `options`."""
    declared = [option for kind in kinds for option in fields(kind)]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            typed = [(option, arguments.pop(option.name)) for option in declared]
            options = {
                option.name: _value(option, each) for option, each in typed if each is not None
            }
            command(**arguments, options=options)

        own = [
            each
            for each in inspect.signature(command).parameters.values()
            if each.name != "options"
        ]
        parameters = [*own, *map(_parameter, declared)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
