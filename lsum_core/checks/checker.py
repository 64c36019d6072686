"""All the checks of a summary against its source."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Self, get_args

from lsum_core.checks.broken import broken
from lsum_core.checks.contradiction import contradictions
from lsum_core.checks.flags import UNTRUTHS, CheckResult, Evidence, Flag, Grades, Kind, Verdict
from lsum_core.checks.glossary import Glossary
from lsum_core.checks.jargon import jargon
from lsum_core.checks.omission import omissions
from lsum_core.checks.overstatement import overstatements
from lsum_core.checks.sentences import Sentence, sentences
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.support import Verifier, uncovered, unentailed
from lsum_core.metrics.readability import grades
from lsum_core.settings import DeviceName
from lsum_core.text.span import Span

GUARDED = "The model would rather have written a number here, which the source does not have."
RULES_ONLY = (
    "No entailment model read the sentences, so a finding that is invented, or reversed or given "
    "to another treatment in other words than the source's, was not looked for."
)
# Each rule yields a sentence's flags. The first flag of them all is the one that is given.
RULES = (contradictions, overstatements)


class Comparison:
    """A summary beside its source, with what several checks need to know of the two."""

    def __init__(self, source: ParsedSource, summary: str) -> None:
        self.numbers = source.numbers.judge(summary)
        self.sentences = list(sentences(summary, source.index, self.numbers))


@dataclass(frozen=True)
class Checker:
    glossary: Glossary = field(default_factory=Glossary.load)
    entailment: Verifier | None = None

    @classmethod
    def load(cls, settings: CheckSettings, device: DeviceName = "auto") -> Self:
        glossary = Glossary.load(settings.glossary)
        if settings.entailment is None:
            return cls(glossary)
        from lsum_core.checks.entailment import Entailment  # This imports PyTorch.
        from lsum_core.devices import best_device

        return cls(glossary, Entailment.load(settings.entailment, best_device(device)))

    def check(
        self,
        source: ParsedSource,
        summary: str,
        guarded: Sequence[Span] = (),
        *,
        stop: Callable[[], bool] = bool,
    ) -> CheckResult:
        """Check a summary. The spans that it returns are of the two texts exactly as given.

        `stop` is asked before each sentence, and a true answer raises `CancelledError`.
        """
        compared = Comparison(source, summary)
        flags = [
            *(faults := list(broken(summary, compared.sentences))),
            *omissions(summary, compared.sentences, source.index),
            *(Flag.at(span, summary, "guarded", GUARDED) for span in guarded),
            *jargon(summary, source.text, self.glossary),
        ]
        evidence = []
        for sentence in compared.sentences:
            if stop():
                raise CancelledError
            own = [f for f in faults if f.start <= sentence.span.start < f.end]
            flags += (found := list(self._judge(sentence, is_broken=bool(own))))
            evidence.append(_evidence(sentence, own + found))
        flags.sort(key=lambda flag: (flag.start, get_args(Kind).index(flag.kind)))
        reading_grades = Grades(grades(source.text), grades(summary))
        return CheckResult(flags, evidence, reading_grades, [] if self.entailment else [RULES_ONLY])

    def _judge(self, sentence: Sentence, is_broken: bool) -> Iterator[Flag]:
        """Flag a sentence's wrong numbers, and its gravest other fault."""
        wrong = [each for each in sentence.numbers if each.verdict != "supported"]
        for number in wrong:
            shown = [
                each.span for each in sentence.index.holding(number.facts) or sentence.evidence
            ]
            yield Flag.at(number.quantity, sentence.summary, "number", number.reason, source=shown)
        if is_broken or sentence.subject == "label" or sentence.is_copy:
            return
        # The model would only find the wrong number again, and give a vaguer reason.
        verifier = None if wrong else self.entailment
        support = unentailed(sentence, verifier) if verifier else uncovered(sentence)
        yield from islice(chain(*(rule(sentence) for rule in RULES), support), 1)


def _evidence(sentence: Sentence, flags: Sequence[Flag]) -> Evidence:
    verdict: Verdict = "no claim" if sentence.subject == "label" else "supported"
    if any(flag.kind in UNTRUTHS for flag in flags):
        verdict = "flagged"
    shown = [] if verdict == "no claim" else [each.span for each in sentence.evidence]
    return Evidence(sentence.span.start, sentence.span.end, shown, verdict)


class NoChecks(Checker):
    """Saves the checks' time where only a summary's text is used, as in validation."""

    def check(self, *_: object, **__: object) -> CheckResult:
        return CheckResult([], [], Grades({}, {}))
