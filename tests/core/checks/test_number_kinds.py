"""The ways in which journals write numbers, each with a true and a false restatement."""

import time
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsum_core.checks.numbers.judge import SourceNumbers
from lsum_core.checks.numbers.quantities import quantities
from lsum_core.text.normalize import normalize
from lsum_core.text.sentences import ParsedText

SPACES = [c for c in map(chr, range(0x3001)) if unicodedata.category(c) == "Zs"]
MINUSES = "-\u02d7\u2010\u2011\u2012\u2013\u2212\ufe63\uff0d"


def findings(source, summary):
    judged = SourceNumbers(ParsedText(source)).judge(summary)
    return [each for each in judged if each.verdict != "supported"]


def flagged(source, summary):
    """Return what is flagged, which is the same once a reader of files has normalised the text."""
    found = [each.quantity.of(summary) for each in findings(source, summary)]
    assert len(findings(normalize(source), summary)) == len(found)
    return found


@pytest.mark.parametrize(
    "interval",
    [
        *("95% CI", "95%CI", "95 % CI", "95%-CI", "95% CIs", "95% C.I.", "95% CrI", "95% UI"),
        *("95% confidence interval", "95 per cent confidence limits", "95% credible interval"),
        *("95% two-sided CI", "95% prediction interval", "CI 95%", "CI95%", "CI (95%)", "95 CI"),
        "confidence level of 95%,",
    ],
)
def test_a_confidence_level_is_no_share_of_people(interval):
    source = f"Itching eased (OR 0.6, {interval} 0.4 to 0.9)."
    assert flagged(source, "It eased in 95% of adults.") == ["95%"]
    assert flagged(source, "It eased in 95 adults, or 19 in 20.") == ["95", "19 in 20"]
    assert flagged(source, "It eased (95% CI 0.4 to 0.9).") == []
    assert flagged(source, "We are 95% sure that it lies between 0.4 and 0.9.") == []
    assert flagged(source, "It eased (99% CI 0.4 to 0.9).") == ["99%"]


@pytest.mark.parametrize(
    "source",
    [
        "It found 95% (95% CI 91% to 98%) of tumours.",
        "It found 97% (95% CI 95% to 98%) of tumours.",
        "It found 95% (CI 91% to 98%) of tumours.",
    ],
)
def test_a_result_beside_an_interval_is_still_a_result(source):
    assert flagged(source, "The test saw 95% of them.") == []


@pytest.mark.parametrize(
    "dose",
    [
        *("mg/kg", "mg / kg", "mg kg-1", "mg kg\u22121", "mg·kg⁻¹", "mg.kg-1", "mg kg^-1"),
        *("mg kg(-1)", "mg\u22c5kg\u20131", "mg per kg", "mg/kg/day", "mg/kg/d", "mg kg-1 d-1"),
        *("mg kg^(-1)", "mg/day/kg", "mg/kg bw/day", "milligrams of zorafen per kilogram"),
    ],
)
def test_a_dose_by_weight_is_not_a_whole_dose(dose):
    source = f"Infants had 7 {dose} at first."
    assert flagged(source, "They had 7 mg.") == ["7 mg"]
    assert flagged(source, "They had 7 mg/m2.") == ["7 mg/m2"]
    assert flagged(source, "They had 7 mg/kg.") == []
    assert flagged(source, "They had 7 mg of the drug for each kilogram of body weight.") == []
    assert flagged("Infants had 7 mg.", source) != []


@pytest.mark.parametrize("dose", ["mg/m2", "mg/m²", "mg/m^2", "mg m-2", "mg·m⁻²", "mg/m(2)"])
def test_a_dose_by_surface_is_not_a_whole_dose(dose):
    assert flagged(f"75 {dose}", "75 mg, or 75 mg/kg") == ["75 mg", "75 mg/kg"]
    assert flagged(f"75 {dose}", "75 mg per square metre") == []


SCHEDULES = [
    ("once a day", "once daily", "q.d.", "QD", "od", "q24h", "every 24 hours"),
    ("twice a day", "twice-daily", "b.i.d.", "b.i.d", "bid", "BD", "q12h", "2 times/day"),
    ("three times a day", "t.i.d.", "TDS", "thrice daily", "q8h", "every 8 hours", "8-hourly"),
    ("four times a day", "q.i.d.", "qds", "q 6 h", "every six hours"),
    ("once a week", "qw", "every 7 days"),
    ("once a fortnight", "q2w", "every other week"),
]


