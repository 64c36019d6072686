"""Explaining each hard term once, where that neither chokes a sentence nor reads wrongly."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsum_core.checks.evidence.sentences import sentences
from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.words import commonness
from lsum_core.summarizers.extract.tables import EXPLANATIONS, find, table
from lsum_core.summarizers.extract.topics import DEFINES
from lsum_core.summarizers.extract.wording import capitalised
from lsum_core.summarizers.layout import Piece
from lsum_core.text.brackets import ASIDE
from lsum_core.text.span import Span, without_overlaps

MOST_EXPLAINED = 3  # terms of one sentence; the others wait for their next use
SHORT_GLOSS = 5  # words; a longer one is a sentence of its own
RECURRING = 3  # A term that the source uses this often is worth a sentence even after another.
TECHNICAL = 3.0  # A word under this Zipf frequency makes a longer name of the term that follows it.

_ENDS_PHRASE = re.compile(
    r"[.,;:\n]| (?:and|or|but|in|for|at|on|to|with|after|is|are|was|were|may|probably"
    r"|compared|met|that)\b"
)
_GOES_ON_A_NAME = re.compile(
    r" (?:[A-Z\d]|(?:factor|receptor|inhibitor|antagonist|agonist|virus|syndrome|kinase|acid)s?\b)"
)
# A sentence between these words and the one before would take over as what they refer to.
_REFERS_BACK = re.compile(r"[-•·a-z]|(?:\w+,? )?(?i:it|its|they|their|this|these|that)\b")
# Such an explanation would make a study of animals into one of people.
_STUDY_OF_PEOPLE = re.compile(r"\b(?:people|person|patients?|volunteers)\b")
_IS_A_DRUG = re.compile(r"an? (?:[\w-]+ ){0,2}(?:medicine|drug|antibiotic|painkiller|hormone)\b")


class Explainer:
    def __init__(self, source: ParsedSource, glossary: Glossary, *, of_people: bool) -> None:
        self.source, self.glossary, self.of_people = source, glossary, of_people
        self._lower = source.text.lower()
        self._definitions: dict[str, str] = {}

    def explained(self, pieces: Sequence[Piece]) -> Iterator[Piece]:
        """Yield each piece, with its new terms explained in brackets or in sentences after it."""
        # A term that the summary defines in the source's words needs no other explanation.
        done = {
            meaning: span.of(piece.text).lower().removesuffix("s")
            for piece in pieces
            for span, meaning in self.terms(piece.text)
            if piece.wording and DEFINES.match(piece.text, span.end)
        }
        waiting: list[str] = []
        for piece, following in zip(pieces, [*pieces[1:], Piece("")], strict=False):
            text = self._glossed(piece.text, done, waiting) if piece.wording else piece.text
            goes_on = following.wording and _REFERS_BACK.match(following.text)
            if waiting and text.endswith(".") and not goes_on:
                text += ("\n" if re.search("(?m)^- ", text) else " ") + " ".join(waiting)
                waiting.clear()
            yield replace(piece, text=text)

    def _glossed(self, text: str, done: dict[str, str], waiting: list[str]) -> str:
        """Return the text with at most one gloss. The other terms' sentences join `waiting`.

        `done` has each meaning that has been given, with its term.
        """
        new = {m: span for span, m in reversed(self.terms(text)) if m not in done}
        uses = {m: self._lower.count(span.of(text).lower()) for m, span in new.items()}
        # The terms that the source uses most are its condition and its treatment.
        glossed = text
        for meaning in sorted(new, key=lambda each: -uses[each])[:MOST_EXPLAINED]:
            span, term = new[meaning], new[meaning].of(text).lower().removesuffix("s")
            if any(f" {term} " in f" {each} " for each in done.values()):
                continue  # "Prostate cancer" has explained "prostate".
            definition = self._definition(span.of(text), meaning)
            ends_phrase = _ENDS_PHRASE.match(text, span.end)
            is_short = len(meaning.split()) <= SHORT_GLOSS
            if ends_phrase and "(" not in glossed and (is_short or not definition):
                glossed = f"{text[: span.end]} ({meaning}){text[span.end :]}"
            elif definition and (
                uses[meaning] >= RECURRING or (not waiting and (ends_phrase or " " in term))
            ):
                waiting.append(definition)
            else:
                continue
            done[meaning] = term
        return glossed

    def terms(self, text: str) -> list[tuple[Span, str]]:
        """Return the terms that are in no bracket and no longer name. The user's come first."""
        masked = ASIDE.sub(lambda aside: "\0" * len(aside[0]), text)
        meanings = {
            span: meaning
            for span, meaning in find(EXPLANATIONS, masked)
            if self.of_people or not _STUDY_OF_PEOPLE.search(meaning)
        }
        own = {span: words.rstrip(".") for span, words in self.glossary.find_own(masked)}
        spans = sorted(without_overlaps([*own, *meanings], masked), key=lambda span: span.start)
        ends = {span.end + 1 for span in spans}
        return [
            (span, own.get(span) or meanings[span])
            for span in spans
            if span in own or not _is_in_a_name(masked, span, span.start in ends)
        ]

    def _definition(self, term: str, meaning: str) -> str:
        """Return a sentence that defines a term, or "" if it would read as a claim of the study."""
        if term not in self._definitions:
            forms, name = table(EXPLANATIONS), capitalised(term)
            if (
                re.match("(?:an?|when) ", meaning)
                and forms.get(term.lower().removesuffix("s")) == meaning
            ):
                name = name.removesuffix("s")
            # A drug's own name has no plural, and needs no article.
            is_drug = (
                _IS_A_DRUG.match(meaning) and name[-1] != "s" and f"{name.lower()}s" not in forms
            )
            text = (
                f"{name} is {meaning}."
                if is_drug or meaning.startswith("when ")
                else f'"{name}" means {meaning}.'
            )
            claims = sentences(text, self.source.index, [])
            self._definitions[term] = text if all(c.subject == "general" for c in claims) else ""
        return self._definitions[term]


def _is_in_a_name(text: str, term: Span, follows_a_term: bool) -> bool:
    before = re.search(r"([\w'-]+) $", text[: term.start])
    is_narrowed = before and not follows_a_term and commonness(before[1].lower()) < TECHNICAL
    return bool(is_narrowed or _GOES_ON_A_NAME.match(text, term.end))
