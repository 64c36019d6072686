"""`lsum evaluate`, in one process and on a cluster."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from tiny import toy_pairs, without_repair, write_jsonl, write_tiny_bart

import lsum_core
from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.evaluation.settings import NO_MODELS, ScoringSettings
from lsum_core.evaluation.stored import Evaluation
from lsum_core.models.folder import open_model
from lsum_core.storage import Location
from lsum_jobs.cli.main import main
from lsum_jobs.cluster.workers import Workers
from lsum_jobs.evaluation import generate
from lsum_jobs.evaluation.generate import evaluate_model
from lsum_jobs.evaluation.setup import ModelSetup

QUICK = ("--max-tokens", 5, "--precision", "fp32")
SLOW = ("--min-tokens", 60, "--max-tokens", 60, "--max-batch", 1, "--precision", "fp32")
RULES_ALONE = ("--no-entailment", "--no-bertscore")
SLOW += RULES_ALONE
DOCUMENTS = [Document(row["id"], row["text"], row["summary"]) for row in toy_pairs(3)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its weights are large enough that a summary depends on its text."""
    return without_repair(write_tiny_bart(tmp_path_factory.mktemp("lively"), init_std=1.0))


@pytest.fixture
def pairs(tmp_path):
    return write_jsonl(tmp_path / "pairs.jsonl", toy_pairs(24))


@pytest.fixture
def no_cluster(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


def stored(folder):
    return Evaluation.read(Location.of(folder))


def command(*arguments):
    return [sys.executable, "-m", "lsum_jobs", "evaluate", *map(str, arguments)]


def interrupt(arguments, folder, how, **options):
    """Stop the command once it has kept two summaries, and return the files of all it kept."""
    with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL, **options) as process:
        while len(list(folder.glob("**/unfinished/*.json"))) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(how)
    return list(folder.glob("**/unfinished/*.json"))


def mark(file):
    """Only an evaluation that reads this file can have this summary."""
    file.write_text(json.dumps(json.loads(file.read_text()) | {"summary": "Kept."}))


def test_a_model_scores_as_its_predictions_do(lsum, no_cluster, model, pairs, tmp_path):
    (tmp_path / "p.jsonl").write_text(lsum("summarize", model, pairs, "--json", *QUICK).stdout)
    scores, again, copy = (
        json.loads(lsum("evaluate", pairs, *system, "--limit", 9, "--json", *QUICK).stdout)
        for system in (
            ("--model", model, "--out", tmp_path / "out"),
            ("--predictions", tmp_path / "p.jsonl"),
            ("--baseline", "copy"),
        )
    )
    assert scores["metrics"] == again["metrics"] and scores["n"] == 9
    assert scores["baselines"]["copy"] == copy["metrics"]
    assert copy["metrics"]["rouge1"]["mean"] == pytest.approx(38.0952)
    assert scores["settings"]["decoding"]["max_tokens"] == 5 and "torch" in scores["libraries"]
    assert stored(tmp_path / "out").scores.model_dump() == scores


def test_dots_are_degenerate_and_the_output_says_what_was_not_looked_at(lsum, pairs, tmp_path):
    dots = write_jsonl(tmp_path / "dots.jsonl", [row | {"summary": "...."} for row in toy_pairs(2)])
    arguments = ("evaluate", pairs, "--predictions", dots, "--limit", 2, *RULES_ALONE)
    scores, table = json.loads(lsum(*arguments, "--json").stdout), lsum(*arguments).stdout
    assert scores["degenerate"] and "This system is degenerate" in table
    assert len(scores["not_checked"]) == 2 and all(note in table for note in scores["not_checked"])


