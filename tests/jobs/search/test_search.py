"""`lsum tune`: its space, and a real search over Ray Train runs."""

import json
import re
import shutil
from statistics import fmean

import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toy import settings, wait_until, write_toy_recipe
from tracked import mlflow_runs, own_accounts, wandb_runs

from lsum_core.errors import UserError
from lsum_core.models.folder import open_model
from lsum_core.storage import Location
from lsum_jobs.cli.main import main
from lsum_jobs.recipes.files import built_in_names, load_recipe, parse_assignment
from lsum_jobs.search import plots
from lsum_jobs.search.report import ranking
from lsum_jobs.search.space import Space
from lsum_jobs.search.trial import merit
from lsum_jobs.search.trial_log import TrialLog

RATE, WEIGHT = "optimizer.learning_rate", "extractive_weight"
GOAL = "rouge1 with support >= 0.5"


def space_of(recipe, *assignments):
    return Space.of(load_recipe(recipe, map(parse_assignment, assignments)))


def test_the_first_trial_is_the_recipe_as_it_is_written():
    assert space_of("guo-2021").first == {RATE: 3e-5, WEIGHT: 0}
    assert space_of("yu-2020").first[WEIGHT] == 0.1
    assert not space_of("demo", f"search.first.{RATE}=1e-5").starts_from_the_recipe
    space = space_of("cochrane-cpu", f"{RATE}=5e-4")
    assert space.first == {RATE: 5e-4, WEIGHT: 0} and space.starts_from_the_recipe
    assert space.distributions()[RATE].log and 0 in space.distributions()[WEIGHT].choices
    assert (space.shared_stages, space_of("demo").shared_stages) == (0, 2)


def test_only_the_papers_recipes_are_searched_by_rouge():
    for name in built_in_names():
        last = space_of(name).recipe.stages[-1].validation
        if name.startswith(("guo", "yu")):
            assert last.best == "rouge1"
        elif name == "verifier":  # It writes no summaries.
            assert last.best == "loss"
        else:
            assert "support" in last.goal.measures
            assert last.best == load_recipe(name).stages[-1].validation.best


def test_the_second_search_varies_the_first_two_stages_rates():
    space = space_of("cochrane-stage-rates")
    assert space.first == {f"stages.cnn.{RATE}": 3e-5, f"stages.pubmed.{RATE}": 3e-5}
    recipe = space.recipe_for(dict(zip(space.first, [1e-5, 2e-5], strict=True)))
    assert [stage.optimizer.learning_rate for stage in recipe.stages] == [1e-5, 2e-5, 3e-5]
    assert space.shared_stages == 0


def test_a_recipe_adds_changes_and_drops_keys():
    space = space_of(
        "demo",
        f"search.space.stages.reviews.{RATE}=null",
        f"search.space.{WEIGHT}={{low: 0, high: 1}}",
        "search.space.batch_size={low: 1, high: 8}",
        "search.space.stages.abstracts.optimizer.schedule=[noam]",
    )
    assert space.distributions() == {
        WEIGHT: FloatDistribution(0, 1),
        "batch_size": IntDistribution(1, 8),
        "stages.abstracts.optimizer.schedule": CategoricalDistribution(["linear", "noam"]),
    }
    assert space.shared_stages == 1


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("search.space.dropout=[0.1, 2]", "dropout: Input should be less than 1"),
        ("search.space.optimizer.warmpu=[1]", "Did you mean 'warmup'"),
        ("search.space.validation.rows=[1]", "cannot be searched"),
        ("search.space.dropout={low: 0, high: 0.5, log: true}", "above 0 on a log scale"),
        ("search.space.dropout={low: 0, hihg: 0.5}", "Did you mean 'high'"),
        ("search.first.dropout=0", "is not searched"),
    ],
)
def test_a_bad_space_is_refused_before_the_search(assignment, message):
    with pytest.raises(UserError, match=message):
        space_of("demo", assignment)


def test_a_range_has_its_keys_type_though_the_recipe_leaves_it_unset():
    changes = [("search.space", {"decoding.grade": {"low": 7.5, "high": 9.5}})]
    space = Space.of(load_recipe("finetune", [*changes, ("search.first", {"decoding.grade": 8})]))
    assert space.distributions()["decoding.grade"] == FloatDistribution(7.5, 9.5)


def test_choices_written_like_1e_4_are_numbers():
    space = space_of("demo", f"search.space.{RATE}=[1e-4, 2e-4]")
    assert space.distributions()[RATE].choices == (1e-4, 2e-4)


