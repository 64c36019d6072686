"""Tables and text in Markdown."""

import re
from collections.abc import Sequence

from tabulate import tabulate


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Return an aligned table, which reads well in a terminal too. The first row is its header."""
    return tabulate(rows, "firstrow", "github", disable_numparse=True)


def escaped(text: str) -> str:
    # An underscore within a word is no emphasis, and reads better bare in a terminal.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
