"""A rewrite's changes, and which of them are a known paraphrase or a safe split.

An entailment model passes "born early" for "term", and "most women have cancer" for "most women
with cancer". A small model makes such changes, and leaves words out, so only known ones count.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from lsum_core.checks.evidence.terms import root
from lsum_core.checks.words import unify_marks
from lsum_core.summarizers.extract.splitting import is_clause
from lsum_core.summarizers.extract.tables import EXPLANATIONS, LONGEST_TERM, table
from lsum_core.text.span import Span

# Each line has a phrase, and the plainer ones that may stand for it. It is model-written.
PARAPHRASES = Path(__file__).with_name("paraphrases.txt")

Roots = tuple[str, ...]

_TOKEN = re.compile(r"-?\d+(?:[.,]\d+)*|[^\W_]+(?:[-'/][^\W_]+)*|[^\w\s,]")
_FORMS = {
    "past": re.compile(r".*ed|found|led|gave|given|said|seen|got|had|took|done|came|made|put"),
    "plural": re.compile(r".*[^sui]s|people|criteria"),
    "gerund": re.compile(r".{3,}ing"),
}
_SUBJECT = r"(?:the|we|there|this|it|its|these|they|their|no \w+ (?:is|was|were)|most|some) "
_HEDGE = r"(?:may|probably|can|is|are|was|were|has|have|does|do) "
# For each joint and what the next sentence opens with in its place: how that sentence must go on.
_SPLITS = {
    **{(joint, ""): _SUBJECT for joint in (";", "and", "; and")},
    **{(joint, "but"): _SUBJECT for joint in ("but", "; but", "; however")},
    **{(joint, word): _HEDGE for joint in ("and", "; and", "which") for word in ("it", "they")},
    **{("and", f"{word} also"): _HEDGE for word in ("it", "they")},
    ("and", "we also wanted"): "to ",
    ("in", "we looked at"): "(?:people|patients|adults|women|men|children|babies) ",
}
_JOINTS = {";", "and", "but", "which"}


@dataclass(frozen=True)
class _Edit:
    """One place where a rewrite differs, with the spaces and the commas around it."""

    old: Span
    new: Span
    is_known: bool
    cuts_the_end: bool  # It leaves out the sentence's last clause, and nothing else.


def has_known_changes(sentence: str, rewrite: str, *, in_part: bool = False) -> bool:
    """Return whether every change is of a known kind. `in_part` lets the last clause go."""
    edits = _edits(sentence, rewrite)
    return all(edit.is_known or (in_part and edit.cuts_the_end) for edit in edits)


def with_known_changes(sentence: str, rewrite: str) -> str:
    """Return the sentence with only those of a rewrite's changes that are of a known kind."""
    for edit in reversed([each for each in _edits(sentence, rewrite) if each.is_known]):
        # The next word's first letter comes along, since a split gives it a capital.
        new = rewrite[edit.new.start : edit.new.end + 1]
        sentence = sentence[: edit.old.start] + new + sentence[edit.old.end + 1 :]
    return sentence


def known_words(sentence: str) -> set[str]:
    """Return the words that known paraphrases may bring to a sentence, with their usual endings."""
    tokens, words = _TOKEN.findall(unify_marks(sentence).lower()), set[str]()
    for start in range(len(tokens)):
        for end in range(start + 1, min(start + LONGEST_TERM, len(tokens)) + 1):
            words.update(table(EXPLANATIONS).get(" ".join(tokens[start:end]), "").split())
            for phrase in _table().get(_roots(tokens[start:end]), {}).values():
                for word in phrase.split():
                    bare = word.removesuffix("e")
                    words.update([word, f"{word}s", f"{bare}ed", f"{bare}ing"])
    return words


def _edits(sentence: str, rewrite: str) -> Iterator[_Edit]:
    theirs, ours = (list(_TOKEN.finditer(unify_marks(each))) for each in (sentence, rewrite))
    before, after = ([token[0].lower() for token in each] for each in (theirs, ours))
    for kind, start, end, *places in SequenceMatcher(None, before, after, False).get_opcodes():
        if kind == "equal":
            continue
        old, new = before[start:end], after[slice(*places)]
        span = _between(theirs, start, end, sentence)
        if new[:1] == ["."]:
            is_known = _is_safe_split(sentence, span, " ".join(old), " ".join(new[1:]))
        else:
            is_known = _is_paraphrase(old, new)
        is_cut = not new and end == len(before) - 1 and old[0] in _JOINTS
        yield _Edit(span, _between(ours, places[0], places[1], rewrite), is_known, is_cut)


def _between(tokens: Sequence[re.Match[str]], start: int, end: int, text: str) -> Span:
    """Return the span of some tokens, out to those on either side."""
    last = tokens[end].start() if end < len(tokens) else len(text)
    return Span(tokens[start - 1].end() if start else 0, last)


def _is_safe_split(sentence: str, joint: Span, dropped: str, opening: str) -> bool:
    """Return whether both halves stand alone, and a pronoun can mean only the subject."""
    first, rest = sentence[: joint.start], sentence[joint.end :]
    goes_on = _SPLITS.get((dropped, opening))
    if not goes_on or not re.match(goes_on, rest) or first.count("(") != first.count(")"):
        return False
    if opening.startswith("we "):
        return first.startswith("We wanted") and not re.search(r"\b(?:whether|if)\b", first)
    other_number = r"\b(?:are|were|have)\b" if opening.startswith("it") else r"\b(?:is|was|has)\b"
    # A comparison offers a second antecedent, and a doubt or a "that" may reach past the joint.
    is_unclear = re.search(r"\b(?:whether|if|that|which|who)\b", first) or (
        opening not in ("", "but") and re.search(rf"{other_number}|\b(?:compared|than)\b", first)
    )
    return is_clause(first) and not is_unclear and (goes_on == _HEDGE or is_clause(rest))


def _is_paraphrase(old: Sequence[str], new: Sequence[str]) -> bool:
    """Return whether the new words are known to stand for the old, phrase by phrase."""
    if not old or not new:
        return False
    is_inflected_alike = _form(old) == ("gerund" if list(new) == ["with"] else _form(new))
    is_listed = _roots(new) in _table().get(_roots(old), ())
    if is_inflected_alike and (
        is_listed or table(EXPLANATIONS).get(" ".join(old)) == " ".join(new)
    ):
        return True
    return len(old) > 1 and any(
        _is_paraphrase(old[:1], new[:cut]) and _is_paraphrase(old[1:], new[cut:]) for cut in (1, 2)
    )


def _form(words: Sequence[str]) -> str | None:
    """Return the inflection of a phrase, which its paraphrase must have too."""
    return next((name for name, form in _FORMS.items() if any(map(form.fullmatch, words))), None)


def _roots(words: Sequence[str]) -> Roots:
    return tuple(root(part) for word in words for part in word.split("-") if part)


@cache
def _table() -> dict[Roots, dict[Roots, str]]:
    """Return each hard phrase's plain ones, by the roots of both."""
    entries: dict[Roots, dict[Roots, str]] = {}
    for line in PARAPHRASES.read_text(encoding="utf-8").splitlines():
        hard, plain = line.split(": ")
        phrases = {_roots(phrase.split()): phrase for phrase in plain.split(", ")}
        entries.setdefault(_roots(hard.split()), {}).update(phrases)
    return entries
