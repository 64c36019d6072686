"""Plain text, Markdown and Word files: one document each."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from lsum_core.documents.document import Document
from lsum_core.documents.outline import UNRANKED, Block, outline
from lsum_core.documents.streams import MIB, malformed, office_file, whole_text
from lsum_core.storage import Location
from lsum_core.text.headings import role_of
from lsum_core.text.normalize import raised

MAX_WORD_BYTES = 25 * MIB  # unpacked, without its pictures
WIDEST_WRAPPING = 130
_FRONT_MATTER = re.compile(r"\A\s*--- *\n[\w-]+:(?s:.*?)\n(?:---|\.\.\.) *\n")
_SUPERSCRIPT = re.compile(r"<sup>([^<]{1,80})</sup>")


def read_text(file: Location, name: str) -> Document:
    return outline(name, str(file), map(Block, _unwrapped(whole_text(file).splitlines())))


def _unwrapped(lines: list[str]) -> list[str]:
    """Undo an editor's or a mail program's wrapping, since a line break ends a sentence."""
    lines = [line.strip() for line in lines]
    width = max(map(len, lines), default=0)

    def is_full(line: str, following: str) -> bool:
        next_word = following.partition(" ")[0]
        return bool(following) and len(line) + len(next_word) >= max(40, 0.9 * width)

    mid_sentence = (
        is_full(a, b) and a[-1] not in ".?!" and b[0].islower() for a, b in pairwise(lines)
    )
    if width > WIDEST_WRAPPING or not any(mid_sentence):
        return lines
    gaps = (" " if is_full(a, b) and not role_of(b) else "\n" for a, b in pairwise([*lines, ""]))
    return "".join(map(str.__add__, lines, gaps)).splitlines()


def read_markdown(file: Location, name: str) -> Document:
    from markdown_it import MarkdownIt

    source = "\n".join(whole_text(file).replace("\xa0", " ").splitlines())
    source = _SUPERSCRIPT.sub(lambda m: raised(m[1]), _FRONT_MATTER.sub("", source))
    blocks, in_table = [], False
    for opening, token in pairwise(MarkdownIt().enable("table").parse(source)):
        in_table = (in_table or opening.type == "table_open") and opening.type != "table_close"
        if token.type == "inline" and not in_table:
            level = int(opening.tag[1]) if opening.type == "heading_open" else None
            blocks.append(Block("".join(map(_inline, token.children or ())), level))
    return _titled(name, file, blocks)


def _inline(token: Any) -> str:
    breaks = {"softbreak": " ", "hardbreak": "\n"}
    return token.content if token.type in ("text", "code_inline") else breaks.get(token.type, "")


def read_word(file: Location, name: str) -> Document:
    import docx

    content = office_file(file, MAX_WORD_BYTES)
    with malformed(file, "Word document"):
        document = docx.Document(content)
        styles = {style.style_id: (style.name or "").casefold() for style in document.styles}
        paragraphs = document.element.body.xpath("w:p | w:sdt/w:sdtContent/w:p")
        found = [(styles.get(each.style, ""), _runs(each)) for each in paragraphs]
    return _titled(name, file, list(_word_blocks(found)))


def _runs(paragraph: Any) -> list[Any]:
    """With tracked changes accepted. python-docx's own list would leave insertions out."""
    hidden = "ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent"
    return [run for run in paragraph.xpath(f".//w:r[not({hidden})]") if run.text]


def _word_blocks(paragraphs: list[tuple[str, list[Any]]]) -> Iterator[Block]:
    for style, runs in paragraphs:
        groups = groupby(runs, lambda run: run.rPr is not None and run.rPr.superscript)
        pieces = ((is_raised, "".join(run.text for run in group)) for is_raised, group in groups)
        text = "".join(raised(piece) if is_raised else piece for is_raised, piece in pieces)
        is_bold = all(
            run.rPr is not None and run.rPr.b is not None and run.rPr.b.val for run in runs
        )
        if heading := re.fullmatch(r"heading (\d)|title", style):
            yield Block(text, int(heading[1] or 1))
        elif not style.startswith(("caption", "toc", "bibliography")):
            looks_like_one = is_bold and len(text) < 200 and not text.rstrip().endswith(".")
            yield Block(text, UNRANKED if looks_like_one else None)


def _titled(name: str, file: Location, blocks: list[Block]) -> Document:
    """An opening heading that is none of the usual ones is the title."""
    blocks = [block for block in blocks if block.text.strip()]
    has_title = len(blocks) > 1 and blocks[0].level and not role_of(blocks[0].text.strip())
    title = " ".join(blocks.pop(0).text.split()) if has_title else ""
    return outline(name, str(file), blocks, title)
