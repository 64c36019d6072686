"""XML: its records, streamed, and their inline markup as plain text."""

import html
import re
from collections.abc import Collection, Iterator
from typing import Any

from lxml import etree

from lsum_core.documents.streams import MIB, open_bytes
from lsum_core.errors import UserError
from lsum_core.storage import Location
from lsum_core.text.normalize import normalize, raised

Element = Any

MAX_RECORD_BYTES = 20 * MIB

NOT_PROSE = {
    *("annotation", "annotation-xml", "disp-formula", "tex-math"),
    *("caption", "fig", "fig-group", "graphic", "media", "table", "table-wrap", "table-wrap-group"),
    *("boxed-text", "fn", "fn-group", "label", "object-id", "ref-list", "supplementary-material"),
}
_BLOCKS = frozenset({"p", "list-item", "def-item", "disp-quote"})
_SCRIPTS = {"msup": 1, "msubsup": 2}  # which child is the exponent
# Stand-ins, which XML cannot hold: for a numbered citation, and for a subscript's edges.
_CITATION, _EDGE = "\0", "\1"
_RUN = "\0(?:[ ,;\u2013\u2014-]{0,3}\0)*+"
_CITATIONS = re.compile(rf" ?(?:\[{_RUN}\]|\({_RUN}\)|{_RUN})")
_NUMBERS = re.compile(r"[\d\s,\[\]\u2013-]+")
_EDGE_IN_A_NUMBER = re.compile(r"(?<=\d)\x01(?=\d)")


def records(file: Location, tags: Collection[str]) -> Iterator[Element]:
    """Each element with one of these names, without namespaces. It lasts until the next.

    No DTD or entity is fetched. libxml2 refuses nesting beyond 256 levels.
    """
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}" for tag in tags],
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    held, found = 0, False
    try:
        with open_bytes(file) as stream:
            while chunk := stream.read(MIB // 16):
                parser.feed(chunk if held or found else chunk.lstrip())
                held += len(chunk)
                for _, record in parser.read_events():
                    held, found = 0, True
                    yield _without_namespaces(record)
                    record.clear()
                    while record.getparent() is not None and record.getprevious() is not None:
                        del record.getparent()[0]
                if held > MAX_RECORD_BYTES:
                    raise UserError(f"{file}: an article is over {MAX_RECORD_BYTES // MIB} MiB.")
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
    """Without figures, tables or numbered citations. Paragraphs and list items are lines."""
    if element is None:
        return ""
    text = _CITATIONS.sub("", _inside(element))
    return normalize(_EDGE_IN_A_NUMBER.sub(" ", text))


def _inside(element: Element) -> str:
    pieces = [_spaced(element.text)]
    for child in element:
        pieces += [_whole(child), _spaced(child.tail)]
    return "".join(pieces)


def _spaced(text: str | None) -> str:
    return re.sub(r"\s+", " ", text) if text else ""


def _whole(element: Element) -> str:
    tag = element.tag
    if tag is etree.Entity:  # the publishers' DTDs use HTML's names
        return html.unescape(element.text)
    if tag in NOT_PROSE or tag == "break":
        return " "
    if tag == "math":
        return _formula(element)
    text = _inside(element)
    cites = tag == "abbrgrp" or (tag == "xref" and element.get("ref-type") in ("bibr", "fn"))
    if cites and _NUMBERS.fullmatch(text) and not re.fullmatch(r"(19|20)\d\d", text):
        return _CITATION
    if tag == "sup":
        return _CITATION if _CITATION in text else raised(text) + _EDGE
    if tag in ("sub", "inf"):
        return _EDGE + text + _EDGE
    return f"\n{text}\n" if tag in _BLOCKS else text


def _formula(element: Element) -> str:
    if element.tag is etree.Entity:
        return html.unescape(element.text)
    if element.tag in NOT_PROSE:
        return ""
    parts = list(map(_formula, element))
    if (exponent := _SCRIPTS.get(element.tag)) and exponent < len(parts):
        parts[exponent] = raised(parts[exponent])
    if element.tag == "mfrac":
        return "/".join(part if part.isalnum() else f"({part})" for part in parts)
    if element.tag == "msqrt":
        return f"√({''.join(parts)})"
    return (element.text or "").strip() + _EDGE.join(parts)
