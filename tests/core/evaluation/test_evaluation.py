from statistics import fmean

import pytest
from tiny import write_jsonl

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.errors import UserError
from lsum_core.evaluation.baselines import BASELINES, lead, sections
from lsum_core.evaluation.measure import DOCUMENTS_A_PROCESS, evaluation, measure, measure_all
from lsum_core.evaluation.predictions import read_predictions
from lsum_core.evaluation.stored import Evaluation
from lsum_core.metrics.intervals import estimate
from lsum_core.metrics.readability import paper_grades
from lsum_core.metrics.rouge import rouge
from lsum_core.metrics.scores import TITLES, Estimate
from lsum_core.storage import Location

DOCUMENTS = [Document("1", "Long source one.", "Cats run."), Document("2", "Two.", "Dogs sleep.")]


def test_several_processes_give_the_measures_of_one_in_order():
    counts = range(2 * DOCUMENTS_A_PROCESS)
    documents = [Document(str(n), f"We found {n} trials.", "Cats run.") for n in counts]
    summaries = ["We found 7 trials. " + "Cats run. " * n for n in counts]
    assert measure_all(summaries, documents) == list(map(measure, summaries, documents))


def test_an_empty_summary_scores_0_and_has_no_grade():
    metrics = evaluation("half", ["Cats run.", ""], DOCUMENTS).scores.metrics
    assert metrics["rouge1"].mean == 50
    assert metrics["flesch_kincaid"].mean == paper_grades("Cats run.")["flesch_kincaid"]
    scores = evaluation("none", ["", ""], DOCUMENTS).scores
    assert scores.metrics["gunning_fog"] == scores.differences["gunning_fog"] == Estimate()
    assert "| Gunning fog         | -  " in scores.table()


def test_predictions_are_matched_by_id(tmp_path):
    rows = [{"id": 2, "summary": "b"}, {"id": "1", "summary": ""}]
    assert read_predictions(str(write_jsonl(tmp_path / "p.jsonl", rows)), DOCUMENTS) == ["", "b"]
    with pytest.raises(UserError, match="no summary for 1 of 2 documents, such as id '1'"):
        read_predictions(str(write_jsonl(tmp_path / "p.jsonl", rows[:1])), DOCUMENTS)
    with pytest.raises(UserError, match=r"line 3: id '2' is also at .*line 1"):
        read_predictions(str(write_jsonl(tmp_path / "p.jsonl", rows * 2)), DOCUMENTS)


@pytest.fixture(scope="module")
def reviews(corpora):
    return list(read_all([str(corpora / "cochrane/test.jsonl")], Columns(("text", "summary"))))


def test_lead_ends_on_a_whole_sentence_and_keeps_line_breaks():
    line = "One two three four five six.\n"
    assert lead(line * 100) == (line * 59).strip()
    assert lead("Short.") == "Short."


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (
            "Background\nIt hurts.\nSearch methods\nWe looked.\nSelection criteria\nTrials.\n"
            "Main results\nIt fell. A lot.\nParticipants\nAll stayed.",
            "It hurts.\nIt fell. A lot.\nAll stayed.",
        ),
        (
            "AIM: To see. METHODS: We did. Twice. RESULTS: It fell.",
            "AIM: To see. RESULTS: It fell.",
        ),
        ("No headings. None at all.", "No headings. None at all."),
    ],
)
def test_sections_leaves_out_the_methods(text, kept):
    assert sections(text) == kept


def test_the_baselines_figures_on_the_test_reviews(reviews):
    rows = [
        {name: rouge(write(each.text), each.summary) for name, write in BASELINES.items()}
        for each in reviews
    ]
    kinds = ("rouge1", "rouge2", "rougeLsum")
    assert {
        name: [round(fmean(row[name][kind] for row in rows), 1) for kind in kinds]
        for name in BASELINES
    } == {"copy": [46.1, 20.1, 44.1], "lead": [45.2, 17.4, 43.0], "sections": [50.1, 22.3, 47.8]}


def test_a_system_is_compared_with_the_best_baseline_document_by_document(tmp_path):
    documents = [
        Document(
            str(n), f"Methods\nWe looked hard.\nResults\nPain fell{' more' * n}.", "Pain fell."
        )
        for n in range(9)
    ]
    system = evaluation("ours", ["Pain fell."] * 9, documents, {"beams": 2})
    baseline = evaluation("sections", [sections(each.text) for each in documents], documents)
    scores = system.scores
    assert scores.best_baseline == "sections" and "best baseline: sections" in scores.table()
    assert scores.baselines["sections"] == baseline.scores.metrics
    pairs = zip(system.rows, baseline.rows, strict=True)
    gains = [ours.measures["rouge1"] - theirs.measures["rouge1"] for ours, theirs in pairs]
    assert scores.differences["rouge1"] == estimate(gains)
    assert r"| a\|b \<i\> " in scores.table("a|b <i>")
    assert scores.differences["rouge1"].low > 0 and scores.metrics.keys() == TITLES.keys()
    assert (scores.source["words"].mean, scores.reference["words"].mean) == (11, 2)
    assert scores.libraries["textstat"] == "0.6.2" and scores.settings["beams"] == 2

    system.save(Location.of(tmp_path))
    assert Evaluation.read(Location.of(tmp_path)) == system
