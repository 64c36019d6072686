"""How often the checks flag a corrupted sentence, and a harmless one, and how long rules take.

    python benchmarks/checks.py [--split test] [--show]

A sentence is checked alone against its review's abstract. For numbers, half the sentences are the
abstract's own, and half are from the expert's summary, with a number that the abstract has too.
"""

import json
import os
import re
import statistics
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

from conclusion import conclude
from corruptions import (
    CONTRADICTIONS,
    RESPELT_NUMBERS,
    REWORDED,
    WRONG_NUMBERS,
    Change,
    Changed,
    replaced,
)

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import UNTRUTHS
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.text.sentences import split_sentences
from lsum_core.text.span import Span

CASES = 200
FINDINGS = "\nMain results\n"


@dataclass(frozen=True)
class Bench:
    checker: Checker
    reviews: Sequence[Document]
    show: bool

    def row(self, kind: str, name: str, change: Change, part: str, count: int, wrong: bool) -> None:
        flagged = 0
        for source, changed in islice(self._cases(change, part, Random(name)), count):
            flags = self.checker.check(ParsedSource(source), changed.sentence).flags
            place = changed.place
            kinds = UNTRUTHS if kind == "any" else {kind}
            hit = any(
                f.kind in kinds and f.start < place.end and place.start < f.end for f in flags
            )
            flagged += hit
            if self.show and hit != wrong:
                print(f"    [{place.of(changed.sentence)}] in: {changed.sentence}")
        label = "wrong" if wrong else "harmless"
        print(f"| {kind} | {label}: {name} | {flagged} of {count} | {flagged / count:.1%} |")

    def _cases(self, change: Change, part: str, rng: Random) -> Iterator[tuple[str, Changed]]:
        seen: set[Changed] = set()
        while True:
            review = rng.choice(self.reviews)
            text = {
                "both": (review.text, review.summary)[len(seen) % 2],
                "summary": review.summary,
                "findings": review.text.partition(FINDINGS)[2],
            }[part]
            sentences = [each for each in split_sentences(text) if len(each.split()) >= 8]
            changed = change(rng.choice(sentences), review.text, rng) if sentences else None
            if changed and changed not in seen:
                seen.add(changed)
                yield review.text, changed


def whole(sentence: str, *_: object) -> Changed:
    return Changed(sentence, Span(0, len(sentence)))


def from_elsewhere(reviews: Sequence[Document]) -> Change:
    def changed(_: str, source: str, rng: Random) -> Changed | None:
        other = rng.choice(reviews)
        sentence = rng.choice(split_sentences(other.summary))
        is_claim = len(sentence.split()) >= 8 and sentence.endswith(".")
        return whole(sentence) if is_claim and other.text != source else None

    return changed


def with_words(words: Sequence[str]) -> Change:
    def changed(sentence: str, _: str, rng: Random) -> Changed | None:
        match = re.search(r"(?<= of )[a-z]+(?= [a-z])", sentence)
        return replaced(match, rng.choice(words)) if match else None

    return changed


def one_word_terms(file: Path, field: str) -> list[str]:
    entries = json.loads(file.read_bytes())
    phrases = (phrase.strip() for entry in entries for phrase in entry[field].split(","))
    return sorted({phrase for phrase in phrases if re.fullmatch("[a-z]+", phrase)})


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--split", default="test", help="develop on train")
    parser.add_argument("--show", action="store_true", help="print each mistake")
    options = parser.parse_args()
    corpora = Path(os.environ["LSUM_CORPORA"])
    file = corpora / f"cochrane/{options.split}.jsonl"
    reviews = list(read_all([str(file)], Columns(("text", "summary")), skip_bad=True))
    row = (bench := Bench(Checker(), reviews, options.show)).row

    seconds = []
    for review in reviews[:500]:
        began = time.process_time()
        bench.checker.check(ParsedSource(review.text), review.summary)
        seconds.append(time.process_time() - began)
    middle, high = (statistics.quantiles(seconds, n=100)[n] * 1000 for n in (49, 98))
    print(f"A document takes {middle:.0f} ms, and 99 in 100 at most {high:.0f}.")

    for name, change in WRONG_NUMBERS.items():
        row("number", name, change, "both", CASES, True)
    for name, change in RESPELT_NUMBERS.items():
        row("number", name, change, "both", 160, False)
    terms = one_word_terms(corpora / "glossary/cancer_gov_glossary.json", "term")
    plain = one_word_terms(corpora / "glossary/cdc_11500_DS1_glossary.json", "plain_alternative")
    row("jargon", "a term of NCI's dictionary", with_words(terms), "summary", CASES, True)
    row("jargon", "a plain word of CDC's thesaurus", with_words(plain), "summary", CASES, False)

    row = Bench(Checker.load(CheckSettings()), reviews, options.show).row
    for name, change in CONTRADICTIONS.items():
        row("any", name, change, "findings", 70, True)
    row("any", "another review's sentence", from_elsewhere(reviews), "summary", 100, True)
    row("any", "a word for its synonym", REWORDED, "findings", 100, False)
    row("any", "the expert's own sentence", whole, "summary", 100, False)
    conclude(median_ms=round(middle))


if __name__ == "__main__":
    main()
