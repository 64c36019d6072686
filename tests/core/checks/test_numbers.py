"""Reading numbers, and judging them against a source."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.checks.numbers.quantities import quantities
from lsum_core.checks.source import ParsedSource


def verdicts(source, summary):
    return [
        (f.quantity.of(summary), f.verdict) for f in ParsedSource(source).numbers.judge(summary)
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1,234 women", "1234 women"),
        ("1 234 women", "1,234 participants"),
        ("1\u202f234 women", "1234 people"),
        ("twelve trials", "12 randomised controlled studies"),
        ("One hundred and twenty\u2010seven people", "127 people"),
        ("two thousand five hundred people", "2,500 people"),
        ("2.5 million people", "2,500,000 people"),
        ("25% of them", "1 in 4 of them"),
        ("25 per cent", "a quarter of them"),
        ("Seventy-three percent", "73 out of every 100 people"),
        ("2.5%", "25 per 1000"),
        ("50% of them", "half of them"),
        ("RR 0.70", "RR .7"),
        ("RR 0,75", "RR 0·75"),
        ("MD \u22120.5", "MD -0.5"),
        ("MD minus 2.5", "MD \u20102.5"),
        ("10-20 mg", "10 mg to 20 milligrams"),
        ("1.5 kg", "1500 g"),
        ("5 mg/kg/day", "5 mg per kg a day"),
        ("12 months", "one year"),
        ("12 deaths", "12 died"),
        ("a 14-day course", "two weeks"),
        ("12 weeks", "three months"),
        ("at week 12", "at 12 weeks"),
        ("2.5 years", "two and a half years"),
        ("3 March 2012", "March 3, 2012"),
        ("2012-03-03", "3rd of March 2012"),
        ("7 April 2016", "seven April 2016"),
        ("COVID-19", "Covid 19"),
        ("$40", "40 dollars"),
        ("(n = 40)", "40 patients"),
        ("£200", "200 pounds"),
        ("5 mg/kg", "5 mg for each kilogram"),
        ("10 mg twice daily", "10 mg twice a day"),
        ("10 mg daily", "10 mg/day"),
        ("25%", "25 per hundred people"),
        ("from 30% to 20%", "from 300 to 200 per 1000"),
    ],
)
def test_two_spellings_agree(one, other):
    for source, summary in ((one, other), (other, one)):
        assert {verdict for _, verdict in verdicts(source, summary)} == {"supported"}


@pytest.mark.parametrize(
    ("source", "summary"),
    [
        ("1234 women", "1200 women"),
        ("1234 women", "about 1000 women"),
        ("1234 women", "more than 1200 women"),
        ("243 women", "nearly 250 women"),
        ("24.6%", "25%"),
        ("73%", "about three quarters of them"),
        ("33%", "one in three"),
        ("RR 0.46", "RR 0.5"),
        ("2.6 days", "3 days"),
        ("MD -2.1 kg", "2.1 kg less"),
        ("stay in days (MD 1.2)", "1.2 days"),
        ("aged 18 to 65", "18 to 65 years old"),
        ("29/38", "76%"),
        ("Of 12 trials, eight were small.", "8 of the 12 trials"),
        ("25%", "Of every 100 women, 25 had pain."),
        ("searched on 3 March 2012", "up to March 2012"),
        ("searched in March 2012", "in 2012"),
        ("a single trial", "one trial"),
        ("type II diabetes", "type 2 diabetes"),
        ("25%", "Among 100 people, 25 would have pain."),
        ("20%", "Out of 10 people, 2 had pain."),
        ("62%", "more than half of them"),
        ("MD -1.2 days", "It was cut by 1.2 days."),
        ("MD -2.5 kg", "They lost 2.5 kg more."),
        ("10 mg weekly", "10 mg"),
        ("March 2019", "In 2019 researchers searched."),
        ("250 participants", "250 athletes"),
        ("at week 12 150 patients", "150 patients"),
        ("no more than 5%", "up to 5%"),
        ("20 of 1000 women died", "For every 1000 women, 20 died."),
    ],
)
def test_a_fair_restatement_is_supported(source, summary):
    assert {verdict for _, verdict in verdicts(source, summary)} == {"supported"}


@pytest.mark.parametrize(
    ("source", "summary", "text", "verdict"),
    [
        ("12 trials", "13 trials", "13", "unsupported"),
        ("12 trials", "Thirteen trials", "Thirteen", "unsupported"),
        ("21 trials", "20 trials", "20", "unsupported"),
        ("1234 women", "over 1300 women", "1300", "unsupported"),
        ("RR 0.75", "RR 7.5", "7.5", "unsupported"),
        ("RR 0.75 (95% CI)", "0.75%", "0.75%", "unsupported"),
        ("5 mg", "5 g", "5 g", "unsupported"),
        ("5 mg/kg", "5 mg", "5 mg", "unsupported"),
        ("5 mg/day", "5 mg per week", "5 mg per week", "unsupported"),
        ("6 weeks", "six months", "six months", "unsupported"),
        ("MD -0.5", "MD 0.5", "0.5", "unsupported"),
        ("MD 0.5", "MD \u20100.5", "\u20100.5", "unsupported"),
        ("25%", "1 in 5", "1 in 5", "unsupported"),
        ("25%", "25 in 1000", "25 in 1000", "unsupported"),
        ("25%", "half of them", "half", "unsupported"),
        ("March 2012", "May 2012", "May 2012", "unsupported"),
        ("March 2012", "about 2010", "2010", "unsupported"),
        ("vitamin B12", "vitamin B6", "B6", "unsupported"),
        ("250 women", "It was tested in 1000 women.", "1000", "unsupported"),
        ("250 women", "A study of 10,000 women.", "10,000", "unsupported"),
        ("-2.5 kg", "They weighed 2.5 kg more, a small change.", "2.5 kg", "unsupported"),
        ("-2.5 kg", "Fasting weight was 2.5 kg higher.", "2.5 kg", "unsupported"),
        ("10 mg weekly", "10 mg a day", "10 mg a day", "unsupported"),
        ("10 mg once daily", "10 mg twice daily", "10 mg", "unsupported"),
        ("fewer than 5%", "more than 5%", "5%", "unsupported"),
        ("no more than 5%", "more than 5%", "5%", "unsupported"),
        ("not less than 5%", "less than 5%", "5%", "unsupported"),
        ("≥ 50%", "under 50%", "50%", "unsupported"),
        ("20 of 100 women died", "For every 1000 women, 20 died.", "20", "misplaced"),
        ("It rose by 130%", "by four thirds", "four thirds", "unsupported"),
        ("12%", "About half had pain.", "half", "unsupported"),
        ("3 deaths in 25 trials", "25 deaths", "25", "misplaced"),
        ("25 trials", "25 villages", "25", "misplaced"),
        ("14 March 2019", "14 trials", "14", "misplaced"),
        ("12 months", "12 trials", "12", "misplaced"),
        ("12 months", "In all, 12 died.", "12", "misplaced"),
        ("12 trials", "12 women", "12", "misplaced"),
        ("25%", "25 people", "25", "misplaced"),
        ("Two review authors", "two small trials", "two", "misplaced"),
        (
            "Pain fell in the treated group by 30% at most. Sleep improved by 40%.",
            "Pain fell in the treated group by 40% at most.",
            "40%",
            "misplaced",
        ),
    ],
)
def test_a_changed_number_is_found(source, summary, text, verdict):
    assert verdicts(source, summary) == [(text, verdict)]


def test_a_number_may_have_any_count_of_decimals():
    assert verdicts("1.2 mg", f"about 1.{'0' * 400}1 mg")[0][1] == "unsupported"


@pytest.mark.parametrize(
    ("source", "summary", "facts"),
    [
        ("Pain fell in 25%, and 1 in 4 slept. 30% left.", "25% of them", ["25%", "1 in 4"]),
        ("Of 12 trials, eight were small.", "8 of the 12 trials", ["12", "eight"]),
        ("Of 70 women, 9 left. Nine women died.", "9 in 70 women", ["70", "9"]),
        ("It took 12 months.", "12 trials", ["12 months"]),
        ("It took 12 months.", "13 trials", []),
    ],
)
def test_a_finding_holds_the_sources_numbers_that_it_rests_on(source, summary, facts):
    [finding] = ParsedSource(source).numbers.judge(summary)
    assert [fact.of(source) for fact in finding.facts] == facts


def test_the_reason_quotes_what_the_source_has():
    [finding] = ParsedSource("Follow-up was 12 months.").numbers.judge("We found 12 trials.")
    assert "\u201c12 months\u201d" in finding.reason
    [finding] = ParsedSource("Made in 2009, and June 2009.").numbers.judge(
        "We searched in July 2009."
    )
    assert "\u201cJune 2009\u201d" in finding.reason


@pytest.mark.parametrize(
    "text",
    [
        "No one knows which one of the two drugs is best.",
        "We asked (1) who, (2) where and (3) why.",
        "1. Rest\n2. Fluids",
        "A third study, in the first half of the year, may help.",
    ],
)
def test_some_number_words_claim_nothing(text):
    assert verdicts("Nothing.", text) == []


PIECES = st.sampled_from(
    [
        *("0", "1", "12", "100", "1,234", "2012", "9" * 400, ".", ",", "-", "\u2212", "/", "%"),
        *(" ", " ", "\n", "(", ")", " to ", " in ", " of ", "one", "twenty", " hundred", "half"),
        *(
            " mg",
            " daily",
            " per ",
            " days",
            " trials",
            "March ",
            "about ",
            "B",
            "$",
            "½",
            "\u0663",
            "İ",
            "\u017fix",
        ),
    ]
)
TEXTS = st.lists(PIECES, max_size=14).map("".join)


@given(TEXTS)
def test_quantities_lie_in_order_and_apart(text):
    edges = [edge for each in quantities(text) for edge in (each.start, each.end)]
    assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)


@given(TEXTS)
def test_a_text_supports_itself(text):
    assert {verdict for _, verdict in verdicts(text, text)} <= {"supported"}


@given(TEXTS, TEXTS)
def test_whatever_is_not_supported_has_a_reason(source, summary):
    for finding in ParsedSource(source).numbers.judge(summary):
        assert bool(finding.reason) == (finding.verdict != "supported")


@given(st.integers(2, 10**9), st.sampled_from([",", " ", "\xa0", ""]))
def test_grouping_does_not_change_a_value(number, separator):
    [found] = quantities(f"{number:,} people".replace(",", separator))
    assert (found.value, found.counts) == (number, "people")