def test_a_dry_run_prints_the_space_and_writes_nothing(lsum, tiny_bart, tmp_path):
    done = lsum("tune", "demo", f"--set=model={tiny_bart}", "--out", tmp_path / "o", "--dry-run")
    assert done.stdout.count("; to do") == 2 and done.stdout.count("; in each trial") == 1
    assert f"{RATE}: 1e-05 to 0.0003 on a log scale; first 0.0002" in done.stdout
    assert "0 of 8 have ended" in done.stdout and not (tmp_path / "o").exists()


def trials_of(out):
    [folder] = Location.of(out).children("search-*")
    return folder, TrialLog.read(folder)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """A good first trial, then Optuna's seeded draws: one too wild, and one too slow to learn."""
    folder = tmp_path_factory.mktemp("search")
    validation = {"times": 4, "decoded": 4}
    recipe = write_toy_recipe(folder, steps=100, validation=validation, extractive_weight=0.1)
    space = settings(
        f"search.space.{RATE}=[1e5, 1e-7]",
        f"search.space.{WEIGHT}=[0, 0.1]",
        f"search.objective={GOAL}",
        "evaluation.repair=false",  # The winner's final scores are then those that chose it.
    )
    return ["tune", str(recipe), *space, "--out", str(folder / "out")]


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return tmp_path_factory.mktemp("trackers")


@pytest.fixture(scope="module")
def searched(command, records, ray_cluster):
    # Ray has started without these variables, so its workers lack them, as a cluster's would.
    with own_accounts(
        records,
        MLFLOW_TRACKING_URI=f"sqlite:///{records}/mlflow.db",
        MLFLOW_EXPERIMENT_NAME="mine",
        WANDB_MODE="offline",
        WANDB_PROJECT="ours",
    ):
        assert main([*command, "--trials", "3", *settings("search.trackers=[mlflow, wandb]")]) == 0
    return Location.of(command[-1])


def test_weak_trials_stop_wild_ones_are_recorded_and_the_best_is_exported(searched):
    _, trial_log = trials_of(searched.path)
    outcomes = {trial.values[RATE]: trial.status for trial in trial_log.in_order()}
    assert outcomes == {0.01: "finished", 1e-7: "stopped", 1e5: "diverged"}
    card = open_model(searched.path).card
    assert card.origin["stages"][-1]["optimizer"]["learning_rate"] == 0.01
    assert card.scores.metrics["rouge1"].mean == pytest.approx(trial_log.winner().score(GOAL))
    support = trial_log.winner().best(trial_log.goal)["support"]
    assert card.scores.metrics["support"].mean == support >= 0.5
    assert "chosen by its support on these rows" in card.scores.circular["support"]


def test_early_stages_run_once_and_only_the_winner_keeps_weights(searched):
    folder, _ = trials_of(searched.path)
    assert [stage.name.split("-")[0] for stage in (searched / "stages").children()] == [
        "first",
        "second",
    ]
    assert len((folder / "trial-*/*/metrics.jsonl").matches()) == 3
    assert not (folder / "trial-*/*/checkpoints").matches()
    [weights] = (folder / "trial-*/*/output").matches()
    assert weights.parent.parent.name == "trial-001"


def test_every_trial_gives_its_resources_back(searched):
    import ray

    assert wait_until(lambda: ray.available_resources().get("CPU") == 4, seconds=60)
    groups = ray.util.placement_group_table().values()
    assert {group["state"] for group in groups} == {"REMOVED"}


@pytest.mark.usefixtures("ray_cluster")
def test_what_frees_a_trial_is_not_misled_by_an_earlier_clusters_address(tmp_path):
    import ray
    from ray.util.state import get_node

    (tmp_path / "ray").mkdir()
    (tmp_path / "ray/ray_current_cluster").write_text("127.0.0.1:1")

    @ray.remote(runtime_env={"env_vars": {"RAY_TMPDIR": str(tmp_path)}})
    def state_of_own_node():
        return get_node(ray.get_runtime_context().get_node_id()).state

    assert ray.get(state_of_own_node.remote(), timeout=60) == "ALIVE"


def test_tensorboard_gets_hyperparameters_and_the_report_needs_no_other_file(searched):
    folder, _ = trials_of(searched.path)
    events = EventAccumulator((folder / "tune/trial-001").path).Reload()
    assert len(events.Scalars("ray/tune/score")) == 4
    assert RATE.encode() in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    page = (searched / "report.html").read_bytes().decode()
    assert page.count("<svg") == 3 and f"lsum serve {searched}" in page
    assert "\u2020 Circular (Support)" in page
    assert page.index("No trial beat your own") < page.index("best baseline") < page.index("<svg")
    assert page.count("<h3>Reference</h3>") == 3
    assert "src=" not in page and 'href="http' not in page


