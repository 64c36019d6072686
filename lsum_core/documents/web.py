"""HTML in a table's cell or in Markdown, as databases export an abstract with its markup."""

import html
import re

from lxml import html as parser

from lsum_core.documents.markup import plain
from lsum_core.documents.omitted import table_lines

_BLOCKS = "p|para|div|br|hr|h[1-6]|li|ul|ol|blockquote|section|sec|title|abstract(?:text)?|tr"
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|small|sup|sub|inf|italic|bold|underline|sc|scp|ext-link|list"
    "|list-item|table|thead|tbody|td|th|caption|script|style|img|abbr|cite|code|mark|xref|html|body"
)
# Only these names, or one with a prefix, make a tag, since "<5 mg" and "a<b" are common in text.
_TAG = re.compile(
    rf"<(/?)(?:(?:jats|mml|ce|ns\d|o):|(?=(?:{_BLOCKS}|{_INLINE})[\s/>]))([a-z][\w-]*)"
    r"((?:\s+[\w:-]+\s*=\s*(?:\"[^\"<>]*\"|'[^'<>]*'|[^\s<>]+))*\s*/?)>",
    re.I,
)
_COMMENT = re.compile(r"<!--[^<>]*-->")
_ENTITY = re.compile(r"&(?:#\d+|#x[\da-f]+|[a-z]\w+);", re.I)


def has_markup(text: str) -> bool:
    return bool(("<" in text and _TAG.search(text)) or ("&" in text and _ENTITY.search(text)))


def read_html(markup: str) -> tuple[str, list[str]]:
    """Return the text, with a line for each heading and paragraph, and the lines of its tables."""
    # Some databases escape the tags too, and some escape twice. A "<" that is text stays text.
    for _ in range(2):
        markup = _ENTITY.sub(lambda found: html.unescape(found[0]), markup)
    if not _TAG.search(markup := _COMMENT.sub("", markup)):
        return markup, []
    root = parser.fragment_fromstring(_with_only_tags(markup), create_parent="div")
    tables = [
        line
        for table in root.iter("table")
        for line in table_lines(
            " ".join(map(_content, table.iterfind("caption"))),
            [[_content(cell) for cell in row] for row in table.iter("tr")],
        )
    ]
    for element in list(root.iter("script", "style")):
        element.drop_tree()
    for element in root.iter("*"):
        if label := element.get("label"):  # PubMed names an abstract's parts so.
            element.insert(0, rest := element.makeelement("p"))
            element.text, rest.tail = label, element.text
        if re.fullmatch(_BLOCKS, element.tag):
            element.tag = "p"
    return plain(root), tables


def _with_only_tags(markup: str) -> str:
    """Escape every "<" that opens no tag. Without blocks, the text's own lines are kept."""
    has_blocks = any(
        re.fullmatch(_BLOCKS, tag[2], re.I) and tag[1] for tag in _TAG.finditer(markup)
    )
    texts = (html.escape(text, quote=False) for text in _TAG.split(markup)[::4])
    tags = (f"<{tag[1]}{_renamed(tag[2])}{tag[3]}>" for tag in _TAG.finditer(markup))
    joined = "".join(text + next(tags, "") for text in texts)
    return joined if has_blocks else re.sub(r"(?:<br ?/?>)?\n", "<br>", joined)


def _renamed(tag: str) -> str:
    """Rename JATS's <title>, which HTML would take for the page's, and hold no markup in."""
    return "h4" if tag.lower() == "title" else tag


def _content(element: parser.HtmlElement) -> str:
    return " ".join(element.text_content().split())
