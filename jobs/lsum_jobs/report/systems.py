"""The systems that a report compares: each RUN argument's evaluation, under a unique name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lsum_core.evaluation.circular import Reasons, of_stored
from lsum_core.evaluation.stored import Evaluation, Row, find_evaluation
from lsum_core.metrics.scores import BY_THE_CHECK, Scores
from lsum_core.runs import RUN_FILE, SPLITS
from lsum_core.storage import Location

Key = tuple[str, str]  # an id and its reference, as ids may be row numbers of unrelated files


@dataclass(frozen=True, eq=False)
class System:
    name: str
    folder: Location
    evaluation: Evaluation

    @property
    def scores(self) -> Scores:
        return self.evaluation.scores

    @cached_property
    def circular(self) -> Reasons:
        return of_stored(self.scores)

    def scored_alike(self, other: "System", measure: str) -> bool:
        """Return whether the same model, or none, gave both systems this measure."""
        if measure != "bertscore" and measure not in BY_THE_CHECK:
            return True
        key = "bertscore_model" if measure == "bertscore" else "entailment_model"
        ours, theirs = (each.scores.settings.get("scoring", {}).get(key) for each in (self, other))
        return bool(ours == theirs)

    @property
    def run(self) -> Location | None:
        """The run that holds this evaluation, or None for a folder from `lsum evaluate --out`."""
        in_run = self.folder.name in SPLITS and (self.folder.parent / RUN_FILE).is_file()
        return self.folder.parent if in_run else None

    @cached_property
    def split(self) -> str:
        return self.folder.name if self.run else ""

    @cached_property
    def rows(self) -> dict[Key, Row]:
        return {(row.id, row.reference): row for row in self.evaluation.rows}


def open_systems(paths: Sequence[str]) -> list[System]:
    """Open each path's evaluation. A repeat counts once, so `runs/best runs/*` puts best first."""
    found = dict(find_evaluation(Location.of(path)) for path in paths)
    names = {folder: _on_one_line(evaluation.name) for folder, evaluation in found.items()}
    systems = []
    for folder, name in names.items():
        if namesakes := [other for other in names if names[other] == name and other != folder]:
            name = f"{name} ({_on_one_line(_unique_suffix(folder, namesakes))})"
        systems.append(System(name, folder, found[folder]))
    return systems


def _on_one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _unique_suffix(folder: Location, others: Sequence[Location]) -> str:
    """Return the fewest last parts of the folder's path that no other folder ends with."""
    parts = str(folder).split("/")
    ends = ("/".join(parts[-count:]) for count in range(1, len(parts)))
    unique = (end for end in ends if not any(str(o).endswith(f"/{end}") for o in others))
    return next(unique, str(folder))
