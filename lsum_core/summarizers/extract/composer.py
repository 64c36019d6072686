"""One source's sentences, chosen, worded and arranged under a lay summary's headings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import groupby

from lsum_core.checks.evidence.in_words import in_words
from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.source import ParsedSource
from lsum_core.summarizers.extract.findings import COMPARED, standard
from lsum_core.summarizers.extract.laboratory import SAYS_SO, laboratory
from lsum_core.summarizers.extract.selection import select
from lsum_core.summarizers.extract.splitting import FINITE, split
from lsum_core.summarizers.extract.terms import Explainer
from lsum_core.summarizers.extract.topics import Item, Topic, items
from lsum_core.summarizers.extract.wording import capitalised, everyday, plain
from lsum_core.summarizers.layout import Piece
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.headings import without_label
from lsum_core.text.prose import prose_sentences

FOR_SENTENCES = 0.8  # Sentences get this share of the words, and headings and terms the rest.

# A review follows Cochrane's template of 2022.
REVIEW: dict[str, tuple[Topic, ...]] = {
    "Key messages": ("conclusion",),
    "What is the problem?": ("problem",),
    "What did we want to find out?": ("question",),
    "What did we find?": ("studies", "finding"),
    "What are the limits of the evidence?": ("certainty",),
}
PAPER: dict[str, tuple[Topic, ...]] = {
    "Why does this matter?": ("problem",),
    "What was done?": ("question", "methods", "studies"),
    "What was found?": ("finding", "certainty"),
    "What does it mean?": ("conclusion",),
}
ESSAY: dict[str, tuple[Topic, ...]] = {"What does the paper say?": ("problem",)}
# A long form is no easier if it has over four words, or is a chemical's name.
_SAYABLE = re.compile(r"(?:[A-Za-z']{1,16}[ -]){0,3}[A-Za-z']{1,16}")
_SEARCHED = re.compile(
    r"(?P<began>\b(?:from|since|between|after) (?:\d\d? )?)?"
    r"(?P<month>(?:Jan|Feb|Mar|Apr|May|Ju|Aug|Sep|Oct|Nov|Dec)[a-z]*)(?: \d\d?,)? (?P<year>\d{4})"
    r"(?P<goes_on> (?:to|until|onwards?)\b| ?-)?"
)
_OF_STATISTICS = re.compile(r"ratio|interval|deviation|difference|risk|needed")
# A conclusion may speak of its interval with no figures, and must not be lost for that.
_INTERVAL = re.compile(r"\bthe (?:95% )?CI(?= (?:indicat|includ|suggest)(?:e?s|ed) )")

Priorities = Mapping[Item, float]  # a trained planner's score of each sentence


class Composer:
    def __init__(self, source: ParsedSource, title: str, glossary: Glossary) -> None:
        self.source, self.title, self.glossary = source, title, glossary
        self.items = items(source)
        self._sayable, self._unsayable = _sayable(source.index.abbreviations)
        self._simplified: dict[Item, str] = {}
        self._laboratory = laboratory(self.items)
        self._explainer = Explainer(source, glossary, of_people=not self._laboratory)

    def stated(self, item: Item) -> str:
        """Return the source's own words without the statistics, or "" if they need those."""
        text = _INTERVAL.sub("the range of likely results", without_label(item.statement.text))
        text = in_words(_lookalikes(self.source.index.abbreviations, text).spelt_out(text)) or ""
        return capitalised(self.spelt_out(text))

    def spelt_out(self, text: str) -> str:
        """Return the text without those of the source's abbreviations that are easier in words."""
        return self._sayable.spelt_out(text)

    def simplified(self, item: Item) -> str:
        """Return it in GRADE's form and in everyday words, as a rewriter is given it."""
        if item not in self._simplified:
            self._simplified[item] = self.simplify(self.stated(item))
        return self._simplified[item]

    def simplify(self, sentence: str) -> str:
        return plain(standard(sentence, self.source.text))

    def worded(self, item: Item) -> str:
        """Return a sentence as plainly as the rules can put it, or "" if they cannot."""
        return split(self.simplified(item))

    def choose(
        self,
        words: int,
        priorities: Priorities | None = None,
        among: Sequence[Item] | None = None,
        rewrites: Mapping[Item, str] = {},
    ) -> list[Item]:
        """Return the most needed sentences whose summary has at most so many words."""

        def length(item: Item) -> int | None:
            if among is not None and item not in among:
                return None
            return len((rewrites.get(item) or self.worded(item)).split()) or None

        budget = round(FOR_SENTENCES * words) if among is None else words
        while True:
            chosen = select(self.items, length, budget, priorities)
            excess = sum(len(each.text.split()) for each in self.compose(chosen, rewrites)) - words
            if excess <= 0 or budget <= 0:
                return chosen
            budget -= 1 + excess // 3  # A sentence that goes may take a heading with it.

    def compose(self, chosen: Sequence[Item], rewrites: Mapping[Item, str] = {}) -> list[Piece]:
        """Return the summary of these sentences, with a model's verified `rewrites` of some."""
        source = self.source
        if not chosen:  # No sentence does without its statistics, so the first keeps them.
            return [Piece(source.sentences[0], True, "extract", (source.spans[0],))]
        is_review = any(each.role == "search" for each in source.index.statements)
        is_narrative = all(item.topic == "problem" for item in chosen)
        pieces = []
        for heading, topics in (REVIEW if is_review else ESSAY if is_narrative else PAPER).items():
            if section := [item for item in chosen if item.section in topics]:
                pieces += [Piece(heading), *_by_comparison(self._section(section, rewrites))]
        if is_review:
            pieces += self.search_date()
        else:
            pieces += self.subjects(pieces)
        return [*([Piece(self.title)] if self.title else []), *self.explain(pieces)]

    def piece(self, item: Item, rewrite: str | None = None) -> Piece:
        """Return one sentence, in a model's verified words if there are any."""
        own = Piece(self.worded(item), item.opens_paragraph, "extract", (item.statement.span,))
        *first, last = prose_sentences(plain(rewrite or "")) or [""]
        # Only the last may become a list, or the next sentence would join its final item.
        text = " ".join([*first, split(last)])
        return own if text in ("", own.text) else replace(own, text=text, wording="model")

    def subheading(self, item: Item) -> Piece:
        """Return the line that says which comparison or outcome a finding is about."""
        return Piece(capitalised(everyday(item.statement.heading or "Other findings")) + ":")

    def explain(self, pieces: Sequence[Piece]) -> list[Piece]:
        """Return the pieces with each abbreviation and hard term explained at its first use."""
        # A long form with a verb in it only has the right letters by chance.
        undefined = {
            s: long for s, long in self._unsayable.long_forms.items() if not FINITE.search(long)
        }
        result, follows_list = [], False
        for piece in self._explainer.explained(pieces):
            text = _defined(piece.text, undefined) if piece.wording else piece.text
            result.append(replace(piece, text=text, opens_line=piece.opens_line or follows_list))
            follows_list = bool(re.search("(?m)^- ", text))
        return result

    def explanations(self, text: str) -> dict[str, str]:
        """Return the meaning of each hard term in a text about this source."""
        return {span.of(text): meaning for span, meaning in self._explainer.terms(text)}

    def subjects(self, pieces: Sequence[Piece]) -> list[Piece]:
        """Return a note that work was done in animals or cells, if the pieces do not say so."""
        if not (pieces and self._laboratory) or any(SAYS_SO.search(p.text) for p in pieces):
            return []
        subjects, evidence = self._laboratory
        note = f"Some of this research was done in {subjects}."
        return [Piece("What was studied?"), Piece(note, True, "extract", (evidence,))]

    def _section(self, section: Sequence[Item], rewrites: Mapping[Item, str]) -> Iterator[Piece]:
        """Yield a section's pieces. Findings stay under their own comparison, as in the source."""
        heading = last = ""
        for item in section:
            # A run-in heading is already there, at the start of an earlier sentence.
            run_in = item.statement.heading.removeprefix(heading).removeprefix(", ")
            if item.statement.heading != heading and not last.startswith(f"{run_in}:"):
                heading = item.statement.heading
                yield self.subheading(item)
            if item.statement.heading == heading:
                last = item.statement.plain
            yield self.piece(item, rewrites.get(item))

    def search_date(self) -> Iterator[Piece]:
        """Yield the month in which the search ended, unless the source gives more than one."""
        searches = [each for each in self.source.index.statements if each.role == "search"]
        dates = {
            f"{date['month']} {date['year']}": each.span
            for each in searches
            for date in _SEARCHED.finditer(each.text)
            if not (date["began"] or date["goes_on"])
        }
        years = re.findall(r"\b(?:19|20)\d\d\b", " ".join(each.text for each in searches))
        if len(dates) == 1 and next(iter(dates))[-4:] == max(years, default=""):
            [(date, span)] = dates.items()
            yield Piece("How up to date is the evidence?")
            yield Piece(f"We searched for studies up to {date}.", True, "extract", (span,))


