"""A Word file, with its tracked changes accepted."""

import re
from itertools import groupby
from typing import Any

from lsum_core.documents.document import Document
from lsum_core.documents.omitted import BOXES, FIGURES, TABLES, Omitted, table_lines
from lsum_core.documents.outline import UNRANKED, Block, names_an_abstract, titled
from lsum_core.documents.streams import MIB, File, office_file, refusing_malformed
from lsum_core.documents.symbol_font import from_symbol
from lsum_core.errors import UserError
from lsum_core.text.headings import role_of
from lsum_core.text.normalize import lowered, normalize, raised

MAX_WORD_BYTES = 25 * MIB  # unpacked, without its pictures
MAX_PARAGRAPHS = 100_000  # Each cell of a table is a paragraph too.
LONGEST_BOLD_HEADING = 200  # characters; a longer paragraph in bold is text

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_HIDDEN = "ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent or ancestor::m:oMath"
_RUNS = f".//w:r[not({_HIDDEN} or w:rPr/w:vanish[not(@w:val)])] | .//m:oMath[not({_HIDDEN})]"
_SCRIPTS = {"superscript": raised, "subscript": lowered, f"{_M}sup": raised, f"{_M}sub": lowered}


def read_word(file: File, name: str) -> Document:
    import docx

    content = office_file(file, MAX_WORD_BYTES)
    with refusing_malformed(file, "Word document"):
        document = docx.Document(content)
        styles = {style.style_id: (style.name or "").casefold() for style in document.styles}
        body = document.element.body
        if body.xpath("count(.//w:p)") > MAX_PARAGRAPHS:
            raise UserError(f"{file} has over {MAX_PARAGRAPHS:,} paragraphs. Split it.")
        blocks, omitted = _content(body, styles, tables_are_text=False)
        if not any(b.text.strip() and b.level is None for b in blocks):  # It is one big table.
            blocks, omitted = _content(body, styles, tables_are_text=True)
        boxes = body.findall(f".//{_W}txbxContent")
        # Word stores each box twice, the second time for older programs.
        lines = dict.fromkeys(
            "".join(t.text or "" for t in p.iter(f"{_W}t")) for box in boxes for p in box
        )
        if any(lines):
            omitted.add(BOXES, list(map(normalize, lines)))
        if body.xpath(".//w:footnoteReference | .//w:endnoteReference"):
            omitted.add("footnotes")
        if body.xpath(".//pic:pic | .//c:chart"):
            omitted.add(FIGURES)
    return titled(name, str(file), blocks, omitted)


def _content(
    body: Any, styles: dict[str, str], *, tables_are_text: bool
) -> tuple[list[Block], Omitted]:
    blocks: list[Block] = []
    omitted, outside = Omitted(), "[not(ancestor::w:tbl or ancestor::w:txbxContent)]"
    for element in body.xpath(f".//w:p{outside} | .//w:tbl{outside}"):
        if element.tag == f"{_W}p":
            block, style = _block(element, styles)
            if style.startswith("caption") and block.text.lower().startswith("table"):
                omitted.add(TABLES, [normalize(block.text)])
            elif style.startswith(("caption", "bibliography")):
                omitted.add(FIGURES if style.startswith("caption") else "references")
            elif block.text.strip() and not style.startswith("toc"):
                blocks.append(block)
            continue
        rows = [
            [[_block(p, styles)[0] for p in cell.iter(f"{_W}p")] for cell in row.iter(f"{_W}tc")]
            for row in element.xpath("w:tr | w:sdt/w:sdtContent/w:tr")
        ]
        labels = [row[0][0].text.strip() for row in rows if row and row[0]]
        roles = {role_of(label.partition(":")[0]) for label in labels}
        is_early = not any(
            role_of(x.text.strip()) in ("abstract", "background") for x in blocks[:-1]
        )
        is_headed = any(names_an_abstract(each.text) for each in blocks[-1:])
        is_narrow = all(len(row) <= 2 for row in rows)
        is_abstract = is_narrow and (
            is_headed or "abstract" in roles or (is_early and "conclusion" in roles)
        )
        if tables_are_text or is_abstract:  # Many templates lay an abstract out as a table.
            blocks += (block for row in rows for cell in row for block in cell)
        else:
            cells = [[normalize(" ".join(b.text for b in cell)) for cell in row] for row in rows]
            has_caption = blocks and re.match(r"Table \w+[.:]", blocks[-1].text)
            omitted.add(TABLES, table_lines(blocks.pop().text if has_caption else "", cells))
    return blocks, omitted


def _block(paragraph: Any, styles: dict[str, str]) -> tuple[Block, str]:
    """Return a paragraph, and the name of its style."""
    pieces, style = paragraph.xpath(_RUNS), styles.get(paragraph.style, "")
    text = "".join(
        _SCRIPTS.get(script, str)("".join(map(_text, group)))
        for script, group in groupby(pieces, lambda piece: _run_property(piece, "vertAlign"))
    )
    if heading := re.fullmatch(r"heading (\d)|title", style):
        return Block(text, int(heading[1] or 1)), style
    is_item = style.startswith("list bullet") or paragraph.xpath(
        "w:pPr/w:numPr[w:numId/@w:val!='0']"
    )
    is_short = len(text) < LONGEST_BOLD_HEADING and not text.rstrip().endswith(".")
    is_bold = (_run_property(each, "b") in ("1", "true") for each in pieces if _text(each).strip())
    if is_short and all(is_bold):
        return Block(text, UNRANKED), style
    return Block(f"- {text}" if is_item and text.strip() and not role_of(text) else text), style


def _run_property(run: Any, name: str, attribute: str = "val") -> str:
    found = run.find(f"{_W}rPr/{_W}{name}")
    return "" if found is None else found.get(_W + attribute, "true")


def _text(piece: Any) -> str:
    if piece.tag != f"{_W}r":
        return _formula(piece)
    in_symbol = _run_property(piece, "rFonts", "ascii") == "Symbol"
    text = from_symbol(piece.text) if in_symbol else piece.text
    for symbol in piece.iterfind(f"{_W}sym"):  # Word gives each a run of its own.
        is_known = symbol.get(f"{_W}font") == "Symbol"
        text += from_symbol(chr(int(symbol.get(f"{_W}char"), 16))) if is_known else "\ufffd"
    return text


def _formula(element: Any) -> str:
    if element.tag == f"{_M}t":
        return element.text or ""
    parts = list(filter(None, map(_formula, element)))
    if element.tag == f"{_M}f":
        return "/".join(part if part.isalnum() else f"({part})" for part in parts)
    text = _SCRIPTS.get(element.tag, str)("".join(parts))
    return {f"{_M}d": f"({text})", f"{_M}rad": f"√({text})"}.get(element.tag, text)
