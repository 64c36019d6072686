import json
from statistics import fmean

import pytest
from tiny import write_jsonl

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.errors import UserError
from lsum_core.evaluation.measure import estimate, score
from lsum_core.evaluation.predictions import read_predictions
from lsum_core.evaluation.readability import grades
from lsum_core.evaluation.rouge import rouge

DOCUMENTS = [Document("1", "Long source one.", "Cats run."), Document("2", "Two.", "Dogs sleep.")]


def test_rouge_is_stemmed_and_lsum_ignores_the_order_of_sentences():
    scores = rouge("Dogs slept badly. The cats running.", "The cat runs. Dogs slept well.")
    expected = {"rouge1": 500 / 6, "rouge2": 60, "rougeL": 50, "rougeLsum": 500 / 6}
    assert scores == pytest.approx(expected)


def test_white_space_does_not_move_a_grade():
    text = "The trial found less pain. \nMost people slept well.  They went home early."
    assert grades(text) == grades(" ".join(text.split())) != {}


def test_an_empty_summary_scores_0_and_has_no_grade():
    metrics = score(["Cats run.", ""], DOCUMENTS).metrics
    assert metrics["rouge1"].mean == 50
    assert metrics["flesch_kincaid"].mean == grades("Cats run.")["flesch_kincaid"]
    assert json.loads(score(["", ""], DOCUMENTS).model_dump_json())["metrics"]["gunning_fog"] == {
        "mean": None,
        "low": None,
        "high": None,
    }


def test_the_interval_is_seeded_and_near_the_normal_one():
    interval = estimate([0, 1] * 200)
    assert interval == estimate([0, 1] * 200)
    assert (interval.low, interval.high) == pytest.approx((0.451, 0.549), abs=0.005)


def test_predictions_are_matched_by_id(tmp_path):
    rows = [{"id": 2, "summary": "b"}, {"id": "1", "summary": ""}]
    assert read_predictions(str(write_jsonl(tmp_path / "p.jsonl", rows)), DOCUMENTS) == ["", "b"]
    with pytest.raises(UserError, match="no summary for 1 of 2 documents, such as id '1'"):
        read_predictions(str(write_jsonl(tmp_path / "p.jsonl", rows[:1])), DOCUMENTS)
    with pytest.raises(UserError, match=r"line 3: id '2' is also at .*line 1"):
        read_predictions(str(write_jsonl(tmp_path / "p.jsonl", rows * 2)), DOCUMENTS)


def test_the_abstracts_grades_are_near_those_of_guo_et_al(corpora):
    documents = read_all([str(corpora / "cochrane/test.jsonl")], Columns())
    rows = [grades(document.text) for document in documents]
    means = [fmean(row[name] for row in rows) for name in rows[0]]
    assert means == pytest.approx([14.70, 14.57, 15.39], abs=0.5)
