"""Evidence, jargon and glossaries, and the checks as a whole."""

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.checks.checker import Checker
from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.source import ParsedSource
from lsum_core.errors import UserError

SOURCE = """Background
Low back pain (LBP) is common among office workers.
Main results
We included 12 trials with 1234 participants. Walking may reduce pain after six weeks.
Blisters were the only adverse events."""


def flagged(summary, kind, checker=None):
    flags = (checker or Checker()).check(ParsedSource(SOURCE), summary).flags
    return [(flag.text, flag.alternative) for flag in flags if flag.kind == kind]


def test_each_sentence_points_to_its_evidence():
    summary = (
        "Key results\nWe found 12 studies.  Blisters were a side effect of walking, which may "
        "ease pain. We found that pools are costly to heat. Why is swimming so popular today?"
    )
    checked = Checker().check(ParsedSource(SOURCE), summary)
    assert [[span.of(SOURCE)[:8] for span in each.source] for each in checked.evidence] == [
        [],
        ["We inclu"],
        ["Blisters", "Walking "],
        [],
        [],
    ]
    verdicts = ["no claim", "supported", "supported", "flagged", "no claim"]
    assert [each.verdict for each in checked.evidence] == verdicts
    assert [(f.kind, f.text) for f in checked.flags] == [
        ("unsupported", "We found that pools are costly to heat.")
    ]
    assert checked.grades.summary["flesch_kincaid"] < checked.grades.source["flesch_kincaid"]


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        (
            "It fell (RR 0.75, 95% CI 0.6 to 0.9; P < 0.01).",
            ["RR 0.75", "95% CI 0.6 to 0.9", "P < 0.01"],
        ),
        ("The odds ratio was high, and I² = 40%.", ["odds ratio", "I² = 40%"]),
        ("LBP hurts. LBP lasts.", ["LBP"]),
        ("LBP hurts. Low back pain (LBP) lasts.", []),
        ("People with HIV in the UK, or in the USA.", []),
        ("KEY RESULTS\nIt works.", []),
        ("Some had leukopenia.", ["leukopenia"]),
        ("Some had leukopenia (too few white blood cells).", []),
        ("Too few white blood cells, called leukopenia.", []),
        ("Leukopenia is a lack of white blood cells.", []),
        ("It cut mortality (low-certainty evidence).", ["mortality"]),
        ("Mortality is the main thing.", ["Mortality"]),
        ("It did harm (leukopenia, bradycardia).", ["leukopenia", "bradycardia"]),
        ("• Tiotropium helps.", ["Tiotropium"]),
        ("It was done in Antananarivo.", []),
        ("Adverse events and hemorrhages were rare.", ["Adverse events", "hemorrhages"]),
    ],
)
def test_jargon_is_flagged_unless_it_is_explained(summary, expected):
    assert [text for text, _ in flagged(summary, "jargon")] == expected


def test_an_alternative_comes_from_the_glossary_or_the_source():
    assert flagged("LBP and mortality", "jargon") == [
        ("LBP", "low back pain"),
        ("mortality", "deaths"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "term,plain_alternative\nmortality,dying\nsore spot,ache\n"),
        (
            "a.csv",
            "\ufeffOur glossary\r\n\r\nTERM;Definition\r\nMORTALITY;dying\r\n;\r\nSore Spots;ache",
        ),
        ("a.tsv", "plain\tword\ndying\tmortality\nache\tsore-spot\n"),
        (
            "a.json",
            '[{"term": "mortality", "plain": "dying"}, {"term": "sore spot", "plain": "ache"}]',
        ),
        ("a.xlsx", [["Term", "Meaning"], ["mortality", "dying"], [], ["sore spot", "ache"]]),
    ],
)
def test_a_users_glossary_comes_before_the_built_in_one(tmp_path, name, content):
    if isinstance(content, str):
        (tmp_path / name).write_text(content)
    else:
        book = openpyxl.Workbook()
        for row in content:
            book.active.append(row)
        book.save(tmp_path / name)
    checker = Checker(Glossary.load(str(tmp_path / name)))
    assert flagged("Mortality, a sore spot and placebo", "jargon", checker) == [
        ("Mortality", "dying"),
        ("sore spot", "ache"),
        ("placebo", "dummy treatment"),
    ]


@pytest.mark.parametrize(
    ("term", "use"),
    [
        *(("EDEMA", "oedema"), ("bmi", "BMI"), ("body mass index (BMI)", "body mass index")),
        *(("body mass index (BMI)", "BMI"), ("acne/spots", "acne"), ("E. coli", "E. coli")),
        *(("CD4+ cell", "CD4+ cells"), ("abscess", "abscesses"), ("virus", "viruses")),
        *(("calorie", "calories"), ("metastasis", "metastases"), ("diarrhea", "diarrhoea")),
        *(("tumor", "tumours"), ("fiber", "fibre"), ("odds ratio", "odds ratio")),
    ],
)
def test_a_glossarys_term_matches_its_other_spellings(tmp_path, term, use):
    (tmp_path / "a.csv").write_text(f"term,plain\n{term},mine\nOR,theatre\nsore,#N/A\n")
    checker = Checker(Glossary.load(str(tmp_path / "a.csv")))
    assert flagged(f"Sore or {use}", "jargon", checker) == [("Sore", None), (use, "mine")]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "mortality,dying\n", "no column is called 'term'"),
        ("a.csv", "term,plain\n", "has no terms"),
        ("a.txt", "mortality", "must end in one of .csv"),
        ("a.csv", None, "No such glossary"),
    ],
)
def test_a_bad_glossary_names_its_fault(tmp_path, name, content, expected):
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=expected):
        Glossary.load(str(tmp_path / name))


WORDS = st.sampled_from([*SOURCE.split(), "\n", "\r\n", "RR", "(", "😀", "İ", "\u2212", "\xa0"])
TEXTS = st.lists(WORDS | st.text(max_size=4), max_size=25).map(" ".join)


@given(TEXTS, TEXTS)
def test_every_span_lies_in_the_text_as_it_was_given(source, summary):
    checked = Checker().check(ParsedSource(source), summary)
    assert all(flag.text == summary[flag.start : flag.end] for flag in checked.flags)
    assert all(span.of(source) for flag in checked.flags for span in flag.source)
    assert " ".join(each.of(summary) for each in checked.evidence).split() == summary.split()
    assert all(span.of(source) for each in checked.evidence for span in each.source)
