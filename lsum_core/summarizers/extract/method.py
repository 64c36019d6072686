"""The `extract` method, which arranges the chosen sentences under a lay summary's headings."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from lsum_core.checks.source import ParsedSource
from lsum_core.summarizers.extract.findings import in_words
from lsum_core.summarizers.extract.selection import select
from lsum_core.summarizers.extract.topics import Item, Topic, items, without_label
from lsum_core.summarizers.extract.wording import everyday, explained, plain
from lsum_core.summarizers.method import OneAtATime, Task
from lsum_core.summarizers.summary import Draft
from lsum_core.text.window import EncodedSource

USUAL_WORDS = 400  # Cochrane's template asks for 400 to 850.
FOR_SENTENCES = 0.8  # This share of the words goes to sentences, and the rest to headings and terms.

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
_MONTH_AND_YEAR = re.compile(r"[A-Z][a-z]+(?: \d\d?,)? \d{4}")


class Extract(OneAtATime):
    def write(self, task: Task) -> Draft:
        most = task.decoding.words or USUAL_WORDS
        budget = round(FOR_SENTENCES * most)
        while True:
            text = summary_of(task.source, task.title, budget)
            if (excess := len(text.split()) - most) <= 0 or budget <= 0:
                break
            budget -= excess
        unread = EncodedSource([], [], [])  # It has no tokens, and no window to leave anything out.
        return Draft.cut_to_length(text, unread, task.decoding, lambda kept: len(kept.split()))


def summary_of(source: ParsedSource, title: str, words: int) -> str:
    worded = cache(_worded)
    every = items(source)
    chosen = select(every, lambda item: len(text.split()) if (text := worded(item)) else None, words)
    is_review = any(each.role == "search" for each in source.index.statements)
    lines = []
    for heading, topics in (REVIEW if is_review else PAPER).items():
        if section := [item for item in chosen if item.topic in topics]:
            lines += [heading, *_paragraphs(section, [worded(item) or "" for item in section])]
    if date := is_review and _search_date(source):
        lines += ["How up to date is the evidence?", f"We searched for studies up to {date}."]
    done: set[str] = set()
    return "\n".join([*filter(None, [title]), *(explained(line, done) for line in lines)])


def _worded(item: Item) -> str | None:
    statement = item.statement
    text = in_words(without_label(statement.text))
    return text and _capitalised(plain(statement.abbreviations.spelt_out(text)))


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
    ends = (m for m in _MONTH_AND_YEAR.finditer(searches) if not searches.startswith(" to", m.end()))
    dates = {re.sub(r" \d\d?,", "", match[0]) for match in ends}
    dates = {date for date in dates if re.match("Jan|Feb|Mar|Apr|May|Ju|Aug|Sep|Oct|Nov|Dec", date)}
    return dates.pop() if len(dates) == 1 else None


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:] if text[1:2].islower() else text
