"""An evaluation's folder, which keeps each summary from the moment that it is generated."""

import logging
from collections.abc import Collection
from contextlib import suppress

from pydantic import BaseModel

from lsum_core.errors import UserError
from lsum_core.evaluation.stored import ROWS_FILE, SCORES_FILE, Evaluation
from lsum_core.runs import SPLITS, is_swapping, run_of
from lsum_core.storage import MANIFEST, SET_ASIDE, Location

log = logging.getLogger(__name__)

UNFINISHED = "unfinished"
_MARKER = "lsum-evaluation"  # a file in UNFINISHED, which marks the evaluation as lsum's
_FINISHED = (ROWS_FILE, SCORES_FILE, MANIFEST)
_KEPT_SUMMARY = "[0-9a-f]" * 16 + ".json"  # the glob of a kept summary's file, named by its key


class Generated(BaseModel):
    key: str  # a fingerprint of the text and of all that decides its summary
    summary: str
    precision: str
    input_truncated: bool
    hit_length_limit: bool


def require_own(out: Location) -> None:
    """Refuse an output folder that holds files other than an evaluation's."""
    remedy = "Give --out a new folder."
    if out.is_file():
        raise UserError(f"{out} is a file. {remedy}")
    if run_of(out):
        if out.name not in SPLITS:
            raise UserError(f"{out} is where a run keeps its model. {remedy}")
        return  # A run's `validation` and `test` are lsum's to write in, whatever else they hold.
    names = [child.name for child in out.children("[!.]*")]  # This skips .DS_Store and the like.
    if (out / UNFINISHED).is_folder() and not (out / UNFINISHED).listing():
        names.remove(UNFINISHED)  # The process was killed just before it removed this folder.
    finished = set(_FINISHED)
    if (out / UNFINISHED / _MARKER).is_file():
        own = finished | {UNFINISHED}
        names = [name for name in names if name not in own and not name.endswith(".partial")]
    elif finished <= set(names) and out.manifest():
        names = [name for name in names if name not in finished]
    if names:
        raise UserError(f"{out} holds {names[0]}, which is not an evaluation's. {remedy}")


def begin(out: Location) -> None:
    require_own(out)
    if (run := run_of(out)) and is_swapping(run):
        raise UserError(f"{run} was stopped while it exported a model. Run its command again.")
    for file in _set_aside_foreign(out):
        log.warning(SET_ASIDE, file)
    (out / UNFINISHED / _MARKER).write_bytes(b"")


def clear(out: Location) -> list[Location]:
    """Delete the evaluation here, and return the new places of other files that had its names."""
    if not out.is_folder():
        return []
    moved = _set_aside_foreign(out)
    for name in _FINISHED:  # The manifest and the marker go last: they show whose the files are.
        if (out / name).is_file():
            (out / name).delete()
    out.delete_partials(*_FINISHED)
    _delete_unfinished(out)
    out.delete_if_empty()
    return moved


def _set_aside_foreign(out: Location) -> list[Location]:
    """Rename each file that has the name of an evaluation's file, but that lsum did not write."""
    own: set[str] = set()
    if out.listed_files() is not None:
        own = {MANIFEST, *(name for name in out.file_sizes() if (out / name).is_as_sealed())}
    elif (out / UNFINISHED / _MARKER).is_file():
        own = set(_FINISHED)
    others = (out / name for name in (*_FINISHED, UNFINISHED) if name not in own)
    return [file.set_aside() for file in others if file.is_file()]


def _delete_unfinished(out: Location) -> None:
    folder = out / UNFINISHED
    for file in folder.children(_KEPT_SUMMARY):
        file.delete()
    folder.delete_partials(_KEPT_SUMMARY, _MARKER)
    (folder / _MARKER).delete()
    folder.delete_if_empty()


def keep(generated: Generated, out: Location) -> None:
    (out / UNFINISHED / f"{generated.key}.json").write_json(generated.model_dump())


def kept(keys: set[str], out: Location) -> dict[str, Generated]:
    found = {}
    for file in (out / UNFINISHED).children(_KEPT_SUMMARY):
        if (key := file.name.removesuffix(".json")) in keys:
            with suppress(ValueError):  # A power cut can leave a file empty.
                found[key] = Generated.model_validate(file.read_json())
    return found


def finish(evaluation: Evaluation, out: Location, used: Collection[str] = ()) -> None:
    """Save the evaluation, and delete the kept summaries unless some are not among `used`."""
    # Those others belong to another evaluation, which may yet be resumed.
    evaluation.save(out)
    summaries = (out / UNFINISHED).children(_KEPT_SUMMARY)
    if all(file.name.removesuffix(".json") in used for file in summaries):
        _delete_unfinished(out)
