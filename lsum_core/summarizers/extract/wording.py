"""Plainer words for a sentence: only changes that are right in every context."""

import csv
import re
from functools import cache
from pathlib import Path

from lsum_core.checks.evidence.certainty import Certainty, worded
from lsum_core.text.brackets import ASIDE

# Both tables are model-written. A term is in them only if it has one sense in medicine.
REPLACEMENTS = Path(__file__).with_name("replacements.csv")
EXPLANATIONS = Path(__file__).with_name("explanations.csv")
LONG_SENTENCE = 22  # words; a shorter one is not split

_AIM = re.compile(r"^To (?:assess|evaluate|determine|examine|investigate|establish|estimate) ")
_DOUBLED = re.compile(r"\b(?!that|had)([a-z]{3,}) \1\b", re.I)  # as in "EPDS scale", spelt out
_IN_A_RANGE = re.compile(r"(?:low|moderate|high)(?:-|[- ]certainty|[- ]quality)?,? (?:to|or|and) $")
_VERSUS = re.compile(r"(?<= )(?:versus|vs\.?)(?= )")
_ENDS_PHRASE = r"(?=[.,;:)]|$| (?:or|and|in|for|at|on|after|to|with|was|may|when|but)\b)"
# These are plainer only in such a place: "placebo cigarettes" are no "dummy treatment cigarettes".
_IN_CONTEXT = [
    (re.compile(pattern), plainer)
    for pattern, plainer in (
        (rf"\b(with|to|than|versus|or|and) (?:a )?placebo{_ENDS_PHRASE}", r"\1 a dummy treatment"),
        (r"\bplacebo (?=groups?\b|arms?\b)", "dummy treatment "),
        (r"(\d|\b(?:in|of|for|with|among|more|fewer|most)) participants\b(?!')", r"\1 people"),
    )
]
_JOINT = re.compile(r"[,;] (?P<word>but|however,) (?=(?:the|we|there|this|it|these|they|no)\b)")
_SPEAKS = re.compile(r"\b(?:is|are|was|were|may|might|probably|has|have|had|did|found|\w+ed)\b")


def plain(sentence: str) -> str:
    """Return the sentence in everyday words, and split if it is long and has a safe joint."""
    if not re.search(r", we\b", sentence):
        sentence = _AIM.sub("We wanted to find out ", sentence)
    sentence = re.sub(r"^To (?!date|our)(?=[a-z]+ )(?!.*\bwe\b)", "We wanted to ", sentence)
    return _split(_DOUBLED.sub(r"\1", everyday(sentence)))


def everyday(text: str) -> str:
    pattern, words = _table(REPLACEMENTS)

    def replaced(match: re.Match[str]) -> str:
        if _IN_A_RANGE.search(text, 0, match.start("term")) and "evidence" in match["term"]:
            return match[0]  # "Low- to moderate-certainty evidence" has no plain half.
        new = words[match["term"].lower()]
        if match["article"]:
            new = f"{'an' if re.match('[aeio]|un', new) else 'a'} {new}"
        return new[:1].upper() + new[1:] if match[0][0].isupper() and not match.start() else new

    text = pattern.sub(replaced, text)
    for context, plainer in _IN_CONTEXT:
        text = context.sub(plainer, text)
    return _VERSUS.sub(lambda m: "with" if "compar" in text[: m.start()] else "compared with", text)


def explained(text: str, done: set[str]) -> str:
    """Explain each hard term in brackets, unless it is in `done`, to which it is added."""
    pattern, meanings = _table(EXPLANATIONS)
    masked = ASIDE.sub(lambda aside: " " + "\0" * (len(aside[0]) - 1), text)
    for match in reversed(_first_uses(pattern, masked, meanings, done)):
        end = match.end()
        # The source may define the term itself, in brackets or as "X is a ...".
        if not re.match(
            r" \0|,? (?:is|are) (?:an?|the|one)\b|, (?:an?|the|or|which)\b", masked[end:]
        ):
            text = f"{text[:end]} ({meanings[match['term'].lower()]}){text[end:]}"
    return text


def _first_uses(
    pattern: re.Pattern[str], text: str, meanings: dict[str, str], done: set[str]
) -> list[re.Match[str]]:
    uses = []
    for match in pattern.finditer(text):
        if (meaning := meanings[match["term"].lower()]) not in done:
            done.add(meaning)
            uses.append(match)
    return uses


def _split(sentence: str) -> str:
    joint = _JOINT.search(ASIDE.sub(lambda aside: "\0" * len(aside[0]), sentence))
    if not joint or len(sentence.split()) < LONG_SENTENCE:
        return sentence
    first, rest = sentence[: joint.start()], sentence[joint.end() :]
    # A doubt such as "we are unsure whether" may reach past the joint, either way.
    is_doubted = any(worded(part)[0] == Certainty.UNCERTAIN for part in (first, rest))
    if is_doubted or not all(map(_SPEAKS.search, (first, rest))):
        return sentence
    return f"{first}. But {rest}"


@cache
def _table(file: Path) -> tuple[re.Pattern[str], dict[str, str]]:
    """Return a pattern for a table's terms, the longest first, and what the table has for each."""
    rows = list(csv.reader(file.read_text(encoding="utf-8").splitlines()))[1:]
    table = {term: words for terms, words in rows for term in terms.split("|")}
    terms = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    return re.compile(
        rf"(?<![\w-])(?P<article>(?-i:an?|^An?) )?(?P<term>{terms})(?![\w-]|'s?\s)", re.I
    ), table
