"""A recipe's data: checked, counted, fingerprinted and held out before any model is loaded."""

import hashlib
import heapq
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.files import find_files, name_parts
from lsum_core.documents.overlap import DuplicateIndex, Sketch
from lsum_core.documents.read import read_file, warn_and_skip
from lsum_core.documents.selection import is_complete, select
from lsum_core.errors import UserError
from lsum_core.evaluation.predictions import by_id
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_core.text.window import Selection
from lsum_jobs.recipes.schema import Data, Recipe, Stage

log = logging.getLogger(__name__)

_SPLIT_NAMES = {"train": "train", "test": "test"} | dict.fromkeys(
    ("validation", "valid", "val", "dev"), "validation"
)
_SHARD = re.compile(r"-\d+-of-\d+.*")  # the suffix that the Hub gives to a split's files
HELD_OUT_SHARE = 0.1  # the largest share held out, where a stage names no validation file

TokenCounter = Callable[[str], int]  # counts the tokens of a summary


@dataclass(frozen=True)
class StageReader:
    """How a stage reads a file."""

    columns: Columns
    selection: Selection
    complete_papers: bool
    skip_bad_files: bool

    def rows(self, file: Location, *, quietly: bool = False) -> Iterator[tuple[Document, str]]:
        """Yield each document as the model gets it, with the reason, if any, why it is unusable."""
        on_bad = (lambda _: None) if quietly else warn_and_skip
        for document in read_file(file, self.columns, on_bad if self.skip_bad_files else None):
            flaw = "" if all(map(document.has, self.columns.needed)) else "empty"
            if self.complete_papers and not is_complete(document):
                flaw = flaw or "with no abstract or introduction"
            if document.summary and "summary" not in self.columns.needed:
                document = replace(document, summary="")
            yield select(document, self.selection), flaw

    def usable(self, files: Iterable[Location], *, quietly: bool = False) -> Iterator[Document]:
        rows = (row for file in files for row in self.rows(file, quietly=quietly))
        return (document for document, flaw in rows if not flaw)


@dataclass(frozen=True)
class Corpus:
    reader: StageReader
    files: Mapping[Location, frozenset[int]]  # each with the rows that validation or test takes
    validation: tuple[Document, ...]
    rows: int  # for training
    left_out: Mapping[str, int]  # by reason
    notes: Mapping[str, int]  # how many training rows have each
    target_lengths: Mapping[int, int]  # training rows by their summary's tokens, if measured
    digest: str  # a hash of the content, so that a file may be moved or saved in another format
    test: tuple[Document, ...] = ()  # the rows that the finished model is scored on

    def documents(self) -> Iterator[Document]:
        for file, taken in self.files.items():
            yield from training_documents(self.reader, file, taken)


def training_documents(
    reader: StageReader, file: Location, taken: frozenset[int]
) -> Iterator[Document]:
    for row, (document, flaw) in enumerate(reader.rows(file, quietly=True)):
        if not flaw and row not in taken:
            yield document


@dataclass(frozen=True)
class Split:
    """A stage's files and its validation rows."""

    stage: Stage
    reader: StageReader
    files: list[Location]
    validation: list[Document]
    test: list[Document]


def read_corpora(
    recipe: Recipe, load_measure: Callable[[], TokenCounter | None] = lambda: None
) -> dict[str, Corpus]:
    """Return each stage's corpus. None trains on what any stage validates or tests on."""
    held_out = DuplicateIndex()
    splits = [split(stage, recipe, held_out) for stage in recipe.stages]
    measure = load_measure()  # It may download a model, so missing data is reported first.
    return {each.stage.name: select_training_rows(each, held_out, measure) for each in splits}


def split(stage: Stage, recipe: Recipe, held_out: DuplicateIndex) -> Split:
    """Choose the validation rows, and add all that must not be trained on to `held_out`."""
    scored = recipe.evaluation.test_rows if stage is recipe.stages[-1] else 0
    stage = stage.model_copy(update={"data": _by_split(stage.data)})
    data, most = stage.data, stage.validation.rows
    if not data.train:
        raise UserError(f"Stage {stage.name} has no data. Give your pairs with --data FILE.")
    needed = ("text",) if stage.objective == "denoise" else ("text", "summary")
    columns = Columns(needed, data.text_column, data.summary_column)
    reader = StageReader(columns, recipe.input.select, stage.complete_papers, data.skip_bad_files)
    files = _find(data.train)

    def held(documents: Iterable[Document], label: str) -> Iterator[Document]:
        for document in documents:
            held_out.add(Sketch.of(document), label)
            yield document

    tests = replace(reader, columns=Columns(text=data.text_column), complete_papers=False)
    for _ in held(tests.usable(_find(data.test)), "test"):
        pass
    if data.validation:
        named = held(reader.usable(_find(data.validation)), "validation")
        validation = [document for number, document in enumerate(named) if number < most]
    else:
        validation = list(held(_sample(reader.usable(files, quietly=True), most), "validation"))
    if not validation:
        raise UserError(_no_rows(data.validation or data.train, stage, needed))
    validation = [replace(each, sections=()) for each in validation]
    return Split(stage, reader, files, validation, _test_rows(stage, reader, scored))


