"""`lsum data prepare`: turning any readable files into clean train, validation and test files."""

import hashlib
import json
import logging
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.overlap import DuplicateIndex, Sketch
from lsum_core.documents.read import read_any, warn_and_skip
from lsum_core.documents.selection import is_complete, select
from lsum_core.errors import UserError
from lsum_core.markdown import markdown_table
from lsum_core.storage import Location
from lsum_core.text.window import Selection

log = logging.getLogger(__name__)

SPLITS = ("test", "validation", "train")  # Of two copies, the one in the earlier split stays.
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
        pool, part, cleaner = Path(scratch, "pool"), Path(scratch, "part"), _Cleaner(rules)
        found: list[tuple[str, bytes]] = []  # the split and the hash of each row in the pool
        with pool.open("wb") as sink:
            for split in SPLITS:
                for row in cleaner.rows(inputs[split], split):
                    sink.write(_line(row))
                    key = hashlib.sha256((row["text"] or row["id"]).encode()).digest()
                    found.append((split, key))
        moved = _split_off([key for split, key in found if split == "train"], shares)
        homes = [moved.get(key, split) if split == "train" else split for split, key in found]
        kept = {split: homes.count(split) for split in reversed(SPLITS)}
        reasons = Counter(row["reason"] for row in cleaner.dropped)
        if not kept["train"]:
            why = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
            raise UserError(f"No training rows are left ({why}).")
        _require_unused(out)  # Cleaning a large corpus takes long enough for files to appear.
        (out / DROPPED_FILE).write_bytes(b"".join(map(_line, cleaner.dropped)))
        for split in SPLITS:  # train.jsonl comes last, since a run needs it.
            with pool.open("rb") as lines, part.open("wb") as sink:
                sink.writelines(compress(lines, (home == split for home in homes)))
            Location.of(part).copy_to(out / f"{split}.jsonl")
    for note, count in cleaner.notes.items():
        log.warning("%s document(s): %s", f"{count:,}", note)
    return {"kept": kept, "dropped": dict(reasons)}


def _require_unused(out: Location) -> None:
    if out.is_file() or any((out / name).is_file() for name in FILES):
        raise UserError(f"{out} already holds such files. Give --out another folder.")


class _Cleaner:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._seen = rules, DuplicateIndex()
        self._ids: Counter[str] = Counter()
        self.dropped: list[dict[str, str]] = []
        self.notes: Counter[str] = Counter()

    def rows(self, patterns: Sequence[str], split: str) -> Iterator[dict[str, Any]]:
        rules = self._rules
        for whole in read_any(patterns, rules.columns, self._skip if rules.skip_bad else None):
            document = select(whole, rules.selection or "abstract")
            if reason := rules.flaw(whole, document) or self._duplicate(document, split):
                self.dropped.append({"id": document.id, "place": document.place, "reason": reason})
                continue
            self.notes.update(document.notes)
            self._ids[document.id] += 1  # An id may recur, as file names and row numbers do.
            copy = f":{count}" if (count := self._ids[document.id]) > 1 else ""
            row = {
                "id": document.id + copy,
                "doi": next((each for each in document.identifiers if "10." in each), ""),
                "pmid": next((each for each in document.identifiers[::-1] if each.isdecimal()), ""),
                "title": document.title,
                "summary": document.summary,
                "body_sections": [] if rules.selection else list(map(asdict, document.body)),
            }
            text = document.text if rules.selection else whole.text
            yield {key: value for key, value in row.items() if value} | {"text": text}

    def _duplicate(self, document: Document, split: str) -> str | None:
        if match := self._seen.match(sketch := Sketch.of(document)):
            other, reason = match
            return f"duplicate by {reason}" if other == split else f"overlaps {other} by {reason}"
        self._seen.add(sketch, split)
        return None

    def _skip(self, error: UserError) -> None:
        warn_and_skip(error)
        self.dropped.append({"place": str(error), "reason": "unreadable file"})


def _line(row: Mapping[str, object]) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode() + b"\n"


def _split_off(hashes: Sequence[bytes], shares: Mapping[str, float]) -> dict[bytes, str]:
    """Choose training rows for the other splits by their text's hash, so order plays no part."""
    order = sorted(hashes)
    split_of: dict[bytes, str] = {}
    for split, share in shares.items():
        count = min(max(round(share * len(hashes)), share > 0), max(0, len(order) - 1))
        split_of |= dict.fromkeys(order[:count], split)
        del order[:count]
    return split_of


def counts_table(result: Mapping[str, Mapping[str, int]]) -> str:
    kept = [[f"{split}.jsonl", f"{count:,}"] for split, count in result["kept"].items()]
    dropped = [[f"Dropped: {why}", f"{count:,}"] for why, count in result["dropped"].items()]
    return markdown_table([["", "Rows"], *kept, *dropped])
