"""The outcomes so far. They are kept beside the output, from where a later command resumes."""

import sqlite3
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lsum_core.errors import UserError
from lsum_core.storage import FORMAT, Location, require_format
from lsum_jobs.bulk.outcome import Outcome

PARTS = ".parts"  # The folder has the output's name, and this ending.
RECORD_FILE = "lsum-output.json"  # It has the hashes of the output as lsum wrote it.
PART_FILES = "[0-9a-f]" * 32 + ".part"  # Each has a line for each outcome: a key, a tab, and JSON.


class OutputFile:
    """A file that is replaced only while it is as lsum wrote it, since editors work in it."""

    def __init__(self, file: Location) -> None:
        self.file, self.parts = file, file.parent / (file.name + PARTS)

    def _hashes(self) -> list[str]:
        if not (record := self.parts / RECORD_FILE).is_file():
            return []
        try:
            stored = record.read_json()
        except ValueError:
            return []
        require_format(stored, record, FORMAT)
        return stored.get("sha256", [])

    def require_replaceable(self) -> None:
        if self.parts.is_file():
            raise UserError(f"{self.parts} is in the way. Move it, or give --out another name.")
        if self.file.is_file() and self.file.sha256() not in (hashes := self._hashes()):
            whose = "has been changed since lsum wrote it" if hashes else "exists already"
            raise UserError(
                f"{self.file} {whose}, and would be overwritten. Move it, or give --out another "
                "name."
            )

    def claim(self) -> None:
        """Mark the parts as lsum's, so that `lsum clean` knows them even if the work is stopped."""
        if not (record := self.parts / RECORD_FILE).is_file():
            record.write_json({"format": FORMAT, "sha256": []})

    def replace_with(self, written: Path) -> None:
        self.require_replaceable()  # Someone may have edited it during the work.
        new = Location.of(written)
        hashes = [each.sha256() for each in (self.file, new) if each.is_file()]
        (self.parts / RECORD_FILE).write_json({"format": FORMAT, "sha256": hashes})
        new.copy_to(self.file)


class Outcomes:
    """Outcomes by key, in a local database. An error is not kept, so it is tried again."""

    def __init__(self, parts: Location, scratch: Path) -> None:
        self._parts, self._scratch = parts, scratch
        self._database = sqlite3.connect(scratch / "outcomes.db", isolation_level=None)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE outcomes (key TEXT PRIMARY KEY, json TEXT, is_kept INTEGER);"
        )
        for part in parts.children(PART_FILES):
            with part.reading() as path, path.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError):  # A power cut can leave a line unfinished.
                        key, content = line.decode().split("\t")
                        self._put(key, Outcome.model_validate_json(content))

    def close(self) -> None:
        self._database.close()

    def __contains__(self, key: str) -> bool:
        return self._json(key) is not None

    def __getitem__(self, key: str) -> Outcome:
        return Outcome.model_validate_json(self._json(key) or "")

    def _json(self, key: str) -> str | None:
        found = self._database.execute("SELECT json FROM outcomes WHERE key = ?", [key]).fetchone()
        return found and found[0]

    def _put(self, key: str, outcome: Outcome) -> None:
        values = key, outcome.model_dump_json(), not outcome.error
        self._database.execute("REPLACE INTO outcomes VALUES (?, ?, ?)", values)

    def keep(self, outcomes: Iterable[tuple[str, Outcome]]) -> None:
        lines = []
        for key, outcome in outcomes:
            self._put(key, outcome)
            lines += [] if outcome.error else [f"{key}\t{outcome.model_dump_json()}\n"]
        if lines:
            self._new_part().write_bytes("".join(lines).encode())

    def merge_parts(self) -> None:
        """Put all the parts into one, which an object store gives back far sooner."""
        if len(parts := self._parts.children(PART_FILES)) < 2:
            return
        rows = self._database.execute("SELECT key, json FROM outcomes WHERE is_kept")
        with (merged := self._scratch / "merged").open("w", encoding="utf-8") as stream:
            stream.writelines(f"{key}\t{content}\n" for key, content in rows)
        Location.of(merged).copy_to(self._new_part())
        for part in parts:
            part.delete()

    def _new_part(self) -> Location:
        return self._parts / f"{uuid.uuid4().hex}.part"
