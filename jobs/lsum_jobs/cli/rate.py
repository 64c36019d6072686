"""`lsum rate sheets` and `lsum rate results`. Neither needs PyTorch or Ray."""

import logging
import secrets
from argparse import Namespace

from lsum_core.documents.files import find_files
from lsum_core.errors import UserError
from lsum_core.evaluation.ratings.key import KEY_FILE, SHEETS_FOLDER, Key
from lsum_core.storage import Location

log = logging.getLogger(__name__)


def sheets(arguments: Namespace) -> None:
    from lsum_core.evaluation.ratings.study import assign, sample_cases, write_study
    from lsum_core.evaluation.stored import find_evaluation

    evaluations = dict(find_evaluation(Location.of(run)) for run in arguments.runs)
    seed = secrets.randbits(48) if arguments.seed is None else arguments.seed
    cases = sample_cases(evaluations, arguments.documents, seed)
    key = assign(cases, arguments.raters, arguments.per_summary, seed)
    write_study(study := Location.of(arguments.out), key, cases, arguments.format)
    print(
        f"{study / SHEETS_FOLDER} has {len(key.sheets)} sheets of up to "
        f"{max(map(len, key.sheets.values()))} items, on {len(cases)} documents and "
        f"{len(key.systems)} systems. Keep {study / KEY_FILE} from the raters."
    )


def results(arguments: Namespace) -> None:
    from lsum_core.evaluation.ratings.filled import read_sheets
    from lsum_core.evaluation.ratings.results import analyse
    from lsum_core.evaluation.ratings.tables import results_tables

    key = Key.read(study := Location.of(arguments.study))
    places = arguments.files or [(study / SHEETS_FOLDER).uri]
    answers = read_sheets(find_files(places), key)
    if not any(each.ratings for each in answers.values()):
        raise UserError(f"No rating is filled in: {', '.join(places)}. Give the returned sheets.")
    found = analyse(key, answers, synthetic=arguments.synthetic)
    if lacking := sum(sheet.partly_rated + sheet.unrated for sheet in found.sheets.values()):
        missing = sum(not sheet.files for sheet in found.sheets.values())
        log.warning(
            "%d of %d items lack a rating, and %d of %d sheets are missing.",
            *(lacking, len(key.items), missing, len(found.sheets)),
        )
    print(found.model_dump_json() if arguments.json else results_tables(found))
