"""How a model and its scores look in the terminal."""

from typing import TYPE_CHECKING, Any

from nudgenet.cli.output import console, grid
from nudgenet.errors import count_of

if TYPE_CHECKING:
    from nudgenet.model.model import Model

_SCORE_NAMES = {
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "huber": "Huber",
    "r2": "R2",
    "median_percent_error": "median error, %",
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "auc": "AUC",
}
_LEFT_TO_EVALUATE = ("mse", "huber")


def show_scores(title: str, scores: dict[str, Any], baseline: dict[str, Any] | None = None) -> None:
    screen = console()
    screen.print(f"\n{title}", style="bold")
    rows = [
        [label, scores[name], *([baseline[name]] if baseline else [])]
        for name, label in _SCORE_NAMES.items()
        if name in scores and not (baseline and name in _LEFT_TO_EVALUATE)
    ]
    screen.print(grid(["score", "model", *(["guessing the average"] if baseline else [])], rows))
    if "precision" in scores:
        by_class = [
            (name, own, scores["recall"][name]) for name, own in scores["precision"].items()
        ]
        screen.print()
        screen.print(grid(["class", "precision", "recall"], by_class))


def model_record(model: "Model") -> dict[str, Any]:
    import msgspec

    return {
        "targets": {target.name: target.kind for target in model.targets},
        "inputs": {column.name: column.kind for column in model.encoder.columns},
        "networks": [list(net.shape.widths[:-1]) for net in model.members],
        **msgspec.to_builtins(model.summary),
    }


def show_model(model: "Model") -> None:
    """How each column was read, what was left out and why, and the validation scores."""
    summary, screen = model.summary, console()
    rows = [
        *((each.name, f"target: {each.kind}", each.describe()) for each in model.targets),
        *((each.name, each.kind, each.describe()) for each in model.encoder.columns),
        *((name, "left out", why) for name, why in summary.left_out.items()),
    ]
    networks, n_rows = count_of(len(model.members), "network"), count_of(summary.n_rows, "row")
    n_weights = count_of(sum(net.n_weights for net in model.members), "weight")
    screen.print(f"{networks} with {n_weights}, trained on {n_rows}", style="bold")
    screen.print(grid(["column", "read as", "notes"], rows))
    for name, validation in summary.validation.items():
        title = f"{name}, on {count_of(validation.n_rows, 'held-out row')}"
        show_scores(title, validation.scores, validation.baseline)
