"""Repair of a large model's draft, or a person's: a sentence stays unless the check rejects it.

Such a draft is plain because it leaves the source's words, so `Repair` would replace nearly all of
it. Here a false alarm must not turn a good sentence back into jargon.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import pairwise

from lsum_core.checks.checker import Judged
from lsum_core.checks.evidence.sentences import BULLET, SAME_TOPIC, Sentence
from lsum_core.checks.flags import Flag
from lsum_core.checks.omission import CONCLUSION, omissions
from lsum_core.checks.support.overstatement import RELATED
from lsum_core.metrics.novelty import novelty
from lsum_core.summarizers.extract.selection import with_scope
from lsum_core.summarizers.extract.topics import Item
from lsum_core.summarizers.futures import results
from lsum_core.summarizers.layout import Change, Origin, Piece, laid_out
from lsum_core.summarizers.summary import Draft
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.sureness import has_invented_date, sure_fault
from lsum_core.text.span import Span

# A draft with more than this share of its claims flagged gives way to `extract`.
MOST_FLAGGED = 0.5
FEWEST_FLAGGED = 6  # So does a user's own, if they are this many. Fewer may all be false alarms.
# The check misses most of a weak model's faults. Such a model also keeps this share of the source's
# trigrams, and is then no plainer than `extract`. Under so many words, the share says nothing.
CLOSE_SHARE, FEWEST_WORDS = 0.25, 100
FEWEST_SURE = 2  # With this many sure faults, such a draft gives way too.
# A correction must rest on one of this many sentences nearest to what it corrects.
SAME_SUBJECT = 2
ADDED_UNDER = "What else did the research find?"

# Given the source, a sentence and the reason, this asks the model for the sentence again.
SendBack = Callable[[str, str, str], Future[str] | None]


def keep(source: str, sentence: str, reason: str) -> None:
    """Send nothing back, for a draft that has no model to ask."""


@dataclass(frozen=True)
class _Passage:
    """A sentence of the draft, or what stands in its place."""

    gap: str  # the white space before it
    bullet: str
    piece: Piece
    is_before_a_hole: bool = False  # What came next was dropped.


class Correction:
    def __init__(self, task: Task, send_back: SendBack, *, is_given: bool = False) -> None:
        """`is_given` says that the draft is a user's own, which may be a person's work."""
        self._is_given = is_given
        self.task, self.composer, self._send_back = task, task.composer, send_back
        self._items = {item.statement: item for item in self.composer.items}

    def repaired(self, draft: Draft) -> Draft:
        task, judged = self.task, self._judge(draft.text)
        corrected = self._corrections(draft.text, judged)
        failing = [
            each for each in judged if each.faults and _without_bullet(each) not in corrected
        ]
        faults = (
            (each.sentence.span, sure_fault(each, task.checker.entailment)) for each in failing
        )
        sure = {span: fault for span, fault in faults if fault}
        is_unsound = len(sure) >= FEWEST_SURE and keeps_the_sources_words(draft.text, task)
        claims = sum(bool(each.faults or each.is_supported) for each in judged)
        mostly_fails = not claims or len(failing) > MOST_FLAGGED * claims
        if is_unsound or (mostly_fails and (len(failing) >= FEWEST_FLAGGED or not self._is_given)):
            return task.fallen_back(draft)
        passages, changes = self._mended(draft.text, judged, corrected, sure)
        while True:
            passages = list(_without_empty_headings(passages))
            if not any(each.piece.wording for each in passages):
                return task.fallen_back(draft)
            added = list(self._left_out(_joined(passages)[0]))
            text, origins = _joined([*passages, *(each for each, _ in added)])
            if len(text.split()) <= (task.decoding.most_words or len(text)):
                changes += [change for _, change in added if change]
                return replace(draft, text=text, origins=origins, guarded=[], changes=changes)
            passages[-2:] = [replace(each, is_before_a_hole=True) for each in passages[-2:-1]]
            draft = replace(draft, hit_length_limit=True)

    def _judge(self, text: str) -> list[Judged]:
        judged = []
        for each in self.task.checker.judged(self.task.source, text):
            judged.append(each)
            self.task.pause()
        return judged

    def _corrections(self, text: str, judged: Sequence[Judged]) -> dict[Span, Piece]:
        """Send each flagged sentence back once, and return the new ones that pass in its place."""
        source = self.task.source.text
        claims = (each for each in judged if each.faults and each.faults[0].kind != "broken")
        failing = {_without_bullet(each): each for each in claims}
        asked = {
            at: self._send_back(source, at.of(text), own.reason) for at, own in failing.items()
        }
        replies = results({at: each for at, each in asked.items() if each}, self.task.pause)
        if not (replies := {at: reply for at, reply in replies.items() if reply}):
            return {}
        places, shift = dict[Span, Span](), 0
        for at, reply in replies.items():
            places[at] = place = Span(at.start + shift, at.start + shift + len(reply))
            text = text[: place.start] + reply + text[at.end + shift :]
            shift = place.end - at.end
        again, passed = self._judge(text), {}
        for at, place in places.items():
            own = [each for each in again if place.start < each.sentence.span.end <= place.end]
            evidence = dict.fromkeys(each for new in own for each in new.sentence.evidence)
            # "You are right." has no fault either, and nor has a true sentence on something else.
            is_sound = all(
                e.is_supported or (e.sentence.is_explanation and not e.faults) for e in own
            )
            if is_sound and evidence.keys() & failing[at].sentence.nearest[:SAME_SUBJECT]:
                passed[at] = Piece(
                    replies[at], True, "model", tuple(each.span for each in evidence)
                )
        return passed

    def _mended(
        self,
        text: str,
        judged: Sequence[Judged],
        corrected: Mapping[Span, Piece],
        sure: Mapping[Span, Flag],
    ) -> tuple[list[_Passage], list[Change]]:
        passages, changes = list[_Passage](), list[Change]()
        passing = [each.sentence for each in judged if each.is_supported]
        said = {s for own in passing for s in own.nearest if s.share_of(own.terms) >= SAME_TOPIC}
        said.update(each for own in passing for each in own.evidence)
        known, given = {self._items[each] for each in said & self._items.keys()}, set[Item]()
        end, gap, follows_a_hole = 0, "", False
        for each in judged:
            sentence, words = each.sentence, _without_bullet(each)
            gap = max(gap, text[end : sentence.span.start], key=lambda gap: gap.count("\n"))
            gap, end = gap or text[end : sentence.span.start], sentence.span.end
            reason, evidence = each.reason, tuple(s.span for s in sentence.evidence)
            if words in corrected:
                piece: Piece | None = corrected[words]
            elif sentence.span in sure:
                piece = self._extracts_wording(sentence, sure[sentence.span], given, known)
                reason = sure[sentence.span].reason
            elif follows_a_hole and sentence.context and not sentence.is_label:
                piece, reason = None, "It leans on the sentence before it, which was dropped."
            elif sentence.subject == "label":
                piece = Piece(words.of(text))
            else:
                piece = Piece(words.of(text), True, "model", evidence if each.is_supported else ())
            if (now := piece.text if piece else "") != words.of(text):
                changes.append(Change(words.of(text), now, reason))
            if not (follows_a_hole := piece is None):
                assert piece is not None
                passages.append(_Passage(gap, text[sentence.span.start : words.start], piece))
                gap = ""
            elif passages:
                passages[-1] = replace(passages[-1], is_before_a_hole=True)
        return passages, changes

    def _extracts_wording(
        self, sentence: Sentence, fault: Flag, given: set[Item], known: set[Item]
    ) -> Piece | None:
        """Return the finding that a sentence got wrong, unless there is none or it is given."""
        if has_invented_date(sentence):
            return next((each for each in self.composer.search_date() if each.wording), None)
        statement = next((each for each in sentence.nearest if each.span in fault.source[:1]), None)
        item = self._items.get(statement) if statement else None
        if not item or item in given or fault.kind == "broken" or item.topic == "question":
            return None
        if item.statement.share_of(sentence.terms) < RELATED:
            return None
        given.add(item)
        return self._in_scope(item, known)

    def _in_scope(self, item: Item, known: Set[Item] = frozenset()) -> Piece | None:
        """Return `extract`'s wording of a sentence, after any scope that the draft lacks."""
        scope = sorted(with_scope(item, known), key=lambda each: each.place)
        if not all(map(self.composer.worded, scope)):
            return None
        pieces = [replace(self.composer.piece(each), opens_line=False) for each in scope]
        text = laid_out(self.composer.explain(pieces))[0]
        if scope[0].statement.heading:
            text = f"{self.composer.subheading(scope[0]).text} {text}"
        return Piece(text, True, "extract", tuple(each.statement.span for each in scope))

    def _left_out(self, text: str) -> Iterator[tuple[_Passage, Change | None]]:
        """Yield the main finding, the harms, a warning or the certainty, if the text lacks them."""
        source, gap = self.task.source, "\n\n" if "\n\n" in text else "\n"
        claims = source.claims(text)
        # A conclusion in other words than the source's often looks left out, and keeps its flag.
        findings = (each for each in claims if each.subject == "study" and each.nearest)
        may_conclude = any(each.nearest[0].role == "conclusion" for each in findings)
        missing = omissions(text, claims, source.index)
        sure = (each for each in missing if not (may_conclude and CONCLUSION in each.reason))
        reasons = {each.source[0]: each.reason for each in sure}
        needed = (item for item in self.composer.items if item.statement.span in reasons)
        for number, piece in enumerate(filter(None, map(self._in_scope, needed))):
            if number == 0:
                yield _Passage(gap, "", Piece(ADDED_UNDER)), None
            yield _Passage("\n", "", piece), Change("", piece.text, reasons[piece.source[-1]])


