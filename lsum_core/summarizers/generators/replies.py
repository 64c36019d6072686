"""A chat model's reply as plain text, which is what lsum checks and returns."""

import re

from lsum_core.text.normalize import normalize

_ITS_WORK = "(?:summary|rewrite|version|sentence)"
_MARKUP = [
    (re.compile(pattern, re.M), plain)
    for pattern, plain in (
        (r"</?(?:research|sentence|summary)>", ""),  # It may repeat the prompt's tags.
        (r"\A\s*(?:Sure|Certainly|Of course)[!,.]", ""),
        (rf"\A\s*(?:Here(?:'s| is)|Below is) [^:.\n]*\b{_ITS_WORK}\b[^:.\n]*[:.]", ""),
        (r"\A\s*(?:Corrected|Rewritten|Revised|New) (?:sentence|version):", ""),
        (r"^\s*(?:```.*|[-*_=]{3,}\s*)$", ""),
        (r"^\s*#{1,6} +", ""),
        (r"^\s*[*+•] +", "- "),
        (r"(?<![\w*/])(\*{1,3}|__)(?=[^\s\d]|\d+[^\d/*])(.+?)(?<=\S)\1(?![\w*])", r"\2"),
    )
]


def as_plain_text(reply: str) -> str:
    """Return a reply without Markdown's marks, and without a line that introduces it."""
    for markup, plain in _MARKUP:
        reply = markup.sub(plain, reply)
    return normalize(reply)


def as_sentence(reply: str) -> str:
    """Return a reply on one line, and without quotation marks around the whole of it."""
    line = " ".join(as_plain_text(reply).split())
    return re.sub(r'^["“]([^"“”]*)["”]$', r"\1", line)
