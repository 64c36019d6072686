"""How far a stage has come. A checkpoint's manifest holds it, and so does the stage's output."""

from pydantic import BaseModel

from lsum_core.training.settings import ValidationSettings


class Validation(BaseModel):
    step: int
    # The unsmoothed abstractive loss per token, which is comparable whatever the stage's loss
    # weights. For an extractor, it is the extractive loss per sentence.
    loss: float
    extractive_loss: float | None = None
    rouge1: float | None = None

    def merit(self, settings: ValidationSettings) -> float:
        return (self.rouge1 or 0.0) if settings.best == "rouge1" else -self.loss


class TrainingState(BaseModel):
    step: int = 0
    validations: list[Validation] = []
    best_step: int | None = None

    @property
    def best(self) -> Validation:
        return next(each for each in self.validations if each.step == self.best_step)

    def record(self, validation: Validation, settings: ValidationSettings) -> None:
        # Step 0 shows where the stage began. It is never the stage's output.
        if validation.step and (
            self.best_step is None or validation.merit(settings) > self.best.merit(settings)
        ):
            self.best_step = validation.step
        self.validations.append(validation)

    def out_of_patience(self, settings: ValidationSettings) -> bool:
        if settings.patience is None or self.best_step is None:
            return False
        return sum(each.step > self.best_step for each in self.validations) >= settings.patience
