"""Which version of each document is used, and in which split: in a run and in `data prepare`."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import get_args

from lsum_core.documents.document import Document, Review
from lsum_core.documents.overlap import FEWEST_PHRASES, NEAR_IDENTICAL, Sketch, names_a_study
from lsum_jobs.data.junk import COPY, DISTINCTIVE, PASTED, PLACEHOLDER, fit, junk
from lsum_jobs.data.splits import SPLITS

REPLACED = "replaced by a correction"
PLACES_NAMED = 10
INDEXED_PHRASES = 2  # Mending a typo hardly ever changes both.
KEPT_PHRASES = 32  # of a text's sketch, which tell whether an id's text is still the same


@dataclass(slots=True)
class Version:
    """A row, by its hashes. `curate` settles the last three fields."""

    file: Hashable
    row: int
    place: str
    id: str
    names_a_study: bool  # A row's number does not, since each file counts anew.
    text: bytes
    summary: bytes
    phrases: bytes
    fit: float
    is_distinctive: bool
    review: Review
    position: float  # that of the document's first version, which decides a split by shares
    split: str | None  # None is for a row that may yet go to any.
    left_out: str | None

    @property
    def trust(self) -> int:
        return get_args(Review).index(self.review)


def version_of(
    document: Document, sketch: Sketch, file: Hashable, row: int, split: str | None
) -> Version:
    return Version(
        file,
        row,
        document.place,
        document.id.casefold(),
        bool(document.identifiers) and names_a_study(document.id),
        sketch.words,
        blake2b(document.summary.encode(), digest_size=16).digest() if document.summary else b"",
        sketch.phrases[:KEPT_PHRASES].tobytes(),
        fit(document),
        len(document.summary.split()) >= DISTINCTIVE,
        document.review,
        sketch.position,
        split,
        junk(document),
    )


def curate(versions: Sequence[Version]) -> None:
    """Leave out pasted summaries and replaced rows. The versions come with the oldest first.

    A row that is left in a lower split than its document's is for the search for overlaps to drop.
    """
    documents = _by_document(versions)
    _leave_out_pasted(documents)
    for group in documents:
        if not (usable := [each for each in group if not each.left_out]):
            continue
        home = min((each.split for each in group if each.split), key=SPLITS.index, default=None)
        if group[0].review == "approved":  # Scores against a model's own drafts would flatter it.
            home = home or "train"
        latest = max(reversed(usable), key=lambda each: each.trust)
        copies = [x for x in usable if (x.text, x.summary) == (latest.text, latest.summary)]
        kept = next((each for each in copies if each.split == home), copies[0])
        for each in usable:
            if each is not kept and each.review == "approved" and kept.review != "approved":
                each.left_out = "an unchanged draft beside a person's summary"
            elif each is not kept and (each.split == home or kept.split != home):
                reason = "text" if each.text == kept.text else "id"
                each.left_out = (
                    f"duplicate by {reason}" if each.summary == kept.summary else REPLACED
                )
        kept.split, kept.position = home, group[0].position


def junk_places(versions: Sequence[Version]) -> list[str]:
    """Return a sentence for each kind of junk, which says where it is."""
    lines = []
    for reason in (PLACEHOLDER, COPY, PASTED):
        if places := [each.place for each in versions if each.left_out == reason]:
            more = len(places) - PLACES_NAMED
            named = "; ".join(places[:PLACES_NAMED]) + f"; and {more:,} more" * (more > 0)
            lines.append(f"{len(places):,} row(s) {reason} are left out: {named}.")
    return lines


def _by_document(versions: Sequence[Version]) -> list[list[Version]]:
    """Group the rows that have one text, one id, or a text that another file has mended."""
    in_file = Counter((each.file, each.id) for each in versions)
    documents: list[list[Version]] = []
    by_text: dict[bytes, list[Version]] = {}
    by_id: dict[str, tuple[Version, list[Version]]] = {}
    by_phrase: dict[int, tuple[Version, list[Version]]] = {}
    for new in versions:
        group = by_text.get(new.text)
        if group is None and new.id in by_id:
            old, others = by_id[new.id]
            # A study's id may be on many rows of a file, one for each sentence or paragraph.
            is_unique = in_file[old.file, old.id] == in_file[new.file, new.id] == 1
            if (new.names_a_study and is_unique) or _nearly_equal(old.phrases, new.phrases):
                group = others
        lowest = list(memoryview(new.phrases).cast("I")[:INDEXED_PHRASES])
        for old, others in filter(None, map(by_phrase.get, lowest if group is None else ())):
            are_two = old.names_a_study and new.names_a_study and old.review == new.review
            if old.file != new.file and not are_two and _nearly_equal(old.phrases, new.phrases):
                group = others
        if group is None:
            documents.append(group := [])
        group.append(new)
        by_text[new.text], by_id[new.id] = group, (new, group)
        by_phrase |= dict.fromkeys(lowest, by_id[new.id])
    return documents


def _nearly_equal(first: bytes, second: bytes) -> bool:
    ours, theirs = (set(memoryview(each).cast("I")) for each in (first, second))
    return len(ours & theirs) >= max(FEWEST_PHRASES, NEAR_IDENTICAL * max(len(ours), len(theirs)))


def _leave_out_pasted(documents: Sequence[Sequence[Version]]) -> None:
    """Leave a summary of several documents with the one that it fits best."""
    holders: defaultdict[bytes, list[tuple[int, Version]]] = defaultdict(list)
    for number, each in _numbered(documents):
        holders[each.summary].append((number, each))
    for rows in (rows for rows in holders.values() if rows[1:]):
        best = max(each.fit for _, each in rows)
        owners = {number for number, each in rows if each.fit == best}
        for number, each in rows:
            if number not in owners or (len(owners) > 1 and each.is_distinctive):
                each.left_out = PASTED


def _numbered(documents: Sequence[Sequence[Version]]) -> Iterator[tuple[int, Version]]:
    for number, group in enumerate(documents):
        yield from ((number, each) for each in group if each.summary and not each.left_out)
