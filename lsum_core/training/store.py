"""A stage's folder: its checkpoints while it trains, and its output once it has finished."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from lsum_core.storage import Location
from lsum_core.training.progress import Progress

if TYPE_CHECKING:
    from lsum_core.models.learner import Weights

WEIGHTS_FILE = "weights.safetensors"
MOMENTS_FILE = "moments.safetensors"
KEPT = 2  # so that one is left if the newest turns out to be damaged


@dataclass(frozen=True)
class StageStore:
    folder: Location

    @property
    def output(self) -> Location:
        return self.folder / "output"

    @property
    def checkpoints(self) -> Location:
        return self.folder / "checkpoints"

    def checkpoint(self, step: int) -> Location:
        return self.checkpoints / f"step-{step:08}"

    def finished(self) -> Progress | None:
        return _progress_in(self.output)

    def latest(self) -> tuple[Progress | None, list[Location]]:
        """The last whole checkpoint's progress, and the damaged checkpoints met on the way."""
        damaged: list[Location] = []
        for checkpoint in reversed(self.checkpoints.children("step-*")):
            if (progress := _progress_in(checkpoint)) is None:
                damaged.append(checkpoint)
                continue
            if progress.best_step and not (best := self.checkpoint(progress.best_step)).manifest():
                damaged.append(best)
                validated = progress.validations[-1].step == progress.step
                progress.best_step = progress.step if validated else None
            return progress, damaged
        return None, damaged

    def save(self, progress: Progress, weights: "Weights", moments: "Weights") -> None:
        from safetensors.torch import save_file  # late: reading a stage's state needs no PyTorch

        with self.checkpoint(progress.step).writing(progress.model_dump()) as folder:
            save_file(weights, folder / WEIGHTS_FILE)
            save_file(moments, folder / MOMENTS_FILE)
        earlier = map(_progress_in, reversed(self.checkpoints.children("step-*")))
        kept = islice(filter(None, earlier), KEPT)
        needed = {self.checkpoint(s) for each in kept for s in (each.step, each.best_step) if s}
        for checkpoint in set(self.checkpoints.children()) - needed:
            checkpoint.delete()

    def finish(self, progress: Progress) -> None:
        """Hand on the best checkpoint's weights, and free the rest."""
        self.output.delete()
        (self.checkpoint(progress.best.step) / WEIGHTS_FILE).copy_to(self.output / WEIGHTS_FILE)
        self.output.seal(progress.model_dump())
        self.checkpoints.delete()


def load_tensors(folder: Location, file: str) -> "Weights":
    from safetensors.torch import load_file

    with (folder / file).reading() as path:
        return load_file(path)


def _progress_in(folder: Location) -> Progress | None:
    manifest = folder.manifest()
    return None if manifest is None else Progress.model_validate(manifest)
