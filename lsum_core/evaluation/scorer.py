"""Every measure of one summary. Evaluations and a stage's validations both use it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Self

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.documents.document import Document
from lsum_core.evaluation.settings import ScoringModels
from lsum_core.evaluation.truth import truth_measures
from lsum_core.metrics.degeneracy import is_degenerate
from lsum_core.metrics.novelty import novelty
from lsum_core.metrics.readability import grades, paper_grades
from lsum_core.metrics.rouge import rouge_measures
from lsum_core.metrics.sari import sari
from lsum_core.settings import DeviceName

if TYPE_CHECKING:
    from lsum_core.evaluation.bertscore import BertScore


@dataclass(frozen=True)
class Scorer:
    checker: Checker = field(default_factory=Checker)
    bertscore: "BertScore | None" = None

    @classmethod
    def load(cls, models: ScoringModels, device: DeviceName = "auto") -> Self:
        checker = Checker.load(CheckSettings(entailment=models.entailment), device)
        if models.bertscore is None:
            return cls(checker)
        from lsum_core.devices import best_device  # These two import PyTorch.
        from lsum_core.evaluation.bertscore import BertScore

        return cls(checker, BertScore.load(models.bertscore, best_device(device)))

    def of(self, document: Document) -> Callable[[str], dict[str, float]]:
        """Return a function that measures any summary of this document."""
        source, reference = ParsedSource(document.text), document.summary
        bertscore = self.bertscore.against(reference) if self.bertscore else None

        @cache  # A baseline often equals another, or the system.
        def measures(summary: str) -> dict[str, float]:
            return {
                **truth_measures(self.checker, source, summary),
                "degenerate": int(is_degenerate(summary)),
                "sari": sari(summary, source.text, reference),
                **({"bertscore": bertscore(summary)} if bertscore else {}),
                **rouge_measures(summary, reference),
                **readability(summary),
                **novelty(summary, source.text),
            }

        return measures


def readability(text: str) -> dict[str, float]:
    """Return the papers' grades and the length, and lsum's own grade if the text is prose."""
    own = {} if is_degenerate(text) else grades(text)
    grade = {"grade": own["flesch_kincaid"]} if own else {}
    return paper_grades(text) | grade | {"words": len(text.split())}
