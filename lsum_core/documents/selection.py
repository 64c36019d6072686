"""The parts of a paper that a model is given."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from lsum_core.documents.document import NO_ABSTRACT, Document, Section, joined
from lsum_core.text.headings import Role, role_of
from lsum_core.text.window import Selection


def select(document: Document, selection: Selection) -> Document:
    """Return the document with the selected parts as its text, and a note for each it lacks."""
    body, parts, notes = document.body, [document.text], []
    if not document.text and body:
        parts, notes = [joined(body)], [NO_ABSTRACT]
    elif selection == "all":
        parts.append(joined(body))
    elif selection != "abstract":
        if not (introduction := _paragraphs(body, "background")):
            introduction = next((s.text.split("\n") for s in body if s.text), [])
            instead = ", so the first section is used" if introduction else ""
            notes.append(f"No introduction was found{instead}.")
        parts += introduction if selection == "abstract+whole-intro" else introduction[:1]
        if selection == "abstract+intro+conclusion":
            if not (conclusion := _paragraphs(body, "conclusion")):
                conclusion = _paragraphs(body, "discussion")[-1:]
                instead = ", so the discussion's last paragraph is used" if conclusion else ""
                notes.append(f"No conclusion was found{instead}.")
            parts += conclusion
    text = "\n".join(filter(None, parts))
    unchanged = text == document.text and not notes
    return document if unchanged else replace(document, text=text, notes=(*document.notes, *notes))


def unselected(document: Document) -> str:
    """Return the lines of a paper's body that `select` has passed over, and those of its tables."""
    given = set(document.text.split("\n"))
    body = (line for line in joined(document.body).split("\n") if line not in given)
    return "\n".join(filter(None, [*body, _asides(document)]))


def checked_text(
    document: Document, selection: Selection = "all", *, with_title: bool = True
) -> str:
    """Return the source of a check. All of a paper includes its tables, boxes and title.

    They come last, so that a span of the source is one of the document's own text too.
    """
    text = select(document, selection).text
    if selection != "all" or not text:
        return text
    title = f"Title: {document.title}" if with_title and document.title not in text else ""
    return "\n".join(filter(None, [text, _asides(document), title]))


def written_text(document: Document) -> str:
    """Return all that a summary's file says, whatever a paper's reader takes its headings for."""
    parts = document.title, select(document, "all").text, document.summary
    return document.written or "\n".join(filter(None, parts))


def _asides(document: Document) -> str:
    """Put them under a heading, or the check would take them for the last section's."""
    return "\n".join(["Results", *document.asides]) if document.asides else ""


def is_complete(paper: Document) -> bool:
    """Return whether a paper has an abstract and an introduction, as Yu et al. need to train."""
    return bool(paper.text and _paragraphs(paper.body, "background"))


def _paragraphs(body: Sequence[Section], role: Role) -> list[str]:
    """Return the paragraphs of the highest-level section with this role, and its subsections."""
    found = [number for number, section in enumerate(body) if role_of(section.heading) == role]
    if not found:
        return []
    head, *rest = body[min(found, key=lambda number: body[number].level) :]
    sections = [head, *takewhile(lambda section: section.level > head.level, rest)]
    return [line for section in sections for line in section.text.split("\n") if line]
