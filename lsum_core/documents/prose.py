"""Plain text and Markdown: one document each."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

from lsum_core.documents import exports
from lsum_core.documents.abstracts import parted, without_markup
from lsum_core.documents.document import Document
from lsum_core.documents.omitted import FIGURES, TABLES, Omitted, table_lines
from lsum_core.documents.outline import Block, outline, titled
from lsum_core.documents.pubmed_text import is_pubmed_text, read_pubmed_text
from lsum_core.documents.streams import File, whole_text
from lsum_core.errors import UserError
from lsum_core.text.headings import role_of
from lsum_core.text.normalize import lowered, normalize, raised

WIDEST_WRAPPING = 130  # characters; a text with a longer line was not wrapped
NARROWEST_WRAPPING, FULL_LINE = 40, 0.9  # A line that wraps fills these characters and this share.
_FRONT_MATTER = re.compile(r"\A\s*--- *\n[\w-]+:(?s:.*?)\n(?:---|\.\.\.) *\n")
_SCRIPT = re.compile(r"<(sup|sub)>([^<]{1,80})</\1>")
_TIMES = re.compile(r"(?<=[\d)])\*(?=[\w(])")  # Markdown would take it for emphasis.
_PUBMED_FOOT = re.compile(r"^PMID: \d+", re.M)


def read_text(file: File, name: str) -> Iterator[Document]:
    lines = whole_text(file).splitlines()
    if is_pubmed_text(text := "\n".join(line.rstrip() for line in lines)):
        yield from read_pubmed_text(text, str(file))
    elif len(_PUBMED_FOOT.findall(text)) > 1:
        raise UserError(f'{file} holds several PubMed records. Save them in the format "PubMed".')
    else:
        yield _outlined(name, str(file), unwrapped(lines))


def _outlined(name: str, place: str, lines: list[str]) -> Document:
    if len(own := list(filter(None, lines))) == 1 and (parts := parted(own[0])) != (own[0], ""):
        found = outline(name, place, map(Block, parts[0].splitlines()))
        return replace(found, summary=normalize(parts[1]), written=normalize(own[0]))
    return outline(name, place, map(Block, lines))


def read_pasted(text: str) -> Document:
    """Return a paper as its text file would give it, and any other text whole."""
    lines = text.splitlines()
    if is_pubmed_text(text := "\n".join(line.rstrip() for line in lines)):
        [record, *others] = read_pubmed_text(text, "")
        if others:
            raise UserError("The text has several PubMed records. Give one at a time.")
        if record.text:
            return replace(record, id="", place="")
    opening = list(islice(filter(str.strip, lines), exports.OPENING_LINES))
    kinds = exports.is_medline, exports.is_ris, exports.is_web_of_science, exports.is_other_export
    if any(is_such(opening) for is_such in kinds):
        raise UserError("The text is a tagged export of references. Give only a paper's own text.")
    paper = _outlined("", "", lines := unwrapped(lines))
    # Without a body, what stands above "Abstract" is still no part of it.
    is_paper = paper.body or any(role_of(line) == "abstract" for line in lines)
    if paper.text and (is_paper or paper.summary or paper.notes):
        return paper
    return Document("", *parted("\n".join(lines)))


def unwrapped(lines: list[str]) -> list[str]:
    """Undo an editor's or a mail program's wrapping, since a line break ends a sentence."""
    lines = [line.strip() for line in lines]
    width = max(map(len, lines), default=0)
    full = max(NARROWEST_WRAPPING, FULL_LINE * width)

    def is_full(line: str, following: str) -> bool:
        next_word = following.partition(" ")[0]
        return bool(following) and len(line) + len(next_word) >= full

    mid_sentence = (
        is_full(a, b) and a[-1] not in ".?!" and b[0].islower() for a, b in pairwise(lines)
    )
    if width > WIDEST_WRAPPING or not any(mid_sentence):
        return lines

    def gap(line: str, following: str) -> str:
        if not is_full(line, following) or role_of(following):
            return "\n"
        return "" if line[-1] == "-" and line[-2].isalnum() else " "

    return "".join(a + gap(a, b) for a, b in pairwise([*lines, ""])).splitlines()


def read_markdown(file: File, name: str) -> Document:
    from markdown_it import MarkdownIt

    source = "\n".join(whole_text(file).replace("\xa0", " ").splitlines())
    source = _TIMES.sub(r"\\*", _FRONT_MATTER.sub("", source))
    source = _SCRIPT.sub(lambda m: (raised if m[1] == "sup" else lowered)(m[2]), source)
    blocks: list[Block] = []
    level, number, omitted = None, "", Omitted()
    rows: list[list[str]] | None = None  # those of the table that is open
    for token in MarkdownIt().enable("table").parse(source):
        if token.type == "table_open":
            rows = []
        elif token.type == "table_close":
            omitted.add(TABLES, list(map(normalize, table_lines("", rows or []))))
            rows = None
        elif token.type == "tr_open" and rows is not None:
            rows.append([])
        elif token.type in ("heading_open", "heading_close"):
            level = int(token.tag[1]) if token.nesting > 0 else None
        elif token.type == "list_item_open":
            number = f"{token.info}{token.markup} " if token.info else "- "
        elif token.type == "html_block" and not token.content.lstrip().startswith("<!--"):
            text, tables = without_markup(token.content)
            blocks.append(Block(text))
            if tables:
                omitted.add(TABLES, tables)
        elif token.type == "inline":
            text = "".join(map(_inline, token.children or ()))
            if any(child.type == "image" for child in token.children or ()):
                omitted.add(FIGURES)
            if rows:
                rows[-1].append(text)
            else:
                blocks.append(Block(number + text, level))
                number = ""
    return titled(name, str(file), blocks, omitted)


def _inline(token: Any) -> str:
    if token.type in ("text", "code_inline"):
        return token.content
    if token.type == "hardbreak" or token.content.lower().startswith("<br"):
        return "\n"
    return " " if token.type == "softbreak" else ""
