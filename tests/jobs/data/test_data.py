"""`lsum read`, `lsum data`, and keeping validation and test data out of training."""

import json
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import write_jsonl

from lsum_core.documents.document import Document
from lsum_core.documents.overlap import DuplicateIndex, Sketch
from lsum_core.errors import UserError
from lsum_jobs.data.corpus import read_corpora
from lsum_jobs.recipes.files import load_recipe
from lsum_jobs.recipes.schema import Recipe


def prose(seed, count=300):
    rng = random.Random(seed)
    return " ".join(f"w{rng.randrange(2000)}" for _ in range(count))


def pair(seed, **others):
    return {"text": prose(seed), "summary": f"Lay {seed}"} | others


def lines(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def reason(first, second):
    (seen := DuplicateIndex()).add(Sketch.of(first), "test")
    return (seen.match(Sketch.of(second)) or (None, None))[1]


@given(st.integers(0, 10**6))
def test_an_edited_copy_and_an_excerpt_match_and_a_shared_opening_does_not(seed):
    words = prose(seed).split()
    original = Document("", " ".join(words))
    edited = [word.upper() + "," if place % 50 else "other" for place, word in enumerate(words)]
    assert reason(original, Document("", " ".join(edited))) == "text"
    assert reason(original, excerpt := Document("", " ".join(words[100:]))) == "text"
    assert reason(excerpt, original) == "text"
    assert reason(original, Document("", f"{' '.join(words[:90])} {prose(seed + 1, 210)}")) is None


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("CD000008", "10.1002/14651858.CD000008.pub2", "review number"),
        ("10.1/AB", "https://doi.org/10.1/ab", "id"),
        ("29768149", "29768149", "id"),
        ("12", "12", None),
        ("row_0", "row_0", None),
        ("CD000008", "CD000009", None),
    ],
)
def test_matching_by_id(first, second, expected):
    pair = (Document(name, prose(n), identifiers=(name,)) for n, name in enumerate((first, second)))
    assert reason(*pair) == expected


def test_read_shows_standard_input_and_imports_neither_pytorch_nor_ray():
    script = (
        "import sys; from lsum_jobs.cli.main import main; main(['read', '-']); "
        "assert not {'torch', 'ray'} & set(sys.modules)"
    )
    text = b"Background\nPain hurts.\nMain results\nIt fell."
    done = subprocess.run(
        [sys.executable, "-c", script], input=text, capture_output=True, check=True
    )
    shown = json.loads(done.stdout)
    assert (shown["id"], shown["title"], shown["summary"]) == ("stdin", "", "")
    assert [(each["heading"], each["text"]) for each in shown["sections"]] == [
        ("Background", "Pain hurts."),
        ("Main results", "It fell."),
    ]


def test_stats(lsum, tiny_bart, tmp_path):
    rows = [{"text": "Cats nap. cats run", "summary": "Cats."}, {"text": "hats " * 200}]
    file = write_jsonl(tmp_path / "a.jsonl", rows)
    found = json.loads(lsum("data", "stats", file, "--model", tiny_bart, "--json").stdout)
    text = [found["text"][key] for key in ("count", "words", "vocabulary", "over_window")]
    assert (found["n"], text, found["summary"]["count"]) == (2, [2, 102, 4, 50], 1)
    assert "Coleman-Liau" in lsum("data", "stats", file, "--model", tiny_bart).stdout


