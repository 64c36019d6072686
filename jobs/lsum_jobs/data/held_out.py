"""A stage's validation and test rows, which are chosen before any stage's training rows."""

import hashlib
import heapq
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.files import find_files
from lsum_core.documents.filters import Condition
from lsum_core.documents.overlap import DuplicateIndex, Sketch
from lsum_core.documents.read import columns_by_file
from lsum_core.errors import UserError
from lsum_core.evaluation.predictions import by_id
from lsum_core.storage import Location
from lsum_jobs.data.curation import Version, curate, junk_places, version_of
from lsum_jobs.data.splits import SPLITS, split_files
from lsum_jobs.data.stage_reader import StageReader
from lsum_jobs.recipes.schema import Data, Recipe, Stage

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1  # of the rows, where a stage names no validation file

Files = list[tuple[Location, str]]  # each with its split, and the oldest first


@dataclass(frozen=True)
class Split:
    """A stage's training files, and the rows that it validates and tests on."""

    stage: Stage
    reader: StageReader
    files: list[Location]
    validation: list[Document]
    is_sampled: bool  # The validation rows are from `files`.
    test: list[Document]
    left_out: Mapping[tuple[Location, int], str]  # the reason, by a training file and its row
    junk: list[str]  # sentences that say where it is


def split(
    stage: Stage, recipe: Recipe, held_out: DuplicateIndex, *, verbatim: bool = False
) -> Split:
    """Choose the validation rows, and add all that must not be trained on to `held_out`.

    A `verbatim` stage has its rows uncleaned and its cells as they are, markup included.
    """
    data, most = stage.data, stage.validation.rows
    files = _files(data)
    named = {split: [file for file, own in files if own == split] for split in SPLITS}
    if not named["train"]:
        raise UserError(f"Stage {stage.name} has no data. Give your pairs with --data FILE.")
    reader = _reader(stage, recipe, [file for file, _ in files], verbatim)
    readers = dict.fromkeys(SPLITS, reader) | {"test": reader.for_testing("text", "summary")}
    scored = recipe.evaluation.test_rows if stage is recipe.stages[-1] else 0
    is_cleaned = data.clean and "summary" in reader.needed and not verbatim
    versions = _curated(files, readers, scored) if is_cleaned else []

    def held(documents: Iterable[Document], label: str) -> list[Document]:
        """Hold all the documents out, and return as many as a stage validates on."""
        first: list[Document] = []
        for document in documents:
            held_out.add(Sketch.of(document), label)
            first += [document] if len(first) < most else []
        return first

    def chosen(split: str, count: int) -> list[Document]:
        rows = (each for each in versions if each.split == split and not each.left_out)
        return _documents(islice(rows, count), readers[split])

    held(reader.for_testing("text").usable(named["test"]), "test")
    if named["validation"]:
        validation = held(reader.usable(named["validation"]), "validation")
        validation = held(chosen("validation", most), "validation") if is_cleaned else validation
    elif is_cleaned:
        validation = held(_documents(_lowest(versions, most), reader), "validation")
    else:
        validation = held(_sample(reader.usable(named["train"], quietly=True), most), "validation")
    if not validation:
        raise UserError(no_rows(named["validation"] or named["train"], reader, versions))

    test: list[Document] = []
    if scored and not named["test"]:
        log.warning("Stage %s has no data.test, so only validation rows are scored.", stage.name)
    elif scored:
        rows = readers["test"].usable(named["test"], quietly=True)
        if not (test := chosen("test", scored) if is_cleaned else list(islice(rows, scored))):
            raise UserError(no_rows(named["test"], readers["test"], versions))
        held(test if is_cleaned else (), "test")  # A correction may have mended a text.
        by_id(test)
    training = set(named["train"])
    left_out = {
        (each.file, each.row): each.left_out or f"correcting a row of {each.split}"
        for each in versions
        if each.file in training and (each.left_out or each.split != "train")
    }
    validation, test = ([replace(x, sections=()) for x in rows] for rows in (validation, test))
    is_sampled, junk = not named["validation"], junk_places(versions)
    return Split(stage, reader, named["train"], validation, is_sampled, test, left_out, junk)


