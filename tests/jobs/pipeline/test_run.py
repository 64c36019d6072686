"""`lsum run` on real Ray Data, Ray Train and DeepSpeed."""

import json
import os
import shutil
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from huggingface_hub import ModelCard
from processes import alive, beyond_loopback, family, listeners
from tiny import toy_pairs, write_jsonl
from toy import VALIDATION_ROWS, Command, assert_same_model, settings, wait_until, write_toy_recipe
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from lsum_core.models.bart.model import load_for_training
from lsum_core.models.folder import open_model
from lsum_core.objectives.seq2seq import Summarize
from lsum_core.storage import Location
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import encode_source
from lsum_core.training.dataset import open_dataset
from lsum_core.training.points import read_points
from lsum_jobs.cli.main import main
from lsum_jobs.cluster.workers import Workers, choose_workers
from lsum_jobs.data.cache import build_cache, is_light
from lsum_jobs.data.corpus import read_corpora
from lsum_jobs.recipes.schema import Compute, Recipe, Stage
from lsum_serve.capacity import Capacity

pytestmark = pytest.mark.usefixtures("ray_cluster")

TWO_WORKERS = settings("compute.workers=2", "compute.zero_stage=2")


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return write_toy_recipe(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="module")
def trained(recipe, ray_cluster):
    assert main(["run", str(recipe), "--out", str(recipe.parent / "run"), *TWO_WORKERS]) == 0
    return recipe.parent / "run"


def test_a_tiny_model_learns_the_toy_task(trained, lsum, tmp_path):
    unseen = toy_pairs(20, seed=2)
    done = lsum(
        "summarize",
        trained,
        write_jsonl(tmp_path / "unseen.jsonl", unseen),
        "--json",
        "--no-repair",
    )
    summaries = [json.loads(line)["summary"] for line in done.stdout.splitlines()]
    exact = [summary == pair["summary"] for summary, pair in zip(summaries, unseen, strict=True)]
    assert sum(exact) >= 17  # a guess gets 1 in 8, and the line break must be right too


def test_its_extractive_head_learns_the_labels(trained):
    folder = open_model(str(trained))
    model = load_for_training(folder.path, 0, extractive=True).eval()
    for pair in toy_pairs(20, seed=2):
        source = encode_source(ParsedText(pair["text"]), folder.tokenizer, folder.card.input)
        tokens = torch.tensor([source.tokens])
        states = model.bart.model.encoder(tokens).last_hidden_state[0]
        starts = (tokens[0] == folder.tokenizer.bos).nonzero()[1:, 0]
        logits = model.head(torch.stack([each.mean(0) for each in states.tensor_split(starts)]))
        wanted = ["trial" in folder.tokenizer.decode(each) for each in source.sentences]
        assert (logits[:, 0] > 0).tolist() == wanted


def test_plain_transformers_opens_the_folder_with_its_lengths(trained):
    model = AutoModelForSeq2SeqLM.from_pretrained(trained / "model")
    tokenizer = AutoTokenizer.from_pretrained(trained / "model")
    text = (
        "Some cats are red.<s> The trial found eggs.<s> Some hats are pink.<s> Some boats are red."
    )
    output = model.generate(**tokenizer(text, return_tensors="pt"))[0]
    assert tokenizer.decode(output, skip_special_tokens=True).startswith("Result\nThe trial found")
    assert model.generation_config.max_length == len(output)
    assert tokenizer.model_max_length == 96


def test_a_trained_model_has_the_number_guard_and_a_plain_checkpoint_does_not(trained, tiny_bart):
    assert open_model(str(trained)).decoding().guard
    assert not open_model(str(tiny_bart)).decoding().guard


def test_validation_drops_no_row_between_workers(trained):
    folder = open_model(str(trained))
    model = load_for_training(folder.path, 0, extractive=False).eval()
    total = tokens = 0
    for pair in toy_pairs(VALIDATION_ROWS, seed=1):
        source = encode_source(ParsedText(pair["text"]), folder.tokenizer, folder.card.input).tokens
        target = [0, *folder.tokenizer.encode(pair["summary"]), 2]
        total += model.bart(torch.tensor([source]), labels=torch.tensor([target])).loss * len(
            target
        )
        tokens += len(target)
    last = folder.card.origin["stages"][-1]
    assert min(each["loss"] for each in last["validations"]) == pytest.approx(
        total.item() / tokens, rel=1e-5
    )
    assert folder.card.scores.n == VALIDATION_ROWS


def test_each_stage_leaves_falling_curves_and_no_checkpoints(trained):
    stages = Location.of(trained / "stages").children()
    assert len(stages) == 3
    for stage in stages:
        losses = [each["loss"] for each in read_points(stage) if each["split"] == "validation"]
        assert losses[-1] < losses[0]
        assert stage.children("events.out.tfevents.*") and not stage.children("checkpoints")


