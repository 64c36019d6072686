"""Statistical notation, abbreviations and rare words that a summary does not explain."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from lsum_core.checks.flags import Flag
from lsum_core.checks.jargon.explanations import is_explained
from lsum_core.checks.jargon.glossary import Glossary, fold_spelling
from lsum_core.checks.words import WORD, commonness, unify_marks
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.span import Span, without_overlaps

LONGEST_CAPITALS = 8  # A longer line in capitals is a heading, and no abbreviation.
RARE = 2.8  # on the Zipf scale: under once in 1.6 million words
SHORTEST_RARE = 6  # letters; a shorter word is not flagged as rare

_VALUE = r"(?: ?(?:[=:<>≤≥,]|of|was))? ?[-+]?\d*\.?\d+%?"
_NOTATION = {  # Each pattern has its meaning in plain words.
    "a?[ROH]R|IRR|(?i:(?:risk|odds|hazard|rate) ratio|relative risk)": "how many times as likely",
    "[SW]?MD|(?i:(?:standardi[sz]ed )?mean difference)": "the difference between the averages",
    "RD|(?i:risk difference)": "how many more or fewer people",
    "NNTB?": "how many people must be treated for one to benefit",
    "NNT?H": "how many people must be treated for one to be harmed",
    "SD|IQR|(?i:standard deviation|interquartile range)": "how much the values vary",
    r"(?:I|[Tt]au|[Cc]hi)\^?[2²]": "how far the studies disagree",
    r"(?:9\d ?% )?(?:Cr?I|(?i:(?:confidence|credible) interval))": "the likely range",
    "[Pp](?:[ -]value|(?= ?[=<>≤≥]))": "how often chance alone gives such a result",
    "[Nn](?= ?=)": "the number of people",
}
_NOTATIONS = re.compile(
    "|".join(
        rf"(\b(?:{name})s?(?!\w)(?:{_VALUE}(?: ?(?:to|-) ?-?[\d.]*\d%?)?)?)" for name in _NOTATION
    )
)
_ABBREVIATION = re.compile(r"\b(?=\w{2,12}\b)[a-z]{0,2}[A-Z][a-z\d]{0,2}[A-Z][A-Za-z\d]*\b")
_FAMILIAR = re.compile(
    r"UK|USA?|EU|UN|NHS|WHO|HIV|AIDS|COVID|DNA|TV|GP|MRI|USD|GBP|EUR|[IVX]+|Mc[A-Z].*"
)
_ENDINGS = re.compile("(?:e?s|e?d|ing|ly|ness|ers?)$")


@dataclass(frozen=True)
class _Occurrence(Span):
    key: object  # the same for each use of a term
    reason: str
    alternative: str | None


def jargon(summary: str, source: str, glossary: Glossary) -> list[Flag]:
    """Flag all statistical notation, and the first use of each term that is nowhere explained."""
    text = unify_marks(summary)
    found = chain(
        _notation(text, glossary),
        _terms(text, glossary),
        _abbreviations(text, source),
        _rare_words(text, source),
    )
    flags, uses = [], dict[object, list[_Occurrence]]()
    for use in without_overlaps(found, text):
        uses.setdefault(use.key, []).append(use)
    for key, each in uses.items():
        if isinstance(key, Span) or not any(is_explained(text, use) for use in each):
            first = min(each, key=lambda use: use.start)
            flags.append(Flag.at(first, summary, "jargon", first.reason, first.alternative))
    return flags


def _notation(text: str, glossary: Glossary) -> Iterator[_Occurrence]:
    for match in _NOTATIONS.finditer(text):
        span, words = Span(*match.span()), list(_NOTATION.values())[(match.lastindex or 0) - 1]
        own = (glossary.alternatives[key] for _, key in glossary.find(match[0]))
        yield _Occurrence(
            *match.span(), span, "This is statistical notation.", next(own, "") or words
        )


def _terms(text: str, glossary: Glossary) -> Iterator[_Occurrence]:
    for span, key in glossary.find(text):
        alternative = glossary.alternatives[key] or None
        yield _Occurrence(span.start, span.end, key, "This term is not explained.", alternative)


def _abbreviations(text: str, source: str) -> Iterator[_Occurrence]:
    long_forms = Abbreviations(source).long_forms
    for line in re.finditer(r".+", text):
        if line[0].isupper() and len(line[0]) > LONGEST_CAPITALS:
            continue
        for match in _ABBREVIATION.finditer(text, *line.span()):
            if not _FAMILIAR.fullmatch(name := match[0].removesuffix("s")):
                reason = "This abbreviation is not spelt out."
                yield _Occurrence(*match.span(), name, reason, long_forms.get(name))


def _rare_words(text: str, source: str) -> Iterator[_Occurrence]:
    known = source.lower()
    for match in WORD.finditer(text):
        word, before = match[0].lower(), text[max(0, match.start() - 2) : match.start()]
        is_name = match[0][0].isupper() and not re.fullmatch(r"|.?\n|[.?!:•*-] ", before)
        if len(word) < SHORTEST_RARE or is_name or commonness(word) >= RARE:
            continue
        root = _ENDINGS.sub("", word)
        forms = fold_spelling(word), root, f"{root}e", word.replace("is", "iz")
        if max(commonness(form) for form in forms if len(form) > 3) < RARE:
            # Models misspell the names of drugs.
            why = "not explained" if root in known else "not in the source"
            yield _Occurrence(
                *match.span(), fold_spelling(word), f"This word is rare, and {why}.", None
            )
