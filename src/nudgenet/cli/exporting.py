"""The command that exports a model."""

from pathlib import Path
from typing import Annotated

import typer

import nudgenet
from nudgenet.cli.options import AsJson, ModelPath
from nudgenet.cli.output import notice, print_json


def export(
    model: ModelPath,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file. MODEL.onnx, unless named.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(help="Add a range that holds this share of actual values.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(help="For a recommender, the length of its list. Default: 10")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a model as an ONNX file, with its preparation inside, and say what to feed it.

    Example: nudgenet export houses.nudge -o houses.onnx
    """
    from nudgenet.io.writing import check_writable

    loaded, output = nudgenet.load(model), output or model.with_suffix(".onnx")
    check_writable(output, [model], endings=(".onnx",))
    feeds = nudgenet.export(loaded, output, interval=interval, top=top)
    if as_json:
        print_json(feeds)
        return
    notice(f"Wrote {output}. Its inputs, each with one entry for a row:")
    for note in dict.fromkeys(feeds.values()):
        notice(f"\n{note}:\n  " + ", ".join(repr(name) for name in feeds if feeds[name] == note))


COMMANDS = (export,)
