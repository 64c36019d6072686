"""Which sentences of a text to keep, when not all of them fit."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from lsum_core.text.headings import Role, section_roles

# Each section has the rank of its first sentence, and a step by which each further one is worse.
# Low ranks are kept. A lay summary draws on the results and the background, and little on methods.
_RANKS: dict[Role | None, tuple[float, float]] = {
    "conclusion": (1, 0.001),
    "question": (2, 1),
    "abstract": (2, 0.2),
    "results": (3, 0.5),
    "background": (4, 1.5),
    None: (4, 1),
    "discussion": (8, 1),
    "methods": (20, 4),
    "search": (30, 4),
    "lay summary": (100, 1),
    "keywords": (10, 1),
    "back matter": (100, 1),
    "references": (1000, 1),
}
_ESSENTIAL = 0  # Such a sentence is kept before all others.
# Lay summaries say how recent the evidence is. Without this sentence a model would invent a date.
_SEARCH_DATE_RANK = 6
_YEAR = re.compile(r"\b(19|20)\d\d\b")
_BOILERPLATE = re.compile(r"\b(Funded by|NCT\d{8}|ISRCTN|PROSPERO)|©")
_OPENING_PHRASES: dict[Role, re.Pattern[str]] = {  # They stand in for a missing heading.
    "question": re.compile(r"\b(aim(ed|s)?|objectives?|purpose|whether|sought to)\b", re.I),
    "results": re.compile(r"\b(we (found|included|show)|results?|showed)\b", re.I),
    "conclusion": re.compile(r"\b(in (conclusion|summary)|we conclude)\b", re.I),
}


@dataclass
class _Section:
    role: Role | None
    heading: list[int] = field(default_factory=list)  # the heading's index among the sentences
    sentences: list[int] = field(default_factory=list)
    gap: float = math.inf  # the index of its first sentence that did not fit


def choose_sentences(sentences: Sequence[str], costs: Sequence[int], budget: int) -> list[int]:
    """Return the indices of the most useful sentences whose costs add up to at most `budget`."""
    parts = _sections(sentences)
    part_of = {number: part for part in parts for number in part.sentences}
    ranks = _ranks(sentences, parts)
    kept: set[int] = set()
    for number in sorted(ranks, key=lambda number: (ranks[number], number)):
        part = part_of[number]
        # What follows a gap could seem to be about the outcome before it.
        if ranks[number] > _ESSENTIAL and number > part.gap:
            continue
        new = {number, *part.heading} - kept
        if (cost := sum(costs[each] for each in new)) <= budget:
            kept |= new
            budget -= cost
        else:
            part.gap = min(part.gap, number)
    return sorted(kept)


def _sections(sentences: Sequence[str]) -> list[_Section]:
    parts = [_Section(None)]
    for number, (section, named, is_heading) in enumerate(section_roles(sentences)):
        if opens := named and named == section:
            parts.append(_Section(section))
        (parts[-1].heading if opens and is_heading else parts[-1].sentences).append(number)
    return [part for part in parts if part.sentences]


def _ranks(sentences: Sequence[str], parts: Sequence[_Section]) -> dict[int, float]:
    ranks: dict[int, float] = {}
    for part in parts:
        first, step = _RANKS[part.role]
        ranks |= {number: first + step * place for place, number in enumerate(part.sentences)}
        dated = [n for n in part.sentences if part.role == "search" and _YEAR.search(sentences[n])]
        ranks |= dict.fromkeys(dated[-1:], _SEARCH_DATE_RANK)

    main = (part for part in parts if part.role not in ("back matter", "references"))
    prose = [n for part in main for n in part.sentences if not _BOILERPLATE.search(sentences[n])]
    for role, phrase in _OPENING_PHRASES.items():
        labelled = [part.sentences[0] for part in parts if part.role == role]
        marked = (number for number in prose if phrase.search(sentences[number]))
        if (start := next(iter(labelled), next(marked, None))) is not None:
            ranks[start] = _ESSENTIAL
    if not any(part.role == "conclusion" for part in parts):
        ranks |= dict.fromkeys(prose[:1] + prose[-2:], _ESSENTIAL)
    return ranks
