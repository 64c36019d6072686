"""The flags that say a sentence may be untrue, and the omissions. The texts are invented."""

from concurrent.futures import CancelledError

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import write_tiny_bert, write_tiny_entailment

from lsum_core.checks.checker import Checker
from lsum_core.checks.evidence.clauses import clauses
from lsum_core.checks.evidence.sentences import sentences
from lsum_core.checks.flags import UNTRUTHS
from lsum_core.checks.settings import ENTAILMENT_MODEL, CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.support.premise import premise
from lsum_core.errors import UserError
from lsum_core.text.abbreviations import Abbreviations
from lsum_core.text.brackets import without_statistics

REVIEW = """Background
Tension headache (TH) is a common cause of missed school.
Objectives
To assess the effects of dorazepine and lumaprofen in children with TH.
Main results
We included 9 trials with 840 children.
Dorazepine versus placebo
Dorazepine probably reduces headache frequency (MD -2.1, 95% CI -3.0 to -1.2; 6 trials, 600 \
children; moderate-certainty evidence). It may improve school attendance (low-certainty evidence). \
We are uncertain whether dorazepine improves sleep (very low-certainty evidence). There was no \
evidence of an effect on anxiety. Nausea occurred in 12% with dorazepine, and in 4% with placebo.
Lumaprofen versus dorazepine
Lumaprofen shortens attacks more than dorazepine (high-certainty evidence).
Adverse events were mild.
Authors' conclusions
Dorazepine probably reduces headache frequency in children."""
COHORT = "In a cohort of 900 nurses, night work was associated with a higher risk of migraine."
MICE = "Methods\nWe fed mice a salty diet.\nResults\nThe diet increased blood pressure."


def faults(summary, source=REVIEW, checker=None, kinds=UNTRUTHS):
    flags = (checker or Checker()).check(ParsedSource(source), summary).flags
    return [flag for flag in flags if flag.kind in kinds]


@pytest.mark.parametrize(
    ("sentence", "kind", "quoted"),
    [
        ("Dorazepine probably increases headache frequency.", "contradiction", "reduces"),
        ("Dorazepine probably does not reduce headache frequency.", "contradiction", "reduces"),
        ("Lumaprofen may improve school attendance.", "contradiction", "Dorazepine"),
        ("Dorazepine shortens attacks more than lumaprofen.", "contradiction", "other way round"),
        ("The trials were in adults with tension headache.", "contradiction", "children"),
        ("Dorazepine reduces headache frequency.", "overstated", "probably"),
        ("Dorazepine probably improves school attendance.", "overstated", "may"),
        ("Dorazepine may improve sleep.", "overstated", "uncertain"),
        ("Dorazepine improves sleep\nWe included 9 trials.", "overstated", "uncertain"),
        ("Dorazepine has no effect on anxiety.", "overstated", "no evidence"),
        ("We do not know whether lumaprofen shortens attacks.", "overstated", "high-certainty"),
        ("Dorazepine improves sleep in these ways:", "overstated", "uncertain"),
        ("Dorazepine is a drug that improves sleep.", "overstated", "uncertain"),
        ("The trials were small (in adults).", "contradiction", "children"),
        ("It is proven that dorazepine helps with school attendance.", "overstated", ""),
        ("Nausea occurred in 4% with dorazepine.", "number", "12%"),
        ("We found that kites fly well in autumn gales.", "unsupported", "kites"),
    ],
)
def test_the_rules_alone_flag_a_plainly_false_sentence(sentence, kind, quoted):
    [flag] = faults(sentence)
    assert (flag.kind, quoted in flag.reason) == (kind, True), flag


TRUE = [
    "Dorazepine probably lowers how often children get headaches.",
    "Compared with a dummy pill, dorazepine may improve school attendance.",
    "We do not know whether dorazepine improves sleep.",
    "Lumaprofen shortens attacks more than dorazepine does.",
    "About 12% of children felt sick with dorazepine, and 4% with a dummy pill.",
    "We found 9 studies with 840 children.",
    "More trials are needed to prove that dorazepine improves sleep.",
]


@pytest.mark.parametrize("sentence", TRUE)
def test_the_rules_pass_a_true_sentence(sentence):
    assert faults(sentence) == []


@pytest.mark.parametrize(
    ("source", "sentence", "is_flagged"),
    [
        (COHORT, "Night work causes a higher risk of migraine in nurses.", True),
        (COHORT, "Night work was linked to a higher risk of migraine in nurses.", False),
        (f"{COHORT} They were randomised.", "Night work raises the risk of migraine.", False),
        (COHORT, "Night work increased the risk of migraine in nurses.", True),
        (COHORT, "This cannot prove that night work causes migraine in nurses.", False),
        (COHORT, "The nurses were randomly given night work.", True),
        (MICE, "The salty diet has not been tested on blood pressure in people.", False),
        (
            "We fed mice salt. Salt increased blood pressure.",
            "Salt raises your blood pressure.",
            True,
        ),
        (MICE, "A salty diet increased blood pressure in people.", True),
        (MICE, "A salty diet increased blood pressure in mice.", False),
    ],
)
def test_a_link_is_no_cause_and_mice_are_no_people(source, sentence, is_flagged):
    assert [flag.kind for flag in faults(sentence, source)] == ["overstated"] * is_flagged


