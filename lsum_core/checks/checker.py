"""All the checks of a summary against its source."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Self, get_args

from lsum_core.checks.broken import broken
from lsum_core.checks.evidence.sentences import Sentence
from lsum_core.checks.flags import CheckResult, Evidence, Flag, Grades, Kind
from lsum_core.checks.jargon.find import jargon
from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.omission import omissions
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.support.contradiction import (
    other_comparison,
    other_direction,
    other_people,
    other_treatment,
    refuted_belief,
)
from lsum_core.checks.support.judge import Judgement, Verifier, judge
from lsum_core.checks.support.misplaced import misplaced_numbers, wrong_numbers
from lsum_core.checks.support.overstatement import (
    chance_as_effect,
    dropped_hedge,
    emphasis,
    laboratory_as_people,
    observation_as_trial,
    other_certainty,
)
from lsum_core.checks.support.stock import STOCK
from lsum_core.metrics.readability import grades
from lsum_core.settings import DeviceName
from lsum_core.text.span import Span

GUARDED = "The model would rather have written a number here, which the source does not have."
RULES_ONLY = (
    "No entailment model read the sentences, so a finding that is invented, or reversed or given "
    "to another treatment in other words than the source's, was not looked for."
)
# Each rule yields its doubts of a sentence. If several have one, the first gives the reason.
RULES = (
    *STOCK,
    *(other_direction, refuted_belief, other_people, other_treatment),
    *(other_certainty, dropped_hedge, emphasis, observation_as_trial, laboratory_as_people),
    misplaced_numbers,
)
# The source's own words mislead under another heading, or without their statistics.
RULES_OF_CONTEXT = (other_comparison, chance_as_effect)


@dataclass(frozen=True)
class Judged:
    sentence: Sentence
    faults: list[Flag]
    is_supported: bool
    is_decisive: bool  # A rule settled it, with no model.

    @property
    def reason(self) -> str:
        return " ".join(dict.fromkeys(flag.reason for flag in self.faults))


@dataclass(frozen=True)
class Checker:
    glossary: Glossary = field(default_factory=Glossary.load)
    entailment: Verifier | None = None

    @classmethod
    def load(cls, settings: CheckSettings, device: DeviceName = "auto") -> Self:
        glossary = Glossary.load(settings.glossary)
        if settings.entailment is None:
            return cls(glossary)
        from lsum_core.checks.support.entailment import Entailment  # This imports PyTorch.
        from lsum_core.devices import best_device

        return cls(glossary, Entailment.load(settings.entailment, best_device(device)))

    def check(
        self,
        source: ParsedSource,
        summary: str,
        guarded: Sequence[Span] = (),
        *,
        stop: Callable[[], bool] = lambda: False,
    ) -> CheckResult:
        """Check a summary. The spans that it returns are of the two texts exactly as given.

        `stop` is asked after each sentence, and a true answer raises `CancelledError`.
        """
        judged = []
        for each in self.judged(source, summary):
            judged.append(each)
            if stop():
                raise CancelledError
        claims = [each.sentence for each in judged]
        flags = broken(summary, claims)
        flags += (flag for each in judged for flag in each.faults if flag.kind != "broken")
        evidence = list(map(_evidence, judged))
        # A new check is a line here, unless it is one of the rules of support above.
        flags += omissions(summary, claims, source.index)
        flags += (Flag.at(span, summary, "guarded", GUARDED) for span in guarded)
        flags += jargon(summary, source.text, self.glossary)
        flags.sort(key=lambda flag: (flag.start, get_args(Kind).index(flag.kind)))
        reading_grades = Grades(grades(source.text), grades(summary))
        return CheckResult(flags, evidence, reading_grades, [] if self.entailment else [RULES_ONLY])

    def judged(self, source: ParsedSource, summary: str) -> Iterator[Judged]:
        """Yield each sentence of a summary with its faults, as soon as they are known."""
        claims = source.claims(summary)
        unreadable = broken(summary, claims)
        for sentence in claims:
            own = [flag for flag in unreadable if flag.start <= sentence.span.start < flag.end]
            judgement = Judgement(None, False, True) if own else self._judge(sentence)
            faults = [*own, *wrong_numbers(sentence), *filter(None, [judgement.flag])]
            is_supported = judgement.is_supported and not faults
            yield Judged(sentence, faults, is_supported, judgement.is_decisive)

    def _judge(self, sentence: Sentence) -> Judgement:
        if sentence.subject == "label":
            return Judgement(None, False)
        doubts = [doubt for rule in RULES_OF_CONTEXT for doubt in rule(sentence)]
        if sentence.is_copy:
            flag, is_decisive = doubts[0] if doubts else (None, False)
            return Judgement(flag, not doubts, is_decisive)
        doubts = [doubt for rule in RULES for doubt in rule(sentence)] + doubts
        # The model would only find a wrong number again, and give a vaguer reason.
        is_right = all(number.verdict == "supported" for number in sentence.numbers)
        return judge(sentence, doubts, self.entailment if is_right else None)


def _evidence(judged: Judged) -> Evidence:
    start, end = judged.sentence.span.start, judged.sentence.span.end
    if not (judged.faults or judged.is_supported):
        return Evidence(start, end, [], "no claim")
    shown = [each.span for each in judged.sentence.evidence]
    return Evidence(start, end, shown, "flagged" if judged.faults else "supported")