def _files(data: Data) -> Files:
    """Find the files. A folder that holds several splits stands for its files."""
    files: Files = []
    for split in reversed(SPLITS):
        for path in map(os.path.expandvars, getattr(data, split)):
            if unset := re.match(r"\$\{?(\w+)", path):
                raise UserError(
                    f"No such corpus: {path}. Set {unset[1]} to the folder that holds it."
                )
            if split == "train" and (parts := split_files(path)) is not None:
                for part, own in parts:
                    log.info("%s data: %s", own.capitalize(), part)
                    files += [(file, own) for file in find_files([part.uri])]
            else:
                files += [(file, split) for file in find_files([path])]
    return list(dict.fromkeys(files))


def _reader(stage: Stage, recipe: Recipe, files: Sequence[Location], verbatim: bool) -> StageReader:
    data, needed = stage.data, ("text",) if stage.objective == "denoise" else ("text", "summary")
    where = tuple(map(Condition.parse, data.where))
    columns = Columns(needed, data.text_column, data.summary_column, data.id_column, where)
    by_file = columns_by_file(list(dict.fromkeys(files)), replace(columns, verbatim=verbatim))
    return StageReader(
        needed, by_file, recipe.input.select, stage.complete_papers, data.skip_bad_files
    )


def _curated(files: Files, readers: Mapping[str, StageReader], scored: int) -> list[Version]:
    versions = [
        version_of(document, Sketch.of(document), file, row, split)
        for file, split in files
        if split != "test" or scored  # Test rows that are not scored need no summary.
        for row, document in readers[split].numbered(file)
    ]
    curate(versions)
    return versions


def _documents(versions: Iterable[Version], reader: StageReader) -> list[Document]:
    """Read these rows again, and return them in this order."""
    order: defaultdict[Location, dict[int, int]] = defaultdict(dict)
    for number, each in enumerate(versions):
        assert isinstance(each.file, Location)
        order[each.file][each.row] = number
    found: dict[int, Document] = {}
    for file, rows in order.items():
        wanted = ((rows[row], each) for row, each in reader.numbered(file) if row in rows)
        found |= dict(islice(wanted, len(rows)))
    return [found[number] for number in sorted(found)]


def _lowest(versions: Sequence[Version], most: int) -> list[Version]:
    """Return rows to validate on. As the data grows, none that was trained on is among them."""
    rows = [each for each in versions if each.split == "train" and not each.left_out]
    by_people = [each for each in rows if each.review != "approved"]
    lowest = heapq.nsmallest(most, by_people or rows, key=lambda each: each.position)
    shared = [each for each in lowest if each.position < HELD_OUT_SHARE]
    return shared[: len(rows) - 1] or lowest[:1]


def _sample(documents: Iterator[Document], most: int) -> list[Document]:
    """Return the texts with the lowest hashes: a fair sample, whatever the order or the seed."""
    lowest: dict[bytes, Document] = {}
    count = 0
    while batch := list(islice(documents, most)):
        count += len(batch)
        for document in batch:
            lowest.setdefault(hashlib.sha256(document.text.encode()).digest(), document)
        lowest = {key: lowest[key] for key in heapq.nsmallest(most, lowest)}
    return list(lowest.values())[: max(1, int(HELD_OUT_SHARE * count))]


def no_rows(
    files: Sequence[Location], reader: StageReader, versions: Sequence[Version] = ()
) -> str:
    reasons = [f"A row needs a {' and a '.join(reader.needed)}."]
    if reader.complete_papers:
        reasons.append("With complete_papers, it needs an abstract and an introduction.")
    rows = (document for file in files for document, _ in reader.rows(file, quietly=True))
    if excluded := next(filter(None, (each.excluded for each in rows)), None):
        reasons.append(f"Rows that are {excluded} are left out.")
    if junk := junk_places(versions):
        reasons += [*junk, "To use them, set data.clean to false."]
    names = ", ".join(map(str, files[:5])) + ", ..." * (len(files) > 5)
    return f"{names}: no usable rows. {' '.join(reasons)}"
