"""The papers' other systems, each trained by `lsum run` and scored on test rows."""

import json
import random

import pytest
import yaml
from serve.served import free_port, post, serving
from tiny import toy_pair, write_jsonl, write_tiny_bert
from toy import settings

from lsum_core.errors import UserError
from lsum_core.evaluation.stored import Evaluation
from lsum_core.storage import Location
from lsum_core.training.dataset import open_dataset
from lsum_jobs.recipes.files import built_in_names, load_recipe
from lsum_jobs.search.space import Space

CPU = ["compute.device=cpu", "compute.cpus_per_worker=1", "compute.precision=fp32"]
SHORT = ["optimizer.warmup=2", "validation={rows: 4, decoded: 2, times: 1}", "batch_size=8"]


def write_splits(folder, rename=False):
    """With `rename`, what the trial found is a word that no other row has."""
    rng = random.Random(0)
    folder.mkdir()
    for split, count in {"train": 300, "validation": 4, "test": 10}.items():
        rows = [toy_pair(rng) | {"id": f"{split}-{number}"} for number in range(count)]
        for row in rows if rename else ():
            old, new = row["summary"].split()[-1], "".join(rng.choices("bcdfgklmnprst", k=8)) + "."
            row.update({key: row[key].replace(old, new) for key in ("text", "summary")})
        write_jsonl(folder / f"{split}.jsonl", rows)
    return folder


def scored_rows(run):
    return Evaluation.read(Location.of(run / "test")).rows


@pytest.mark.slow
def test_the_pointer_generator_learns_to_copy_words_that_it_has_never_seen(
    lsum, ray_cluster, tmp_path
):
    data, out = write_splits(tmp_path / "data", rename=True), tmp_path / "run"
    changes = settings(
        *CPU,
        *SHORT,
        "pointer={vocabulary: 20, embedding: 16, hidden: 16}",
        "decoding={min_tokens: 1, max_tokens: 12}",
        "steps=80",
        "optimizer.learning_rate=0.02",
    )
    done = lsum("run", "guo-pointer-generator", "--data", data, "--out", out, *changes)
    assert done.returncode == 0 and "Summary of test document test-0" in done.stdout, done.stderr
    rows = scored_rows(out)
    assert len(rows) == 10 and [row.summary for row in rows] == [row.reference for row in rows]
    assert rows[0].summary.split()[-1][:-1] not in (out / "model/vocab.json").read_text()
    with serving(out, port := free_port(), "--device=cpu"):
        reply = post(f"http://127.0.0.1:{port}", rows[0].source).json()
    assert reply["summary"] == rows[0].summary


@pytest.mark.slow
def test_the_bert_extractive_learns_the_oracles_choice_on_two_workers(lsum, ray_cluster, tmp_path):
    data, out = write_splits(tmp_path / "data"), tmp_path / "run"
    changes = settings(
        *CPU,
        *SHORT,
        f"model={write_tiny_bert(tmp_path / 'bert')}",
        "extractor={layers: 1, heads: 2, inner: 32}",
        "decoding.sentences=1",
        "steps=120",
        "optimizer={learning_rate: 0.01, schedule: constant}",
        "dropout=0",
        "attention_dropout=0",
        "compute.workers=2",
    )
    done = lsum("run", "guo-bert-extractive", "--data", data, "--out", out, *changes)
    assert done.returncode == 0, done.stderr
    assert all(row.summary == row.reference.split("\n")[1] for row in scored_rows(out))
    [stage] = json.loads((out / "model/lsum.json").read_text())["origin"]["stages"]
    before, after = stage["validations"]
    assert after["loss"] < before["loss"] / 4
    summary = lsum("summarize", out, data / "test.jsonl", "--json").stdout.splitlines()[0]
    assert json.loads(summary)["summary"] == scored_rows(out)[0].summary


@pytest.mark.slow
def test_augmentation_varies_only_the_training_sources(lsum, ray_cluster, tiny_bart, tmp_path):
    data, out = write_splits(tmp_path / "data"), tmp_path / "run"
    (tmp_path / "list.csv").write_text("trial,study\n")
    augment = f"augment={{synonyms: {tmp_path / 'list.csv'}, vectors: null}}"
    small = [f"model={tiny_bart}", "complete_papers=false", "steps=2", "decoding.max_words=3"]
    command = [
        "run",
        "yu-augmented",
        "--data",
        data,
        "--out",
        out,
        *settings(*CPU, *SHORT, *small, augment),
    ]
    done = lsum(*command)
    assert done.returncode == 0, done.stderr
    [cache] = Location.of(out / "cache").children()
    with open_dataset(cache) as rows:
        assert len(rows) == 10 * cache.manifest()["rows"]
        original, *copies = (rows[number] for number in range(10))
    assert all(
        c["source"] != original["source"] and c["target"] == original["target"] for c in copies
    )
    assert all("trial" in r.source and len(r.summary.split()) <= 3 for r in scored_rows(out))

    written = (out / "test/scores.json").stat().st_mtime_ns
    assert lsum(*command).stdout == done.stdout
    assert (out / "test/scores.json").stat().st_mtime_ns == written
    (tmp_path / "list.csv").write_text("trial,test\n")
    assert "to do" in lsum(*command, "--dry-run").stdout.splitlines()[1]


@pytest.mark.parametrize("name", built_in_names())
def test_a_printed_recipe_equals_the_built_in_one(lsum, tmp_path, name):
    assert f"| {name} " in lsum("recipes").stdout
    (copy := tmp_path / f"{name}.yaml").write_text(lsum("recipes", name).stdout)
    assert "extends" not in yaml.safe_load(copy.read_text())
    assert load_recipe(str(copy)) == load_recipe(name)


@pytest.mark.parametrize(
    ("recipe", "change", "message"),
    [
        ("guo-pointer-generator", "model=x", "model is for kind bart or"),
        ("guo-pointer-generator", "compute.zero_stage=3", "needs compute.zero_stage 0, 1 or 2"),
        ("guo-bert-extractive", "objective=summarize", "needs objective: extract"),
        ("guo-bart", "coverage_weight=2", "is for kind pointer-generator"),
        ("guo-pointer-generator", "dropout=0.3", "dropout is for kind bart or"),
        ("guo-bert-extractive", "decoding.beams=2", "pointer-generator, not bert-extractive"),
        ("guo-bart", "model=null", "model is missing"),
        ("yu-augmented", "augment.vectors=null", "give synonyms, vectors or both"),
        ("guo-bert-extractive", "model={bart}", "is a 'bart' model, and lsum needs BERT"),
    ],
)
def test_a_setting_that_does_not_fit_the_kind(lsum, tiny_bart, recipe, change, message):
    done = lsum("run", recipe, "--set", change.format(bart=tiny_bart), "--dry-run")
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize("name", ["guo-pointer-generator", "guo-bert-extractive"])
def test_a_baselines_search_is_around_its_own_rate(name):
    space = Space.of(recipe := load_recipe(name))
    [rates], [first] = space.dimensions.values(), space.first.values()
    assert rates.low < first == recipe.stages[0].optimizer.learning_rate < rates.high


@pytest.mark.parametrize(
    ("key", "values"), [("input.select", ["all"]), ("complete_papers", [False])]
)
def test_what_chooses_the_texts_cannot_be_searched(key, values):
    with pytest.raises(UserError, match=f"{key} cannot be searched"):
        Space.of(load_recipe("yu-2020", [(f"search.space.{key}", values)]))
