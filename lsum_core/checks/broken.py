"""Text that is no prose: repetition, fragments, remarks, and strings of marks or made-up words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lsum_core.checks.evidence.sentences import Sentence
from lsum_core.checks.evidence.terms import weights
from lsum_core.checks.flags import Flag
from lsum_core.checks.words import WORD, commonness
from lsum_core.metrics.degeneracy import is_degenerate
from lsum_core.text.sentences import ENDED

LONGEST_SENTENCE = 150  # words; an entailment model could not read a longer one with its evidence
FEWEST_JUDGED = 8  # words; the shares below mean nothing in a shorter sentence
LEAST_VARIETY = 0.4  # Prose has at least this share of different words in a sentence.
MOST_UNKNOWN = 0.5  # It has at most this share of words that neither English nor the source has.
SHORTEST_REPEAT = 5  # words; a shorter sentence, such as "No studies.", may well recur

# A word three times running, or two to eight words twice running.
_STUTTER = re.compile(r"\b(\w+)(?:,? \1\b){2}|\b((?:[^\W\d]+ ){2,8})\2", re.I)
_DANGLING = re.compile(
    r"(?:\b(?:the|an|and|or|but|than|because|whether|although|compared (?:with|to))| a|,)\.?$"
)
_REMARK = re.compile(
    r"\W*(?:(?:Instead|Sure|Certainly|However|Note)\W+)?"
    r"(?:I(?: can help| hope th| apologi[sz]e|'m sorry| am sorry| have (?:summari|rewritt|transf))"
    r"|As an AI\b|Here(?: is|'s) .*\bsummary\b|Let me know\b|Is there anything else\b"
    r"|Please note that (?:this is an? |this summary|I\b).*\b(?:summary|perfect|generated)"
    r"|Th(?:e|is) (?:provided |given )?abstract (?:did|does)(?: not|n't) )"
)
_RULE = re.compile(r"[-*_=]{3,}|\|[-:| ]+")  # Markdown's, alone or in a table
_UNFINISHED = re.compile(r"\b(?:of|with|in|to|for|by|was|were|is|are|may)$")
_LINE_END = re.compile(r"[^\S\n]*\n")


def broken(summary: str, sentences: Sequence[Sentence]) -> list[Flag]:
    flags = list(_broken_sentences(summary, sentences))
    if is_degenerate(summary) and not flags:
        return [Flag(0, len(summary), "broken", summary, "This summary has no prose.")]
    return flags


def _broken_sentences(summary: str, sentences: Sequence[Sentence]) -> Iterator[Flag]:
    seen: Counter[tuple[str, ...]] = Counter()
    heading: tuple[str, ...] = ()
    for sentence in sentences:
        words = tuple(re.findall(r"\w+", sentence.text.lower()))
        heading = words if sentence.is_label else heading
        # Key messages may recur among the results, so a repeat counts only under one heading.
        seen[key := (*heading, "", *words)] += 1
        is_repeat = seen[key] > (2 if len(words) < SHORTEST_REPEAT or sentence.is_label else 1)
        if reason := "This repeats an earlier sentence." if is_repeat else _fault(sentence):
            yield Flag.at(sentence.span, summary, "broken", reason)


def _fault(sentence: Sentence) -> str | None:
    written = sentence.span.of(sentence.summary)
    words = WORD.findall(written.lower())
    if not words:
        is_marks = not re.search(r"\d", written) and not _RULE.fullmatch(written)
        return "This has no words." if is_marks and len(written) > 1 else None
    if _REMARK.match(sentence.text) and not sentence.is_copy:
        return "This is a remark of the writer's, and says nothing of the research."
    is_varied = len(set(words)) >= LEAST_VARIETY * len(words) or len(words) < FEWEST_JUDGED
    is_a_table = re.search(r"\d", written)  # It may repeat its words with other figures.
    if _STUTTER.search(f"{written.rstrip('.')} ") or not (is_varied or is_a_table):
        return None if sentence.is_copy else "This repeats its own words."
    if len(written.split()) > LONGEST_SENTENCE and not sentence.is_copy:
        return "This runs on too long to be read, or checked, as one sentence."
    rare = (word for word in words if not commonness(word))
    unknown = sum(all(term not in sentence.index for term in weights(word)) for word in rare)
    if unknown > max(1, MOST_UNKNOWN * len(words)):
        return "Most of this is not English words."
    return "This sentence breaks off." if _is_cut(sentence, written) else None


def _is_cut(sentence: Sentence, written: str) -> bool:
    before, after = sentence.summary[: sentence.span.start], sentence.summary[sentence.span.end :]
    if ENDED.search(written):
        return bool(_DANGLING.search(written))
    if _LINE_END.match(after) and after.strip():  # A heading or a list's item needs no full stop.
        return False
    follows_a_sentence = bool(before.rpartition("\n")[2].strip())
    is_open = written.count("(") > written.count(")")
    return (
        follows_a_sentence
        or is_open
        or bool(_DANGLING.search(written) or _UNFINISHED.search(written))
    )
