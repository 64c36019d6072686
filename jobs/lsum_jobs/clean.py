"""What runs, searches and tables of results no longer need. Only lsum's own files are named."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from pyarrow import fs

from lsum_core.models.card import CARD_FILE
from lsum_core.models.lineage import README
from lsum_core.runs import MODEL, is_run, read_run
from lsum_core.storage import Location
from lsum_core.training.store import OWN_FILES, StageStore
from lsum_jobs.bulk.store import PART_FILES, PARTS, RECORD_FILE
from lsum_jobs.pipeline import swap
from lsum_jobs.search.trial_log import TrialLog

DEPTH = 3  # levels of folders in which runs are looked for
# lsum names each entry of these folders by a hash.
SCRATCH = {
    "cache": "tokenised data",
    "start": "a copy of the starting model",
    "ray": "Ray's records",
}
_HASH = re.compile("[0-9a-f]{16}|[0-9a-f]{32}")


@dataclass(frozen=True)
class Spare:
    place: Location
    what: str
    size: int  # in bytes
    delete: Callable[[], None]
    is_for_resuming: bool


def owners(folder: Location, depth: int = DEPTH) -> Iterator[Location]:
    """Yield the runs, the searches and the tables' parts in or below a folder."""
    if is_run(folder) or (folder.name.endswith(PARTS) and (folder / RECORD_FILE).is_file()):
        yield folder
    elif depth:
        for child in _folders(folder, "[!.]*"):
            yield from owners(child, depth - 1)


def spares_of(owner: Location) -> list[Spare]:
    return [each for each in (_of_run if is_run(owner) else _of_table)(owner) if each.size]


def _of_table(parts: Location) -> Iterator[Spare]:
    files = parts.children(PART_FILES)

    # A finished command leaves one part, and its table.
    is_done = len(files) == 1 and (parts.parent / parts.name.removesuffix(PARTS)).is_file()
    yield Spare(
        parts,
        "results by document",
        sum(x.size for x in files),
        partial(_delete, files),
        not is_done,
    )


def _of_run(run: Location) -> Iterator[Spare]:
    record, exported = read_run(run), _exported_stages(run)
    assert record is not None
    current = [run / "stages" / name for name in record.stages]
    trials: dict[Location, bool] = {}  # each trial's stages, and whether its search is unfinished
    for search in _folders(run, "search-*"):
        if log := TrialLog.read(search):
            is_open = not all(each.has_ended for each in log.in_order())
            stages = (stage for trial in _folders(search, "trial-*") for stage in _folders(trial))
            trials |= dict.fromkeys(stages, is_open)
    # The last command is unfinished if it has weights that the model does not come from.
    is_unfinished = not exported or any(trials.values())
    is_unfinished |= any(_weights_size(each) and each not in exported for each in current)
    if not any(each in exported for each in trials) and current[-1] not in exported:
        is_unfinished = True
    for stage in (*_folders(run / "stages"), *trials):
        is_needed = is_unfinished and (
            stage in current or trials.get(stage, stage in trials and not exported)
        )
        what = (
            "weights" if stage in (*exported, *current, *trials) else "weights of earlier settings"
        )
        yield Spare(stage, what, _weights_size(stage), StageStore(stage).delete_weights, is_needed)
    for name, what in SCRATCH.items():
        for folder in _folders(run, name):
            own = [each for each in _folders(folder) if _HASH.fullmatch(each.name)]
            yield Spare(folder, what, sum(map(_size, own)), partial(_delete, own), is_unfinished)


def _delete(places: Iterable[Location]) -> None:
    for place in places:
        place.delete()


def _exported_stages(run: Location) -> list[Location]:
    """Return the stages that the run's model comes from, or none unless that model is whole."""
    model = run / MODEL
    listed = {name: size for name, size in (model.listed_files() or {}).items() if name != README}
    if swap.is_unfinished(run) or CARD_FILE not in listed:
        return []
    if not listed.items() <= model.file_sizes().items():
        return []
    stages: list[dict[str, Any]] = (model / CARD_FILE).read_json()["origin"]["stages"]
    return [run / stage["folder"] for stage in stages]


def _folders(folder: Location, pattern: str = "*") -> list[Location]:
    """Return the subfolders that match. A link leads to files of the user's, so it is none."""
    entries = (each for each in folder.listing() if each.type == fs.FileType.Directory)
    found = (folder / each.base_name for each in entries if fnmatch(each.base_name, pattern))
    return [each for each in found if not (each.is_local and Path(each.path).is_symlink())]


def _weights_size(stage: Location) -> int:
    store = StageStore(stage)
    files = (item for each in (store.output, *store.saved()) for item in each.file_sizes().items())
    return sum(size for name, size in files if any(fnmatch(name, own) for own in OWN_FILES))


def _size(folder: Location) -> int:
    entries = folder.filesystem.get_file_info(fs.FileSelector(folder.path, recursive=True))
    return sum(each.size for each in entries if each.is_file)
