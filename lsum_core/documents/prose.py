"""Plain text and Markdown: one document each."""

import html
import re
from itertools import pairwise
from typing import Any

from lsum_core.documents.document import Document
from lsum_core.documents.outline import Block, outline, titled
from lsum_core.documents.streams import File, whole_text
from lsum_core.errors import UserError
from lsum_core.text.headings import role_of
from lsum_core.text.normalize import lowered, raised

WIDEST_WRAPPING = 130  # characters; a text with a longer line was not wrapped
NARROWEST_WRAPPING, FULL_LINE = 40, 0.9  # A line that wraps fills these characters and this share.
_FRONT_MATTER = re.compile(r"\A\s*--- *\n[\w-]+:(?s:.*?)\n(?:---|\.\.\.) *\n")
_SCRIPT = re.compile(r"<(sup|sub)>([^<]{1,80})</\1>")
_TIMES = re.compile(r"(?<=[\d)])\*(?=[\w(])")  # Markdown would take it for emphasis.
_TAG = re.compile(r"<[^<>]*>")
_PUBMED_FOOT = re.compile(r"^PMID: \d+", re.M)


def read_text(file: File, name: str) -> Document:
    if len(_PUBMED_FOOT.findall(text := whole_text(file))) > 1:
        raise UserError(f'{file} holds several PubMed records. Save them in the format "PubMed".')
    return outline(name, str(file), map(Block, unwrapped(text.splitlines())))


def read_pasted(text: str) -> Document:
    """Return a paper as its text file would give it, and any other text whole."""
    lines = unwrapped(text.splitlines())
    paper = outline("", "", map(Block, lines))
    return paper if paper.text and paper.body else Document("", "\n".join(lines))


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
    level, number, in_table = None, "", False
    for token in MarkdownIt().enable("table").parse(source):
        if token.type in ("table_open", "table_close"):
            in_table = token.nesting > 0
        elif token.type in ("heading_open", "heading_close"):
            level = int(token.tag[1]) if token.nesting > 0 else None
        elif token.type == "list_item_open":
            number = f"{token.info}{token.markup} " if token.info else ""
        elif token.type == "html_block" and "<table" not in token.content:
            blocks.append(Block(html.unescape(" ".join(_TAG.sub(" ", token.content).split()))))
        elif token.type == "inline" and not in_table:
            blocks.append(Block(number + "".join(map(_inline, token.children or ())), level))
            number = ""
    return titled(name, str(file), blocks)


def _inline(token: Any) -> str:
    if token.type in ("text", "code_inline"):
        return token.content
    if token.type == "hardbreak" or token.content.lower().startswith("<br"):
        return "\n"
    return " " if token.type == "softbreak" else ""
