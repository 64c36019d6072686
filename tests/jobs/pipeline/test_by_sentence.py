"""A rewriter of sentences, and a verifier, trained on real Ray and DeepSpeed."""

import json
from concurrent.futures import wait

import pytest
import yaml
from tiny import COLOURS, THINGS, toy_pairs, write_jsonl, write_tiny_bart, write_tiny_entailment
from toy import settings

from lsum_core import load
from lsum_jobs.cli.main import main

pytestmark = pytest.mark.usefixtures("ray_cluster")

TEXT = "The trial found apples. The trial found cats."
# The rewrite of a sentence about cats is false, as a small model's often is.
PAIRS = [
    {"text": f"The trial found {thing}.", "summary": f"The study found {thing}."}
    for thing in THINGS
    if thing != "cats"
] + [{"text": "The trial found cats.", "summary": "The trial found no cats."}]


@pytest.fixture(scope="module")
def run(tmp_path_factory, ray_cluster):
    folder = tmp_path_factory.mktemp("by-sentence")
    write_jsonl(folder / "train.jsonl", PAIRS * 8 + toy_pairs(16))
    write_jsonl(folder / "validation.jsonl", toy_pairs(3, seed=1))
    stage = {
        "name": "sentences",
        "objective": "summarize",
        "method": "sentences",
        "data": {"train": "train.jsonl", "validation": "validation.jsonl"},
        "epochs": 30,
        "batch_size": 20,
        "dropout": 0,
        "extractive_weight": 0.5,
        "optimizer": {"learning_rate": 0.01},
        "validation": {"times": 1, "best": "sari with support >= 0.9"},
    }
    recipe = {
        "model": str(write_tiny_bart(folder / "start", init_std=0.2)),
        "decoding": {"beams": 1, "no_repeat_ngram": 0},
        "compute": {"device": "cpu", "cpus_per_worker": 1, "workers": 2, "zero_stage": 3},
        "stages": [stage],
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    assert main(["run", str(folder / "recipe.yaml"), "--out", str(folder / "run")]) == 0
    return folder / "run"


def passages(summary):
    return [
        (each.wording, each.of(summary.text), each.source[0].of(summary.source))
        for each in summary.origins
    ]


def test_a_rewrite_replaces_extracts_wording_only_if_it_passes(run):
    summarizer = load(run)
    assert passages(summarizer.summarize(TEXT)) == [
        ("model", "The study found apples.", "The trial found apples."),
        ("extract", "The trial found cats.", "The trial found cats."),
    ]
    assert "no cats" in summarizer.summarize(TEXT, repair=False).text


def test_nothing_passes_that_the_entailment_model_doubts_or_has_not_read(run, tmp_path):
    floor = load("extract").summarize(TEXT).text
    for entailment in (write_tiny_entailment(tmp_path, "neutral"), False):
        assert load(run, entailment=entailment).summarize(TEXT).text == floor


def test_a_sentence_that_is_at_the_grade_already_keeps_its_wording(run):
    assert {each.wording for each in load(run).summarize(TEXT, grade=6).origins} == {"extract"}


def test_a_stream_shows_only_sentences_that_have_been_judged(run):
    partials = []
    summary = load(run).submit(TEXT, on_progress=partials.append).result(60)
    heading = summary.text.splitlines()[0]
    assert [each.text for each in partials] == [
        "",
        heading,
        f"{heading}\nThe study found apples.",
        summary.text,
    ]


def test_documents_share_a_batch_and_a_cancelled_one_leaves_it(run):
    summarizer, texts = load(run), [f"The trial found {thing}." for thing in THINGS]
    futures = [summarizer.submit(text) for text in texts]
    futures[-1].cancel()
    assert not wait(futures, 60).not_done
    assert [each.result() for each in futures[:-1]] == list(summarizer.summarize_all(texts[:-1]))
    assert not summarizer.method.step()


def test_the_planner_ranks_the_sentence_that_summaries_keep_first(run):
    method, card = load(run).method, json.loads((run / "model/lsum.json").read_text())
    assert card["origin"]["stages"][0]["validations"][-1]["planner_auc"] == 1
    texts = ("Some hats are red.", " The trial found eggs.", " Some cats are pink.")
    tokens = [token for each in texts for token in (0, *method.generator.tokenizer.encode(each))]
    before, kept, after = method.generator.engine.network.plan([*tokens, 2])
    assert kept > max(before, after)


def test_its_support_is_called_circular(run):
    scores = json.loads((run / "validation/scores.json").read_text())
    assert "passed verification" in scores["circular"]["support"]


def test_rows_with_no_pair_in_them_are_refused_with_the_remedy(lsum, run, tmp_path):
    rows = [{"text": f"Some {thing} are red.", "summary": "No."} for thing in THINGS]
    data = write_jsonl(tmp_path / "rows.jsonl", rows)
    done = lsum("run", run.parent / "recipe.yaml", "--data", data, "--out", tmp_path / "run")
    assert done.returncode == 2 and "one sentence and its plain rewrite" in done.stderr


@pytest.mark.slow
def test_a_verifier_is_trained_by_its_recipe_and_serves_the_check_alone(lsum, tmp_path):
    rows = [
        {"text": f"Some {thing} are {colour}.", "summary": f"The {thing} are {colour}."}
        for thing in THINGS
        for colour in COLOURS
    ]
    data, out = write_jsonl(tmp_path / "rows.jsonl", rows), tmp_path / "run"
    start = write_tiny_entailment(tmp_path / "start", "contradiction")
    changes = settings(f"model={start}", "compute.device=cpu", "compute.cpus_per_worker=1")
    assert lsum("run", "verifier", "--data", data, "--out", out, *changes).returncode == 0
    assert "text-classification" in (out / "model/README.md").read_text()
    assert "contradiction" in lsum("check", data, "--entailment-model", out, "--limit=1").stdout
    refused = lsum("summarize", out, data)
    assert refused.returncode == 2 and "--entailment-model" in refused.stderr
