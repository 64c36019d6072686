"""The repair of a large model's draft acts where the check is sure, and nowhere else."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_in import stand_in
from tiny import write_tiny_entailment

import lsum_core

SOURCE = """\
Background
Back pain is common in adults who sit at work.
Search methods
We searched MEDLINE up to March 2024.
Main results
We included 12 trials with 900 adults.
Walking probably reduces back pain (moderate-certainty evidence).
Walking may improve sleep (low-certainty evidence).
Swimming increases fitness (high-certainty evidence).
No trial measured adverse events.
Authors' conclusions
Walking probably reduces back pain in adults."""
GOOD = [
    "What did we find?",
    "We found 12 studies.",
    "Walking probably eases back pain in adults.",
    "Swimming makes people fitter.",
    "We do not know about side effects.",
    "A sore back is a common thing.",
]


@pytest.fixture(scope="module")
def verifiers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verifiers")
    return {
        each: write_tiny_entailment(folder / each, each) for each in ("neutral", "contradiction")
    }


def repaired(*more, source=SOURCE, good=GOOD, **options):
    return lsum_core.repair(source, "\n".join([*good, *more]), **options)


def kinds(result):
    return [flag.kind for flag in result.flags if flag.kind != "jargon"]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["\n", "\n\n", "\n- ", "\n  * ", "\n1. "]), min_size=5, max_size=5))
def test_a_good_draft_comes_back_exactly_however_it_is_laid_out(gaps):
    draft = "## " + "".join(line + gap for line, gap in zip(GOOD, [*gaps, ""], strict=True))
    result = lsum_core.repair(SOURCE, draft)
    assert (result.summary, result.changes, result.fell_back) == (draft, [], False)


@pytest.mark.parametrize(
    ("false", "now"),
    [
        ("Walking improves sleep.", "Walking may improve sleep."),
        ("The evidence is up to date to August 2021.", "We searched for studies up to March 2024."),
        ("We have little confidence in the evidence because the studies were small.", ""),
        ("There were no side effects.", "No trial measured unwanted effects."),
        ("The abstract did not say who paid for the studies.", ""),
        ("Please note that this is a machine-generated summary.", ""),
    ],
)
def test_a_sure_fault_is_replaced_or_dropped(false, now):
    result = repaired(false)
    assert result.summary == "\n".join([*GOOD, now]).strip() and not kinds(result)
    assert [(each.before, each.after) for each in result.changes] == [(false, now)]


@pytest.mark.parametrize(
    "true",
    [
        "The evidence is up to date to March 2024.",
        "We have little confidence in the evidence on sleep.",
        "We are very uncertain whether walking improves sleep.",
        "No study looked at whether there were no side effects.",
        "We cannot say that walking has no side effects.",
        "Walking may help people sleep. We have little confidence in the evidence.",
        "We have little confidence in this evidence because the studies of sleep were small.",
        "The abstract does not tell us whether:\n- walking prevents deaths;\n- it is safe.",
        "Is it safe in pregnancy?\nUnknown\n\nWho paid?\nNot stated",
    ],
)
def test_its_true_neighbour_stays(true):
    result = repaired(true)
    assert result.summary.endswith(true) and not result.changes


def test_a_call_for_better_trials_is_no_grade():
    source = "We included 2 trials. A high-quality, well-designed trial is required."
    assert not repaired("We are not confident in the evidence.", source=source, good=[]).changes


def test_harms_that_were_looked_for_and_did_not_occur_are_no_fault():
    source = "No serious adverse events occurred in the five trials that assessed them."
    assert not repaired("There were no serious side effects.", source=source, good=[]).changes


def test_a_number_goes_only_if_the_model_finds_it_contradicted(verifiers):
    draft = "We included 12 trials with 950 adults."
    unsure = repaired(draft)
    assert not unsure.changes and kinds(unsure) == ["number"]
    copies = ["Walking probably reduces back pain in adults.", "No trial measured adverse events."]
    sure = repaired(draft, good=copies, entailment=verifiers["contradiction"])
    assert sure.summary.endswith("with 900 adults.") and not sure.fell_back


def test_a_doubt_of_the_model_alone_keeps_the_sentence_and_its_flag(verifiers):
    copies = ["Walking probably reduces back pain in adults.", "No trial measured adverse events."]
    result = repaired(
        "Swimming probably made them strong.", good=copies, entailment=verifiers["neutral"]
    )
    assert not result.changes and kinds(result) == ["unsupported"]


def test_a_finding_from_the_controls_side_is_no_sure_reversal():
    source = "Stress symptoms were higher in the control group. We included 2 trials."
    assert not repaired("Stress symptoms were lower.", source=source, good=[]).changes


def test_what_a_dropped_sentence_leaves_behind_goes_too():
    stock = "We have little confidence in the evidence."
    result = repaired("What are the limits?", stock, "This is a pity for all of us.")
    assert result.summary == "\n".join(GOOD) and len(result.changes) == 2


def test_missing_harms_are_added():
    result = repaired(good=[each for each in GOOD if "side effects" not in each])
    assert result.summary.endswith("No trial measured unwanted effects.")
    assert result.origins[-1].wording == "extract" and not kinds(result)


def test_a_users_draft_gives_way_to_extract_only_if_much_of_it_fails(verifiers):
    assert not repaired(entailment=verifiers["neutral"]).fell_back
    invented = [f"The studies took place in {each}." for each in ("Peru", "Chad", "Laos", "Fiji")]
    result = repaired(*invented, entailment=verifiers["neutral"])
    assert result.fell_back and "Key messages" in result.summary


def test_a_draft_in_the_sources_words_gets_less_trust():
    who = ["Nurses", "Farmers", "Pilots", "Singers", "Bakers", "Miners", "Judges", "Sailors"]
    what = ["apples", "boats", "cats", "drums", "eggs", "foxes", "goats", "hats"]
    where = ["Peru", "Chad", "Laos", "Fiji", "Iran", "Mali", "Oman", "Togo"]
    lines = [
        f"{a} in {c} kept {b}, liked {b}, sold {b} to {a.lower()} and left {c}."
        for a, b, c in zip(who, what, where, strict=True)
    ]
    source, invented = " ".join(lines), "A bed is a soft place where the moon lives."
    remarks = ["I apologize for the issue.", "Let me know if you need more."]
    assert not repaired(remarks[0], source=source, good=lines).fell_back
    assert repaired(*remarks, source=source, good=lines).fell_back
    with stand_in(" ".join([*lines, invented])) as server:
        summarizer = lsum_core.load("big", endpoint=server.url)
        assert "moon" not in summarizer.summarize(source).text
        assert "moon" in summarizer.summarize(source, strict=False).text


def test_words_is_a_ceiling_that_keeps_the_harms():
    source = "Walking reduces back pain.\nConclusions\nSide effects were rare."
    draft = "Walking eases back pain. A sore back is a common thing for all of us, young or old. "
    with stand_in(draft + "A walk is a trip on foot. Side effects were rare.") as server:
        summary = lsum_core.load("big", endpoint=server.url).summarize(source, words=20)
    assert len(summary.text.split()) <= 20 and summary.hit_length_limit
    assert summary.text.startswith("Walking eases") and summary.text.endswith("were rare.")
