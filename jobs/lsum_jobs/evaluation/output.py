"""An evaluation's folder, which keeps each summary from the moment that it is generated."""

from collections.abc import Collection
from contextlib import suppress

from pydantic import BaseModel

from lsum_core.errors import UserError
from lsum_core.evaluation.stored import ROWS_FILE, SCORES_FILE, Evaluation
from lsum_core.storage import MANIFEST, Location

UNFINISHED = "unfinished"
_MARKER = "lsum-evaluation"  # in that folder: it shows whose the files beside it are


class Generated(BaseModel):
    key: str  # a fingerprint of the text and of all that decides its summary
    summary: str
    precision: str
    input_truncated: bool
    hit_length_limit: bool


def require_own(out: Location) -> None:
    """Refuse a place where anything but an evaluation could be overwritten."""
    remedy = "Give --out a new folder."
    if out.is_file():
        raise UserError(f"{out} is a file. {remedy}")
    names = [child.name for child in out.children("[!.]*")]  # not .DS_Store
    finished = {ROWS_FILE, SCORES_FILE, MANIFEST}
    if (out / UNFINISHED / _MARKER).is_file():
        own = finished | {UNFINISHED}
        names = [name for name in names if name not in own and not name.endswith(".partial")]
    elif finished <= set(names) and out.manifest():
        names = [name for name in names if name not in finished]
    if names:
        raise UserError(f"{out} holds {names[0]}, which is not an evaluation's. {remedy}")


def begin(out: Location) -> None:
    require_own(out)
    (out / UNFINISHED / _MARKER).write_bytes(b"")


def keep(generated: Generated, out: Location) -> None:
    (out / UNFINISHED / f"{generated.key}.json").write_json(generated.model_dump())


def kept(keys: set[str], out: Location) -> dict[str, Generated]:
    found = {}
    for file in (out / UNFINISHED).children("*.json"):
        if (key := file.name.removesuffix(".json")) in keys:
            with suppress(ValueError):  # a power cut can leave a file empty
                found[key] = Generated.model_validate(file.read_json())
    return found


def finish(evaluation: Evaluation, out: Location, used: Collection[str] = ()) -> None:
    """Summaries stay if some are not among the `used` keys: another evaluation may yet go on."""
    evaluation.save(out)
    if all(
        file.name.removesuffix(".json") in used for file in (out / UNFINISHED).children("*.json")
    ):
        (out / UNFINISHED).delete()