def test_a_limit_in_words_holds_for_a_baseline_too(lsum, pairs, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.DS_Store").touch()
    lsum("evaluate", pairs, "--baseline", "copy", "--max-words", 9, "--out", tmp_path / "out")
    assert stored(tmp_path / "out").scores.metrics["words"].mean == 8


def test_a_cluster_gives_what_one_process_does(
    lsum, ray_cluster, model, pairs, tmp_path, monkeypatch
):
    spread = lsum("evaluate", pairs, "--model", model, *QUICK, "--out", tmp_path / "spread")
    monkeypatch.delenv("RAY_ADDRESS")
    alone = lsum("evaluate", pairs, "--model", model, *QUICK, "--out", tmp_path / "alone")
    assert spread.stdout == alone.stdout and "best baseline" in alone.stdout
    assert stored(tmp_path / "spread") == stored(tmp_path / "alone")
    assert stored(tmp_path / "spread").scores.metrics["bertscore"].mean
    assert len({row.summary for row in stored(tmp_path / "alone").rows}) > 10


def test_a_model_that_workers_lack_is_one_message(ray_cluster, model, tmp_path):
    folder = replace(open_model(str(model)), uri=str(tmp_path / "elsewhere"))
    with pytest.raises(UserError, match=r"^A worker's node cannot open .* every node has"):
        evaluate_model(folder, DOCUMENTS, Location.of(tmp_path), workers=Workers(1, 1, False))


def test_too_many_workers_is_one_message(lsum, ray_cluster, model, pairs, tmp_path):
    done = lsum("evaluate", pairs, "--model", model, "--workers", 99, "--out", tmp_path / "out")
    assert done.returncode == 2 and "needs 99 worker(s)" in done.stderr
    assert "change --workers" in done.stderr


@pytest.mark.slow
def test_an_evaluation_stopped_on_a_cluster_resumes_unless_something_changed(
    lsum, ray_cluster, model, tiny_bart, pairs, tmp_path, monkeypatch
):
    out = tmp_path / "out"
    arguments = (pairs, "--model", model, *SLOW)
    files = interrupt((*arguments, "--workers", 1, "--out", out), out, signal.SIGTERM)
    assert len(files) < 24 and not stored(out)
    for file in files:
        mark(file)
    monkeypatch.delenv("RAY_ADDRESS")

    def kept_by(*arguments):
        shutil.copytree(out, tmp_path / "copy")
        assert lsum("evaluate", *arguments, "--out", tmp_path / "copy").returncode == 0
        summaries = [row.summary for row in stored(tmp_path / "copy").rows]
        # What this evaluation had no use for stays, for the one that was interrupted.
        used_all = summaries.count("Kept.") == len(files) - 1
        assert (tmp_path / "copy/unfinished").exists() != used_all
        shutil.rmtree(tmp_path / "copy")
        return summaries.count("Kept.")

    arguments += ("--max-batch", 24)
    files[0].write_text("")
    assert kept_by(*arguments) == len(files) - 1
    edited = [row | {"text": row["text"] + " Really."} for row in toy_pairs(24)]
    assert kept_by(write_jsonl(tmp_path / "edited.jsonl", edited), *arguments[1:]) == 0
    for change in (("--beams", 2), ("--overflow", "truncate"), ("--model", tiny_bart)):
        assert kept_by(*arguments, *change) == 0


@pytest.mark.slow
def test_a_killed_evaluation_resumes_from_the_cache(lsum, no_cluster, model, pairs, tmp_path):
    cache = tmp_path / "cache"
    environment = os.environ | {"HF_ASSETS_CACHE": str(cache)}
    arguments = (pairs, "--model", model, *SLOW, "--json")
    files = interrupt(arguments, cache, signal.SIGKILL, env=environment)

    arguments += ("--max-batch", 24)
    resumed = subprocess.run(command(*arguments), env=environment, capture_output=True, text=True)
    assert len(files) < 24 and f"{len(files)} summaries are kept" in resumed.stderr
    assert resumed.stdout == lsum("evaluate", *arguments, "--out", tmp_path / "whole").stdout
    assert not list(cache.glob("lsum/evaluations/*"))


def is_evaluated(folder, documents, out, models=NO_MODELS):
    return generate.is_evaluated(documents, out, models, ModelSetup.of(folder, models.entailment))


def test_a_finished_evaluation_is_not_made_again(no_cluster, model, tiny_bart, tmp_path):
    folder, out = open_model(str(model)), Location.of(tmp_path)
    assert not is_evaluated(folder, DOCUMENTS, out)
    first = evaluate_model(folder, DOCUMENTS, out)
    written = (tmp_path / "manifest.json").stat().st_mtime_ns
    assert is_evaluated(folder, DOCUMENTS, out) and evaluate_model(folder, DOCUMENTS, out) == first
    assert (tmp_path / "manifest.json").stat().st_mtime_ns == written

    evaluate_model(folder, DOCUMENTS, out, name="renamed")
    assert stored(tmp_path) == replace(first, name="renamed")
    assert not is_evaluated(folder, DOCUMENTS, out, ScoringSettings().models())
    assert not is_evaluated(open_model(str(tiny_bart)), DOCUMENTS, out)
    assert not is_evaluated(folder, [replace(each, summary="New.") for each in DOCUMENTS], out)


def test_an_evaluation_is_made_again_once_the_code_has_changed(no_cluster, model, pairs, tmp_path):
    later = shutil.copytree(Path(lsum_core.__file__).parent, tmp_path / "later/lsum_core")
    with (later / "evaluation/rouge.py").open("a") as file:
        file.write("# A later release.\n")
    out = tmp_path / "out"
    arguments = (pairs, "--model", model, "--limit", 2, *QUICK, *RULES_ALONE, "--out", out)
    assert main(["evaluate", *map(str, arguments)]) == 0
    first = stored(out)
    subprocess.run(command(*arguments), cwd=later.parent, check=True)  # It imports that copy.
    again = stored(out)
    assert again.rows == first.rows
    assert again.scores.settings["fingerprint"] != first.scores.settings["fingerprint"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="its GPU can be used")
@pytest.mark.parametrize("line", ["summarize MODEL DATA", "evaluate DATA --model MODEL"])
def test_a_gpu_that_cannot_be_used_is_refused_with_the_cause(lsum, no_cluster, model, pairs, line):
    words = [{"MODEL": model, "DATA": pairs}.get(word, word) for word in line.split()]
    done = lsum(*words, "--device", "gpu")
    assert done.returncode == 2 and "A GPU was asked for, and none can be used" in done.stderr
    assert lsum(*words, "--device", "cpu", *QUICK).returncode == 0


@pytest.mark.parametrize("name", ["notes.txt", "summaries.jsonl", "manifest.json", "unfinished"])
def test_out_never_replaces_a_users_file(lsum, pairs, tmp_path, name):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text("[]")
    done = lsum("evaluate", pairs, "--baseline", "lead", "--out", out)
    assert done.returncode == 2 and f"holds {name}, which is not an evaluation's" in done.stderr
    assert {file.name: file.read_text() for file in out.iterdir()} == {name: "[]"}


def test_out_replaces_an_evaluation(lsum, pairs, tmp_path):
    for system in ("lead", "oracle"):
        lsum("evaluate", pairs, "--baseline", system, "--out", tmp_path / "out")
        assert stored(tmp_path / "out").name == system
    assert all(row.summary == row.reference[7:] for row in stored(tmp_path / "out").rows)


def test_repeated_ids_are_refused(lsum, tmp_path):
    data = write_jsonl(tmp_path / "twice.jsonl", toy_pairs(2) * 2)
    done = lsum("evaluate", data, "--baseline", "copy")
    assert done.returncode == 2 and "line 3: id 'toy-0-0' is also at" in done.stderr
