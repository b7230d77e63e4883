"""The course in the terminal."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from nudgenet.cli.options import AsJson
from nudgenet.cli.output import console, grid, print_json
from nudgenet.errors import NudgeError

if TYPE_CHECKING:
    from rich.console import RenderableType

    from nudgenet.examples.lessons.records import Figures, Lesson, Part

_PAGE_WIDTH, _BAR_WIDTH = 80, 30


def _figures(figures: "Figures") -> "RenderableType":
    from rich.progress_bar import ProgressBar

    from nudgenet.examples.lessons.records import plain

    table = grid(figures.headers, [])
    for column, cell in zip(table.columns, figures.rows[0], strict=True):
        column.justify = "left" if isinstance(cell, str) else "right"
    drawn = figures.headers.index(figures.bars) if figures.bars else None
    for row in figures.rows:
        cells: list[RenderableType] = [
            each if isinstance(each, str) else plain(each) for each in row
        ]
        if drawn is not None:
            longest = max(float(other[drawn]) for other in figures.rows)
            width = round(_BAR_WIDTH * float(row[drawn]) / longest)
            # Rich's full bar is a plain line that it can also draw in ASCII.
            cells.append(ProgressBar(1, 1, width, finished_style="cyan") if width else "")
        table.add_row(*cells)
    return table


def _part(part: "Part") -> "RenderableType":
    from rich.padding import Padding
    from rich.text import Text

    from nudgenet.examples.lessons.records import Working

    if isinstance(part, str):
        return part
    inset = Text("\n".join(part.lines), "cyan") if isinstance(part, Working) else _figures(part)
    return Padding.indent(inset, 4)


def _show(name: str, lesson: "Lesson") -> None:
    from rich.syntax import Syntax

    from nudgenet.examples.lessons import LESSONS

    screen, names = console(), list(LESSONS)
    screen.width, number = min(screen.width, _PAGE_WIDTH), names.index(name) + 1
    screen.print(f"Lesson {number} of {len(names)}: {lesson.title}\n", style="bold")
    for part in lesson.parts:
        screen.print(_part(part))
        screen.print()
    screen.print("In Python\n", style="bold")
    # Soft wrapping leaves each line whole, so that the code can be pasted.
    screen.print(Syntax("", "python", theme="ansi_dark").highlight(lesson.python), soft_wrap=True)
    flags = " ".join(f"--{role} {value}" for role, value in lesson.experiment.items())
    screen.print(f"Try:  nudgenet lesson {name} {flags}")
    following = f"lesson {names[number]}" if number < len(names) else "playground"
    screen.print(f"Next: nudgenet {following}")


def _show_contents(as_json: bool) -> None:
    from nudgenet.examples.lessons import LESSONS, numbers_of

    if as_json:
        print_json(
            [
                {"name": name, "about": each.__doc__, "numbers": numbers_of(name)}
                for name, each in LESSONS.items()
            ]
        )
        return
    screen = console()
    screen.print("How a neural network learns, in numbers that you can check by hand.\n")
    screen.print(
        grid(["lesson", "about"], [(name, each.__doc__) for name, each in LESSONS.items()])
    )
    screen.print(f"\nStart with: nudgenet lesson {next(iter(LESSONS))}")


def lesson(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list the lessons.")] = None,
    input: Annotated[float | None, typer.Option(help="Your own input.")] = None,
    weight: Annotated[float | None, typer.Option(help="Your own weight.")] = None,
    target: Annotated[float | None, typer.Option(help="Your own right answer.")] = None,
    rate: Annotated[float | None, typer.Option(help="Your own learning rate.")] = None,
    as_json: AsJson = False,
) -> None:
    """Learn how a network learns, with every number computed live.

    Example: nudgenet lesson descent --input 2 --rate 0.1
    """
    from nudgenet.examples import lessons

    typed = {"input": input, "weight": weight, "target": target, "rate": rate}
    numbers = {role: number for role, number in typed.items() if number is not None}
    if name is None and numbers:
        raise NudgeError("Name the lesson for those numbers, as in: nudgenet lesson descent")
    if name is None:
        _show_contents(as_json)
    elif as_json:
        print_json(asdict(lessons.lesson(name, **numbers)))
    else:
        _show(name, lessons.lesson(name, **numbers))


COMMANDS = (lesson,)
