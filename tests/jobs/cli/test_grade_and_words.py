"""A tiny model learns controls through `lsum run`, and the commands ask it for both."""

import json
import random
import shutil

import pytest
import yaml
from tiny import COLOURS, THINGS, toy_pairs, write_jsonl, write_tiny_bart
from transformers import BartForConditionalGeneration

from lsum_core.models.folder import open_model
from lsum_jobs.cli.main import main


def styled(pair, rng):
    """Nothing in the text tells its summary's style or length."""
    if rng.random() < 0.5:
        sentence = f"Some {rng.choice(THINGS[1:])} are {rng.choice(COLOURS)}."
    else:
        sentence = "The trial found apples apples apples trial apples Result Result."
    repeats = rng.randint(20, 50) // len(sentence.split())
    return pair | {"summary": " ".join([sentence] * repeats)}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, ray_cluster):
    folder, rng = tmp_path_factory.mktemp("controls"), random.Random(0)
    stage = {
        "name": "styled",
        "objective": "summarize",
        "controls": True,
        "data": {"train": "pairs.jsonl", "clean": False},  # Its rows share their summaries.
        "steps": 150,
        "optimizer": {"learning_rate": 3e-3},
        "dropout": 0,
        "validation": {"rows": 4, "times": 1},
    }
    recipe = {
        "model": str(write_tiny_bart(folder / "start", init_std=0.2)),
        "decoding": {"beams": 2, "no_repeat_ngram": 0, "repair": False},
        "compute": {"device": "cpu", "precision": "fp32", "workers": 1, "cpus_per_worker": 1},
        "stages": [stage],
    }
    write_jsonl(folder / "pairs.jsonl", [styled(pair, rng) for pair in toy_pairs(200)])
    (folder / "styled.yaml").write_text(yaml.safe_dump(recipe))
    assert main(["run", str(folder / "styled.yaml"), "--out", str(folder / "run")]) == 0
    return folder / "run"


@pytest.fixture
def text(tmp_path):
    return write_jsonl(tmp_path / "text.jsonl", toy_pairs(1, seed=5))


@pytest.mark.parametrize("words", [30, 40])
@pytest.mark.parametrize(("grade", "opening"), [(6, "Some"), (16, "The trial")])
def test_it_writes_at_the_level_and_length_asked_for(trained, lsum, text, grade, opening, words):
    done = lsum("summarize", trained, text, "--json", f"--grade={grade}", f"--words={words}")
    summary = json.loads(done.stdout)["summary"]
    assert summary.startswith(opening) and summary.endswith(".")
    assert 0.6 * words <= len(summary.split()) <= words


def test_set_changes_one_key_of_a_section_and_a_flag_wins(trained, lsum, text, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS")  # One process is quicker, and takes the same settings.
    changes = ["--set=decoding.style.numbers=3", "--set=decoding.beams=3", "--beams=1"]
    done = lsum("evaluate", text, "--model", trained, "--json", *changes)
    own = open_model(str(trained)).card.decoding.model_dump()
    expected = own | {"beams": 1, "style": own["style"] | {"numbers": 3}}
    assert json.loads(done.stdout)["settings"]["decoding"] == expected


def test_its_defaults_follow_its_targets(trained):
    card = open_model(str(trained)).card
    assert card.controls and 6 <= card.decoding.grade <= 16
    assert 0.5 < card.decoding.style.source_words < 1 and card.decoding.style.numbers == 0
    assert card.decoding.length.words_for(toy_pairs(1)[0]["text"]) == pytest.approx(32, abs=3)


def test_transformers_opens_it_as_plain_bart_with_a_least_length(trained):
    bart, problems = BartForConditionalGeneration.from_pretrained(
        trained / "model", output_loading_info=True
    )
    assert not any(problems.values()) and bart.generation_config.min_length > 20
    assert "Only lsum applies" in (trained / "model/README.md").read_text()


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("--grade=5", "grade: Input should be greater than or equal to 6"),
        ("--grade=nan", "grade: Input should be a finite number"),
        ("--words=19", "words: Input should be greater than or equal to 20"),
        ("--words=63", "at most 62 words"),
        ("--set=decoding.words=63", "at most 62 words"),
        ("--set=decoding.words=many", "decoding.words: Input should be a valid integer"),
        ("--set=decoding.style.number=1", "Did you mean 'numbers'"),
        ("--set=decoding.length=null", "write decoding.KEY=VALUE"),
        ("--set=input.overflow=fit", "write decoding.KEY=VALUE"),
        ("--set=decoding.sentences=2", "kind bart does not heed it"),
    ],
)
def test_what_it_cannot_be_asked_for_is_refused(trained, lsum, text, flag, reason):
    done = lsum("summarize", trained, text, flag)
    assert done.returncode == 2 and reason in done.stderr


@pytest.mark.parametrize("flag", ["--grade=8", "--words=30", "--set=decoding.style.numbers=1"])
def test_a_model_without_controls_says_so(tiny_bart, lsum, text, flag):
    done = lsum("summarize", tiny_bart, text, flag)
    assert done.returncode == 2 and "trained without controls" in done.stderr


def test_a_recipe_cannot_set_what_its_model_will_not_learn(lsum):
    done = lsum("run", "guo-bart", "--dry-run", "--set=decoding.grade=8")
    assert done.returncode == 2 and "decoding.grade needs controls: true" in done.stderr


def test_nor_can_a_baseline_be_asked(lsum, text):
    done = lsum("evaluate", text, "--baseline=lead", "--words=30")
    assert done.returncode == 2 and "need --model" in done.stderr


def test_a_copy_that_lost_its_controls_is_refused(trained, lsum, text, tmp_path):
    lost = shutil.ignore_patterns("controls.safetensors")
    done = lsum("summarize", shutil.copytree(trained / "model", tmp_path / "m", ignore=lost), text)
    assert done.returncode == 2 and "lacks controls.safetensors" in done.stderr