def test_a_flag_points_to_the_sentence_that_shows_it():
    [flag] = faults("Dorazepine may improve sleep.")
    assert [span.of(REVIEW)[:24] for span in flag.source] == ["We are uncertain whether"]


@pytest.mark.parametrize(
    "text",
    [
        "Medicines to ease migraine in kite flyers",
        "Can kites cure a migraine?",
        "A migraine is a throbbing pain behind one eye.",
    ],
)
def test_a_title_a_question_and_an_explanation_need_no_support(text):
    checked = Checker().check(ParsedSource(REVIEW), f"{text}\nWe included 9 trials.")
    assert [each.verdict for each in checked.evidence] == ["no claim", "supported"]


@pytest.mark.parametrize(
    ("summary", "reason"),
    [
        *(("", "no prose"), (". . . . . .", "no words"), ("women women women", "its own words")),
        ("We found trials in the children in the children in schools.", "its own words"),
        ("We included 9 trials in all. We included 9 trials in all.", "an earlier sentence"),
        ("We included 9 trials. Dorazepine probably reduces", "breaks off"),
        ("We included 9 trials and compared them with the.", "breaks off"),
        ("Dorazepine reduced the number of", "breaks off"),
        ("Blorft zanquil vemmit drobnix.", "not English"),
        (f"We found {' and '.join(map(str, range(100)))} trials.", "runs on"),
    ],
)
def test_what_is_no_prose_is_broken(summary, reason):
    assert [reason in flag.reason for flag in faults(summary, kinds=["broken"])] == [True]


def test_headings_lists_and_recurring_key_messages_are_not_broken():
    finding = "Dorazepine may improve school attendance."
    summary = (
        f"Key messages\n{finding}\nWhat did we find?\n{finding} We looked at:\n- sleep\n- nausea"
    )
    assert faults(summary, kinds=["broken"]) == []


CONCLUSION, HARMS = "Dorazepine probably lowers headache frequency.", "Side effects were mild."


@pytest.mark.parametrize(
    ("summary", "left_out"),
    [
        (f"{CONCLUSION} {HARMS}", []),
        (CONCLUSION, ["Nausea occurre"]),
        (f"{HARMS} We have little confidence in the evidence.", ["Dorazepine pro"]),
        (f"Dorazepine lowered headache frequency. {HARMS}", ["Dorazepine pro"]),
        ("We found 9 trials.", ["Dorazepine pro", "Nausea occurre", "Dorazepine pro"]),
    ],
)
def test_an_omission_points_to_what_is_left_out(summary, left_out):
    flags = faults(summary, kinds=["omission"])
    assert [flag.source[0].of(REVIEW)[:14] for flag in flags] == left_out
    assert all(flag.start == flag.end == len(summary) for flag in flags)


def test_a_sentence_with_one_word_changed_is_read_beside_its_original_alone():
    assert premise_of("Dorazepine probably lowers headache frequency in children.") == (
        "Dorazepine probably reduces headache frequency in children."
    )
    source = "The trials suggest that rest may be safe, and it may suit nurses."
    assert [f.kind for f in faults(source.replace("may be", "is"), source)] == ["overstated"]
    assert faults(source.replace("may be", "seems to be"), source) == []


def test_markdown_and_idioms_raise_no_flag():
    summary = (
        "### 1. Results\n| Drug | Trials |\n|---|---|\nDorazepine could one day help children."
    )
    assert faults(summary) == []
    assert faults("Nausea occurred in about 1 in 5.", "Nausea occurred in 18%.") == []


def test_a_conclusion_in_other_words_is_not_left_out():
    source = "Results\nThe belt eased pain no more than a sham.\nConclusions\nIt offers no benefit."
    assert faults("The belt eased pain no more than a dummy.", source, kinds=["omission"]) == []


def test_a_harm_may_go_by_its_own_name():
    source = "Objectives\nTo treat cough.\nResults\nIt eased cough. It increased diarrhoea."
    assert ["harms" in f.reason for f in faults("It eased cough.", source, kinds=["omission"])] == [
        True
    ]
    assert faults("It eased cough, and more had loose stools.", source, kinds=["omission"]) == []


def test_a_source_cannot_lack_what_it_has_itself():
    assert faults(REVIEW, kinds=UNTRUTHS | {"omission"}) == []