@pytest.mark.parametrize("spellings", SCHEDULES, ids=lambda each: each[0])
def test_a_schedule_agrees_only_with_itself(spellings):
    for spelling in spellings:
        source = f"Adults had 40 mg {spelling} for a month."
        for other in spellings:
            assert flagged(source, f"They had 40 mg {other}") == [], (spelling, other)
        assert flagged(source, f"They took it {spellings[0]}.") == []
        for wrong, *_ in (each for each in SCHEDULES if each != spellings):
            assert flagged(source, f"They had 40 mg {wrong}.") == ["40 mg"]
            assert flagged(source, f"They took it {wrong}.") == [wrong]


@pytest.mark.parametrize(
    ("source", "summary", "expected"),
    [
        ("40 mg p.o. bid", "40 mg of zorafen by mouth once a day", ["40 mg"]),
        ("40 mg (b.i.d.)", "40 mg a day", ["40 mg a day"]),
        ("40 mg b.i.d.", "80 mg once a day", ["80 mg"]),
        ("40 mg b.i.d.", "80 mg a day, in two doses", []),
        ("40 mg b.i.d.", "40 mg", []),
        ("40 mg/day", "40 mg once a day", []),
        ("4 mg/kg/day, twice daily", "4 mg/kg twice daily", ["4 mg/kg"]),
        ("40 mg t.i.d.", "3 trials, for 8 hours", ["3", "8 hours"]),
        ("three sessions per week", "three times a week", []),
        ("2 to 3 times weekly", "two to three times a week", []),
        ("40 mg in BD", "40 mg a day", []),
        ("The dose (mg/kg) was 7.", "7 mg", ["7 mg"]),
    ],
)
def test_doses(source, summary, expected):
    assert flagged(source, summary) == expected


@settings(max_examples=40)
@given(
    st.sampled_from(MINUSES),
    st.sampled_from(["", *SPACES]),
    st.sampled_from(["It was ", "MD ", "(", "d=", "CI -9 to ", "a change of "]),
)
def test_a_minus_sign_may_stand_apart(minus, space, before):
    source = f"{before}{minus}{space}3.1 cm"
    assert quantities(source)[-1].value == -3.1
    assert flagged(source, "-3.1 cm") == flagged(source, "3.1 cm less") == []
    assert flagged(source, "3.1 cm more") == ["3.1 cm"]


@pytest.mark.parametrize("text", ["2 - 3.1 cm", "2% - 3.1 cm", "Girth\n- 3.1 cm", "- 3.1 cm"])
def test_a_range_or_a_bullet_is_no_minus_sign(text):
    assert flagged(text, "-3.1 cm") == ["-3.1 cm"]


def test_a_dash_that_may_be_a_pause_supports_either_sign():
    assert flagged("Girth - 3.1 cm", "-3.1 cm") == flagged("Girth - 3.1 cm", "3.1 cm") == []


@settings(max_examples=40)
@given(st.integers(11, 99), st.integers(151, 949), st.sampled_from([*SPACES, ",", "\u2019"]))
def test_a_group_of_digits_is_no_number_of_its_own(thousands, rest, space):
    source = f"In this trial {thousands}{space}{rest} adults."
    assert flagged(source, f"{thousands},{rest} adults") == []
    assert flagged(source, f"{rest} adults, {thousands} adults") == [f"{rest}", f"{thousands}"]


@given(
    st.integers(0, 10**7),
    st.integers(0, 99),
    st.sampled_from([*SPACES, ",", ""]),
    st.sampled_from([*".·\u2022\u2219\u22c5\u2027", " · "]),
)
def test_a_raised_dot_is_a_decimal_point(whole, decimals, space, dot):
    [found] = quantities(f"{whole:,}".replace(",", space) + f"{dot}{decimals} years")
    assert found.value == float(f"{whole}.{decimals}")


@pytest.mark.parametrize(
    "ending",
    [
        *(" [17].", "[17].", ".[17]", " [16,17].", " [4, 17].", " [17\u201319].", ".^17", "^17."),
        *(".^4,17", ".^(4, 17)", ".¹⁷", " (17).", " (4, 17).", ".17", ".4,17", ".15-17", "17."),
        *(" in children (17).", ".16, 17"),
        *(",17 and scars.", " (ref. 17).", " in 30% [17].", " in 30%.17", " since 2004 [17]."),
    ],
)
def test_a_citation_supports_nothing(ending):
    source = f"Eczema causes itch{ending} We pooled 6 trials."
    assert flagged(source, "There were 17 trials, not 6 trials.") == ["17"]
    assert flagged(source, source) == []


