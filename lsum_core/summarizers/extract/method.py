"""The `extract` method, which arranges the chosen sentences under a lay summary's headings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cache

from lsum_core.checks.source import ParsedSource
from lsum_core.summarizers.extract.findings import in_words
from lsum_core.summarizers.extract.selection import select
from lsum_core.summarizers.extract.topics import Item, Topic, items, without_label
from lsum_core.summarizers.extract.wording import everyday, explained, plain
from lsum_core.summarizers.method import OneAtATime, Task
from lsum_core.summarizers.summary import Draft
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.window import EncodedSource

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
_SEARCHED_UNTIL = re.compile(
    r"((?:Jan|Feb|Mar|Apr|May|Ju|Aug|Sep|Oct|Nov|Dec)[a-z]*)(?: \d\d?,)? (\d{4})(?! to)"
)


class Extraction(OneAtATime):
    def write(self, task: Task) -> Draft:
        most = task.decoding.words or len(task.source.text.split())
        budget = round(FOR_SENTENCES * most)
        while True:
            text = summary_of(task.source, task.title, budget)
            if (excess := len(text.split()) - most) <= 0 or budget <= 0:
                break
            budget -= 1 + excess // 3  # A sentence that goes may take a heading with it.
        unread = EncodedSource([], [], [])  # It has no tokens, and no window to leave anything out.
        return Draft.cut_to_length(text, unread, task.decoding, lambda kept: len(kept.split()))


def summary_of(source: ParsedSource, title: str, words: int) -> str:
    abbreviations, kept = _sayable(source.index.abbreviations)

    @cache
    def worded(item: Item) -> str:
        text = in_words(without_label(item.statement.text)) or ""
        return _capitalised(plain(abbreviations.spelt_out(text)))

    chosen = select(items(source), lambda item: len(worded(item).split()) or None, words)
    is_review = any(each.role == "search" for each in source.index.statements)
    if not chosen:  # No sentence does without its statistics, so the first keeps them.
        return source.sentences[0]
    is_narrative = all(item.topic == "problem" for item in chosen)
    lines = []
    for heading, topics in (REVIEW if is_review else ESSAY if is_narrative else PAPER).items():
        if section := [item for item in chosen if item.topic in topics]:
            lines += [heading, *_paragraphs(section, list(map(worded, section)))]
    if date := is_review and _search_date(source):
        lines += ["How up to date is the evidence?", f"We searched for studies up to {date}."]
    text, done = _defined("\n".join(lines), kept.long_forms), set[str]()
    lines = [explained(line, done) for line in text.split("\n")]
    return "\n".join([title, *lines] if title else lines)


def _sayable(abbreviations: Abbreviations) -> tuple[Abbreviations, Abbreviations]:
    """Split abbreviations into those that are easier spelt out, and those that are not."""
    easy, hard = copy(abbreviations), copy(abbreviations)
    every = abbreviations.long_forms
    hard.long_forms = {s: long for s, long in every.items() if not _SAYABLE.fullmatch(long)}
    easy.long_forms = {s: long for s, long in every.items() if s not in hard.long_forms}
    return easy, hard


def _defined(text: str, long_forms: Mapping[str, str]) -> str:
    """Put each abbreviation's long form after its first use, unless the text has that already."""
    for short, long in long_forms.items():
        first = re.search(rf"(?<![\w-]){re.escape(short)}s?(?![\w-])", text)
        if first and long.lower() not in text[: first.end()].lower():
            text = f"{text[: first.end()]} ({long}){text[first.end() :]}"
    return text


def _paragraphs(section: Sequence[Item], sentences: Sequence[str]) -> Iterator[str]:
    """Yield the section's lines. Findings stay under their own comparison, as in the source."""
    paragraph: list[str] = []
    heading = ""
    for item, sentence in zip(section, sentences, strict=True):
        if paragraph and (item.opens_paragraph or item.statement.heading != heading):
            yield " ".join(paragraph)
            paragraph = []
        if item.statement.heading != heading:
            heading = item.statement.heading
            yield _capitalised(everyday(heading or "Other findings")) + ":"
        paragraph.append(sentence)
    yield " ".join(paragraph)


def _search_date(source: ParsedSource) -> str | None:
    """Return the month in which the search ended, unless the source gives more than one."""
    searches = " ".join(each.text for each in source.index.statements if each.role == "search")
    dates = {f"{month} {year}" for month, year in _SEARCHED_UNTIL.findall(searches)}
    return dates.pop() if len(dates) == 1 else None


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:] if text[1:2].islower() else text
