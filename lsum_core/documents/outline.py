"""Builds a paper from headings and paragraphs, for the formats that do not mark its abstract."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import NamedTuple

from lsum_core.documents.document import ABSTRACT, NO_ABSTRACT, Document, Section, joined, paper
from lsum_core.documents.omitted import Omitted
from lsum_core.text.headings import numbered_level, role_of
from lsum_core.text.normalize import normalize

_RUN_IN_HEADING = re.compile(
    r"(Abstract|Key ?words|(?:Plain[- ]language|Lay) summary(?=:))"
    r" ?(?:[:.\u2013\u2014]|- ) ?(?=\S)",
    re.I,
)
LONGEST_ABSTRACT = 10_000  # characters; Cochrane's come near it
LONGEST_FRONT_MATTER = 6000  # characters; more above an abstract is part of the paper
LONGEST_TITLE_PAGE = 1500  # characters above an abstract that has another heading, or none
MOST_STRAY_WORDS = 25  # between "Abstract" and the abstract's first heading
_OTHER_NAMES = re.compile(
    r"((executive|scientific|structured|technical) )?(abstract|summary|synopsis)"
    r"( ?[(\[].{1,40}[)\]])?:?",
    re.I,
)
_PART_LABEL = re.compile(
    r"(?:^|(?<=[.?!)] ))([A-Z][A-Z ,]{3,40}[A-Z](?=:? [^a-z])|[A-Z][A-Za-z ,']{3,40}(?=: ))"
)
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


def names_an_abstract(line: str) -> bool:
    line = line.strip()
    return role_of(line) == "abstract" or bool(_OTHER_NAMES.fullmatch(line) and line[0].isupper())


def outline(
    name: str, place: str, blocks: Iterable[Block], title: str = "", omitted: Omitted | None = None
) -> Document:
    """Return a paper. `omitted` has what the reader has left out already."""
    omitted = omitted or Omitted()
    lines = list(_lines(blocks))
    written = "\n".join(filter(None, [normalize(title), *(x.text for x in lines), *omitted.asides]))
    found = _outlined(name, place, lines, title, omitted)
    return replace(omitted.noted_in(found), written=written)


def _outlined(name: str, place: str, lines: list[Block], title: str, omitted: Omitted) -> Document:
    above, abstract, sections = _parts(lines, omitted)
    if abstract:  # Above it stand the title, the authors and their addresses.
        title = title or joined(above).partition("\n")[0]
        if len(joined(above)) <= LONGEST_FRONT_MATTER:
            front, above = above, _with_role(above, "lay summary")
            if joined(_without(front, above)) not in ("", title):
                omitted.add("what stands above the abstract")
    sections = [*above, *sections]
    if references := _with_role(sections, "references"):
        omitted.add("references")
    if not abstract and not any("introduction" in s.heading.casefold() for s in sections):
        # This is no paper but an abstract or an article, and is taken whole, as a table's cell is.
        lay = _with_role(sections, "lay summary")
        lay = (
            lay if joined(_without(sections, lay + references)) and lay[:1] != sections[:1] else []
        )
        whole = tuple(replace(s, level=ABSTRACT) for s in _without(sections, references + lay))
        notes = (NO_ABSTRACT,) if len(joined(whole)) > LONGEST_ABSTRACT else ()
        return Document(
            name, joined(whole), _summary(lay), place, normalize(title), whole, (), notes
        )
    lay = _with_role(sections, "lay summary")
    if back := [section for section in sections if role_of(section.heading) in _BACK_MATTER]:
        omitted.add("statements such as funding")
    body = _without(sections, lay + back + references)
    abstract = [replace(section, level=ABSTRACT) for section in abstract if section.text]
    return paper(name, place, abstract + body, title=normalize(title), summary=_summary(lay))


def _summary(lay: list[Section]) -> str:
    return joined([replace(section, heading="") for section in lay[:1]] + lay[1:])


def titled(name: str, place: str, blocks: list[Block], omitted: Omitted) -> Document:
    """Return `outline`'s paper, taking an opening heading that is no usual one as the title."""
    blocks = [block for block in blocks if block.text.strip()]
    opening = blocks[0].text.strip() if len(blocks) > 1 and blocks[0].level else ""
    has_title = opening and not (role_of(opening) or _OTHER_NAMES.fullmatch(opening))
    title = " ".join(blocks.pop(0).text.split()) if has_title else ""
    return outline(name, place, blocks, title, omitted)


def _parts(
    lines: list[Block], omitted: Omitted
) -> tuple[list[Section], list[Section], list[Section]]:
    """Return the sections above the abstract, the abstract's, and the rest."""
    if not any(role_of(line.text) == "abstract" for line in lines):
        lengths = accumulate((len(line.text) for line in lines), initial=0)
        opening = lines[: sum(length <= LONGEST_TITLE_PAGE for length in lengths)]
        opening = list(takewhile(lambda line: not role_of(line.text), opening))
        for at, line in enumerate(opening):
            if names_an_abstract(line.text):
                renamed = [*lines[:at], line._replace(text="Abstract"), *lines[at + 1 :]]
                if (found := _parts(renamed, omitted))[2] or "abstract" in line.text.lower():
                    return found
            if end := _labelled_end(lines, at):
                text = "\n".join(each.text for each in lines[at:end])
                return sections_of(lines[:at]), [Section("", text)], sections_of(lines[end:])
        return [], [], sections_of(lines)
    sections = sections_of(lines)
    start = [role_of(section.heading) for section in sections].index("abstract")
    head, *rest = sections[start:]
    abstract = _abstract(head, rest, is_under_way=bool(head.text))
    if rest and head.text and len(head.text.split()) <= MOST_STRAY_WORDS:
        # A web page puts such lines as "Available in English" above a structured abstract.
        is_sentence = head.text.endswith((".", "?", "!"))
        parts, role = _abstract(head, rest, is_under_way=False), role_of(rest[0].heading)
        roles = {role_of(part.heading) for part in parts}
        is_whole = "conclusion" in roles or (not is_sentence and roles & {"methods", "results"})
        is_body = is_sentence and "introduction" in rest[0].heading.casefold()
        if is_whole and role in ("background", "question") and not is_body:
            abstract = parts if is_sentence else [replace(head, text=""), *parts[1:]]
            if not is_sentence:
                omitted.add("a line between the abstract and its heading")
    rest = rest[len(abstract) - 1 :]
    return sections[:start], [replace(abstract[0], heading=""), *abstract[1:]], rest


def _labelled_end(lines: list[Block], start: int) -> int | None:
    """Return the end of an abstract that starts here with run-in labels, if a paper follows."""

    def labels(line: Block) -> list[str | None]:
        found = _PART_LABEL.findall(line.text) if _PART_LABEL.match(line.text) else []
        return [role_of(label) for label in found]

    if labels(lines[start])[:1] not in (["background"], ["question"]):
        return None
    for end, line in enumerate(lines[start:], start + 1):
        if role_of(line.text):
            return None
        if "conclusion" in labels(line):
            roles = (role_of(each.text) for each in lines[end:])
            return end if {"background", "methods", "results"} & set(roles) else None
    return None


def _abstract(head: Section, rest: list[Section], *, is_under_way: bool) -> list[Section]:
    """Return the first section, and those after it that are labelled parts of the same abstract."""
    parts, size = [head], len(head.text)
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