def keeps_the_sources_words(text: str, task: Task) -> bool:
    new = novelty(text, task.source.text).get("novel_3grams", 100) / 100
    return len(text.split()) >= FEWEST_WORDS and 1 - new >= CLOSE_SHARE


def _without_bullet(judged: Judged) -> Span:
    sentence = judged.sentence
    bullet = BULLET.match(sentence.summary, sentence.span.start, sentence.span.end)
    is_bullet = bullet and bullet[0][-1].isspace()
    return Span(bullet.end(), sentence.span.end) if bullet and is_bullet else sentence.span


def _without_empty_headings(passages: Sequence[_Passage]) -> Iterator[_Passage]:
    """Yield the passages, less a heading or a lead-in from under which all was dropped."""
    for passage, after in pairwise([*passages, None]):
        assert passage is not None
        ends = after is None or (not after.piece.wording and re.search(r"\?\W*$", after.piece.text))
        if passage.piece.wording or not (ends and passage.is_before_a_hole):
            yield passage


def _joined(passages: Sequence[_Passage]) -> tuple[str, list[Origin]]:
    text, origins = "", []
    for each in passages:
        text += (each.gap if text else "") + each.bullet
        if wording := each.piece.wording:
            end = len(text) + len(each.piece.text)
            origins.append(Origin(len(text), end, wording, list(each.piece.source)))
        text += each.piece.text
    return text, origins