@pytest.mark.parametrize(
    "source",
    [
        "The median stay was 12 days [9-17].",
        "Age was 54 (17) years.",
        "Most trials (17) were small.",
        "Seventeen (17) left.",
        "Rash was seen in the placebo group (17).",
        "There were 6 trials (17) women in all.",
        "They came from Peru (3), Chad (16) and Laos (17).",
        "They had rash (17), fever (5) or pain (2).",
        "It helped.17 trials agreed.",
        "It helped,17 trials agreed.",
        "There were approx.17 Swedish trials.",
    ],
)
def test_a_number_that_looks_like_a_citation_still_counts(source):
    assert flagged(source, "It was 17.") == []


DOWN = [
    *("It reduced the risk of a flare by 40%.", "Flares fell by about 40%.", "Flares fell 40%."),
    *("Flares were 40% lower.", "A 40% relative reduction.", "A decrease of 40%."),
    *("Flares were 40% less likely.", "Flares went down by 40%."),
]
UP = [
    *("It raised the risk of a flare by 40%.", "Flares rose by about 40%.", "Flares rose 40%."),
    *("Flares were 40% higher than before.", "A 40% increase.", "An increase of 40%."),
]
OVER = ["more than 60", "over 60", "at least 60", ">60", "≥ 60", "60 or more", "in excess of 60"]
UNDER = ["fewer than 60", "under 60", "at most 60", "<60", "60 or fewer", "no more than 60"]


@pytest.mark.parametrize(
    ("ones", "others"),
    [
        (DOWN, UP),
        (["more than half of them"], ["less than half of them"]),
        (["more than 1 in 4"], ["fewer than 1 in 4"]),
        (["Sleep improved by 4 points."], ["Sleep was 4 points worse."]),
        (["30 fewer per 1000", "It fell by 3%."], ["30 more per 1000"]),
        *(
            ([f"{each} {noun}" for each in OVER], [f"{each} {noun}" for each in UNDER])
            for noun in ("women", "weeks")
        ),
        (["older than 60 years", "aged 60 years and over."], ["younger than 60 years"]),
    ],
)
def test_the_opposite_direction_or_bound_is_flagged(ones, others):
    for same, opposite in ((ones, others), (others, ones)):
        for source in same:
            assert not any(flagged(source, each) for each in same), source
            assert all(flagged(source, each) for each in opposite), source


@pytest.mark.parametrize(
    ("source", "summary", "expected"),
    [
        ("1234 women", "fewer than 1200 women", ["1200"]),
        ("47% of them", "more than half of them", ["half"]),
        ("over 6 weeks", "for up to 6 weeks", []),
        ("Weight was 2 kg lower.", "They lost 2 kg more.", []),
        ("Weight loss increased by 2 kg.", "Weight fell by 2 kg.", []),
        ("Pain fell by 9% and sleep rose by 4%.", "Sleep rose by 4% and pain fell by 9%.", []),
        ("Less pain was felt by 40% of them.", "More relief was felt by 40% of them.", []),
    ],
)
def test_directions_and_bounds(source, summary, expected):
    assert flagged(source, summary) == expected


@pytest.mark.parametrize(
    ("source", "summary", "reason"),
    [
        ("It itches [17].", "17 trials", "only as a citation"),
        ("OR 2, 90% CI 1 to 3", "90% of them", "only as the level of a confidence interval"),
        ("Flares fell by 40%.", "They rose by 40%.", "\u201cfell by 40%\u201d"),
        ("more than 60 women", "under 60 women", "more than \u201c60 women\u201d"),
        ("40 mg b.i.d.", "40 mg once a day", "\u201c40 mg b.i.d.\u201d"),
        ("It was taken twice daily.", "once a day", "\u201ctwice daily\u201d"),
    ],
)
def test_the_reason_names_the_fault(source, summary, reason):
    [finding] = findings(source, summary)
    assert reason in finding.reason


PIECES = [
    *("1", "17", "95", "345", " ", " ", "\n", "\u2009", "-", "\u2212", "·", ".", ",", "%", "^"),
    *("[", "]", "(", ")", " mg", " kg-1", "/m", " b.i.d.", "q", "h", " every ", " times", " a day"),
    *(" CI", "itch", " fell by ", " more", " than ", " or ", " to ", "twice", " daily", "İ"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_mix_of_these_forms_supports_itself(text):
    edges = [edge for each in quantities(text) for edge in (each.start, each.end)]
    assert edges == sorted(edges) and findings(text, text) == []


@pytest.mark.parametrize("piece", ["a", "1,", "(1) ", "a.1", "- ", "1 mg of ", "mg/", "1 "])
def test_a_long_run_takes_linear_time(piece):
    def seconds(repeats):
        start = time.process_time()
        SourceNumbers(ParsedText(piece * repeats))
        return time.process_time() - start

    assert seconds(1600) < 0.1 + 30 * seconds(200)  # Quadratic time would make it 64.
