"""Builds a paper from headings and paragraphs, for the formats that do not mark its abstract."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from lsum_core.documents.document import ABSTRACT, Document, Section, joined, paper
from lsum_core.text.headings import numbered_level, role_of
from lsum_core.text.normalize import normalize

_RUN_IN_HEADING = re.compile(r"(Abstract|Key ?words) ?(?:[:.\u2013\u2014]|- ) ?(?=\S)", re.I)
LONGEST_ABSTRACT = 10_000  # characters; Cochrane's come near it
LONGEST_FRONT_MATTER = 6000  # characters; more above an abstract is part of the paper
_BACK_MATTER = ("keywords", "back matter")
UNRANKED = -1  # a heading whose level the file does not give


class Block(NamedTuple):
    text: str
    level: int | None = None  # a heading's; None for a paragraph


def sections_of(blocks: Iterable[Block]) -> list[Section]:
    """Group blocks into sections. A paragraph that is just a usual heading counts as one."""
    found: list[tuple[str, int, list[str]]] = [("", 1, [])]
    for text, level in _lines(blocks):
        if level is None and role_of(found[-1][0]) == "keywords" and not role_of(text):
            found[-1] = ("", 1, [])  # The keywords take one paragraph, and are dropped.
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
            if line[0].isupper() and (run_in := _RUN_IN_HEADING.match(line)):
                yield from (Block(run_in[1], UNRANKED), Block(line[run_in.end() :]))
            else:
                yield Block(line, block.level)


def outline(name: str, place: str, blocks: Iterable[Block], title: str = "") -> Document:
    sections = sections_of(blocks)
    roles = [role_of(section.heading) for section in sections]
    abstract: list[Section] = []
    if "abstract" in roles:  # Above it stand the title, the authors and their addresses.
        start = roles.index("abstract")
        title = title or joined(sections[:start]).partition("\n")[0]
        abstract = _abstract(sections[start:])
        above = sections[:start]
        if len(joined(above)) <= LONGEST_FRONT_MATTER:
            above = _with_role(above, "lay summary")
        sections = [*above, *sections[start + len(abstract) :]]
        abstract[0] = replace(abstract[0], heading="")

    if not abstract and not any("introduction" in s.heading.casefold() for s in sections):
        # This is no paper but an abstract or an article, and is taken whole, as a table's cell is.
        whole = [
            replace(s, level=ABSTRACT)
            for s in _without(sections, _with_role(sections, "references"))
        ]
        return Document(name, joined(whole), "", place, normalize(title), tuple(whole))
    lay = _with_role(sections, "lay summary")
    back = [section for section in sections if role_of(section.heading) in _BACK_MATTER]
    body = _without(sections, lay + back + _with_role(sections, "references"))
    abstract = [replace(section, level=ABSTRACT) for section in abstract if section.text]
    summary = joined([replace(section, heading="") for section in lay[:1]] + lay[1:])
    return paper(name, place, abstract + body, title=normalize(title), summary=summary)


def titled(name: str, place: str, blocks: list[Block]) -> Document:
    """Return `outline`'s paper, taking an opening heading that is no usual one as the title."""
    blocks = [block for block in blocks if block.text.strip()]
    has_title = len(blocks) > 1 and blocks[0].level and not role_of(blocks[0].text.strip())
    title = " ".join(blocks.pop(0).text.split()) if has_title else ""
    return outline(name, place, blocks, title)


def _abstract(sections: list[Section]) -> list[Section]:
    """Return the first section, and those after it that are labelled parts of the same abstract."""
    head, *rest = sections
    parts, size, is_under_way = [head], len(head.text), bool(head.text)
    for section in rest:
        role = role_of(section.heading)
        starts_body = not section.heading or (role == "background" and is_under_way)
        if starts_body or role in ("lay summary", "references"):
            break
        if (size := size + len(section.text)) > LONGEST_ABSTRACT:  # The body has no introduction.
            return [head] if head.text else parts
        parts.append(section)
        if role == "conclusion":
            break
        is_under_way |= role in ("methods", "results")
    return parts


def _without(sections: list[Section], others: list[Section]) -> list[Section]:
    dropped = set(map(id, others))
    return [section for section in sections if id(section) not in dropped]


def _with_role(sections: list[Section], role: str) -> list[Section]:
    """Return the sections with this role, and their subsections."""
    found: list[Section] = []
    inside: int | None = None
    for section in sections:
        if inside is None or section.level <= inside:
            inside = section.level if role_of(section.heading) == role else None
        if inside is not None:
            found.append(section)
    return found
