"""Commands, recipes and runs from before a built-in recipe got better settings."""

import json

import pytest
from tiny import toy_pairs, write_jsonl

from lsum_core.errors import UserError
from lsum_jobs.cli.editions import fitting_edition
from lsum_jobs.recipes.files import load_recipe, parse_assignment


def edition(recipe, *assignments, out="nowhere"):
    return fitting_edition(str(recipe), list(map(parse_assignment, assignments)), out)


@pytest.mark.parametrize(
    ("command", "stages"),
    [
        ("cochrane-cpu stages.cnn.steps=6", ["cnn", "pubmed", "cochrane"]),
        ("cochrane-cpu search.space.stages.pubmed.steps=[1,2]", ["cnn", "pubmed", "cochrane"]),
        ("finetune objective=denoise", ["finetune"]),
        ("finetune kind=pointer-generator model=null", ["finetune"]),
    ],
)
def test_a_command_that_fits_only_the_former_settings_gets_them(command, stages, caplog):
    recipe = edition(*command.split())
    assert [stage.name for stage in recipe.stages] == stages and not recipe.stages[-1].controls
    assert recipe.name == command.split()[0] and "an earlier release" in caplog.text


@pytest.mark.parametrize("more", ["", ", objective: denoise, data: {train: my.csv}"])
def test_so_does_a_recipe_that_extends_them(lsum, tmp_path, more):
    (tmp_path / "a.yaml").write_text(f"extends: cochrane-cpu\nstages: [{{name: pubmed{more}}}]")
    assert edition(tmp_path / "a.yaml").stages[0].steps == 24
    assert "steps: 24" in lsum("recipes", tmp_path / "a.yaml").stdout


def test_the_warning_says_what_the_new_settings_need_and_a_newer_recipe_insists(tmp_path, caplog):
    stages = "stages: [{name: cochrane}, {name: mine, objective: summarize, data: {train: a.csv}}]"
    (tmp_path / "a.yaml").write_text(f"extends: cochrane-cpu\n{stages}")
    assert edition(tmp_path / "a.yaml").stages[0].steps == 140 and "controls: true" in caplog.text
    (tmp_path / "a.yaml").write_text(f"extends: cochrane-best\n{stages}")
    with pytest.raises(UserError, match="controls: true"):
        edition(tmp_path / "a.yaml")


@pytest.mark.parametrize("former", [True, False])
@pytest.mark.parametrize("name", ["cochrane-cpu", "finetune"])
def test_a_runs_edition_is_known_though_a_change_is_dropped(tmp_path, name, former):
    began = load_recipe(name, [("decoding.beams", 6), ("batch_size", 3)], former=former)
    (tmp_path / "run.json").write_text(json.dumps({"recipe": began.model_dump(mode="json")}))
    assert edition(name, out=str(tmp_path)) == load_recipe(name, former=former)


@pytest.mark.parametrize("name", ["cochrane-cpu", "finetune"])
def test_any_other_gets_the_current_ones(name, caplog):
    assert edition(name, "stages.*.steps=6").stages[-1].controls and not caplog.text
    with pytest.raises(UserError, match="Did you mean 'steps'"):
        edition(name, "stepz=6")


def test_turning_the_controls_off_does_not_bring_back_the_former_stages():
    with pytest.raises(UserError, match=r"set decoding\.grade and decoding\.style to null"):
        edition("cochrane-cpu", "controls=false")
    recipe = edition("cochrane-cpu", "controls=false", "decoding.grade=null", "decoding.style=null")
    assert [(stage.name, stage.controls) for stage in recipe.stages] == [("cochrane", False)]


@pytest.mark.parametrize(
    ("name", "batch_size", "expected"), [("finetune", 8, 8), ("finetune", 4, 4), ("demo", 8, 4)]
)
def test_a_run_goes_on_as_it_began(lsum, tiny_bart, tmp_path, name, batch_size, expected):
    stage = {"name": "finetune", "batch_size": batch_size}
    run = {"format": 1, "model": "", "data": {}, "stages": []}
    recipe = {"name": name, "stages": [stage]}
    (tmp_path / "run.json").write_text(json.dumps(run | {"recipe": recipe}))
    data = write_jsonl(tmp_path / "pairs.jsonl", toy_pairs(30))
    flags = f"--data={data}", f"--set=model={tiny_bart}", f"--out={tmp_path}"
    assert f"steps of {expected};" in lsum("run", "finetune", *flags, "--dry-run").stdout