def test_scoring_rows_that_it_trained_on_is_called_a_leak(trained, lsum, tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS")
    rows = write_jsonl(tmp_path / "rows.jsonl", [*toy_pairs(2), *toy_pairs(1, seed=1)])
    quick = ["--no-bertscore", "--no-entailment", "--out", tmp_path / "scores"]
    leak = "Leak: the model was trained on 2 of these 3 rows, such as toy-0-0"
    assert leak in lsum("evaluate", rows, "--model", trained, *quick).stdout
    assert leak in lsum("report", tmp_path / "scores", "--out", tmp_path / "report").stdout


def test_its_card_can_be_published(trained):
    for file in (trained / "model").iterdir():
        assert str(trained.parent.parent).encode() not in file.read_bytes(), file.name
    assert ModelCard.load(trained / "model/README.md").data.license == "unknown"


def test_clean_frees_what_it_lists_and_the_run_stays_finished(trained, recipe, lsum, tmp_path):
    def files():
        return {file: file.stat().st_size for file in run.rglob("[!.]*") if file.is_file()}

    run = shutil.copytree(trained, tmp_path / "runs/copy")
    (mine := next(run.glob("stages/last-*/output")) / "notes.txt").write_text("Mine")
    (run / "start/mine").mkdir(parents=True)
    (run / "start/mine/model.safetensors").write_text("Mine")
    before, listed = files(), lsum("clean", run.parent).stdout
    assert files() == before and listed.count("copy/stages/") == 3
    assert lsum("clean", run.parent, "--yes").stdout.splitlines()[:6] == listed.splitlines()[:6]
    gone = before.keys() - files().keys()
    assert {file.suffix for file in gone} >= {".safetensors", ".arrow"} and mine not in gone
    assert not any(
        {"model", "start"} & set(file.parts) or file.name == "metrics.jsonl" for file in gone
    )
    command, after = ["run", recipe, "--out", run], files()
    assert lsum(*command, "--dry-run").stdout.count("; finished") == 4
    assert lsum(*command).returncode == 0 and files() == after
    assert lsum(*command, "--dry-run", "--set", "decoding.beams=3").stdout.count("; to do") == 4
    assert lsum("summarize", run, recipe.parent / "validation.jsonl", "--limit=1").returncode == 0


def test_run_again_it_repeats_nothing_and_prints_the_result(trained, recipe, lsum):
    written = (trained / "model" / "model.safetensors").stat().st_mtime_ns
    done = lsum("run", recipe, "--out", trained)
    assert done.stderr.count("already finished") == 3
    assert "compute.workers was 2 and is now None" in done.stderr
    assert "The trial found" in done.stdout and "| ROUGE-1 " in done.stdout
    assert (trained / "model" / "model.safetensors").stat().st_mtime_ns == written
    assert lsum("run", recipe, "--out", trained, "--dry-run").stdout.count("; finished") == 4


@pytest.mark.slow
def test_stopped_with_ctrl_c_then_resumed_equals_uninterrupted(trained, recipe, lsum, tmp_path):
    arguments = ["run", recipe, "--out", tmp_path / "run", *TWO_WORKERS]
    with Command(tmp_path / "log", *arguments) as command:
        command.wait_for_text("last: step 1/300, loss")
        refused = lsum(*arguments)
        command.process.send_signal(signal.SIGINT)
        assert command.exit_code() == 130
    assert refused.returncode == 2 and "Another run is using" in refused.stderr
    assert "Traceback" not in command.output and "\r" not in command.output
    resumed = lsum(*arguments)
    assert resumed.stderr.count("already finished") == 2 and "resuming after" in resumed.stderr
    assert_same_model(tmp_path / "run", trained)


def test_a_change_is_announced_and_a_diverged_run_loses_nothing(trained, recipe, lsum, tmp_path):
    out = shutil.copytree(trained, tmp_path / "run")
    wild = settings("optimizer.learning_rate=1e5", "compute.checkpoint_minutes=0", "description=A")
    done = lsum("run", recipe, "--out", out, *wild)
    assert "description was" not in done.stderr
    assert "stages.last.optimizer.learning_rate was 0.01 and is now 100000.0" in done.stderr
    assert done.returncode == 2 and "Traceback" not in done.stderr
    kept = done.stderr.split("The last good checkpoint is ")[1].split(". Lower")[0]
    assert Location.of(kept).manifest()
    assert_same_model(out, trained)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("compute.workers=5", "has only 4 CPU(s) and 2 GPU(s) on 1 node(s). Add nodes, or change"),
        pytest.param(
            "compute.device=gpu",
            "GPUs on 1 node(s) where PyTorch cannot use them. PyTorch",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="its GPU can be used"),
        ),
    ],
)
def test_work_that_the_cluster_can_never_hold_is_refused(recipe, lsum, tmp_path, asked, expected):
    done = lsum("run", recipe, "--out", tmp_path, *settings(asked))
    assert done.returncode == 2 and expected in done.stderr


