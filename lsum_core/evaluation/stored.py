"""A finished evaluation's folder: every summary with its measures, and their means."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from lsum_core.errors import UserError
from lsum_core.metrics.scores import Scores
from lsum_core.runs import SPLITS, readable_folder
from lsum_core.storage import MANIFEST, Location

ROWS_FILE = "summaries.jsonl"
SCORES_FILE = "scores.json"


class Row(BaseModel):
    id: str
    source: str
    reference: str
    summary: str
    measures: dict[str, float]  # an empty summary has no grades
    draft: str | None = None  # the model's own words, where a run's repair changed them


@dataclass(frozen=True)
class Evaluation:
    name: str  # of the system
    scores: Scores
    rows: list[Row]

    def save(self, folder: Location) -> None:
        (folder / MANIFEST).delete()
        lines = "".join(row.model_dump_json(exclude_none=True) + "\n" for row in self.rows)
        (folder / ROWS_FILE).write_bytes(lines.encode())
        (folder / SCORES_FILE).write_json(self.scores.model_dump(mode="json"))
        folder.seal({"name": self.name}, (ROWS_FILE, SCORES_FILE), hashed=True)

    @classmethod
    def read(cls, folder: Location) -> Self | None:
        """Return the evaluation in a folder, or None unless it holds a whole one."""
        folder = readable_folder(folder)
        manifest = folder.manifest()
        if manifest is None or ROWS_FILE not in manifest["files"]:
            return None
        lines = (folder / ROWS_FILE).read_bytes().splitlines()
        scores = Scores.model_validate((folder / SCORES_FILE).read_json())
        return cls(manifest["name"], scores, list(map(Row.model_validate_json, lines)))


def find_evaluation(where: Location) -> tuple[Location, Evaluation]:
    """Return the folder and the evaluation of `lsum evaluate --out`, a run or a search."""
    for folder in (where, *(where / split for split in SPLITS)):
        if evaluation := Evaluation.read(folder):
            return folder, evaluation
    raise UserError(
        f"{where} holds no finished evaluation. Give a run's folder, or one from "
        "`lsum evaluate --out`."
    )
