"""A new study's folder: a sheet for each rater, and the key apart from them."""

from collections.abc import Mapping

from lsum_core.errors import UserError
from lsum_core.evaluation.ratings.blank import csv_sheet, xlsx_sheet
from lsum_core.evaluation.ratings.key import KEY_FILE, SHEETS_FOLDER, Key
from lsum_core.evaluation.ratings.material import Case
from lsum_core.storage import Location

WRITERS = {"xlsx": xlsx_sheet, "csv": csv_sheet}


def write_study(folder: Location, key: Key, cases: Mapping[str, Case], suffix: str) -> None:
    sheets = folder / SHEETS_FOLDER
    if folder.is_file() or (folder / KEY_FILE).is_file() or sheets.children():
        raise UserError(f"{folder} is in use, and may hold ratings. Choose another --out.")
    texts = {
        code: (cases[item.document].source, cases[item.document].summaries[item.system])
        for code, item in key.items.items()
    }
    for rater, codes in key.sheets.items():
        content = WRITERS[suffix]({code: texts[code] for code in codes})
        (sheets / f"{rater}.{suffix}").write_bytes(content)
    (folder / KEY_FILE).write_json(key.model_dump())
