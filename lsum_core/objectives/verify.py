"""The objective of a verifier: telling a corpus's true sentences from corruptions of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import get_args

from lsum_core.checks.evidence.in_words import in_words
from lsum_core.checks.evidence.sentences import sentences
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.support.premise import premise
from lsum_core.documents.document import Document
from lsum_core.models.example import Record
from lsum_core.objectives.corruptions import CORRUPTIONS, Label
from lsum_core.objectives.objective import Objective
from lsum_core.objectives.pairs import is_by_line, sentence_pairs
from lsum_core.text.sentence_pairs import PairTokenizer

OWN_FINDINGS = (
    2  # A whole document's summary seldom aligns, so this many of its findings serve too.
)


@dataclass(frozen=True)
class Verify(Objective):
    tokenizer: PairTokenizer

    def records(self, document: Document) -> list[Record]:
        return [
            {
                "source": self.tokenizer.encode(evidence, claim, self.input.max_tokens),
                "target": [get_args(Label).index(label)],
                "source_cut": False,
                "target_cut": False,
            }
            for evidence, claim, label in labelled_claims(document)
        ]


def labelled_claims(document: Document) -> Iterator[tuple[str, str, Label]]:
    """Yield true claims and a corruption of each, beside the evidence that the check would find."""
    source, rng = ParsedSource(document.text), Random(document.text)
    for claim in _true_claims(document, source, rng):
        changed = (
            (change(claim, source.text, rng), label) for change, label in CORRUPTIONS.items()
        )
        wrong = [(text, label) for text, label in changed if text and text != claim]
        if not wrong:  # It would only teach that such a sentence is always true.
            continue
        both: list[tuple[str, Label]] = [(claim, "entailment"), rng.choice(wrong)]
        for text, label in both:
            # A rewrite may be several sentences, and the first finds the evidence of them all.
            [first, *_] = sentences(text, source.index, source.numbers.judge(text))
            if evidence := premise(first):
                yield evidence, text, label


def _true_claims(document: Document, source: ParsedSource, rng: Random) -> list[str]:
    claims = [pair.rewrite for pair in sentence_pairs(document.text, document.summary, None)]
    if is_by_line(document.text, document.summary):
        return claims
    reports = (each for each in source.index.statements if each.is_report)
    findings = [each for each in reports if any(clause.asserts for clause in each.clauses)]
    own = rng.sample(findings, min(OWN_FINDINGS, len(findings)))
    spelt_out = source.index.abbreviations.spelt_out
    return [*claims, *filter(None, (in_words(spelt_out(each.text)) for each in own))]
