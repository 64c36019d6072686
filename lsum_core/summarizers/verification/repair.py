"""Repair of a whole draft: a sentence stays only if it restates a sentence of the source."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lsum_core.checks.evidence.in_words import in_words
from lsum_core.checks.evidence.sentences import SAME_TOPIC, Sentence, sentences
from lsum_core.checks.evidence.terms import keys_of
from lsum_core.checks.words import unify_marks
from lsum_core.summarizers.extract.composer import Composer
from lsum_core.summarizers.extract.selection import by_need, with_scope
from lsum_core.summarizers.extract.topics import Item
from lsum_core.summarizers.layout import Piece, laid_out
from lsum_core.summarizers.summary import Draft
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.paraphrase import is_paraphrase
from lsum_core.text.prose import prose_spans

MOST_TRIED = 2  # A sentence is compared with this many of the source's, the nearest first.
LEAST_PASSING = 0.5  # If a smaller share of its sentences passes, a draft gives way to `extract`.
LEAST_COVERED = 0.25  # So it does with under this share of the sentences that `extract` would give.

# A heading may have these words, though the source lacks them.
_OF_HEADINGS = keys_of(
    """aim, author, background, characteristics, conclusion, date, evidence, find, implications,
    important, key, limitations, look, main, mean, message, objective, problem, quality, question,
    research, result, review, search, study, summary, want"""
)


@dataclass(frozen=True)
class _Judged:
    """A sentence of the draft, beside the sentence of the source that it is about, if any."""

    text: str
    opens_line: bool
    is_label: bool
    item: Item | None
    passes: bool


class Repair:
    def __init__(self, task: Task) -> None:
        self.task, self.composer = task, task.composer
        self._items = {item.statement: item for item in self.composer.items}
        self._judged: list[_Judged] = []  # A draft only grows, so each sentence is judged once.

    def passed(self, unfinished: str) -> str:
        """Return what may be shown of a draft that is still being written."""
        spans = prose_spans(unfinished)[:-1]
        if len(spans) > len(self._judged):
            self._judge(unfinished[: spans[-1][1]])
        return laid_out(self._pieces(self._judged, []))[0]

    def repaired(self, draft: Draft) -> Draft:
        task, judged = self.task, self._judge(draft.text)
        passes = [each.passes for each in judged if not each.is_label]
        if not any(passes) or sum(passes) < LEAST_PASSING * len(passes):
            return task.fallen_back(draft)
        needed, most = list(self._essentials()), task.decoding.most_words
        fewest = max(1, LEAST_COVERED * len(self.composer.choose(task.words)))
        while judged:
            pieces = self._pieces(judged, needed)
            is_short = not most or sum(len(each.text.split()) for each in pieces) <= most
            if is_short and len({span for piece in pieces for span in piece.source}) >= fewest:
                return draft.of_pieces(pieces, task.decoding)
            judged = judged[:-1]  # The essentials stay, and the draft's end goes.
        return task.fallen_back(draft)

    def _judge(self, text: str) -> list[_Judged]:
        for sentence in sentences(text, self.task.source.index, [])[len(self._judged) :]:
            self.task.pause()
            written = sentence.span.of(text)
            opens_line = text[sentence.span.start - 1 : sentence.span.start] in ("", "\n")
            if sentence.is_label:
                item, passes = None, self._is_safe_heading(sentence)
            else:
                # It gets the rules' changes first, as the source's sentence does.
                written = self.composer.spelt_out(in_words(unify_marks(written)) or "")
                written = self.composer.simplify(written.lstrip("-•· "))
                item, passes = self._evidence(sentence, written)
            self._judged.append(_Judged(written, opens_line, sentence.is_label, item, passes))
        return self._judged

    def _is_safe_heading(self, label: Sentence) -> bool:
        """Return whether it claims nothing. The source's own words can be put to say anything."""
        is_open_question = label.text.endswith("?") and not re.match("Why|How do", label.text)
        own = (t for t in label.terms if not (is_open_question and t in label.index))
        return label.text == self.task.title or _OF_HEADINGS.issuperset(own)

    def _evidence(self, sentence: Sentence, written: str) -> tuple[Item | None, bool]:
        """Return the source's sentence that this one is about, and whether it says the same."""
        nearest = (self._items.get(each) for each in sentence.nearest[:MOST_TRIED])
        close = [
            item
            for item in filter(None, nearest)
            if item.statement.share_of(sentence.terms) >= SAME_TOPIC and self.composer.worded(item)
        ]
        for item in close if written else ():
            # A finding misleads if a part of it is left out. Background is only less complete.
            is_finding = any(clause.is_finding for clause in item.statement.clauses[1:])
            in_part = item.topic in ("problem", "studies", "methods") and not is_finding
            own, verifier = self.composer.simplified(item), self.task.checker.entailment
            if is_paraphrase(own, written, verifier, in_part=in_part):
                return item, True
        return (close[0] if close else None), False

    def _essentials(self) -> Iterator[tuple[str, list[Item]]]:
        """Yield what `extract` would not leave out: a heading, and all that goes under it."""
        needed = list(dict.fromkeys(filter(self._can_word, by_need(self.composer.items))))
        harms = [item for item in needed if item.is_harm and item.topic != "problem"]
        yield "What about harms?", harms[:1]
        yield "How sure is the evidence?", [item for item in needed if item.topic == "certainty"]
        conclusions = (item for item in needed if item.topic == "conclusion")
        yield "What does it mean?", sorted(conclusions, key=lambda item: item.place)
        yield "What do the authors warn of?", [item for item in needed if item.is_warning][:1]

    def _pieces(
        self, judged: Sequence[_Judged], essentials: Sequence[tuple[str, list[Item]]]
    ) -> list[Piece]:
        summary = _Summary(self.composer)
        for each in judged:
            if each.is_label:
                summary.add_heading(each.text if each.passes else None)
            elif each.item and self._can_word(each.item) and summary.may_go_on_with(each.item):
                summary.add(each.item, each.text if each.passes else None, each.opens_line)
        for heading, items in essentials:
            if not summary.given.issuperset(items):
                summary.add_heading(heading)
            for item in items:
                if item not in summary.given:
                    summary.add(item, None, opens_line=bool(summary.headings))
        return self.composer.explain([*summary.pieces, *self.composer.subjects(summary.pieces)])

    def _can_word(self, item: Item) -> bool:
        return all(map(self.composer.worded, with_scope(item)))


