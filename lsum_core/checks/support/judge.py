"""Whether the source supports a sentence: by the rules' doubts, and an entailment model."""

from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

from lsum_core.checks.evidence.certainty import Certainty
from lsum_core.checks.evidence.sentences import Doubt, Sentence
from lsum_core.checks.evidence.terms import terms
from lsum_core.checks.flags import Flag, quoted
from lsum_core.checks.support.premise import premise

# The model's suspicion of a sentence is the log-odds of contradiction, less those of entailment.
# This weight and the three limits were set on the tuning half of `benchmarks/truth.py`.
DOUBT_WEIGHT = 5.0  # Each kind of doubt that the rules have adds this.
SMOOTHING = 0.002  # The model's probabilities mean nothing below this.
# A sentence is flagged above one of these. The more a false one would mislead, the lower it is.
LIMIT_FOR_A_FINDING = -3.0
LIMIT_FOR_OTHERS = -0.1  # on the studies, or on what is not known
LIMIT_FOR_BACKGROUND = 3.0  # Background may add to the source, so only a contradiction fails.

LIKELY = 0.5  # A flagged sentence is a contradiction if that is this probable.
LEAST_COVERAGE = 0.25  # With no model, the evidence must have this share of a sentence's weight.
NOTABLE = 15  # A word of this weight, which is a Zipf frequency of 5, is named if it is new.
MOST_NAMED = 3


class Entailed(NamedTuple):
    """The probabilities that a premise entails a hypothesis, and that it contradicts it."""

    entailment: float
    contradiction: float


class Judgement(NamedTuple):
    flag: Flag | None
    is_supported: bool  # Background that the source lacks has no flag, and no support either.
    is_decisive: bool = False  # A rule settled it, with no model.


Verifier = Callable[[str, str], Entailed]


def judge(sentence: Sentence, doubts: Sequence[Doubt], verifier: Verifier | None) -> Judgement:
    """Return a sentence's gravest fault, if it has one."""
    if decisive := next((doubt.flag for doubt in doubts if doubt.is_decisive), None):
        return Judgement(decisive, False, True)
    if verifier is None:
        return _by_shared_words(sentence)
    evidence = premise(sentence, is_doubted=bool(doubts))
    if not evidence:  # All of it is about other treatments, if there is any.
        return Judgement(doubts[0].flag, False) if doubts else _by_shared_words(sentence)
    entailment, contradiction = verifier(evidence, sentence.hypothesis)
    suspicion = _log_odds(contradiction) - _log_odds(entailment)
    limit = _limit(sentence, doubts)
    if suspicion + DOUBT_WEIGHT * len({doubt.flag.kind for doubt in doubts}) <= limit:
        return Judgement(None, sentence.subject == "study" or entailment > LIKELY)
    # A rule's reason says more than the model's, unless the claim is about something new: a hedge
    # would not mend an invented finding.
    is_invented = suspicion > limit and contradiction <= LIKELY and _new_words(sentence)
    if doubts and not is_invented:
        return Judgement(doubts[0].flag, False)
    if contradiction > LIKELY:
        flag = sentence.flag("contradiction", "The source seems to say otherwise.")
    else:
        reason = "The source does not seem to say this." + _new_words(sentence)
        flag = sentence.flag("unsupported", reason)
    return Judgement(flag, False)


def _limit(sentence: Sentence, doubts: Sequence[Doubt]) -> float:
    if sentence.subject == "general" and not doubts:
        return LIMIT_FOR_BACKGROUND
    is_doubtful = any(each.certainty == Certainty.UNCERTAIN for each in sentence.clauses)
    is_finding = any(each.asserts for each in sentence.clauses)
    return LIMIT_FOR_A_FINDING if is_finding and not is_doubtful else LIMIT_FOR_OTHERS


def _log_odds(probability: float) -> float:
    return log((probability + SMOOTHING) / (1 - probability + SMOOTHING))


def _by_shared_words(sentence: Sentence) -> Judgement:
    shared = {term for each in sentence.evidence for term in each.terms}
    words = {term: w for term, w in sentence.terms.items() if not term[0].isdigit()}
    covered = sum(weight for term, weight in words.items() if term in shared)
    is_covered = covered >= LEAST_COVERAGE * sum(words.values())
    if is_covered or sentence.subject != "study":
        return Judgement(None, is_covered)
    reason = "No sentence of the source says much of this." + _new_words(sentence)
    return Judgement(sentence.flag("unsupported", reason), False)


def _new_words(sentence: Sentence) -> str:
    """Return a sentence that names the rarest words which the source lacks, if there are any."""
    unknown = (term for term in terms(sentence.claim) if term.key not in sentence.index)
    new = {t.key: t for t in unknown if t.weight >= NOTABLE and t.key[0].isalpha()}.values()
    rarest = sorted(new, key=lambda term: -term.weight)[:MOST_NAMED]
    words = [quoted(term.of(sentence.claim)) for term in new if term in rarest]
    noun = "words" if len(words) > 1 else "word"
    return f" It does not have the {noun} {', '.join(words)}." if words else ""
