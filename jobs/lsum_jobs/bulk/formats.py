"""A table of results as a file. Each writer streams, and keeps the type of the user's values."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lsum_core.errors import UserError
from lsum_core.spreadsheet import without_formula
from lsum_core.storage import Location
from lsum_jobs.bulk.table import Table
from lsum_jobs.bulk.workbook import MAX_COLUMNS, MAX_ROWS, as_text, write_xlsx

ROWS_PER_GROUP = 1000
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")  # It starts with a sign, and yet is no formula.
_SPAN = [("start", pa.int64()), ("end", pa.int64())]
_FLAG = [(name, pa.string()) for name in ("kind", "text", "reason", "alternative")] + _SPAN
_TYPES = {
    "flags": pa.list_(pa.struct([*_FLAG, ("source", pa.list_(pa.string()))])),
    "truth flags": pa.int64(),
    "grade": pa.float64(),
    "warnings": pa.list_(pa.string()),
}
_MISFITS = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


def write_csv(table: Table, file: Path) -> None:
    def cell(value: object) -> str:
        return text if _NUMBER.fullmatch(text := as_text(value)) else without_formula(text)

    # Without the byte-order mark, Excel assumes a code page.
    with file.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(cell, table.columns))
        writer.writerows(map(cell, row.values()) for row in table.rows())


def write_jsonl(table: Table, file: Path) -> None:
    with file.open("w", encoding="utf-8", errors="backslashreplace") as stream:
        for row in table.rows():
            known = {name: None if cell != cell else cell for name, cell in row.items()}  # NaN
            print(json.dumps(known, ensure_ascii=False, default=as_text), file=stream)


def write_parquet(table: Table, file: Path) -> None:
    added = {column: _TYPES.get(field, pa.string()) for field, column in table.added.items()}
    types = {name: pa.null() for name in table.columns if name not in added}
    for group in _groups(table):
        types = {name: _widened(kind, group[name]) for name, kind in types.items()}
    schema = pa.schema([(name, (types | added)[name]) for name in table.columns])
    with pq.ParquetWriter(file, schema) as writer:
        for group in _groups(table):
            arrays = [_array(group[field.name], field.type) for field in schema]
            writer.write_table(pa.table(arrays, schema=schema))


def _groups(table: Table) -> Iterator[dict[str, list[Any]]]:
    rows = table.rows()
    while group := list(islice(rows, ROWS_PER_GROUP)):
        yield {name: [row[name] for row in group] for name in table.columns}


def _widened(known: pa.DataType, values: list[Any]) -> pa.DataType:
    """Return a type that also holds these values. A column of mixed kinds becomes text."""
    try:
        found = pa.array([None if value == "" else value for value in values]).type
        both = [pa.schema([("column", kind)]) for kind in (known, found)]
        kind = pa.unify_schemas(both, promote_options="permissive").types[0]
    except _MISFITS:
        return pa.string()
    return pa.string() if "struct<>" in str(kind) else kind  # Parquet has no empty object.


def _array(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        texts = (None if v is None else as_text(v).encode(errors="replace") for v in values)
        return pa.array(texts, kind)
    return pa.array([None if value == "" else value for value in values], kind)


@dataclass(frozen=True)
class Format:
    write: Callable[[Table, Path], None]
    is_for_editors: bool = False
    most_rows: float = math.inf
    most_columns: float = math.inf


FORMATS = {
    ".xlsx": Format(write_xlsx, True, MAX_ROWS, MAX_COLUMNS),
    ".csv": Format(write_csv, True),
    ".jsonl": Format(write_jsonl),
    ".parquet": Format(write_parquet),
}


def format_of(out: Location) -> Format:
    if out.is_folder() or not (found := FORMATS.get(Path(out.name).suffix.lower())):
        raise UserError(f"--out {out}: name a file that ends in one of {', '.join(FORMATS)}.")
    return found
