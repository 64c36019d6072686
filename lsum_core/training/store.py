"""A stage's folder: its checkpoints while it trains, and its output once it has finished."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from lsum_core.storage import Location
from lsum_core.training.state import TrainingState

if TYPE_CHECKING:
    from lsum_core.models.trainable import Weights

WEIGHTS_FILE = "weights.safetensors"
MOMENTS_FILE = "moments.safetensors"
# safetensors writes through a temporary file, which a killed process leaves behind.
OWN_FILES = (WEIGHTS_FILE, MOMENTS_FILE, ".tmp??????")
KEPT = 2  # checkpoints, so that one is left if the newest turns out to be damaged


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

    def saved(self) -> list[Location]:
        """Return the checkpoints, newest first, without a user's files or copies among them."""
        children = reversed(self.checkpoints.children())
        return [child for child in children if re.fullmatch(r"step-\d{8,}", child.name)]

    def finished(self) -> TrainingState | None:
        return _state_in(self.output)

    def latest(self) -> tuple[TrainingState | None, list[Location]]:
        """Return the last whole checkpoint's state, and the damaged checkpoints met on the way."""
        damaged: list[Location] = []
        for checkpoint in self.saved():
            if (state := _state_in(checkpoint)) is None:
                damaged.append(checkpoint)
                continue
            if state.best_step and not (best := self.checkpoint(state.best_step)).manifest():
                damaged.append(best)
                validated = state.validations[-1].step == state.step
                state.best_step = state.step if validated else None
            return state, damaged
        return None, damaged

    def save(self, state: TrainingState, weights: "Weights", moments: "Weights") -> None:
        from safetensors.torch import save_file  # Reading a stage's state must need no PyTorch.

        self.checkpoint(state.step).delete_output(*OWN_FILES)  # A damaged one would waste space.
        with self.checkpoint(state.step).writing(state.model_dump()) as folder:
            save_file(weights, folder / WEIGHTS_FILE)
            save_file(moments, folder / MOMENTS_FILE)
        earlier = map(_state_in, self.saved())
        kept = islice(filter(None, earlier), KEPT)
        needed = {self.checkpoint(s) for each in kept for s in (each.step, each.best_step) if s}
        for checkpoint in set(self.saved()) - needed:
            checkpoint.delete_output(*OWN_FILES)

    def finish(self, state: TrainingState) -> None:
        """Make the best checkpoint's weights the stage's output, and delete the checkpoints."""
        self.output.delete_output(*OWN_FILES)
        (self.checkpoint(state.best.step) / WEIGHTS_FILE).copy_to(self.output / WEIGHTS_FILE)
        self.output.seal(state.model_dump(), [WEIGHTS_FILE])
        self._delete_checkpoints()

    def delete_weights(self) -> None:
        """Delete the checkpoints and the output, but keep the stage's loss curves."""
        self._delete_checkpoints()
        self.output.delete_output(*OWN_FILES)

    def _delete_checkpoints(self) -> None:
        for checkpoint in self.saved():
            checkpoint.delete_output(*OWN_FILES)
        self.checkpoints.delete_if_empty()


def load_tensors(folder: Location, file: str) -> "Weights":
    from safetensors.torch import load_file

    with (folder / file).reading() as path:
        return load_file(path)


def _state_in(folder: Location) -> TrainingState | None:
    manifest = folder.manifest()
    return None if manifest is None else TrainingState.model_validate(manifest)
