"""A recipe's data: checked, counted, fingerprinted and held out before any model is loaded."""

import hashlib
import logging
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from lsum_core.documents.document import Document
from lsum_core.documents.overlap import DuplicateIndex, Sketch
from lsum_core.errors import UserError
from lsum_core.models.trained_on import TrainedOn
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_jobs.data.held_out import Split, no_rows, split
from lsum_jobs.data.stage_reader import StageReader
from lsum_jobs.recipes.schema import Recipe

log = logging.getLogger(__name__)

TokenCounter = Callable[[str], int]  # counts the tokens of a summary


@dataclass(frozen=True)
class Corpus:
    reader: StageReader
    files: Mapping[Location, frozenset[int]]  # each with the rows that validation or test takes
    validation: tuple[Document, ...]
    rows: int  # for training
    characters: int  # in those rows
    left_out: Mapping[str, int]  # by reason
    notes: Mapping[str, int]  # how many training rows have each
    target_lengths: Mapping[int, int]  # training rows by their summary's tokens, if measured
    digest: str  # a hash of the content, so that a file may be moved or saved in another format
    test: tuple[Document, ...] = ()  # the rows that the finished model is scored on
    junk: tuple[str, ...] = ()  # sentences that say where it is
    trained_on: TrainedOn = field(default_factory=TrainedOn, compare=False)

    def documents(self) -> Iterator[Document]:
        for file, taken in self.files.items():
            yield from training_documents(self.reader, file, taken)


def training_documents(
    reader: StageReader, file: Location, taken: frozenset[int]
) -> Iterator[Document]:
    return (document for row, document in reader.numbered(file) if row not in taken)


def read_corpora(
    recipe: Recipe,
    load_measure: Callable[[], TokenCounter | None] = lambda: None,
    verbatim: Collection[str] = (),
) -> dict[str, Corpus]:
    """Return each stage's corpus. None trains on what any stage validates or tests on."""
    held_out = DuplicateIndex()
    splits = [
        split(stage, recipe, held_out, verbatim=stage.name in verbatim) for stage in recipe.stages
    ]
    measure = load_measure()  # It may download a model, so missing data is reported first.
    return {each.stage.name: select_training_rows(each, held_out, measure) for each in splits}


def as_begun(
    recipe: Recipe,
    corpora: dict[str, Corpus],
    digests: Mapping[str, str],
    measure: TokenCounter | None,
) -> dict[str, Corpus]:
    """Return the corpora, with those stages uncleaned that a stored run trained on so.

    The first release did not clean, and its stages are found only by the `digests` of their rows.
    """

    def uncleaned(names: Collection[str]) -> dict[str, Corpus]:
        return read_corpora(recipe, lambda: measure, names)

    names = [stage.name for stage in recipe.stages if stage.name in digests]
    if not (changed := [name for name in names if corpora[name].digest != digests[name]]):
        return corpora
    try:
        whole = uncleaned(changed)
    except UserError:
        return corpora
    if not (begun := [name for name in changed if whole[name].digest == digests[name]]):
        return corpora
    log.warning(
        "This run began on the rows as they are, with any markup, repeats and junk, and goes on so "
        "(%s). To have them cleaned, give another --out.",
        ", ".join(begun),
    )
    return whole if begun == changed else uncleaned(begun)


def select_training_rows(
    split: Split, held_out: DuplicateIndex, measure: TokenCounter | None = None
) -> Corpus:
    """Choose the training rows and measure their summaries, in one pass."""
    stage, content, rows = split.stage, hashlib.sha256(), 0
    taken: dict[Location, set[int]] = {file: set() for file in split.files}
    left_out: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    lengths: Counter[int] = Counter()
    own = {each.text for each in split.validation} if split.is_sampled else set()
    hashes, characters = array("Q"), 0
    for file in split.files:
        for row, (document, flaw) in enumerate(split.reader.rows(file)):
            if flaw:
                left_out[flaw] += 1
            elif reason := split.left_out.get((file, row)):
                left_out[reason] += 1
                taken[file].add(row)
            elif document.text in own:
                own.remove(document.text)
                taken[file].add(row)
            elif rows == stage.data.max_rows:
                left_out["beyond max_rows"] += 1
                taken[file].add(row)
            elif match := held_out.match(sketch := Sketch.of(document)):
                left_out["overlapping {} by {}".format(*match)] += 1
                taken[file].add(row)
            else:
                rows += 1
                characters += len(document.text) + len(document.summary)
                hashes.extend(sketch.hashes)
                notes.update(document.notes)
                if measure and document.summary and stage.has_one_example_a_row:
                    lengths[measure(document.summary)] += 1
                content.update(f"{document.text}\0{document.summary}\0".encode())
    if not any(taken.values()) and not rows:
        raise UserError(no_rows(split.files, split.reader))
    if not rows:
        raise UserError(
            f"{', '.join(stage.data.train)}: no usable rows are left, since validation or test has "
            "the same texts or ids. Training needs at least one other. " + " ".join(split.junk)
        )
    digest = fingerprint(content.hexdigest(), [(d.text, d.summary) for d in split.validation])
    return Corpus(
        split.reader,
        {file: frozenset(numbers) for file, numbers in taken.items()},
        tuple(split.validation),
        rows,
        characters,
        left_out,
        notes,
        lengths,
        digest,
        tuple(split.test),
        tuple(split.junk),
        TrainedOn.of(hashes),
    )
