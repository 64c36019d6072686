"""`lsum data prepare`: turning any readable files into clean train, validation and test files."""

import itertools
import json
import logging
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import BadRow, Document
from lsum_core.documents.files import find_files
from lsum_core.documents.overlap import DuplicateIndex, Sketch
from lsum_core.documents.read import (
    STANDARD_INPUT,
    OnBad,
    columns_by_file,
    read_nonempty,
    read_standard_input,
    warn_and_skip,
)
from lsum_core.documents.selection import is_complete, select
from lsum_core.errors import UserError
from lsum_core.markdown import markdown_table
from lsum_core.storage import Location
from lsum_core.text.window import Selection
from lsum_jobs.data.curation import Version, curate, junk_places, version_of
from lsum_jobs.data.splits import SPLITS, by_position, split_files

log = logging.getLogger(__name__)

DROPPED_FILE = "dropped.jsonl"
FILES = (*(f"{split}.jsonl" for split in SPLITS), DROPPED_FILE)


@dataclass(frozen=True)
class Rules:
    columns: Columns
    selection: Selection | None  # With None, a paper keeps its body.
    complete_papers: bool
    words: Mapping[str, Sequence[int]]  # the fewest and the most words, for "text" and "summary"
    skip_bad: bool

    def flaw(self, document: Document, selected: Document) -> str | None:
        if document.excluded:
            return document.excluded
        for role in self.columns.needed:
            if not document.has(role):
                return f"no {role}"
        if self.complete_papers and not is_complete(document):
            return "no abstract or introduction"
        for role, (fewest, most) in self.words.items():
            if not fewest <= (count := len(getattr(selected, role).split())) <= most:
                return f"{role} too {'short' if count < fewest else 'long'}"
        return None


def prepare(
    inputs: Mapping[str, Sequence[str]], shares: Mapping[str, float], rules: Rules, out: Location
) -> dict[str, Any]:
    """Write the splits, and return the counts. One with no `inputs` takes its share of train's."""
    _require_unused(out)
    shares = {split: share for split, share in shares.items() if not inputs[split]}
    if sum(shares.values()) >= 1:
        raise UserError("The validation and test shares must add up to less than 1.")

    with tempfile.TemporaryDirectory(prefix="lsum-") as scratch:
        rows, part = Path(scratch, "rows"), Path(scratch, "part")
        with rows.open("wb") as sink:
            (pool := _Pool(rules, sink)).read(inputs)
        pool.settle(shares)
        homes = [None if each.left_out else each.split for each in pool.versions]
        kept = {split: homes.count(split) for split in reversed(SPLITS)}
        dropped = [pool.dropped[number] for number in sorted(pool.dropped)]
        reasons = Counter(row["reason"] for row in dropped)
        if not kept["train"]:
            why = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
            raise UserError(f"No training rows are left ({why}).")
        _require_unused(out)  # Cleaning a large corpus takes long enough for files to appear.
        (out / DROPPED_FILE).write_bytes(b"".join(map(_line, dropped)))
        ids: Counter[str] = Counter()  # An id may recur, as file names and row numbers do.
        for split in SPLITS:  # train.jsonl comes last, since a run needs it.
            with rows.open("rb") as lines, part.open("wb") as sink:
                for row in map(
                    json.loads, itertools.compress(lines, (home == split for home in homes))
                ):
                    ids[name := row["id"]] += 1
                    sink.write(_line(row | {"id": name + f":{ids[name]}" * (ids[name] > 1)}))
            Location.of(part).copy_to(out / f"{split}.jsonl")
    for note, count in pool.notes.items():
        log.warning("%s document(s): %s", f"{count:,}", note)
    for line in junk_places(pool.versions):
        log.warning("%s", line)
    return {"kept": kept, "dropped": dict(reasons)}


def _require_unused(out: Location) -> None:
    if out.is_file() or any((out / name).is_file() for name in FILES):
        raise UserError(f"{out} already holds such files. Give --out another folder.")