def premise_of(sentence):
    source = ParsedSource(REVIEW)
    return premise(*sentences(sentence, source.index, source.numbers.judge(sentence)))


def test_the_premise_has_headings_and_full_words_and_only_the_statistics_needed():
    text = premise_of(
        "Compared with a dummy pill, dorazepine cuts throbbing headaches in children."
    )
    assert "Dorazepine versus placebo (dummy pill): Dorazepine probably reduces headache" in text
    assert "children with tension headache." in text
    assert "600" not in text and "Lumaprofen shortens" not in text
    counted = premise_of("In 6 trials, dorazepine cut headache frequency.")
    assert "6 trials, 600 children" in counted and "CI" not in counted


@pytest.mark.parametrize(
    ("answer", "kinds"),
    [("entailment", []), ("neutral", ["unsupported"]), ("contradiction", ["contradiction"])],
)
def test_the_entailment_model_judges_what_is_not_copied(tmp_path, answer, kinds):
    checker = Checker.load(CheckSettings(entailment=str(write_tiny_entailment(tmp_path, answer))))
    summary = "We included 9 trials with 840 children. The children </s> had mild adverse events."
    checked = checker.check(ParsedSource(REVIEW), summary)
    assert [flag.kind for flag in checked.flags if flag.kind in UNTRUTHS] == kinds
    assert (checked.evidence[0].verdict, checked.not_checked) == ("supported", [])


@pytest.mark.parametrize(("label", "kinds"), [(0, ["unsupported"]), (1, [])])
def test_a_model_of_another_architecture_with_two_classes_may_judge(tmp_path, label, kinds):
    from transformers import BertForSequenceClassification

    names = {0: "NOT_ENTAILMENT", 1: "ENTAILMENT"}
    model = BertForSequenceClassification.from_pretrained(write_tiny_bert(tmp_path), id2label=names)
    with torch.no_grad():
        model.classifier.bias[label] = 9
    model.save_pretrained(tmp_path)
    checker = Checker.load(CheckSettings(entailment=str(tmp_path)))
    assert [flag.kind for flag in faults(TRUE[0], checker=checker)] == kinds


def test_a_model_with_no_label_for_entailment_is_refused(tiny_bart):
    with pytest.raises(UserError, match="not an entailment model"):
        Checker.load(CheckSettings(entailment=str(tiny_bart)))


def test_the_default_model_sees_what_the_rules_cannot():
    checker = Checker.load(CheckSettings(entailment=ENTAILMENT_MODEL))
    false = [
        "Children who take dorazepine may grow more slowly.",
        "Dorazepine makes children taller.",
        "The trials found that the side effects were life-threatening.",
        "Dorazepine may improve school attendance (and cures asthma).",
    ]
    [invented] = faults(false[1], checker=checker)
    assert (invented.kind, "taller" in invented.reason) == ("unsupported", True)
    belief = "Rest reduces falls in older people, some say."
    refuted = f"Background\n{belief}\nResults\nRest did not reduce falls."
    assert faults("Rest reduces falls in older people.", refuted, checker)
    assert [each for each in false if faults(each)] == []
    assert [each for each in false + TRUE[:6] if faults(each, checker=checker)] == false


def test_the_rules_alone_say_what_they_did_not_look_for():
    [note] = Checker().check(ParsedSource(REVIEW), TRUE[0]).not_checked
    assert "invented" in note


def test_a_check_can_be_stopped():
    with pytest.raises(CancelledError):
        Checker().check(ParsedSource(REVIEW), TRUE[0], stop=lambda: True)


def test_an_abbreviation_is_spelt_out_and_its_definition_goes():
    text = "Low back pain (LBP) lasts. LBP-related leave and 5-amino acid (5-AA; a salt) rose."
    assert Abbreviations(text).spelt_out(text) == (
        "Low back pain lasts. low back pain-related leave and 5-amino acid (a salt) rose."
    )


def test_a_plural_defines_its_singular_and_chance_letters_define_nothing():
    text = "Nasal masks (NMs) and mumps strains (MMR)"
    assert Abbreviations(text).spelt_out("NM fit, NMs, MMR") == "nasal mask fit, nasal masks, MMR"


PIECES = ["may", "but", "reduce", "pain", "(", ")", "[", "]", ";", ",", "(RR 0.5)", "(AB)", "a b"]
SENTENCES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=15).map(" ".join)


@given(SENTENCES)
def test_the_clauses_are_the_sentence_and_only_asides_are_taken_out(sentence):
    assert "".join(clause.text for clause in clauses(sentence)) == sentence
    assert without_statistics(f"Pain fell (RR 0.5, 95% CI [0.2, 0.9]) {sentence}").startswith(
        "Pain fell" + without_statistics(f" {sentence}")
    )
