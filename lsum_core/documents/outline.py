"""Headings and paragraphs to a paper, for the formats that do not mark its abstract."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lsum_core.documents.document import ABSTRACT, Document, Section, joined, paper
from lsum_core.text.headings import numbered_level, role_of
from lsum_core.text.normalize import normalize

RUN_IN_HEADING = re.compile(
    r"(Abstract|ABSTRACT|Key ?[wW]ords|KEY ?WORDS)(?: ?[:.\u2013\u2014-] ?| (?=[A-Z]))(?=\S)"
)
LONGEST_FRONT_MATTER = 6000  # characters; more above an abstract is part of the paper
UNRANKED = -1  # a heading whose level the file does not give


class Block(NamedTuple):
    text: str
    level: int | None = None  # a heading's; None for a paragraph


def sections_of(blocks: Iterable[Block]) -> list[Section]:
    """A paragraph that is just a usual heading counts as one, however it was typed."""
    found: list[tuple[str, int, list[str]]] = [("", 1, [])]
    for text, level in _lines(blocks):
        if level is None and role_of(found[-1][0]) == "keywords":  # they take one paragraph
            found[-1] = ("", 1, [])
        elif level is None and not role_of(text):
            found[-1][2].append(text)
        elif level is None or level == UNRANKED:
            found.append((text, numbered_level(text) or (1 if role_of(text) else 2), []))
        else:
            found.append((text, level, []))
    return [Section(name, "\n".join(ps), level) for name, level, ps in found if name or ps]


def _lines(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        for line in normalize(block.text).splitlines():
            if run_in := RUN_IN_HEADING.match(line):
                yield from (Block(run_in[1], UNRANKED), Block(line[run_in.end() :]))
            else:
                yield Block(line, block.level)


def outline(name: str, place: str, blocks: Iterable[Block], title: str = "") -> Document:
    sections = sections_of(blocks)
    roles = [role_of(section.heading) for section in sections]
    abstract: list[Section] = []
    if "abstract" in roles:  # above it stand the title, the authors and their addresses
        start = roles.index("abstract")
        title = title or joined(sections[:start]).partition("\n")[0]
        abstract = _abstract(sections[start:])
        above = sections[:start]
        if len(joined(above)) <= LONGEST_FRONT_MATTER:
            above = _under(above, "lay summary")
        sections = [*above, *sections[start + len(abstract) :]]
        abstract[0] = replace(abstract[0], heading="")

    lay = _under(sections, "lay summary") if abstract else []
    dropped = set(map(id, [*lay, *_under(sections, "back matter")]))
    body = [section for section in sections if id(section) not in dropped]
    if not abstract and not any("introduction" in s.heading.casefold() for s in body):
        # Not a paper but an abstract or an article, which is taken whole, as a table's cell is.
        whole = tuple(replace(section, level=ABSTRACT) for section in body)
        return Document(name, joined(whole), "", place, normalize(title), whole)
    abstract = [replace(section, level=ABSTRACT) for section in abstract if section.text]
    summary = joined([replace(section, heading="") for section in lay[:1]] + lay[1:])
    return paper(name, place, abstract + body, title=normalize(title), summary=summary)


def _abstract(sections: list[Section]) -> list[Section]:
    """The first section, and those after it that are its labelled parts."""
    head, *rest = sections
    if head.text:
        return [head]
    parts, concluded = [head], False
    for section in rest:
        role = role_of(section.heading)
        starts_body = len(parts) > 1 and role == "background" and role_of(parts[-1].heading) != role
        if (
            concluded
            or starts_body
            or role in ("lay summary", "back matter")
            or not section.heading
        ):
            break
        parts.append(section)
        concluded = role == "conclusion"
    return parts


def _under(sections: list[Section], role: str) -> list[Section]:
    """The sections with this role, and their subsections."""
    found: list[Section] = []
    inside: int | None = None
    for section in sections:
        if inside is None or section.level <= inside:
            inside = section.level if role_of(section.heading) == role else None
        if inside is not None:
            found.append(section)
    return found