def test_a_wait_for_room_is_reported(caplog):
    import ray

    workers = Workers(1, 3, gpu=False)
    groups = [ray.util.placement_group([workers.bundle.resources()]) for _ in range(2)]
    try:
        with caplog.at_level("INFO", "lsum_serve"), workers.reporting_waits():
            wait_until(lambda: caplog.messages)
    finally:
        for group in groups:
            ray.util.remove_placement_group(group)
    assert caplog.messages[0].startswith("Waiting for room for 1 worker(s), each with 3 CPU(s). No")


def test_with_logical_gpus_each_worker_gets_its_own(tmp_path):
    import ray
    from ray.train import RunConfig
    from ray.train.torch import TorchConfig, TorchTrainer

    from lsum_jobs.pipeline.train import scaling_config

    def note_gpus():
        rank = ray.train.get_context().get_world_rank()
        (tmp_path / f"rank-{rank}").write_text(json.dumps(list(map(int, ray.get_gpu_ids()))))

    interrupt = signal.getsignal(signal.SIGINT)
    TorchTrainer(
        note_gpus,
        torch_config=TorchConfig(backend="gloo"),
        scaling_config=scaling_config(choose_workers(Compute(), Capacity.now(), gpu=True)),
        run_config=RunConfig(storage_path=str(tmp_path)),
    ).fit()
    signal.signal(signal.SIGINT, interrupt)
    assert sorted(json.loads(file.read_text()) for file in tmp_path.glob("rank-*")) == [[0], [1]]


@pytest.mark.parametrize("on_ray_data", [False, True])
def test_the_cache_has_three_formats_in_order(tiny_bart, tmp_path, on_ray_data):
    rows = [{"text": f"Text {number}.", "summary": f"Lay {number}."} for number in range(900)]
    write_jsonl(tmp_path / "a.jsonl", rows[:300])
    lines = (f"{row['text']},{row['summary']}\n" for row in rows[300:600])
    (tmp_path / "b.csv").write_text("abstract,pls\n" + "".join(lines))
    (tmp_path / "c.csv").write_text("abstract,pls\nNo summary,\n")
    pq.write_table(pa.Table.from_pylist(rows[600:]), tmp_path / "d.parquet")
    stage = Stage(name="a", objective="summarize", data={"train": f"{tmp_path}/*.*"})
    corpus = read_corpora(Recipe(name="r", model="m", stages=[stage]))["a"]
    corpus = replace(corpus, characters=10**9) if on_ray_data else corpus
    folder, cache = open_model(str(tiny_bart)), Location.of(tmp_path / "cache")
    objective = Summarize(folder.tokenizer, folder.card.input, 96)
    assert is_light(corpus, objective) != on_ray_data
    build_cache(corpus, objective, cache)

    held_out = {document.text for document in corpus.validation}
    with open_dataset(cache) as data:
        cached = [folder.tokenizer.decode(data[row]["source"]) for row in range(len(data))]
    assert cached == [row["text"] for row in rows if row["text"] not in held_out]


@pytest.mark.slow
@pytest.mark.parametrize(("workers", "worker"), [(1, "ray::work"), (2, "RayTrainWorker")])
def test_the_demo_runs_on_loopback_with_no_compiler_and_leaves_no_process(
    tiny_bart, tmp_path, workers, worker
):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
    (tools := tmp_path / "bin").mkdir()
    (tools / "bash").symlink_to(shutil.which("bash"))  # Ray starts its workers through it
    environment |= {"PATH": f"{tools}:{Path(sys.executable).parent}", "HOME": str(tmp_path)}
    arguments = ["run", "demo", *settings(f"model={tiny_bart}", f"compute.workers={workers}")]
    started, listening = set(), set()
    with Command(tmp_path / "log", *arguments, env=environment, cwd=tmp_path) as command:
        while command.process.poll() is None:
            started |= (now := family(command.process.pid))
            listening |= listeners(now)
            time.sleep(1)
        assert command.exit_code() == 0, command.output
    assert "Coleman-Liau" in command.output and (tmp_path / "runs/demo/model/lsum.json").is_file()
    assert not list(tmp_path.glob("**/*.so")) and not list(tmp_path.glob("*ray*"))
    assert any(worker in name for name, _ in listening)
    assert not beyond_loopback(listening) and not alive(started)