def _by_comparison(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Yield the pieces, with each run of findings on one comparison as a list under it."""

    def comparison(piece: Piece) -> str:
        opening = COMPARED.match(piece.text)
        is_simple = piece.wording == "extract" and "\n" not in piece.text
        return opening[0] if opening and is_simple else ""

    for opening, group in groupby(pieces, comparison):
        run = list(group)
        if opening and len(run) > 1:
            yield Piece(f"{opening.removesuffix(', ')}:")
            run = [
                replace(p, text=f"- {capitalised(p.text[len(opening) :])}", opens_line=True)
                for p in run
            ]
        yield from run


def _sayable(abbreviations: Abbreviations) -> tuple[Abbreviations, Abbreviations]:
    """Split abbreviations into those that are easier spelt out, and those that are not."""
    easy, hard = copy(abbreviations), copy(abbreviations)
    every = abbreviations.long_forms
    hard.long_forms = {s: long for s, long in every.items() if not _SAYABLE.fullmatch(long)}
    easy.long_forms = {s: long for s, long in every.items() if s not in hard.long_forms}
    return easy, hard


def _lookalikes(abbreviations: Abbreviations, text: str) -> Abbreviations:
    """Return the abbreviations that would be taken for statistics, as "HR" for heart rate would."""
    found = copy(abbreviations)
    found.long_forms = {
        short: long
        for short, long in abbreviations.long_forms.items()
        if in_words(short) is None
        and not _OF_STATISTICS.search(long)
        and not re.search(rf"% ?{re.escape(short)}|{re.escape(short)}[ ,:=]+-?\d", text)
    }
    return found


def _defined(text: str, undefined: dict[str, str]) -> str:
    """Put each abbreviation's long form after its first use, and take it out of `undefined`."""
    for short, long in list(undefined.items()):
        if first := re.search(rf"(?<![\w-]){re.escape(short)}s?(?![\w-])", text):
            del undefined[short]
            if long.lower() not in text[: first.end()].lower():
                text = f"{text[: first.end()]} ({long}){text[first.end() :]}"
    return text