@dataclass
class _Summary:
    """A repaired summary so far, which keeps each sentence beside those that it leans on."""

    composer: Composer
    pieces: list[Piece] = field(default_factory=list)
    given: set[Item] = field(default_factory=set)
    last: Item | None = None  # the latest sentence under the present heading
    headings: list[str] = field(default_factory=list)  # They are written once a sentence follows.

    def add_heading(self, heading: str | None) -> None:
        if heading:
            # A heading with nothing under it goes, unless it is the summary's title.
            first = self.headings[:1] if not self.pieces else []
            title = [each for each in first if each == self.composer.title or each.endswith("?")]
            self.headings, self.last = [*title, heading], None

    def may_go_on_with(self, item: Item) -> bool:
        """Return whether it is new, and what it leans on is just before it or not yet said."""
        return item not in self.given and self.given & with_scope(item) <= self._at_hand(item)

    def add(self, item: Item, rewrite: str | None, opens_line: bool) -> None:
        self.pieces += map(Piece, self.headings)
        self.headings = []
        for each in sorted(with_scope(item) - self._at_hand(item), key=lambda each: each.place):
            if each.statement.heading != (self.last.statement.heading if self.last else ""):
                self.pieces.append(self.composer.subheading(each))
            piece = self.composer.piece(each, rewrite if each is item else None)
            self.pieces.append(replace(piece, opens_line=opens_line))
            self.given.add(each)
            self.last, opens_line = each, False

    def _at_hand(self, item: Item) -> set[Item]:
        """Return the sentences that a reader still has in mind, if this one comes next."""
        return with_scope(self.last) if self.last and self.last.place < item.place else set()
