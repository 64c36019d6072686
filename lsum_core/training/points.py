"""A stage's curves as they are stored: a JSON line for each update and each validation."""

import json
from typing import Any

from lsum_core.errors import UserError
from lsum_core.storage import Location

METRICS_FILE = "metrics.jsonl"


def read_points(folder: Location) -> list[dict[str, Any]]:
    if not (file := folder / METRICS_FILE).is_file():
        return []
    *whole_lines, _ = file.read_bytes().split(b"\n")  # A killed process may have cut the last line.
    points = []
    for number, line in enumerate(whole_lines, 1):
        try:
            points.append(json.loads(line))
        except ValueError as error:
            raise UserError(
                f"{file}, line {number}, is not JSON. Restore the file, or move it away to go on "
                "without its curves."
            ) from error
    return points
