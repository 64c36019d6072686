"""A large model's verified rewrites of a text's sentences, as pairs for a small one to learn."""

from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass

from pydantic import BaseModel

from lsum_core.checks.checker import Checker
from lsum_core.checks.source import ParsedSource
from lsum_core.metrics.readability import grades
from lsum_core.models.card import Card
from lsum_core.objectives.pairs import FEWEST_WORDS, MOST_WORDS, Pair, sentence_pairs
from lsum_core.summarizers.extract.composer import Composer
from lsum_core.summarizers.generators.base import Generator, Rewrites
from lsum_core.summarizers.verification.paraphrase import fault_of

NO_REPLY = "with a cut, empty or refused reply"


class Lesson(BaseModel):
    """What came of one text."""

    pairs: list[Pair] = []
    left_out: dict[str, int] = {}  # The other sentences, counted by the reason.

    @property
    def is_unanswered(self) -> bool:
        """Whether no reply was of use, which may be the server's fault and not the text's."""
        return not self.pairs and self.left_out.keys() == {NO_REPLY}


@dataclass(frozen=True)
class Teacher:
    generator: Generator
    card: Card
    checker: Checker

    def ask(self, text: str) -> dict[str, Future[Rewrites]]:
        """Send a text's sentences, each in the form in which a rewriter is later given it."""
        composer, card = Composer(ParsedSource(text), "", self.checker.glossary), self.card
        sentences = dict.fromkeys(map(composer.simplified, composer.items))
        fitting = (each for each in sentences if FEWEST_WORDS <= len(each.split()) <= MOST_WORDS)
        asked = {each: self.generator.rewrite(each, card.input, card.decoding) for each in fitting}
        return {sentence: future for sentence, future in asked.items() if future}

    def lesson(self, asked: dict[str, Future[Rewrites]]) -> Lesson:
        """Wait for the rewrites, and keep those that are true and plainer."""
        pairs, left_out = [], Counter[str]()
        for sentence, future in asked.items():
            while not future.done():
                self.generator.step()
            pair = Pair(sentence, next(iter(future.result().texts), ""))
            if reason := self._objection(pair):
                left_out[reason] += 1
            else:
                pairs.append(pair)
        return Lesson(pairs=pairs, left_out=left_out)

    def _objection(self, pair: Pair) -> str | None:
        assert self.checker.entailment is not None
        if not pair.rewrite:
            return NO_REPLY
        before, after = (grades(each).get("flesch_kincaid", 0) for each in pair)
        if after >= before:  # Such a pair would teach copying.
            return "no plainer"
        if not sentence_pairs(*pair, None) or fault_of(*pair, self.checker.entailment):
            return "that failed verification"
        return None
