"""A stage's folder: its checkpoints while it trains, and its output once it has finished."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError

from lsum_core.storage import Location
from lsum_core.training.progress import Progress

if TYPE_CHECKING:
    from lsum_core.models.bart import Weights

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
        """The last whole checkpoint's progress, and the newer checkpoints that are not whole."""
        damaged: list[Location] = []
        for checkpoint, progress in self._newest_first():
            if progress:
                return progress, damaged
            damaged.append(checkpoint)
        return None, damaged

    def save(self, progress: Progress, weights: "Weights", moments: "Weights") -> None:
        with self.checkpoint(progress.step).writing(progress.model_dump()) as folder:
            _save_tensors(weights, folder / WEIGHTS_FILE)
            _save_tensors(moments, folder / MOMENTS_FILE)
        kept = [each for _, each in self._newest_first() if each][:KEPT]
        needed = {self.checkpoint(step) for each in kept for step in _steps_needed_by(each)}
        for checkpoint in set(self.checkpoints.children()) - needed:
            checkpoint.delete()

    def finish(self, progress: Progress) -> None:
        """Hand on the best checkpoint's weights, and free the rest."""
        self.output.delete()
        (self.checkpoint(progress.best.step) / WEIGHTS_FILE).copy_to(self.output / WEIGHTS_FILE)
        self.output.seal(progress.model_dump())
        self.checkpoints.delete()

    def _newest_first(self) -> Iterator[tuple[Location, Progress | None]]:
        for checkpoint in reversed(self.checkpoints.children("step-*")):
            progress = _progress_in(checkpoint)
            if progress and all(self.checkpoint(s).manifest() for s in _steps_needed_by(progress)):
                yield checkpoint, progress
            else:
                yield checkpoint, None


def _save_tensors(tensors: "Weights", path: Path) -> None:
    from safetensors.torch import save_file  # late, since reading a stage's state needs no PyTorch

    try:
        save_file(tensors, path)
    except SafetensorError as error:  # it has the system's error number only in its text
        if found := re.search(r"os error (\d+)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1])), str(path)) from error
        raise


def load_tensors(folder: Location, file: str) -> "Weights":
    from safetensors.torch import load_file

    with (folder / file).reading() as path:
        return load_file(path)


def _progress_in(folder: Location) -> Progress | None:
    manifest = folder.manifest()
    return None if manifest is None else Progress.model_validate(manifest)


def _steps_needed_by(progress: Progress) -> set[int]:
    return {progress.step, progress.best_step or progress.step}
