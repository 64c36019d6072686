"""What the first release stored opens whole.

`make.py` made `format-1` with commit ebda354, and `expected.json` is what that commit then did with
the same files. If a test here fails, mend the code, and leave the stored files as they are.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from packing import unpack

import lsum_jobs

STORED = Path(__file__).with_name("format-1")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(STORED / "files", tmp_path))
    return tmp_path


def read_json(file):
    return json.loads(file.read_text())


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


def printed(done, folder):
    assert done.returncode == 0, done.stderr
    return done.stdout.replace(str(folder), "").splitlines()


def unpadded(lines):
    """Return the words of each line, without the padding and the rules of tables."""
    return [line.split() for line in lines if line.strip("|- ")]


def states(done):
    """Return what a dry run says of each stage, and of the output."""
    assert done.returncode == 0, done.stderr
    return [line.partition("; ")[2] for line in done.stdout.splitlines() if "; " in line]


def test_a_finished_run_has_nothing_to_do(lsum, folder):
    before, command = contents(folder), ["run", "recipe.yaml", "--out", "finished"]
    # A stage is found only under the fingerprint that it was stored with.
    dry = lsum(*command, "--dry-run")
    assert states(dry) == ["finished"] * 3 and dry.stdout.splitlines()[-1].startswith("Output: ")
    assert unpadded(printed(lsum(*command), folder)) == unpadded(EXPECTED["run"])
    assert contents(folder) == before


def test_a_changed_recipe_is_compared_with_the_stored_one(lsum, folder):
    done = lsum("run", "recipe.yaml", "--out", "finished", "--dry-run", "--set", "batch_size=2")
    assert states(done) == ["finished", "to do", "to do"]
    [stage] = (folder / "finished/stages").glob("lay-*")
    assert "batch_size was 4 and is now 2." in done.stdout and stage.name in done.stdout


def test_an_interrupted_run_resumes_from_its_checkpoint_and_cache(lsum, ray_cluster, folder):
    run, command = folder / "interrupted", ["run", "recipe.yaml", "--out", "interrupted"]
    cache = {file: file.stat().st_mtime_ns for file in (run / "cache").rglob("*")}
    assert states(lsum(*command, "--dry-run")) == ["finished", "resumes after step 2", "to do"]
    with ThreadPoolExecutor() as pool:
        result = pool.submit(lsum_jobs.run, "recipe.yaml", out="interrupted").result()
    assert result.model == str(run / "model") and result.scores.n == 3

    card = read_json(run / "model/lsum.json")
    assert card["name"] == read_json(folder / "finished/model/lsum.json")["name"]
    # The last loss follows from the checkpoint's weights and moments, and from the cache's rows.
    validations = card["origin"]["stages"][-1]["validations"]
    for validation, expected in zip(validations, EXPECTED["resumed"], strict=True):
        assert {key: validation[key] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert {file: file.stat().st_mtime_ns for file in (run / "cache").rglob("*")} == cache
    assert states(lsum(*command, "--dry-run")) == ["finished"] * 3


def test_clean_keeps_what_an_interrupted_run_resumes_from(lsum, folder):
    before = contents(folder / "interrupted")
    assert "kept for work that is not finished" in lsum("clean", folder, "--yes").stdout
    assert contents(folder / "interrupted") == before
    assert not list(folder.glob("[fs]*/**/weights.safetensors"))
    assert lsum("clean", "interrupted", "--yes", "--unfinished").returncode == 0
    assert states(lsum("run", "recipe.yaml", "--out", "interrupted", "--dry-run")) == ["to do"] * 3


def test_a_search_keeps_its_trials_and_its_winner(lsum, ray_cluster, folder):
    search, command = folder / "search", ["tune", "recipe.yaml", "--out", "search"]
    assert "Trials: 2 of 3 have ended" in lsum(*command, "--trials", 3, "--dry-run").stdout
    before = contents(search)
    now, then = unpadded(printed(lsum(*command), folder)), unpadded(EXPECTED["tune"])
    # The table has gained a column, and the verdict has other words.
    then[1][then[1].index("4")] = "2"  # The first release gave the last step, and not the score's.
    assert [row[: len(old)] for row, old in zip(now, then[:3], strict=False)] == then[:3]
    assert now[now.index(then[4]) :] == then[4:]
    after = contents(search)
    for name in ("report.html", "run.json"):  # Every search writes these again.
        del before[search / name], after[search / name]
    assert after == before


@pytest.mark.parametrize("options", EXPECTED["summaries"])
def test_a_model_folder_writes_the_same_summaries(lsum, folder, options):
    flags = ["--json", "--precision=fp32", "--no-repair", *options.split()]
    lines = printed(lsum("summarize", "finished/model", "validation.jsonl", *flags), folder)
    summaries, expected = (
        [json.loads(line)["summary"] for line in lines],
        EXPECTED["summaries"][options],
    )
    # That release forbade a model to end before 90% of its words, and let it run to 115%.
    if options in ("--grade=16", "--words=20"):
        assert all(summaries) and all(map(str.startswith, expected, summaries))
    else:
        assert summaries == expected


def test_a_model_folder_gets_the_repair(lsum, folder):
    lines = printed(lsum("summarize", "finished/model", "validation.jsonl", "--json"), folder)
    for reply in map(json.loads, lines):
        assert reply["fell_back"] and reply["source"] in reply["summary"]


def test_a_report_shows_the_stored_scores_and_curves(lsum, folder):
    def stored_rows(table):
        cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table)
        return [row for row in cells if row and row[0].startswith(("short", "stored"))]

    table = printed(lsum("report", "evaluation", "finished", "search", "--out", "report"), folder)
    assert len(stored_rows(table)) == 3 and stored_rows(table) == stored_rows(EXPECTED["report"])
    page = (folder / "report/index.html").read_text()
    for line in (folder / "evaluation/summaries.jsonl").read_text().splitlines():
        assert json.loads(line)["id"] in page
    # The run and the search's winner each have their curves.
    assert page.count("Stage domain: abstractive loss") == 2
    assert page.count("Stage lay: abstractive loss") == 2


def test_a_report_shows_later_measures_as_absent(lsum, folder):
    printed(lsum("evaluate", "validation.jsonl", "--baseline", "lead", "--out", "new"), folder)
    table = printed(lsum("report", "finished", "new", "--out", "report"), folder)
    truth, papers = (line.split() for line in table if line.startswith("| stored"))
    assert (truth.count("-"), papers.count("-")) == (6, 0)
    assert any(line.startswith("stored: An earlier release") for line in table)
    assert "unsupported_numbers misplaced_numbers" in (folder / "report/table.csv").read_text()


def test_a_rating_key_unblinds_its_sheets(lsum, folder):
    [line] = printed(lsum("rate", "results", "study", "--json", "--synthetic"), folder)
    results = json.loads(line)
    assert {key: results[key] for key in EXPECTED["ratings"]} == EXPECTED["ratings"]
