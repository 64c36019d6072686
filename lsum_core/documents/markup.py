"""XML: its records, streamed, and their inline markup as plain text."""

import html
import re
from collections.abc import Collection, Iterator
from typing import Any

from lxml import etree

from lsum_core.documents.streams import MIB, File, open_bytes
from lsum_core.errors import UserError
from lsum_core.text.normalize import EDGE, lowered, normalize, raised

Element = Any

MAX_RECORD_BYTES = 20 * MIB
MAX_RECORD_TAGS = 1_000_000  # A paper with 5,000 authors has a tenth of that.

NOT_PROSE = {
    *("annotation", "annotation-xml", "disp-formula", "tex-math"),
    *("caption", "fig", "fig-group", "graphic", "media", "table", "table-wrap", "table-wrap-group"),
    *("boxed-text", "fn", "fn-group", "label", "object-id", "ref-list", "supplementary-material"),
}
_BLOCKS = frozenset({"p", "list-item", "def-item", "disp-quote"})
_EXPONENT_CHILD = {"msup": 1, "msubsup": 2}  # which child is the exponent
_CITATION = "\0"  # It stands in for a numbered citation, since XML cannot hold this character.
_CITED = "\0(?:[ ,;\u2013\u2014-]{0,3}\0)*+"
_CITATIONS = re.compile(rf" ?(?:\[{_CITED}\]|\({_CITED}\)|{_CITED})")
_NUMBERS = re.compile(r"[\d\s,\[\]\u2013-]+")
_TEX = re.compile(r"\$([^$]+)\$")


def records(file: File, tags: Collection[str]) -> Iterator[Element]:
    """Yield each element of these names, without namespaces. It is cleared before the next.

    No DTD or entity is fetched. libxml2 refuses nesting beyond 256 levels.
    """
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}" for tag in tags],
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    held, held_tags, found = 0, 0, False
    try:
        with open_bytes(file) as stream:
            while chunk := stream.read(MIB // 16):
                parser.feed(chunk if held or found else chunk.lstrip())
                held, held_tags = held + len(chunk), held_tags + chunk.count(b"<")
                for _, record in parser.read_events():
                    held, held_tags, found = 0, 0, True
                    yield _without_namespaces(record)
                    record.clear()
                    while record.getparent() is not None and record.getprevious() is not None:
                        del record.getparent()[0]
                if held > MAX_RECORD_BYTES or held_tags > MAX_RECORD_TAGS:
                    raise UserError(
                        f"{file}: an article has over {MAX_RECORD_BYTES // MIB} MiB or "
                        f"{MAX_RECORD_TAGS:,} tags. Remove its tables and embedded data."
                    )
        root = parser.close()
    except etree.XMLSyntaxError as error:
        raise UserError(f"{file} is not well-formed XML: {error.msg}") from error
    if not found and root.tag != "PubmedArticleSet":
        raise UserError(f"{file} is XML of an unknown kind, <{root.tag}>. Give JATS or PubMed XML.")


def _without_namespaces(record: Element) -> Element:
    for element in record.iter(etree.Element):
        if element.tag[0] == "{":
            element.tag = element.tag.partition("}")[2]
    return record


def plain(element: Element | None) -> str:
    """Return an element's text, a line a paragraph, without figures, tables or citation marks."""
    if element is None:
        return ""
    return normalize(_CITATIONS.sub("", _content_text(element)))


def _content_text(element: Element) -> str:
    pieces = [_single_spaced(element.text)]
    for child in element:
        pieces += [_element_text(child), _single_spaced(child.tail)]
    return "".join(pieces)


def _single_spaced(text: str | None) -> str:
    return re.sub(r"\s+", " ", text) if text else ""


def _element_text(element: Element) -> str:
    tag = element.tag
    if tag is etree.Entity:  # The publishers' DTDs use HTML's names.
        return html.unescape(element.text)
    if tag in NOT_PROSE or tag == "break":
        return " "
    if tag == "math":
        return _formula(element)
    text = _content_text(element)
    if tag == "inline-formula" and not text.strip():  # It is TeX alone, or a picture.
        tex = element.findtext(".//tex-math") or "[formula]"
        return _single_spaced(found[1] if (found := _TEX.search(tex)) else tex)
    cites = tag == "abbrgrp" or (tag == "xref" and element.get("ref-type") in ("bibr", "fn"))
    if cites and _NUMBERS.fullmatch(text) and not re.fullmatch(r"(19|20)\d\d", text):
        return _CITATION
    if tag == "sup":
        exponent, citation, _ = text.partition(_CITATION)
        return raised(exponent.strip("[(,") if citation else text) + citation
    if tag in ("sub", "inf"):
        return lowered(text)
    return f"\n{text}\n" if tag in _BLOCKS else text


def _formula(element: Element) -> str:
    if element.tag is etree.Entity:
        return html.unescape(element.text)
    if element.tag in NOT_PROSE:
        return ""
    parts = list(map(_formula, element))
    if (exponent := _EXPONENT_CHILD.get(element.tag)) and exponent < len(parts):
        parts[exponent] = raised(parts[exponent])
    if element.tag == "mfrac":
        return "/".join(part if part.isalnum() else f"({part})" for part in parts)
    if element.tag == "msqrt":
        return f"√({''.join(parts)})"
    return (element.text or "").strip() + EDGE.join(parts)
