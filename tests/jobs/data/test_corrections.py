"""Corrections, junk and lasting splits, which `data prepare` and a run treat alike."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import write_jsonl

from lsum_core.documents.document import Document
from lsum_core.documents.overlap import Sketch
from lsum_core.models.trained_on import TrainedOn
from lsum_jobs.data.corpus import as_begun, read_corpora
from lsum_jobs.data.junk import junk
from lsum_jobs.data.splits import SPLITS, by_position
from lsum_jobs.recipes.files import load_recipe


def pair(seed, **others):
    rng = random.Random(seed)
    words = [f"w{rng.randrange(5000)}" for _ in range(200)]
    return {"id": seed, "text": " ".join(words), "summary": " ".join(words[::8])} | others


def mended(row):
    return row | {"text": row["text"].replace(" ", " typo ", 1)}


def recipe_of(*files, **data):
    changes = {"train": list(map(str, files)), **data}
    return load_recipe("finetune", [(f"data.{key}", value) for key, value in changes.items()])


def corpus_of(*files, **data):
    return read_corpora(recipe_of(*files, **data))["finetune"]


def prepared(lsum, out, *arguments):
    done = lsum("data", "prepare", *arguments, "--out", out)
    assert done.returncode == 0, done.stderr
    files = {split: (out / f"{split}.jsonl").read_text().splitlines() for split in SPLITS}
    return {split: list(map(json.loads, lines)) for split, lines in files.items()}, done.stderr


@pytest.fixture(params=["prepare", "run"])
def used(request, lsum, tmp_path):
    """Returns the summaries that are used, in any split, and what is said of junk."""

    def by_prepare(*files):
        splits, said = prepared(lsum, tmp_path / "splits", *files)
        return sorted(row["summary"] for rows in splits.values() for row in rows), said

    def by_run(*files):
        corpus = corpus_of(*files)
        documents = [*corpus.documents(), *corpus.validation]
        return sorted(each.summary for each in documents), " ".join(corpus.junk)

    return by_prepare if request.param == "prepare" else by_run


def test_a_corrected_row_replaces_its_original(used, tmp_path):
    rows = [pair(seed) for seed in range(30)]
    rows[3]["id"] = "10.1/three"
    corrections = [
        rows[0] | {"id": "other", "summary": "By its text."},
        mended(rows[1]) | {"summary": "By its number and a text that is nearly the same."},
        mended(rows[5]) | {"id": None, "summary": "By a text that is nearly the same."},
        pair(99, id="10.1/three", summary="By its DOI."),
        pair(98, id=4, summary="Another file's fourth row, and no correction."),
    ]
    appended = rows[2] | {"summary": "Further down in the same file."}
    old = write_jsonl(tmp_path / "old.jsonl", [*rows, appended])
    summaries, _ = used(old, write_jsonl(tmp_path / "new.jsonl", corrections))
    assert summaries == sorted(
        row["summary"] for row in [rows[4], *rows[6:], appended, *corrections]
    )


def test_an_editors_version_wins_whatever_the_order(used, tmp_path):
    rows = [pair(seed) for seed in range(12)]
    sheet = [row | {"summary": "A draft.", "edited summary": None} for row in rows[:3]]
    sheet[0]["edited summary"], sheet[1]["edited summary"] = "The editor's.", "TBC"
    files = write_jsonl(tmp_path / "a.jsonl", sheet), write_jsonl(tmp_path / "b.jsonl", rows)
    assert used(*files)[0] == sorted(["The editor's.", *(row["summary"] for row in rows[1:])])


def test_an_edit_outlasts_a_later_export_and_an_approved_draft_is_never_a_reference(lsum, tmp_path):
    old = write_jsonl(tmp_path / "old.jsonl", map(pair, range(12)))
    sheet = [
        pair(seed, summary=f"Draft {seed}") | {"review status": "Approved"} for seed in range(60)
    ]
    sheet[0] |= {"edited summary": "The editor's."}
    sheet[59] |= {"edited summary": "Half done.", "review status": "Rejected"}
    _, said = prepared(lsum, tmp_path / "1", old, write_jsonl(tmp_path / "sheet.jsonl", sheet))
    assert "58 document(s): The summary is a draft that no editor changed" in said
    splits, _ = prepared(lsum, tmp_path / "2", tmp_path / "1", old)
    found = {int(row["id"]): (row["summary"], split) for split in SPLITS for row in splits[split]}
    assert [found[seed][0] for seed in (0, 1)] == ["The editor's.", pair(1)["summary"]]
    assert [found[seed] for seed in range(12, len(found))] == [
        (f"Draft {seed}", "train") for seed in range(12, 59)
    ]


def test_junk_is_named_and_left_out(used, tmp_path):
    rows = [pair(seed) for seed in range(12)]
    bad = [pair(20, summary="tbc."), pair(21, summary=rows[5]["summary"])]
    bad.append(pair(22, summary=pair(22)["text"]))
    summaries, said = used(write_jsonl(tmp_path / "a.jsonl", [*bad, *rows]))
    assert summaries == sorted(row["summary"] for row in rows)
    for kind, line in (("placeholder", 1), ("another row's summary", 2), ("as its summary", 3)):
        assert f"{kind} are left out: {tmp_path}/a.jsonl, line {line}." in said


def test_a_pasted_summary_stays_with_the_text_that_it_fits(tmp_path):
    rows = [pair(21, summary=pair(5)["summary"]), *map(pair, range(12))]
    corpus = corpus_of(write_jsonl(tmp_path / "a.jsonl", rows))
    assert {each.id for each in (*corpus.documents(), *corpus.validation)} == set(
        map(str, range(12))
    )


@pytest.mark.parametrize(
    "text", ["TBC", "[to be written]", "???", "-", "See above", "No change", "Lorem ipsum dolor"]
)
def test_placeholders(text):
    assert junk(Document("", "Pain fell.", text))


@pytest.mark.parametrize(
    "text", ["No change in pain.", "None died.", "To be safe, ask.", "\u75db\u307f"]
)
def test_short_summaries_that_are_no_placeholders(text):
    assert not junk(Document("", "Pain fell.", text))


@given(st.lists(st.floats(0, 0.999), max_size=30), st.lists(st.floats(0, 0.999), max_size=30))
def test_no_split_changes_as_others_come(first, later):
    shares, first = {"validation": 0.1, "test": 0.2}, [0.05, 0.5, 0.9, *first]
    before, after = (by_position(x, shares, [None] * len(x)) for x in (first, first + later))
    assert after[: len(first)] == before


def test_a_document_keeps_its_split_through_growth_and_correction(lsum, tmp_path):
    def homes(splits):
        return {row["id"]: split for split, rows in splits.items() for row in rows}

    old = write_jsonl(tmp_path / "old.jsonl", map(pair, range(60)))
    rows = [mended(pair(seed)) | {"summary": f"New {seed}"} for seed in range(60)]
    new = write_jsonl(tmp_path / "new.jsonl", [*map(pair, range(60, 150)), *rows])
    before = homes(prepared(lsum, tmp_path / "1", old)[0])
    for name, start in (("2", old), ("3", tmp_path / "1")):
        splits, _ = prepared(lsum, tmp_path / name, start, new)
        assert before.items() < homes(splits).items() and len(homes(splits)) == 150
        assert all(x["summary"].startswith("New") for x in splits["test"] if x["id"] in before)

    first, grown = corpus_of(old), corpus_of(old, new)
    assert {x.id for x in first.documents()} < {x.id for x in grown.documents()}
    assert {x.id for x in first.validation} <= {x.id for x in grown.validation}

    changes = [("data.train", [str(tmp_path / "1"), str(new)]), ("evaluation.test_rows", 99)]
    [corpus] = read_corpora(load_recipe("finetune", changes)).values()
    for split in ("validation", "test"):
        expected = {name: f"New {name}" for name in before if before[name] == split}
        assert {each.id: each.summary for each in getattr(corpus, split)} == expected
    assert corpus.rows == 150 - len(corpus.validation) - len(corpus.test)


def test_a_run_that_began_on_uncleaned_rows_goes_on_with_them(tmp_path, caplog):
    rows = [*map(pair, range(20)), pair(3, summary="Again."), pair(30, summary="TBC")]
    recipe = recipe_of(file := write_jsonl(tmp_path / "a.jsonl", rows))
    stored, corpora = corpus_of(file, clean=False), read_corpora(recipe)
    assert stored.digest != corpora["finetune"].digest
    assert as_begun(recipe, corpora, {"finetune": "other data"}, None) is corpora
    resumed = as_begun(recipe, corpora, {"finetune": stored.digest}, None)["finetune"]
    assert (resumed.digest, resumed.files) == (stored.digest, stored.files)
    assert "goes on so (finetune)" in caplog.text


def test_a_record_of_training_knows_its_rows_again_and_no_others(tmp_path):
    def document(row, *identifiers):
        return Document(str(row["id"]), row["text"], identifiers=identifiers)

    trained = [
        document(pair(0), "CD000008.pub2"),
        *(document(pair(n), str(n)) for n in range(1, 40)),
    ]
    TrainedOn.of(*(Sketch.of(each).hashes for each in trained)).write(tmp_path)
    seen = [document(pair(99), "CD000008.pub3"), *(document(mended(pair(n))) for n in range(1, 9))]
    unseen = [document(pair(n), "7") for n in range(100, 300)]
    assert TrainedOn.read(tmp_path).among([*unseen, *seen]) == [each.id for each in seen]
