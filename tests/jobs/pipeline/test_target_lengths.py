"""The warning about targets that training will cut, in a dry run and before Ray starts."""

import logging
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import toy_pairs, write_jsonl
from toy import settings, write_toy_recipe

from lsum_core.models.folder import open_model
from lsum_core.storage import Location
from lsum_core.summarizers.kinds.base import token_counter
from lsum_core.text.normalize import normalize
from lsum_jobs.pipeline.preflight import prepare
from lsum_jobs.recipes.files import load_recipe, parse_assignment


@pytest.fixture(scope="module")
def bart_tokenizer():
    return open_model("facebook/bart-base").tokenizer


@given(
    st.lists(st.sampled_from([" ", "\n", "'s", "RR", "0.75", "</s>", "é"]) | st.text(max_size=3))
)
def test_counting_by_words_equals_encoding(bart_tokenizer, pieces):
    text = normalize("".join(pieces))
    assert token_counter(bart_tokenizer)(text) == len(bart_tokenizer.encode(text))


@pytest.fixture
def recipe(tiny_bart, tmp_path):
    """The last stage's 30 summaries have 5 to 150 words, and the model has 96 positions."""
    rows = [
        pair | {"summary": " ".join(["The trial found some cats."] * length)}
        for length, pair in enumerate(toy_pairs(30, seed=2), 1)
    ]
    write_jsonl(tmp_path / "long.jsonl", rows)
    data = {"train": "long.jsonl", "validation": "validation.jsonl"}
    return write_toy_recipe(tmp_path, tiny_bart, data=data)


@pytest.fixture
def warnings_of(caplog, monkeypatch, tmp_path):
    monkeypatch.setattr(logging.getLogger("lsum_jobs"), "propagate", True)

    def prepared(recipe, *assignments):
        caplog.clear()
        loaded = load_recipe(str(recipe), map(parse_assignment, assignments))
        plan = prepare(loaded, Location.of(tmp_path / "out"))
        return plan, [each.message for each in caplog.records if each.levelname == "WARNING"]

    return prepared


def really_cut(plan):
    job = plan.jobs[-1]
    documents = plan.corpora[job.name].documents()
    return sum(job.objective.tokenize(each)["target_cut"] for each in documents)


@pytest.mark.parametrize("limit", [*range(40, 52), 96, 1024])
def test_the_count_is_that_of_the_targets_which_training_cuts(recipe, warnings_of, limit):
    plan, [warning] = warnings_of(recipe, f"max_target_tokens={limit}")
    assert warning.startswith(f"last: {really_cut(plan)} of 30 targets will be cut to ")
    assert f"cut to {min(limit, 96)} tokens" in warning
    assert ("the model's window" if limit >= 96 else "max_target_tokens=96") in warning


def test_the_remedy_ends_the_warning_and_a_baseline_counts_words(recipe, warnings_of):
    data = f"data.train={recipe.parent / 'long.jsonl'}"
    (pointer := recipe.with_name("pointer.yaml")).write_text(
        "kind: pointer-generator\nstages: [{name: a, objective: summarize, max_target_tokens: 50}]"
    )
    plan, [warning] = warnings_of(pointer, data)
    assert warning.startswith(f"a: {really_cut(plan)} of 28 targets will be cut to 50 tokens")
    plan, warnings = warnings_of(pointer, data, re.search(r"--set (\S+)\.$", warning)[1])
    assert (warnings, really_cut(plan)) == ([], 0)


@pytest.mark.parametrize("command", ["run", "tune"])
def test_a_dry_run_gives_the_same_warning(recipe, warnings_of, lsum, command):
    _, [warning] = warnings_of(recipe)
    done = lsum(command, recipe, "--dry-run", "--out", recipe.parent / "out")
    assert done.returncode == 0 and f"Warning: {warning}\n" in done.stderr


@pytest.mark.parametrize("values", ["[60, 30]", "{low: 30, high: 60}"])
def test_a_search_is_judged_by_its_lowest_limit(recipe, lsum, values):
    space = settings(f"search.space.max_target_tokens={values}")
    done = lsum("tune", recipe, *space, "--dry-run", "--out", recipe.parent / "out")
    assert "cut to 30 tokens" in done.stderr and "Search higher values" in done.stderr


def test_without_the_tokenizer_words_give_a_lower_bound(recipe, lsum, tmp_path):
    changes = settings(f"model={tmp_path / 'absent'}", "max_target_tokens=102")
    done = lsum("run", recipe, *changes, "--dry-run", "--out", tmp_path / "out")
    assert "at least 10 of 30 targets will be cut to 102 tokens" in done.stderr
