"""A study's key: who was given which system's summary under which code."""

from typing import Self

from pydantic import BaseModel

from lsum_core.errors import UserError
from lsum_core.storage import Location, require_format

KEY_FILE = "key.json"
SHEETS_FOLDER = "sheets"
FORMAT = 1
EXPERTS = "experts"


class Item(BaseModel):
    rater: str
    document: str
    system: str


class Key(BaseModel):
    format: int = FORMAT
    seed: int
    systems: list[str]
    items: dict[str, Item]  # by code, in the order of the sheets

    @property
    def sheets(self) -> dict[str, list[str]]:
        """The item codes on each rater's sheet."""
        sheets: dict[str, list[str]] = {}
        for code, item in self.items.items():
            sheets.setdefault(item.rater, []).append(code)
        return sheets

    @classmethod
    def read(cls, study: Location) -> Self:
        if not (file := study / KEY_FILE).is_file():
            raise UserError(f"{study} has no {KEY_FILE}. Give the --out of `lsum rate sheets`.")
        try:
            require_format(stored := file.read_json(), file, FORMAT)
            return cls.model_validate(stored)
        except (AttributeError, TypeError, ValueError) as error:
            raise UserError(
                f"{file} is damaged. Restore it, or repeat `lsum rate sheets` with its seed and "
                "another --out."
            ) from error
