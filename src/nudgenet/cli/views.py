"""How a model and its scores look in the terminal."""

from typing import TYPE_CHECKING, Any

from nudgenet.cli.output import console, grid, print_json
from nudgenet.model.display import (
    MAIN_SCORES,
    SCORE_NAMES,
    column_notes,
    headline,
    privacy_note,
    provenance_notes,
    rounded,
    stored_values,
    time_note,
)
from nudgenet.phrasing import count_of, readable

if TYPE_CHECKING:
    import polars as pl

    from nudgenet.model.model import Model
    from nudgenet.model.provenance import Provenance


_TRIALS_SHOWN = 10
_TRIAL_COLUMNS = ("trial", "kept", "loss", "gain", "hidden", "epochs", "learning_rate", "dropout")


def show_scores(title: str, scores: dict[str, Any], *rivals: tuple[str, dict[str, Any]]) -> None:
    """Each rival has a heading and its own scores, if any."""
    screen, columns = console(), {"model": scores} | {name: own for name, own in rivals if own}
    screen.print(f"\n{title}", style="bold")
    rows = [
        [label, *(rounded(name, own[name]) if name in own else None for own in columns.values())]
        for name, label in (MAIN_SCORES if rivals else SCORE_NAMES).items()
        if name in scores
    ]
    screen.print(grid(["score", *columns], rows))
    if "precision" in scores:
        by_class = [
            (name, own, scores["recall"][name]) for name, own in scores["precision"].items()
        ]
        screen.print()
        screen.print(grid(["class", "precision", "recall"], by_class))


def show_trials(trials: "pl.DataFrame") -> None:
    screen, is_default = console(), trials.filter("kept")["default"].all()
    verdict = "none beat the default by more than noise" if is_default else "the default was beaten"
    screen.print(f"{count_of(len(trials), 'trial')}: {verdict}", style="bold")
    screen.print(grid(_TRIAL_COLUMNS, trials.select(_TRIAL_COLUMNS).head(_TRIALS_SHOWN).rows()))
    screen.print("Gain is over the best default, in standard errors. --json has every setting.\n")


def model_record(model: "Model") -> dict[str, Any]:
    import msgspec

    return {
        "targets": {target.name: target.kind for target in model.targets},
        "inputs": {column.name: column.kind for column in model.encoder.columns},
        "stored_values": stored_values(model),
        "networks": [list(net.shape.widths[:-1]) for net in model.members],
        **msgspec.to_builtins(model.summary),
    }


def show_provenance(provenance: "Provenance | None") -> None:
    """Lines are never broken, so that a digest can be copied."""
    screen, notes = console(), provenance_notes(provenance)
    width = max(len(label) for label, _ in notes)
    screen.print()
    for label, note in notes:
        screen.print(f"{label:{width}}  {readable(note)}", soft_wrap=True)


def show_export(path: str, as_json: bool) -> None:
    import msgspec

    from nudgenet.onnx_export.metadata import read_provenance

    provenance = read_provenance(path)
    if as_json:
        print_json({"provenance": msgspec.to_builtins(provenance)})
    else:
        console().print("A model, exported to ONNX", style="bold")
        show_provenance(provenance)


def show_model(model: "Model") -> None:
    """How each column was read, what was left out and why, and the validation scores."""
    summary, screen = model.summary, console()
    screen.print(headline(model), style="bold")
    screen.print(grid(["column", "read as", "notes"], column_notes(model)))
    screen.print(f"\n{privacy_note(model)}")
    for name, validation in summary.validation.items():
        rows = count_of(validation.n_rows, "held-out row")
        title = f"{name}, on {'the latest ' if summary.by_time else ''}{rows}"
        later = summary.later[name].scores if name in summary.later else {}
        rivals = ("before", validation.before), ("guessing the average", validation.baseline)
        show_scores(title, validation.scores, ("on later rows", later), *rivals)
    if summary.time:
        screen.print(f"\n{time_note(model)}")
    for caveat in summary.caveats:
        screen.print(f"\n{caveat}")
    show_provenance(summary.provenance)