def test_both_trackers_get_each_trial_where_their_variables_say(searched, records):
    folder, trial_log = trials_of(searched.path)
    with own_accounts(records):
        runs = mlflow_runs("mine", f"sqlite:///{records}/mlflow.db")
        assert runs == wandb_runs(records, "ours") and len(runs) == 3
    for trial in trial_log.in_order():
        run = runs[f"trial-{trial.number:03}"]
        assert (run["search"], run["outcome"]) == (folder.name, trial.status)
        assert run["succeeded"] == (trial.status != "diverged")
        assert run["values"][RATE] == str(trial.values[RATE])
        assert [step for step, _ in run["scores"]] == [point.step for point in trial.curve]
        assert [score for _, score in run["scores"][-1:]] == [trial.score(GOAL)][: len(trial.curve)]


def test_a_spent_budget_runs_nothing_more(searched, command, lsum):
    _, before = trials_of(searched.path)
    assert "3 of 8 have ended" in lsum(*command, "--dry-run").stdout
    for budget in (["--trials", 3], ["--trials", 9, "--hours", 0.001]):
        done = lsum(*command, *budget)
        assert "No trial beat your own recipe" in done.stdout and "| diverged " in done.stdout
        assert "\u2020 Circular (Support)" in done.stdout
        assert trials_of(searched.path)[1] == before


def test_the_table_gives_a_score_the_step_of_its_checkpoint(searched, command, lsum):
    winner = trials_of(searched.path)[1].winner()
    best = open_model(searched.path).card.origin["stages"][-1]["best_step"]
    [point] = (each for each in winner.curve if each.step == best)
    assert fmean(point.by_row) == pytest.approx(point.rouge1) and len(point.by_row) == 4
    row = lsum(*command, "--trials", 3).stdout.splitlines()[2].replace(" ", "")
    assert f"|{best}|{point.rouge1:.2f}|" in row and row.endswith("|100|")


def test_a_cleaned_search_has_nothing_more_to_do(searched, command, lsum, tmp_path):
    copy = shutil.copytree(searched.path, tmp_path / "copy")
    assert "trial-001" in lsum("clean", copy, "--yes").stdout
    again = [*command[:-1], copy, "--trials"]
    assert lsum(*again, 3, "--dry-run").stdout.count("its weights were removed") == 2
    assert lsum(*again, 4, "--dry-run").stdout.count("; to do") == 2
    assert lsum(*again, 3).returncode == 0 and not list(copy.rglob("weights.safetensors"))


def log_of(*results):
    """Return a log of finished trials, each with its SARI, support and degenerate share."""
    trials = {}
    for number, result in enumerate(results, 1):
        point = dict(zip(("sari", "support", "degenerate"), result, strict=True))
        curve = [{"step": 5, "loss": 2.0, **point}]
        trials[number] = {"number": number, "values": {}, "status": "finished", "curve": curve}
    return TrialLog(objective="sari with support >= 0.9", trials=trials)


def test_tune_is_given_the_order_that_chooses_the_winner():
    worst_first = [(60, 0, 1), (50, 0, 0), (70, 0.88, 0), (9, 0.89, 0), (8, 1, 0), (40, 0.9, 0)]
    trial_log = log_of(*worst_first)
    goal = trial_log.goal
    merits = [merit(goal.rank(trial.best(goal))) for trial in trial_log.in_order()]
    assert merits == sorted(set(merits))
    assert ranking(trial_log) == (
        "Trial 6 ranks first with validation SARI 40.00 at step 5, and meets support >= 0.9."
    )
    assert ranking(log_of(*worst_first[:4])).startswith(
        "No finished trial meets support >= 0.9. The nearest is chosen: trial 4, with Support 0.89"
    )


def test_a_log_axis_has_five_labels_and_a_diverged_trial_has_no_score():
    space, curve = space_of("demo"), [{"step": 5, "loss": 2.0, "rouge1": 40.0}]
    trials = {
        number: {"number": number, "values": space.first, "status": status, "curve": curve}
        for number, status in ((11, "finished"), (12, "diverged"))
    }
    figure = plots.scores_by_key(space, TrialLog(objective="rouge1", trials=trials), "ROUGE-1")
    texts = re.findall("<!-- (.*) -->", figure)
    assert texts[:6] == ["1e-05", "2.3e-05", "5.5e-05", "0.00013", "0.0003", RATE]
    assert (texts.count("11"), texts.count("12")) == (2, 0)


def test_a_format_1_trial_log_opens_whole(tmp_path):
    curve = [{"step": 5, "loss": 2.0, "extractive_loss": None, "rouge1": 40.0}]
    trial = {"number": 1, "values": {RATE: 3e-5}, "status": "finished", "curve": curve, "note": ""}
    stored = {"format": 1, "objective": "rouge1", "seconds": 9.0, "trials": {"1": trial}}
    (tmp_path / "trials.json").write_text(json.dumps(stored))
    assert (
        TrialLog.read(Location.of(tmp_path)).model_dump(mode="json", exclude_unset=True) == stored
    )