def _test_rows(stage: Stage, reader: StageReader, most: int) -> list[Document]:
    if not most:
        return []
    if not stage.data.test:
        log.warning("Stage %s has no data.test, so only validation rows are scored.", stage.name)
        return []
    columns = replace(reader.columns, needed=("text", "summary"))
    rows = replace(reader, columns=columns, complete_papers=False)
    if not (test := list(islice(rows.usable(_find(stage.data.test), quietly=True), most))):
        raise UserError(_no_rows(stage.data.test, stage, columns.needed))
    by_id(test)
    return [replace(each, sections=()) for each in test]


def _by_split(data: Data) -> Data:
    """Replace each folder that holds several splits, as from `lsum data prepare`, by its files."""
    paths = {split: list(getattr(data, split)) for split in ("train", "validation", "test")}
    for path in data.train:
        folder = Location.of(os.path.expandvars(path))
        files = [] if path.startswith("hf://") or not folder.is_folder() else folder.children()
        names = {file: _SHARD.sub("", name_parts(file)[0].casefold()) for file in files}
        splits = {file: _SPLIT_NAMES.get(name) for file, name in names.items()}
        if "train" in splits.values() and {"validation", "test"} & set(splits.values()):
            paths["train"].remove(path)
            for file, split in splits.items():
                if split and (file.is_folder() or file.size):
                    log.info("%s data: %s", split.capitalize(), file)
                    paths[split].append(file.uri)
    return data.model_copy(update={split: tuple(found) for split, found in paths.items()})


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


def select_training_rows(
    split: Split, held_out: DuplicateIndex, measure: TokenCounter | None = None
) -> Corpus:
    """Choose the training rows and measure their summaries, in one pass."""
    stage, content, rows = split.stage, hashlib.sha256(), 0
    taken: dict[Location, set[int]] = {file: set() for file in split.files}
    left_out: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    lengths: Counter[int] = Counter()
    own = set() if stage.data.validation else {each.text for each in split.validation}
    for file in split.files:
        for row, (document, flaw) in enumerate(split.reader.rows(file)):
            if flaw:
                left_out[flaw] += 1
            elif document.text in own:
                own.remove(document.text)
                taken[file].add(row)
            elif rows == stage.data.max_rows:
                left_out["beyond max_rows"] += 1
                taken[file].add(row)
            elif match := held_out.match(Sketch.of(document)):
                left_out["overlapping {} by {}".format(*match)] += 1
                taken[file].add(row)
            else:
                rows += 1
                notes.update(document.notes)
                if measure and document.summary and stage.has_one_example_a_row:
                    lengths[measure(document.summary)] += 1
                content.update(f"{document.text}\0{document.summary}\0".encode())
    if not any(taken.values()) and not rows:
        raise UserError(_no_rows(stage.data.train, stage, split.reader.columns.needed))
    if not rows:
        raise UserError(
            f"{', '.join(stage.data.train)}: no usable rows are left, since validation or test has "
            "the same texts or ids. Training needs at least one other."
        )
    digest = fingerprint(content.hexdigest(), [(d.text, d.summary) for d in split.validation])
    files = {file: frozenset(numbers) for file, numbers in taken.items()}
    validation, test = tuple(split.validation), tuple(split.test)
    return Corpus(split.reader, files, validation, rows, left_out, notes, lengths, digest, test)


def _no_rows(paths: Sequence[str], stage: Stage, needed: Sequence[str]) -> str:
    papers = " With complete_papers, it needs an abstract and an introduction."
    return (
        f"{', '.join(paths)}: no usable rows. A row needs a {' and a '.join(needed)}."
        f"{papers if stage.complete_papers else ''}"
    )


def _find(paths: Iterable[str]) -> list[Location]:
    expanded = [os.path.expandvars(path) for path in paths]
    for path in expanded:
        if unset := re.match(r"\$\{?(\w+)", path):
            raise UserError(f"No such corpus: {path}. Set {unset[1]} to the folder that holds it.")
    return find_files(expanded)