class _Pool:
    """The rows that pass the rules. Each is a line in `sink`, and has a version and a sketch."""

    def __init__(self, rules: Rules, sink: IO[bytes]) -> None:
        self._rules, self._sink, self._numbers = rules, sink, itertools.count()
        self.versions: list[Version] = []
        self._sketches: list[tuple[str, Sketch]] = []  # each with its document's id
        self.dropped: dict[int, dict[str, str]] = {}  # by the row's number among all the files'
        self.notes: Counter[str] = Counter()

    def read(self, inputs: Mapping[str, Sequence[str]]) -> None:
        rules, files = self._rules, _with_splits(inputs)
        on_bad: OnBad | None = self._skip if rules.skip_bad else None
        for split in reversed(SPLITS):
            if STANDARD_INPUT in inputs[split]:
                for document in read_standard_input(rules.columns, on_bad):
                    self._add(document, STANDARD_INPUT, None if split == "train" else split)
        columns = columns_by_file([file for file, _ in files], rules.columns)
        for file, own in files:
            for document in read_nonempty(file, columns[file], on_bad, is_alone=not files[1:]):
                self._add(document, file, own)

    def _add(self, whole: Document, file: Location | str, split: str | None) -> None:
        rules, number = self._rules, next(self._numbers)
        document = select(whole, rules.selection or "abstract")
        if reason := rules.flaw(whole, document):
            self.dropped[number] = {"id": document.id, "place": document.place, "reason": reason}
            return
        self.notes.update(document.notes)
        self._sketches.append((document.id, sketch := Sketch.of(document)))
        self.versions.append(version_of(document, sketch, file, number, split))
        row = {
            "id": document.id,
            "doi": next((each for each in document.identifiers if "10." in each), ""),
            "pmid": next((each for each in document.identifiers[::-1] if each.isdecimal()), ""),
            "title": document.title,
            "summary": document.summary,
            "lsum_review": document.review,
            "body_sections": [] if rules.selection else list(map(asdict, document.body)),
        }
        text = document.text if rules.selection else whole.text
        self._sink.write(
            _line({key: value for key, value in row.items() if value} | {"text": text})
        )

    def _skip(self, error: UserError) -> None:
        warn_and_skip(error)
        reason = "unreadable row" if isinstance(error, BadRow) else "unreadable file"
        self.dropped[next(self._numbers)] = {"place": str(error), "reason": reason}

    def settle(self, shares: Mapping[str, float]) -> None:
        """Give each version its split, or its reason to be left out."""
        curate(self.versions)
        seen, rows = DuplicateIndex(), list(zip(self.versions, self._sketches, strict=True))
        rows.sort(key=lambda row: ((*SPLITS, None).index(row[0].split), -row[0].trust))
        for version, (name, sketch) in rows:
            split = version.split or "train"
            if not version.left_out and (match := seen.match(sketch)):
                what = "duplicate" if match[0] == split else f"overlaps {match[0]}"
                version.left_out = f"{what} by {match[1]}"
            if reason := version.left_out:
                self.dropped[version.row] = {"id": name, "place": version.place, "reason": reason}
            else:
                seen.add(sketch, split)
        kept = [each for each in self.versions if not each.left_out]
        splits = by_position([each.position for each in kept], shares, [x.split for x in kept])
        for version, split in zip(kept, splits, strict=True):
            version.split = split


def _with_splits(inputs: Mapping[str, Sequence[str]]) -> list[tuple[Location, str | None]]:
    """Return the files, the oldest first, each with the split that its rows must stay in."""
    files: list[tuple[Location, str | None]] = []
    for split in reversed(SPLITS):
        for pattern in (each for each in inputs[split] if each != STANDARD_INPUT):
            if split == "train" and (parts := split_files(pattern)):
                files += [(file, own) for part, own in parts for file in find_files([part.uri])]
            else:
                files += [
                    (file, None if split == "train" else split) for file in find_files([pattern])
                ]
    return list(dict.fromkeys(files))


def _line(row: Mapping[str, object]) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode() + b"\n"


def counts_table(result: Mapping[str, Mapping[str, int]]) -> str:
    kept = [[f"{split}.jsonl", f"{count:,}"] for split, count in result["kept"].items()]
    dropped = [[f"Dropped: {why}", f"{count:,}"] for why, count in result["dropped"].items()]
    return markdown_table([["", "Rows"], *kept, *dropped])
