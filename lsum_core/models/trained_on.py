"""What a model was trained on, by hashes, so that scoring it on those rows is known for a leak."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lsum_core.documents.document import Document
from lsum_core.documents.overlap import Sketch
from lsum_core.errors import UserError

TRAINED_ON_FILE = "trained_on.npy"


@dataclass(frozen=True, eq=False)
class TrainedOn:
    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted

    @classmethod
    def of(cls, *hashes: ArrayLike) -> Self:
        """Return the union of any number of lists from `Sketch.hashes`."""
        return cls(np.unique(np.concatenate([np.asarray(x, np.uint64) for x in ((), *hashes)])))

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Return a model folder's record. It is empty if the folder has none."""
        if not (file := folder / TRAINED_ON_FILE).is_file():
            return cls()
        try:
            return cls(np.load(file, allow_pickle=False))
        except (ValueError, EOFError) as error:
            raise UserError(f"{file} is damaged ({error}). Restore it, or remove it.") from error

    def write(self, folder: Path) -> None:
        np.save(folder / TRAINED_ON_FILE, self.hashes)

    def among(self, documents: Iterable[Document]) -> list[str]:
        """Return the ids of the documents that the model has been trained on."""
        if not len(self.hashes):
            return []
        return [each.id for each in documents if self._has_any(Sketch.of(each).hashes)]

    def _has_any(self, hashes: list[int]) -> bool:
        wanted = np.array(hashes, np.uint64)
        nearest = self.hashes.take(self.hashes.searchsorted(wanted), mode="clip")
        return bool((nearest == wanted).any())
