"""What is settled before Ray starts: the rows and the fingerprints."""

import csv
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import toy_pairs, write_jsonl
from toy import write_toy_recipe

from lsum_core.errors import UserError
from lsum_core.runs import RUN_FILE
from lsum_core.storage import Location
from lsum_jobs.data.corpus import read_corpora, training_documents
from lsum_jobs.pipeline.preflight import prepare
from lsum_jobs.pipeline.run_folder import changes_since_last_run, describe
from lsum_jobs.recipes.files import load_recipe
from lsum_jobs.recipes.schema import Recipe, Stage


def corpus_of(folder, rows, validation_rows=64):
    data = {"train": str(write_jsonl(folder / "pairs.jsonl", rows))}
    validation = {"rows": validation_rows}
    stage = Stage(name="a", objective="summarize", data=data, validation=validation)
    return read_corpora(Recipe(name="r", model="m", stages=[stage]))["a"]


@settings(max_examples=15)
@given(st.lists(st.integers(0, 150), min_size=2, max_size=200).map(lambda n: [*n, *range(20)]))
def test_the_made_split_shares_no_text_with_training_and_ignores_order(tmp_path_factory, numbers):
    folder = tmp_path_factory.mktemp("split")
    rows = [{"text": f"Text {number}", "summary": "Lay"} for number in numbers]
    corpus = corpus_of(folder, [*rows, {"text": "No summary"}], validation_rows=3)
    [file] = corpus.files.items()
    training = [document.text for document in training_documents(corpus.reader, *file)]
    validation = [document.text for document in corpus.validation]
    assert 1 <= len(validation) <= 3 and len(training) == corpus.rows
    assert sorted([*training, *validation]) == sorted({row["text"] for row in rows})
    assert corpus.rows + len(validation) + corpus.left_out.total() == len(rows) + 1
    assert corpus.left_out["empty"] == 1
    assert [each.text for each in corpus_of(folder, rows[::-1], 3).validation] == validation


def test_a_folders_shards_keep_their_splits(tmp_path):
    pairs = toy_pairs(30)
    for number, name in enumerate(["train-00000", "train-00001", "validation-00000"]):
        write_jsonl(tmp_path / f"{name}-of-00002.jsonl", pairs[10 * number : 10 * number + 10])
    [corpus] = read_corpora(load_recipe("finetune", [("data.train", str(tmp_path))])).values()
    assert [each.text for each in corpus.validation] == [pair["text"] for pair in pairs[20:]]


def test_too_few_rows(tmp_path):
    with pytest.raises(UserError, match=r"no usable rows\. A row needs a text and a summary"):
        corpus_of(tmp_path, [{"text": "a", "summary": " "}])
    with pytest.raises(UserError, match="Training needs at least one other"):
        corpus_of(tmp_path, toy_pairs(1))


@pytest.fixture
def addresses(tiny_bart, tmp_path):
    recipe = write_toy_recipe(tmp_path, tiny_bart)

    def of(**changes):
        plan = prepare(load_recipe(str(recipe), changes.items()), Location.of(tmp_path / "out"))
        return [job.store.folder.name for job in plan.jobs]

    return of


@pytest.mark.parametrize(
    ("changes", "kept"),
    [
        ({"compute": {"workers": 2, "zero_stage": 3, "micro_batch_tokens": 9}}, 3),
        (
            {"decoding.beams": 3, "validation.decoded": 2, "name": "other", "label_smoothing": 0.1},
            3,
        ),
        ({"optimizer.learning_rate": 0.02}, 2),
        ({"extractive_weight": 0}, 2),
        ({"validation.rows": 3}, 2),
        ({"stages.second.noise.mask_share": 0.1}, 1),
        ({"seed": 1}, 0),
        ({"input.max_tokens": 20}, 0),
    ],
)
def test_a_change_moves_its_stage_and_those_after_it(addresses, changes, kept):
    same = [old == new for old, new in zip(addresses(), addresses(**changes), strict=True)]
    assert same == [True] * kept + [False] * (3 - kept)


def test_a_rerun_announces_a_section_that_is_set_or_unset_and_not_a_releases_new_key(
    tiny_bart, tmp_path
):
    recipe, out = str(write_toy_recipe(tmp_path, tiny_bart)), Location.of(tmp_path / "out")
    plain = prepare(load_recipe(recipe), out)
    ruled = prepare(load_recipe(recipe, [("decoding.length", {"base": 9, "share": 0})]), out)
    rest = ["share", "fewest", "most"]
    for before, now, change in (
        (plain, ruled, "None and is now 9.0"),
        (ruled, plain, "9.0 and is now None"),
    ):
        stored = describe(before)
        del stored["recipe"]["decoding"]["guard"]
        (out / RUN_FILE).write_json(stored)
        first, *others = changes_since_last_run(out, now)
        assert first == f"decoding.length.base was {change}."
        assert [each.split()[0].removeprefix("decoding.length.") for each in others] == rest


def test_fingerprints_follow_content_and_not_paths_or_formats(addresses, tiny_bart, tmp_path):
    before, rows = addresses(), toy_pairs(200)
    with (tmp_path / "same.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    model = shutil.copytree(tiny_bart, tmp_path / "moved")
    assert addresses(model=str(model), **{"data.train": str(tmp_path / "same.csv")}) == before
    (model / "tokenizer.json").write_text((model / "tokenizer.json").read_text() + " ")
    assert not set(addresses(model=str(model))) & set(before)
    write_jsonl(tmp_path / "train.jsonl", [*rows[:-1], rows[-1] | {"summary": "Edited"}])
    assert not set(addresses()) & set(before)


def test_stored_runs_keep_their_addresses(addresses, tmp_path):
    """If this fails, runs stored by an earlier release would be trained again from the start."""
    model = tmp_path / "fixed"
    model.mkdir()
    (model / "config.json").write_text('{"model_type": "bart", "max_position_embeddings": 96}')
    (model / "model.safetensors").write_bytes(b"weights")
    vocabulary = {"type": "BPE", "vocab": {"<s>": 0, "</s>": 1, "<mask>": 2}, "merges": []}
    (model / "tokenizer.json").write_text(json.dumps({"model": vocabulary}))
    assert addresses(model=str(model)) == [
        "first-e62bbfd3f303c9bb",
        "second-efd9891beb2d4920",
        "last-24ad63056b4c531a",
    ]
