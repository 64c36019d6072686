"""The commands that start no Ray."""

import json
import subprocess
import sys

import pytest
from tiny import toy_pairs, write_jsonl
from toy import write_toy_recipe


@pytest.fixture
def pairs(tmp_path):
    return write_jsonl(tmp_path / "pairs.jsonl", toy_pairs(30))


def test_commands_that_need_no_model_import_neither_pytorch_nor_ray(tiny_bart, pairs):
    commands = [
        ["evaluate", str(pairs), "--baseline", "oracle", "--no-entailment", "--no-bertscore"],
        ["evaluate", str(pairs), "--predictions", str(pairs), "--no-entailment", "--no-bertscore"],
        ["run", "demo", "--dry-run", "--set", f"model={tiny_bart}"],
    ]
    program = (
        f"import sys; from lsum_jobs.cli.main import main; assert not any(map(main, {commands}));"
        "assert not {'torch', 'ray'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_a_dry_run_prints_the_stages_and_writes_nothing(lsum, tiny_bart, pairs, tmp_path):
    out = tmp_path / "out"
    done = lsum(
        "run", "finetune", "--data", pairs, "--set", f"model={tiny_bart}", "--out", out, "--dry-run"
    )
    assert done.returncode == 0 and not out.exists()
    assert "summarize, 24 steps of 4; to do\n  29 training and 1 validation rows" in done.stdout


def test_a_dry_run_lists_everything_that_is_missing(lsum, monkeypatch, tmp_path):
    monkeypatch.delenv("LSUM_CORPORA", raising=False)
    done = lsum("run", "guo-2021", "--set", f"model={tmp_path}/none", "--dry-run")
    assert done.returncode == 2 and done.stdout.count("Stage ") == 3
    assert "No such model" in done.stderr and done.stderr.count("Set LSUM_CORPORA") == 3


def test_cochrane_cpu_finds_the_real_corpora(lsum, corpora, tiny_bart):
    done = lsum("run", "cochrane-cpu", "--set", f"model={tiny_bart}", "--dry-run")
    assert "5,186 training and 64 validation rows" in done.stdout


def test_summarize_prints_a_json_line_a_document(lsum, tiny_bart, tmp_path):
    (tmp_path / "a.csv").write_text("ID;Abstract\n007;Some cats are red.\n")
    (tmp_path / "b.txt").write_text("Some hats are pink. " * 50)
    lengths = ["--min-tokens", 3, "--max-tokens", 3, "--no-repair"]
    done = lsum("summarize", tiny_bart, tmp_path / "a.csv", tmp_path / "b.txt", "--json", *lengths)
    replies = list(map(json.loads, done.stdout.splitlines()))
    assert [(each["id"], each["input_truncated"]) for each in replies] == [
        ("007", False),
        ("b", True),
    ]
    plain = lsum("summarize", tiny_bart, tmp_path / "b.txt", *lengths)
    assert plain.stdout == replies[1]["summary"] + "\n"
    assert "32 sentence(s) did not fit" in plain.stderr and "cut at its limit" in plain.stderr
    repaired = lsum("summarize", tiny_bart, tmp_path / "a.csv")
    assert "Some cats are red." in repaired.stdout and "summary is extract's" in repaired.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run demoo", "No such recipe: demoo"),
        ("run finetune", "Give your pairs with --data"),
        ("run finetune --data {folder}/none.csv", "No such file"),
        ("run finetune --data {pairs} --summary-column lay", "no column is called 'lay'"),
        ("run demo --set model={folder}/none", "No such model"),
        ("run {recipe} --out http://[x", "neither a path nor a URI"),
        ("run {recipe} --out {folder}/runtime_resources/working_dir_files/a", "Ray deletes"),
        ("run {recipe} --out {pairs}", "is a file"),
        ("run {recipe} --out {folder}", "model would be overwritten"),
        ("tune {recipe} --set search.space.dropuot=[0]", "Did you mean 'dropout'"),
        ("summarize {model} {folder}/empty.txt", "empty.txt: the text is empty"),
        ("summarize {model} {folder}/model", "has no file that ends in .csv"),
        ("evaluate {pairs} --model {model} --beams 99", "beams: Input should be less"),
    ],
)
def test_a_mistake_gets_one_message(lsum, tiny_bart, pairs, tmp_path, command, message):
    (tmp_path / "empty.txt").write_text(" \n")
    (tmp_path / "model").mkdir()
    recipe = write_toy_recipe(tmp_path, tiny_bart)
    done = lsum(
        *command.format(folder=tmp_path, pairs=pairs, model=tiny_bart, recipe=recipe).split()
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and done.stderr.count("\n") == 1
