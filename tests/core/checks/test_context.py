"""Claims that hide in a bracket or a heading, or lose their context. The texts are invented."""

import pytest

from lsum_core.checks.checker import Checker
from lsum_core.checks.evidence.sentences import sentences
from lsum_core.checks.flags import UNTRUTHS
from lsum_core.checks.source import ParsedSource

REVIEW = ParsedSource("""Main results
Zinc versus placebo
Zinc may reduce spots. Itching was lower with zinc (28% vs 31%; P = 0.51).
Zinc versus antibiotics
Zinc may increase spots.
Authors' conclusions
Zinc may reduce spots compared with placebo, but may be worse than antibiotics. \
Zinc should not be given to babies.""")


def flags(summary, kinds=UNTRUTHS):
    return [flag for flag in Checker().check(REVIEW, summary).flags if flag.kind in kinds]


@pytest.mark.parametrize(
    "layout", ["Zinc versus {}\nZinc", "Compared with {}:\n- Zinc", "Compared with {}, zinc"]
)
def test_a_finding_belongs_to_its_comparison(layout):
    assert not flags(layout.format("placebo") + " may reduce spots.")
    [flag] = flags(layout.format("antibiotics") + " may reduce spots.")
    assert flag.kind == "contradiction"


def test_a_lists_heading_ends_with_the_list():
    assert not flags(
        "Compared with antibiotics:\n- Zinc may increase spots.\nZinc may reduce spots."
    )


def test_a_result_that_could_be_chance_is_no_effect():
    [flag] = flags("Itching was lower with zinc.")
    assert flag.kind == "overstated" and "chance" in flag.reason
    assert not flags("Itching was lower with zinc (this could be due to chance).")


def test_a_warning_must_not_be_left_out():
    def omits(summary):
        return any("warning" in flag.reason for flag in flags(summary, {"omission"}))

    assert omits("Zinc may reduce spots.")
    assert not omits("Zinc may reduce spots. Babies should not take zinc.")


@pytest.mark.parametrize(
    ("aside", "is_judged"),
    [
        ("a cure for acne", True),
        ("zinc has no side effects", True),
        ("a safe mineral", True),
        ("a mineral", False),
        ("how effective it is", False),
    ],
)
def test_a_verdict_in_brackets_is_part_of_the_claim(aside, is_judged):
    [sentence] = sentences(f"Zinc ({aside}) may reduce spots.", REVIEW.index, [])
    assert (aside in sentence.claim) == is_judged


def test_a_key_message_needs_no_full_stop():
    text = (
        "Key messages\nZinc beneficial overall\nZinc safe for everyone\nZinc for acne\nIt is sold."
    )
    assert [s.is_label for s in sentences(text, REVIEW.index, [])] == [
        *(True, False, False, True, False)
    ]
