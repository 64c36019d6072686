"""All the checks of a summary against its source."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Self, get_args

from lsum_core.checks.broken import broken
from lsum_core.checks.contradiction import other_direction, other_people, other_treatment
from lsum_core.checks.flags import CheckResult, Evidence, Flag, Grades, Kind, Verdict
from lsum_core.checks.glossary import Glossary
from lsum_core.checks.jargon import jargon
from lsum_core.checks.misplaced import misplaced_numbers
from lsum_core.checks.omission import omissions
from lsum_core.checks.overstatement import emphasis, laboratory_as_people, other_certainty
from lsum_core.checks.sentences import Sentence, sentences
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.support import Judgement, Verifier, judge
from lsum_core.metrics.readability import grades
from lsum_core.settings import DeviceName
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.span import Span

GUARDED = "The model would rather have written a number here, which the source does not have."
RULES_ONLY = (
    "No entailment model read the sentences, so a finding that is invented, or reversed or given "
    "to another treatment in other words than the source's, was not looked for."
)
# Each rule yields its doubts of a sentence. If several have one, the first gives the reason.
RULES = (
    *(other_direction, other_people, other_treatment),
    *(other_certainty, emphasis, laboratory_as_people),
    misplaced_numbers,
)


def _is_in_a_name(number: Span, summary: str, names: Sequence[str]) -> bool:
    return any(summary[: number.end].lower().endswith(name.lower()) for name in names)


class Comparison:
    """A summary beside its source, with what several checks need to know of the two."""

    def __init__(self, source: ParsedSource, summary: str) -> None:
        # The 1 of "growth factor 1 (GF1)" is no claim where the source has only "GF1".
        defined = Abbreviations(summary).long_forms.items()
        names = [long for short, long in defined if short in source.text]
        found = source.numbers.judge(summary)
        self.numbers = [n for n in found if not _is_in_a_name(n.quantity, summary, names)]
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
            flags += (wrong := list(_wrong_numbers(sentence)))
            is_broken = any(f.start <= sentence.span.start < f.end for f in faults)
            flag, is_supported = Judgement(None, False) if is_broken else self._judge(sentence)
            flags += [flag] if flag else []
            verdict: Verdict = "supported" if is_supported else "no claim"
            verdict = "flagged" if flag or wrong or is_broken else verdict
            shown = [] if verdict == "no claim" else [each.span for each in sentence.evidence]
            evidence.append(Evidence(sentence.span.start, sentence.span.end, shown, verdict))
        flags.sort(key=lambda flag: (flag.start, get_args(Kind).index(flag.kind)))
        reading_grades = Grades(grades(source.text), grades(summary))
        return CheckResult(flags, evidence, reading_grades, [] if self.entailment else [RULES_ONLY])

    def _judge(self, sentence: Sentence) -> Judgement:
        if sentence.subject == "label" or sentence.is_copy:
            return Judgement(None, sentence.subject != "label")
        doubts = [doubt for rule in RULES for doubt in rule(sentence)]
        # The model would only find a wrong number again, and give a vaguer reason.
        is_right = all(number.verdict == "supported" for number in sentence.numbers)
        return judge(sentence, doubts, self.entailment if is_right else None)


def _wrong_numbers(sentence: Sentence) -> Iterator[Flag]:
    for number in sentence.numbers:
        if number.verdict != "supported":
            shown = [
                each.span for each in sentence.index.holding(number.facts) or sentence.evidence
            ]
            yield Flag.at(number.quantity, sentence.summary, "number", number.reason, source=shown)


class NoChecks(Checker):
    """Saves the checks' time where only a summary's text is used, as in validation."""

    def check(self, *_: object, **__: object) -> CheckResult:
        return CheckResult([], [], Grades({}, {}))
