"""The base of every typed configuration, and the fingerprints made from them."""

import hashlib
import json
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from lsum_core.errors import UserError

DeviceName = Literal["auto", "cpu", "gpu"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, **values: object) -> Self:
        """Return the settings that a user gave, or raise a `UserError` that names the bad one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ")
            raise UserError(": ".join([*map(str, problem["loc"]), reason]) + ".") from error

    def chosen(self, *, without: set[str] | None = None) -> dict[str, Any]:
        """Return the values that differ from their defaults.

        Fingerprints are made of these, so a release that adds a setting still finds the stages
        that an earlier one stored. It follows that a default never changes.
        """
        return self.model_dump(mode="json", exclude_defaults=True, exclude=without)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
