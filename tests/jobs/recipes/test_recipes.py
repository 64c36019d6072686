import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.errors import UserError
from lsum_jobs.recipes.files import built_in_names, load_recipe, parse_assignment

STAGE = "model: m\nstages:\n  - name: a\n    objective: summarize\n"


def changed(recipe, *assignments):
    return load_recipe(recipe, map(parse_assignment, assignments))


@pytest.mark.parametrize("name", built_in_names())
def test_built_in_recipes_load(name):
    recipe = load_recipe(name)
    assert recipe.name == name and recipe.description


def test_guo_2021_has_the_papers_settings_in_every_stage():
    recipe = load_recipe("guo-2021")
    assert [stage.objective for stage in recipe.stages] == ["summarize", "denoise", "summarize"]
    for stage in recipe.stages:
        optimizer = stage.optimizer
        assert (optimizer.learning_rate, optimizer.warmup, optimizer.clip) == (3e-5, 500, 0.1)
        assert (stage.label_smoothing, stage.extractive_weight) == (0.1, 0)


def test_the_number_guard_is_on_except_in_the_papers_recipes():
    recipes = [recipe for recipe in map(load_recipe, built_in_names()) if recipe.kind == "bart"]
    for recipe in recipes:
        assert recipe.decoding.guard != recipe.name.startswith(("guo-", "yu-")), recipe.name


def test_a_baseline_may_be_told_that_it_has_no_guard():
    assert not changed("guo-pointer-generator", "decoding.guard=false").decoding.guard


def test_a_key_names_its_stage_and_the_last_by_default():
    recipe = changed(
        "demo",
        "stages.*.batch_size=5",
        "stages.news.epochs=2",
        "optimizer.learning_rate=2e-4",
        "compute.workers=2",
        "data.train=*.csv",
    )
    news, _, reviews = recipe.stages
    assert [stage.batch_size for stage in recipe.stages] == [5, 5, 5]
    assert news.total_steps(rows=20) == 8  # the recipe's own `steps` gives way
    assert (news.optimizer.learning_rate, reviews.optimizer.learning_rate) == (3e-5, 2e-4)
    assert (recipe.compute.workers, reviews.data.train) == (2, ("*.csv",))


def test_extending_picks_stages_by_name_and_paths_follow_their_own_file(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "extends: demo\nstages:\n  - name: reviews\n    data: {train: ours.csv}\n"
        "    optimizer: {clip: 0.5}\n"
    )
    recipe = load_recipe(str(tmp_path / "mine.yaml"))
    [stage] = recipe.stages
    assert (recipe.name, stage.optimizer.clip, stage.optimizer.learning_rate) == ("mine", 0.5, 2e-4)
    assert stage.data.train == (str(tmp_path / "ours.csv"),)
    assert stage.data.validation == load_recipe("demo").stages[-1].data.validation


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (STAGE + "    epocs: 2", "unknown key 'stages.a.epocs'. Did you mean 'epochs'"),
        (STAGE + "    learning_rate: 1", "Did you mean 'optimizer.learning_rate'"),
        (
            STAGE + "    optimizer: {warmpu: 1}",
            "'stages.a.optimizer.warmpu'. Did you mean 'warmup'",
        ),
        (STAGE.replace("model", "Model"), "unknown key 'Model'. Did you mean 'model'"),
        (STAGE + "    dropout: 1.5", "stages.a.dropout: Input should be less than 1, not 1.5"),
        (STAGE + "    epochs: .nan", "stages.a.epochs: Input should be a finite number"),
        (STAGE + "    epochs: 1\n    epochs: 2", 'line 6: .*duplicate key "epochs"'),
        (STAGE + "    <<: {dropout: 0}\n    epochs: 1\n    epochs: 2", "line 7: .*duplicate key"),
        (STAGE + "search: &loop {first: *loop}", "YAML|search"),
        (STAGE + "[a, b]: 1", "not YAML"),
        (STAGE + "    noise: {mask_share: 0.1}", "noise is for the denoise objective"),
        (STAGE + "  - {name: a, objective: denoise}", "two stages are called 'a'"),
        (STAGE + "compute: {zero_stage: 0, offload_optimizer: true}", "needs zero_stage 1"),
        (STAGE + "    validation: {decoded: 100}", "decoded is 100, so rows must be"),
        (STAGE + "seed: [", "line 5: not valid YAML"),
        ("extends: bad.yaml", "extends itself"),
        ("", "must hold keys and values"),
    ],
)
def test_bad_recipes(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_text(content)
    with pytest.raises(UserError, match=f"bad.yaml.*{message}"):
        load_recipe(str(tmp_path / "bad.yaml"))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("workers=2", "Did you mean 'compute.workers'"),
        ("news.steps=2", "Did you mean 'stages.news.steps'"),
        ("stages.nws.steps=2", "the stages are news, abstracts, reviews"),
        ("epochs", "write KEY=VALUE"),
    ],
)
def test_bad_assignments(assignment, message):
    with pytest.raises(UserError, match=message):
        changed("demo", assignment)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3e-5", 3e-5),
        ("1_000", 1000),
        ("no", False),
        ("[on, Off, true]", [True, False, True]),
        ("'no'", "no"),
        ("y", "y"),
        ("null", None),
        ("2026-01-31", "2026-01-31"),
        ("2026-13-45", "2026-13-45"),
        ("*.csv", "*.csv"),
        ("{low: 1e-5, high: 1}", {"low": 1e-5, "high": 1}),
    ],
)
def test_a_value_is_the_same_in_a_flag_a_file_and_a_printed_recipe(lsum, tmp_path, text, value):
    assert repr(parse_assignment(f"key={text}")[1]) == repr(value)
    if not text.startswith("*"):
        (file := tmp_path / "a.yaml").write_text(f"{STAGE}search: {{first: {{key: {text}}}}}")
        (copy := tmp_path / "b.yaml").write_text(lsum("recipes", file).stdout)
        for each in (file, copy):
            assert repr(load_recipe(str(each)).search.first["key"]) == repr(value)


PARTS = ["stages", "*", "news", "data", "train", "optimizer", "seed", "search", "space", "name", ""]


@given(
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map(".".join),
    st.sampled_from(["1", "null", "[]", "{}", "{a: 1}", "[1]", "x", "2026-13-45"]) | st.text(),
)
def test_any_assignment_gives_a_recipe_or_a_message(key, value):
    try:
        assert changed("demo", f"{key}={value}").stages
    except UserError as error:
        assert str(error).endswith((".", "?"))
