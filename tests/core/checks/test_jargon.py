"""What counts as explaining a term."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.checks.jargon.find import jargon
from lsum_core.checks.jargon.glossary import Glossary


def flagged(summary):
    return [flag.text for flag in jargon(summary, "", Glossary.load())]


@pytest.mark.parametrize(
    "rest",
    [
        *(" (i.e. itching)", " (i.e., itching)", " (ie itching)", ", i.e. itching,", " [itching]"),
        *(", that is, itching,", " (that is, itching)", ", in other words itching,"),
        *(", meaning itchy skin,", " (meaning itchy skin)", ", which means itching,"),
        *(", or itching,", " (or itching)", " \u2013 itchy skin \u2013", "\u2014itchy skin\u2014"),
        *(" - itchy skin -", ", also called itching,", ", also known as itching,"),
        *(", a type of itch,", ", a common form of itch,", ", defined as itching,"),
        *(" (e.g. itchy hands)", ", such as itchy hands,", ". This means itching. It"),
        " (i.e. 2 or more days of itching)",
        " (itching that participants scored themselves)",
    ],
)
def test_these_words_after_a_term_explain_it(rest):
    assert flagged(f"Some had pruritus{rest} went away.") == []


@pytest.mark.parametrize(
    "summary",
    [
        "Some had itchy skin (i.e. pruritus).",
        "Some had itchy skin, in other words pruritus.",
        "Some had itchy skin (or pruritus).",
        "Doctors call this pruritus.",
        "Some had pruritus: itchy skin.",
    ],
)
def test_an_explanation_may_come_first_or_last(summary):
    assert flagged(summary) == []


@pytest.mark.parametrize(
    "summary",
    [
        "Some had pruritus or pain.",
        "Some had fever, pruritus, or pain.",
        "Some had pruritus, or urticaria.",
        "Some had pruritus (e.g. urticaria).",
        "Some had pruritus (e.g. in week two).",
        "Some had pruritus (two studies).",
        "Some had pruritus (see the table).",
        "Some had pruritus (i.e. 3 trials).",
        "Some had pruritus - but not for long.",
        "Some had pruritus \u2014 low-certainty evidence.",
        "On pruritus: the cream may help.",
        "It eased pruritus that is hard to treat.",
        "It did harm, that is, pruritus was common.",
    ],
)
def test_these_words_explain_nothing(summary):
    assert "pruritus" in flagged(summary)


PIECES = ["pruritus", " ", ", ", "(", ")", "i.e. ", "e.g. ", "or ", "- ", ": ", "itch", ".", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_term_is_flagged_at_most_once(summary):
    assert flagged(summary).count("pruritus") <= 1
