"""A check's findings as lines for a terminal."""

import textwrap
from collections.abc import Iterable

from lsum_core.checks.flags import Flag
from lsum_core.summarizers.layout import Change
from lsum_core.text.sentences import ENDED

QUOTED_CHARACTERS = 400  # This fits nearly any sentence whole, so that two can be compared.
FELL_BACK = "too much of the draft failed verification, so this summary is extract's."


def described(flag: Flag, source: str) -> str:
    """Return a flag with its reason, and under it the source's sentences that show the fault."""
    quoted = f" {_quoted(flag.text)}" if flag.text.strip() else ""  # An omission has no text.
    quoted += "." if quoted and not ENDED.search(flag.text) else ""
    plainer = f" Plainer: {flag.alternative}" if flag.alternative else ""
    evidence = "".join(f"\n    Source: {_quoted(span.of(source))}" for span in flag.source)
    return f"{flag.kind}:{quoted} {flag.reason}{plainer}{evidence}"


def changed(change: Change) -> str:
    before, after = _quoted(change.before), _quoted(change.after)
    if change.before and change.after:
        return f"replaced: {before} {change.reason}\n    Now: {after}"
    return (
        f"dropped: {before} {change.reason}" if change.before else f"added: {after} {change.reason}"
    )


def not_checked(sentences: Iterable[str]) -> list[str]:
    """Return one line that says what no check looked for, or none if every check ran."""
    return [f"not checked: {text}"] if (text := " ".join(sentences)) else []


def _quoted(text: str) -> str:
    return f'"{textwrap.shorten(text, QUOTED_CHARACTERS, placeholder=" ...")}"'
