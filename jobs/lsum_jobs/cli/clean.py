"""`lsum clean`."""

import logging
from argparse import Namespace
from contextlib import ExitStack

from tqdm import tqdm

from lsum_core.errors import UserError
from lsum_core.markdown import markdown_table
from lsum_core.storage import Location
from lsum_jobs.clean import Spare, owners, spares_of
from lsum_jobs.pipeline.lock import locked

log = logging.getLogger(__name__)

STILL_WORKS = (
    "Models, scores, curves and reports stay. A finished run has nothing more to do, but a changed "
    "one trains again from its first stage."
)


def clean(arguments: Namespace) -> None:
    if not (top := Location.of(arguments.folder)).is_folder():
        raise UserError(f"No such folder: {top}")
    if not (found := list(owners(top))):
        raise UserError(f"{top} holds no run, no search and no table of results.")
    chosen: list[Spare] = []
    kept = 0
    for owner in found:
        with ExitStack() as stack:
            try:
                if arguments.yes:
                    stack.enter_context(locked(owner, "It is left as it is."))
            except UserError as error:
                log.warning("%s", error)
                continue
            for spare in spares_of(owner):
                if spare.is_for_resuming and not arguments.unfinished:
                    kept += spare.size
                    continue
                chosen.append(spare)
                if arguments.yes:
                    spare.delete()
    if chosen:
        names = (each.place.path.removeprefix(f"{top.path}/") for each in chosen)
        rows = [[name, x.what, _bytes(x.size)] for name, x in zip(names, chosen, strict=True)]
        print(markdown_table([["Folder", "Holds", "Size"], *rows]), end="\n\n")
        total = _bytes(sum(each.size for each in chosen))
        print(f"Freed {total}." if arguments.yes else f"{total} can go. Add --yes to delete it.")
        print(STILL_WORKS)
    else:
        print("Nothing can go.")
    if kept:
        print(f"{_bytes(kept)} is kept for work that is not finished. --unfinished frees that too.")


def _bytes(count: int) -> str:
    return tqdm.format_sizeof(count, "B")
