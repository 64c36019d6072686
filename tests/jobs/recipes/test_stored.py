"""A run resumes from the built-in recipe that it stored."""

import json

import pytest
from tiny import toy_pairs, write_jsonl

from lsum_core.errors import UserError
from lsum_core.runs import RUN_FILE
from lsum_core.storage import without_credentials
from lsum_jobs.pipeline.preflight import prepare
from lsum_jobs.pipeline.run_folder import changes_since_last_run, describe
from lsum_jobs.recipes.files import (
    BUILT_IN,
    RecipeFiles,
    built_in_names,
    load_recipe,
    parse_assignment,
    validated,
)
from lsum_jobs.recipes.overrides import with_value
from lsum_jobs.recipes.request import RunRequest
from lsum_jobs.search.space import Space

BOTH_WAYS_ON = "goes on with the stored recipe. To train the new one, give another --out."


@pytest.fixture
def resolve(tmp_path):
    def of(recipe, *assignments, out=tmp_path):
        settings = list(map(parse_assignment, assignments))
        return RunRequest(recipe=str(recipe), out=str(out), settings=settings).resolve()

    return of


def earlier(name, **changes):
    """A built-in recipe as an earlier release might have had it."""
    tree = RecipeFiles.read(name).built_in
    for key, value in changes.items():
        tree = with_value(tree, key, value)
    return tree


def three_stages():
    return earlier("cochrane-stage-rates") | {"name": "cochrane-cpu", "search": {}}


def store(folder, recipe, **more):
    """Without `built_in`, this is a record from before runs stored that."""
    tree = json.loads(without_credentials(recipe.model_dump_json()))
    record = {"format": 1, "recipe": tree, "model": "", "data": {}, "stages": []}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / RUN_FILE).write_text(json.dumps(record | more))


@pytest.fixture(params=["with its built-in recipe", "with only the whole recipe"])
def begin(request, tmp_path):
    def of(built_in, recipe=None, out=tmp_path):
        recipe = recipe or validated(built_in, "test")
        store(out, recipe, **({"built_in": built_in} if "built-in" in request.param else {}))
        return recipe

    return of


def test_a_changed_built_in_recipe_is_announced_with_both_ways_on(begin, resolve, tmp_path, caplog):
    began = begin(earlier("finetune", batch_size=8, **{"decoding.beams": 4}))
    spec = resolve("finetune")
    assert spec.recipe.model_dump() == began.model_dump()
    [warning] = caplog.messages
    assert "(decoding.beams, stages.finetune.batch_size)" in warning and BOTH_WAYS_ON in warning
    assert resolve("finetune", out=tmp_path / "new").recipe == load_recipe("finetune")

    store(tmp_path, spec.recipe, built_in=spec.built_in)
    assert resolve("finetune").recipe.model_dump() == began.model_dump()


