"""Whether the words beside a term explain it."""

import re

from lsum_core.checks.words import WORD, commonness
from lsum_core.text.span import Span

LOOK_BACK = 40  # characters, which hold "referred to as" and an article
GLOSS = 120  # An explanation is read this many characters far.
PLAIN = 3.3  # on the Zipf scale. A gloss with a rarer word may be the next term of a list.

_NAMING = r"(?:called|known as|termed|named|referred to as|(?:doctors|we) call(?: this| it)?)"
_SAME_AS = r"(?:i\. ?e\b\.?,?|ie\b,?|that is(?: to say)?,|in other words,?|put simply,?|namely,?)"
_BEFORE = re.compile(
    rf"\b(?:{_NAMING}|(?:term|name|word) for (?:this|it) is)"
    r"(?: an?| the)? ['\"\u2018\u201c]?$",
    re.I,
)
_RESTATED = re.compile(rf"\b{_SAME_AS}(?: an?| the)? $", re.I)  # "mucus, i.e. phlegm."
_ENDS_A_PHRASE = re.compile(r"[.,;)\n]|$")
_CLOSES_BRACKET = re.compile(r"s?\)|(?<=[A-Z])s?[;,]")
_END_OF_TERM = re.compile(r"['\"\u201d]?(?: \([A-Z]\w{1,9}\))?")
_PAUSE = r"(?:, | ?[(\[]| ?\u2014 ?| --? |--|[:;] )"
_KIND_OF = r"an? (?:\w+ )?(?:type|kind|form|sort|class|group|way|name|term|word) (?:of|for|to)"
# These words announce an explanation, whatever follows them.
_ANNOUNCED = re.compile(
    rf"(?:(?:{_PAUSE}| )(?:{_SAME_AS}|meaning|defined as|(?:or )?(?:more )?simply put"
    rf"|(?:also|otherwise|often|sometimes|commonly|better) (?:called|known as)|a\.?k\.?a\.?)"
    rf"|{_PAUSE}(?:that is(?= an? | the | when )|{_KIND_OF}|which (?:is|are|means?)|or,? simply)"
    r"|\. (?:This|That) (?:means|is when|is where)"
    r"|,? (?:means?|refers? to|stands for|is short for|(?:is|are) (?:defined as|also called)))"
    r" (?P<gloss>\S)",
    re.I,
)
_DEFINED = re.compile(
    r",? (?:is|are) (?:an?|when|where|the \w+ (?:of|for|that|in which))\b"
    r"|, an? [^,.]{0,60} (?:that|which|of|used)\b"
)
_BRACKET = re.compile(r" ?[(\[](?P<gloss>(?:[a-z'\u2018\u201c\"]|[A-Z][a-z])[^)\]]{3,120})")
_EXAMPLES = re.compile(r"(?:e\. ?g\b\.?|eg\b|such as|for (?:example|instance)|like|including),? ")
# "Analgesics, such as aspirin" explains. "Mortality, including in children" does not.
_BY_EXAMPLE = re.compile(
    rf"{_PAUSE}(?:e\. ?g\b\.?|such as|for (?:example|instance)|like),? (?P<gloss>[^,.;()]{{3,60}})"
)
# An aside is closed again, unlike the last item of a list: "pruritus, or itching, is common".
_ASIDE = re.compile(
    r"(?:(?P<other_name>, or )| ?\u2014 ?| --? |--|: )"
    r"(?P<gloss>[a-z][^,.;:()\u2014\n\d]{2,100}?)(?=[,.;\u2014\n]| --? |$)"
)
_IN_A_LIST = re.compile(r",(?: [\w-]+){0,2} $")
_ABOUT_THE_STUDY = re.compile(
    r"^(?:see|all|both|either|mainly|mostly|especially|but|and|however|we|there)\b"
    r"|\b(?:certainty|(?:low|moderate|high)[ -]quality|evidence)\b|\d participants"
    r"|\b(?:trial|study|quality)$"
    r"|\b(?:one|two|three|four|five|\d+|most|some|few|all|no)(?: \w+)? (?:trials?|stud(?:y|ies))\b"
)
_NOT_A_MEANING = re.compile(r"(?:in|at|on|for|after|during|with|from|by|if|not|it|this|they)\b")
_RESULT = re.compile(r"\b(?:was|were|had|did|fell|rose|may|might|probably)\b")


def is_explained(text: str, term: Span) -> bool:
    """Return whether the text says, just before or after this use of a term, what it means."""
    before = text[max(0, term.start - LOOK_BACK) : term.start]
    if _BEFORE.search(before) or (
        _RESTATED.search(before) and _ENDS_A_PHRASE.match(text, term.end)
    ):
        return True
    if before.endswith(("(", "(or ")) and _CLOSES_BRACKET.match(text, term.end):
        return True
    end = _END_OF_TERM.match(text, term.end)
    start = end.end() if end else term.end
    after = text[start : start + GLOSS]
    if announced := _ANNOUNCED.match(after):
        return not _ABOUT_THE_STUDY.match(after[announced.start("gloss") :])
    return bool(_DEFINED.match(after)) or _is_glossed(before, after)


def _is_glossed(before: str, after: str) -> bool:
    """Return whether a bracket, an example or an aside gives the term in plainer words."""
    if (example := _BY_EXAMPLE.match(after)) and _is_plain(example["gloss"].split(" or ")[0]):
        return True
    if bracket := _BRACKET.match(after):
        gloss = bracket["gloss"].partition(";")[0]
        if examples := _EXAMPLES.match(gloss):
            return _is_plain(re.split(",| or | and ", gloss[examples.end() :])[0])
        return not (re.search(r"\d", gloss[:4]) or _ABOUT_THE_STUDY.search(gloss))
    if not (aside := _ASIDE.match(after)) or (aside["other_name"] and _IN_A_LIST.search(before)):
        return False
    gloss = aside["gloss"]
    return _is_plain(gloss) and not (_ABOUT_THE_STUDY.search(gloss) or _RESULT.search(gloss))


def _is_plain(gloss: str) -> bool:
    """Return whether some words can be a meaning, and are all everyday ones."""
    words = WORD.findall(gloss.lower())
    is_a_meaning = words and not _NOT_A_MEANING.match(gloss)
    return bool(is_a_meaning) and min(map(commonness, words)) >= PLAIN
