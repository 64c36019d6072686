"""Which figures are circular: the check gave them to text that it had filtered or chosen.

Each way in which the check shapes a system's summaries has a function here, which returns a reason
for each measure that it flatters. `Scores.circular` stores them, and every table prints them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from lsum_core.documents.document import Document
from lsum_core.metrics.goal import Goal
from lsum_core.metrics.scores import BY_THE_CHECK, Scores
from lsum_core.models.card import Card
from lsum_core.settings import fingerprint

Reasons = dict[str, str]  # For each circular measure, why it is so, in whole sentences.

CHOSEN_BY = "chosen_by"  # the key of a card's origin that `choice_record` fills

_NUMBERS = ("unsupported_numbers", "misplaced_numbers", "supported_numbers")
_OF_TRUTH = ("support", "unflagged", "flags")  # Every kind of flag for truth counts in these.


def of_model(card: Card, documents: Sequence[Document]) -> Reasons:
    """Return what is circular in the scores of this model's summaries of these documents."""
    causes = [by_guard()] if card.decoding.guard else []
    causes += [by_repair()] if card.decoding.repair and card.kind != "extract" else []
    if record := card.origin.get(CHOSEN_BY):
        rows = set(record["rows"])
        if seen := sum(fingerprint(each.text) in rows for each in documents):
            which = "these rows" if seen == len(documents) else f"{seen} of these rows"
            causes.append(by_choice(Goal.parse(record["goal"]), "model", which))
    return _joined(causes)


def of_stored(scores: Scores) -> Reasons:
    """Return what is circular in stored scores, which the first release did not record."""
    if scores.has_truth or not scores.settings.get("decoding", {}).get("guard"):
        return scores.circular
    return {key: reason for key, reason in by_guard().items() if key in scores.metrics}


def by_guard() -> Reasons:
    reason = "The number guard kept out numbers that the check would flag."
    in_part = "Flags for numbers count in this, and the number guard prevents those."
    return dict.fromkeys(_NUMBERS, reason) | dict.fromkeys(_OF_TRUTH, in_part)


def by_repair() -> Reasons:
    reason = "Only sentences that passed verification were kept, and essentials were added."
    return dict.fromkeys((*_OF_TRUTH, *_NUMBERS, "unsupported_sentences", "omissions"), reason)


def by_choice(goal: Goal, chosen: str, rows: str = "these rows") -> Reasons:
    measures: list[str] = []
    if "support" in goal.measures or "unflagged" in goal.measures:
        measures += [*_OF_TRUTH, *_NUMBERS, "unsupported_sentences"]
    if "omissions" in goal.measures:
        measures += ["omissions", "flags"]
    used = " and ".join(key for key in goal.measures if key in BY_THE_CHECK)
    return dict.fromkeys(measures, f"The {chosen} was chosen by its {used} on {rows}.")


def choice_record(goal: Goal, documents: Sequence[Document]) -> dict[str, Any]:
    """Return what a card's origin must hold for `of_model` to know the rows that chose it."""
    rows = [fingerprint(each.text) for each in documents]
    return {CHOSEN_BY: {"goal": str(goal), "rows": rows}} if by_choice(goal, "model") else {}


def _joined(causes: Sequence[Mapping[str, str]]) -> Reasons:
    reasons = {key: " ".join(each[key] for each in causes if key in each) for key in BY_THE_CHECK}
    return {key: reason for key, reason in reasons.items() if reason}