def test_the_default_folder_is_looked_in(begin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    begin(earlier("finetune", batch_size=8), out=tmp_path / "runs/finetune")
    assert RunRequest(recipe="finetune").resolve().recipe.stages[0].batch_size == 8
    renamed = RunRequest(recipe="finetune", settings=[("name", "other")]).resolve()
    assert (renamed.out.name, renamed.recipe.stages[0].batch_size) == ("other", 4)


def test_a_command_that_fits_only_the_stored_recipe_resumes(begin, resolve, tmp_path, caplog):
    begin(three_stages())
    recipe = resolve("cochrane-cpu", "stages.cnn.steps=6").recipe
    assert [stage.steps for stage in recipe.stages] == [6, 24, 140] and BOTH_WAYS_ON in caplog.text
    with pytest.raises(UserError, match="the stages are cochrane"):
        resolve("cochrane-cpu", "stages.cnn.steps=6", out=tmp_path / "new")
    with pytest.raises(UserError, match=r"Did you mean 'steps'\?$"):
        resolve("cochrane-cpu", "stages.cnn.stepz=6")
    resolve("cochrane-cpu")
    assert "(stages, " in caplog.messages[-1] and "stages.cnn" not in caplog.messages[-1]


def test_a_command_that_fits_only_the_new_recipe_is_told_both_ways_on(begin, resolve):
    begin(three_stages())
    with pytest.raises(UserError, match=r"needs controls.*Fit your changes.*another --out"):
        resolve("cochrane-cpu", "decoding.grade=9")


def test_a_users_file_is_laid_over_the_stored_recipe(begin, resolve, tmp_path):
    (file := tmp_path / "mine.yaml").write_text("extends: cochrane-cpu\nstages: [{name: pubmed}]")
    files = RecipeFiles("", three_stages(), RecipeFiles.read(str(file)).own)
    begin(files.built_in, files.recipe())
    file.write_text(file.read_text() + "\nseed: 5")
    recipe = resolve(file).recipe
    assert (recipe.name, recipe.seed, [each.steps for each in recipe.stages]) == ("mine", 5, [24])
    with pytest.raises(UserError, match="objective"):
        resolve(file, out=tmp_path / "new")


def test_a_change_that_is_dropped_is_undone(resolve, tmp_path):
    built_in = earlier("finetune", batch_size=8)
    store(tmp_path, validated(with_value(built_in, "epochs", 9), ""), built_in=built_in)
    [stage] = resolve("finetune").recipe.stages
    assert (stage.batch_size, stage.epochs) == (8, 3)


@pytest.mark.parametrize("name", built_in_names())
def test_an_unchanged_recipe_resumes_in_silence_after_a_run_or_a_search(
    begin, resolve, name, caplog, tmp_path
):
    recipe = load_recipe(name, [("compute.workers", 2), ("search.trials", 3), ("description", "A")])
    for stored in (recipe, Space.of(recipe).recipe):
        begin(earlier(name), stored)
        if stored is not recipe:
            (tmp_path / "search-0").mkdir()
        spec = resolve(name)
        assert (spec.recipe, spec.built_in) == (load_recipe(name), earlier(name))
    assert not caplog.text


def test_what_does_not_shape_training_or_is_overridden_is_no_change(begin, resolve, caplog):
    changes = {"description": "A", "compute.workers": 2, "search.hours": 1, "batch_size": 8}
    begin(earlier("finetune", **changes))
    assert resolve("finetune", "batch_size=2").built_in == earlier("finetune") and not caplog.text


def test_another_recipes_record_is_not_used(begin, resolve, caplog):
    begin(earlier("demo", batch_size=8))
    assert resolve("finetune").recipe == load_recipe("finetune") and not caplog.text


def test_a_recipe_that_extended_nothing_may_begin_to(resolve, tmp_path):
    store(tmp_path, load_recipe("demo", [("name", "mine")]), built_in=None)
    (tmp_path / "mine.yaml").write_text("extends: finetune")
    assert [stage.name for stage in resolve(tmp_path / "mine.yaml").recipe.stages] == ["finetune"]


@pytest.mark.parametrize("batch_size", [4, 8])
def test_credentials_come_from_the_command(begin, resolve, batch_size, caplog):
    uri, built_in = (
        "s3://me:secret@bucket/a.csv?region=x",
        earlier("finetune", batch_size=batch_size),
    )
    begin(built_in, validated(with_value(built_in, "data.train", uri), ""))
    assert resolve("finetune", f"data.train={uri}").recipe.stages[0].data.train == (uri,)
    assert "data.train" not in caplog.text


@pytest.mark.parametrize("has_built_in", [True, False])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_samples_of_another_install_are_no_change(
    resolve, tiny_bart, tmp_path, caplog, seed, has_built_in
):
    spec = resolve("demo", f"model={tiny_bart}", f"seed={seed}")
    record = describe(prepare(spec.recipe, spec.out), earlier("demo", seed=seed))
    if not has_built_in:
        del record["built_in"]
    moved = json.dumps(record).replace(str(BUILT_IN.parent), "/gone/jobs/lsum_jobs")
    (tmp_path / RUN_FILE).write_text(moved)

    again = resolve("demo", f"model={tiny_bart}")
    assert again.recipe.model_dump() == spec.recipe.model_dump() and "/gone/" in moved
    assert not changes_since_last_run(again.out, prepare(again.recipe, again.out))
    assert ("now (seed)." in caplog.text) == bool(seed) == (BOTH_WAYS_ON in caplog.text)


@pytest.mark.parametrize("command", ["run", "tune"])
def test_the_commands_go_on_as_the_run_began(begin, lsum, tiny_bart, tmp_path, command):
    begin(earlier("finetune", batch_size=8))
    data = write_jsonl(tmp_path / "pairs.jsonl", toy_pairs(30))
    flags = f"--data={data}", f"--set=model={tiny_bart}", f"--out={tmp_path}", "--dry-run"
    done = lsum(command, "finetune", *flags)
    assert "steps of 8;" in done.stdout and done.stderr.count(BOTH_WAYS_ON) == 1


def test_an_older_record_is_not_taken_for_a_recipe_with_other_stages(resolve, tmp_path):
    store(tmp_path, load_recipe("finetune", [("name", "mine")]))
    (tmp_path / "mine.yaml").write_text("extends: guo-2021")
    assert resolve(tmp_path / "mine.yaml").recipe.stages == load_recipe("guo-2021").stages


def test_an_older_run_keeps_its_choice_of_checkpoint(resolve, tmp_path):
    store(tmp_path, load_recipe("finetune", [("validation.best", "rouge1")]))
    assert resolve("finetune").recipe.stages[0].validation.best == "rouge1"
