"""How far a stage has come. A checkpoint's manifest holds it, and so does the stage's output."""

from pydantic import BaseModel

from lsum_core.training.settings import ValidationSettings


class Validation(BaseModel):
    step: int
    # The unsmoothed abstractive loss per token, which is comparable whatever the stage's loss
    # weights. For an extractor, it is the extractive loss per sentence.
    loss: float
    extractive_loss: float | None = None
    # The AUC of the extractive head within a document, and that of `extract`'s rules.
    planner_auc: float | None = None
    rules_auc: float | None = None
    # These are means over the decoded rows: the first two, and those that the stage's goal names.
    rouge1: float | None = None
    degenerate: float | None = None
    support: float | None = None
    unflagged: float | None = None
    omissions: float | None = None
    sari: float | None = None
    bertscore: float | None = None
    rouge2: float | None = None
    rougeL: float | None = None
    rougeLsum: float | None = None
    grade: float | None = None
    copied_sentences: float | None = None
    # Each decoded row's value of the measure that the goal improves, by which trials are paired.
    by_row: list[float | None] | None = None

    @property
    def measures(self) -> dict[str, float]:
        return self.model_dump(exclude={"step", "by_row"}, exclude_none=True)


class TrainingState(BaseModel):
    step: int = 0
    validations: list[Validation] = []
    best_step: int | None = None
    # A checkpoint that does not say so has an extractive head that reads each sentence's <s>.
    may_pool: bool = False

    @property
    def best(self) -> Validation:
        return next(each for each in self.validations if each.step == self.best_step)

    def record(self, validation: Validation, settings: ValidationSettings) -> None:
        # Step 0 shows where the stage began. It is never the stage's output.
        rank = settings.goal.rank
        if validation.step and (
            self.best_step is None or rank(validation.measures) > rank(self.best.measures)
        ):
            self.best_step = validation.step
        self.validations.append(validation)

    def out_of_patience(self, settings: ValidationSettings) -> bool:
        if settings.patience is None or self.best_step is None:
            return False
        return sum(each.step > self.best_step for each in self.validations) >= settings.patience
