"""Early stopping: which epoch to keep, and when to give up waiting for a better one."""

from msgspec import Struct

from nudgenet.model.summary import History


class EarlyStopping(Struct):
    patience_epochs: float
    training_losses: list[float] = []
    validation_losses: list[float] = []
    best_epoch: int = 0  # From 1.

    @property
    def epoch(self) -> int:
        return len(self.training_losses)

    def record(self, training_loss: float, validation_loss: float | None) -> bool:
        """Whether this epoch is the best so far. With no rows held out, the latest always is."""
        self.training_losses.append(training_loss)
        is_best = True
        if validation_loss is not None:
            is_best = validation_loss <= min(self.validation_losses, default=validation_loss)
            self.validation_losses.append(validation_loss)
        if is_best:
            self.best_epoch = self.epoch
        return is_best

    @property
    def should_stop(self) -> bool:
        return self.epoch - self.best_epoch > self.patience_epochs

    @property
    def history(self) -> History:
        return History(tuple(self.training_losses), tuple(self.validation_losses), self.best_epoch)
