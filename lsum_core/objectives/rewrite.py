"""The objective of the method by sentence: rewriting one sentence, and planning which to keep."""

from dataclasses import dataclass
from functools import lru_cache

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.support.judge import Verifier
from lsum_core.documents.document import Document
from lsum_core.models.example import Record
from lsum_core.objectives.objective import Objective
from lsum_core.objectives.pairs import Pair, is_by_line, sentence_pairs
from lsum_core.objectives.seq2seq import Summarize
from lsum_core.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Rewrite(Objective):
    tokenizer: Tokenizer
    max_target_tokens: int
    entailment: str | None  # This model verifies the pairs that lsum aligns.

    def records(self, document: Document) -> list[Record]:
        is_whole = not is_by_line(document.text, document.summary)
        verifier = _verifier(self.entailment) if is_whole else None
        pairs = sentence_pairs(document.text, document.summary, verifier)
        # A summary with a line for every sentence shows nothing of which to choose.
        plans = [self._plan(document)] if is_whole and self.input.sentence_markers else []
        return [*plans, *filter(None, map(self._rewrite, pairs))]

    def _plan(self, document: Document) -> Record:
        """Return the document with its sentences' labels, and nothing for the decoder to write."""
        whole = Summarize(self.tokenizer, self.input, self.max_target_tokens).tokenize(document)
        return whole | {"target": whole["target"][:1], "target_cut": False}

    def _rewrite(self, pair: Pair) -> Record | None:
        """Return a pair's record, or None if it is too long, since half of it would be untrue."""
        source = self.tokenizer.as_source(pair.sentence, self.input.prompt)
        target = [*self.tokenizer.opening, *self.tokenizer.encode(pair.rewrite), self.tokenizer.eos]
        if len(source) > self.input.max_tokens or len(target) > self.max_target_tokens:
            return None
        return {"source": source, "target": target, "source_cut": False, "target_cut": False}


@lru_cache(maxsize=1)  # A worker of Ray Data loads it once for all its tasks.
def _verifier(entailment: str | None) -> Verifier | None:
    return Checker.load(CheckSettings(entailment=entailment), "cpu").entailment