def test_prepare_accounts_for_every_row(lsum, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    rows = [pair(seed, doi="N/A") for seed in range(20)]
    flawed = [pair(3), pair(100), pair(30, summary=""), pair(31, text="Short."), pair(32, id="A1")]
    write_jsonl(raw / "a.jsonl", rows + flawed)
    (raw / "b.pdf").write_text("Not a PDF")
    test = write_jsonl(tmp_path / "test.jsonl", [pair(100), pair(101, id="A1")])
    command = ["data", "prepare", raw, "--test", test, "--text-words", 300, 1000, "--json"]

    refused = lsum(*command, "--out", tmp_path / "out")
    assert refused.returncode == 2 and "b.pdf" in refused.stderr and not (tmp_path / "out").exists()
    done = lsum(*command, "--out", tmp_path / "out", "--skip-bad")
    reasons = ["duplicate by text", "overlaps test by text", "no summary", "text too short"]
    reasons += ["overlaps test by id", "unreadable file"]
    assert json.loads(done.stdout) == {
        "kept": {"train": 17, "validation": 3, "test": 2},
        "dropped": dict.fromkeys(reasons, 1),
    }
    assert [row["reason"] for row in lines(tmp_path / "out/dropped.jsonl")] == reasons
    kept = lines(tmp_path / "out/train.jsonl") + lines(tmp_path / "out/validation.jsonl")
    assert sorted(row["text"] for row in kept) == sorted(row["text"] for row in rows)
    assert "already holds" in lsum(*command, "--out", tmp_path / "out", "--skip-bad").stderr


def test_a_prepared_folder_keeps_its_splits_and_its_papers(lsum, corpora, tmp_path):
    assert lsum("data", "prepare", corpora / "plos", "--out", tmp_path).returncode == 0
    [corpus] = read_corpora(load_recipe("yu-2020", [("data.train", str(tmp_path))])).values()
    assert (corpus.rows, len(corpus.validation), corpus.left_out) == (15, 1, {})


def test_no_stage_trains_on_another_stages_validation_or_test(tmp_path):
    def file(name, rows):
        return str(write_jsonl(tmp_path / f"{name}.jsonl", rows))

    early = [{"text": prose(seed)[200:]} for seed in range(6)]
    first = {"train": file("early", early), "validation": file("own", [pair(50)])}
    last = {
        "train": file("train", [pair(10), pair(50)]),
        "validation": file("validation", [pair(0), pair(1)]),
        "test": file("test", [{"text": prose(2)}]),
    }
    stages = [
        {"name": "first", "objective": "denoise", "data": first},
        {"name": "last", "objective": "summarize", "data": last, "validation": {"rows": 1}},
    ]
    found = read_corpora(Recipe(name="r", model="m", stages=stages))
    assert (found["first"].rows, found["last"].rows) == (3, 1)
    assert found["first"].left_out == {
        "overlapping validation by text": 2,
        "overlapping test by text": 1,
    }


def test_a_run_skips_a_bad_file_only_when_told(lsum, tiny_bart, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", map(pair, range(10)))
    (tmp_path / "b.xml").write_text("<article>")
    command = ["run", "finetune", "--data", tmp_path, "--set", f"model={tiny_bart}", "--dry-run"]
    assert lsum(*command).returncode == 2
    done = lsum(*command, "--set", "data.skip_bad_files=true")
    assert "9 training and 1 validation" in done.stdout and done.stderr.count("b.xml") == 1


def test_cochrane_paragraphs_leak_into_validation_and_test(corpora):
    changes = [("data.train", str(corpora / "cochrane_paragraphs"))]
    recipe = load_recipe("cochrane-cpu", changes)
    [corpus] = read_corpora(recipe.model_copy(update={"stages": recipe.stages[-1:]})).values()
    overlaps = [
        sum(count for reason, count in corpus.left_out.items() if split in reason)
        for split in ("validation", "test")
    ]
    assert overlaps == [7, 15]


def test_the_recipe_of_yu_et_al_leaves_incomplete_papers_out(corpora):
    papers = [("data.train", [str(corpora / "elife/jats"), str(corpora / "elife/val.jsonl")])]
    [corpus] = read_corpora(load_recipe("yu-2020", papers)).values()
    assert corpus.left_out["with no abstract or introduction"] == 101
    assert corpus.rows + len(corpus.validation) == 59
    with pytest.raises(UserError, match="needs an abstract and an introduction"):
        read_corpora(load_recipe("yu-2020", [("data.train", str(corpora / "elife/val.jsonl"))]))
