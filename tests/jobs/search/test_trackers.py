"""The real MLflow and W&B clients. test_search.py has them record a whole search."""

import logging
import os
import signal
import socket
import subprocess
import sys

import pytest
from toy import Command, settings, wait_until, write_toy_recipe
from tracked import mlflow_runs, own_accounts, wandb_runs

from lsum_core.training.state import Validation
from lsum_jobs.recipes.files import load_recipe
from lsum_jobs.search.trackers import MLflowRun, require_trackers, tracker_callbacks

KEY = "0123456789" * 4


@pytest.fixture(autouse=True)
def environment(tmp_path):
    with own_accounts(tmp_path):
        yield os.environ


@pytest.fixture
def dry_run(lsum, tiny_bart):
    def run(tracker):
        changes = settings(f"model={tiny_bart}", f"search.trackers=[{tracker}]")
        return lsum("tune", "demo", *changes, "--dry-run")

    return run


@pytest.fixture
def file_store(environment, tmp_path):
    """A client of MLflow's older kind of store, which is much quicker to make than a database."""
    from mlflow import MlflowClient

    environment.update(MLFLOW_TRACKING_URI=str(tmp_path / "mlruns"), MLFLOW_ALLOW_FILE_STORE="true")
    return MlflowClient()


def files_holding(secret, folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if secret.encode() in file.read_bytes()]


def tune_three_trials(folder, *trackers, before_fit=lambda: None):
    """Real Tune, whose trials report as a search's do, but train nothing."""
    from ray import tune

    from lsum_jobs.search.trial import _Reporter, trial_of

    def trainable(config):
        reporter = _Reporter(trial_of(config), "rouge1")
        reporter.add(Validation(step=10, loss=3, rouge1=20), is_last=False)
        if config["trial"] == 3:
            raise RuntimeError("a fault of the trial's own")
        if config["trial"] == 1:
            reporter.add(Validation(step=20, loss=2, rouge1=30), is_last=True)
        reporter.end("finished" if config["trial"] == 1 else "diverged")

    recipe = load_recipe("demo", [("search.trackers", trackers)])
    require_trackers(recipe)
    before_fit()
    return tune.Tuner(
        trainable,
        param_space={"trial": tune.grid_search([1, 2, 3]), "model": "s3://ID:SECRET@bucket/bart"},
        tune_config=tune.TuneConfig(
            trial_name_creator=lambda trial: f"trial-{trial.config['trial']}",
            trial_dirname_creator=str,
        ),
        run_config=tune.RunConfig(
            name="tune", storage_path=str(folder), callbacks=tracker_callbacks(recipe), verbose=0
        ),
    ).fit()


@pytest.mark.slow
@pytest.mark.usefixtures("ray_cluster")
def test_both_trackers_record_a_crash_and_no_credential(environment, tmp_path, monkeypatch):
    # Ray started before these were set, so its workers lack them, as a cluster's would.
    environment.update(
        MLFLOW_TRACKING_URI=f"sqlite:///{tmp_path}/records/mlflow.db",
        MLFLOW_EXPERIMENT_NAME="mine",
        WANDB_MODE="offline",
        WANDB_PROJECT="ours",
        WANDB_DIR=str(tmp_path / "records"),
    )
    monkeypatch.setattr(sys, "argv", ["lsum", "tune", "--out", "s3://ID:SECRET@bucket/out"])
    tune_three_trials(tmp_path / "search-abc", "mlflow", "wandb")

    expected = {
        f"trial-{number}": {
            "search": "search-abc",
            "values": {"trial": str(number), "model": "s3://bucket/bart"},
            "scores": scores,
            "outcome": outcome,
            "succeeded": outcome == "finished",
        }
        for number, outcome, scores in (
            (1, "finished", [(10, 20), (20, 30)]),
            (2, "diverged", [(10, 20)]),
            (3, "failed", [(10, 20)]),
        )
    }
    assert mlflow_runs("mine") == wandb_runs(tmp_path / "records", "ours") == expected
    assert files_holding("SECRET", tmp_path / "records") == []


@pytest.mark.slow
@pytest.mark.usefixtures("ray_cluster", "file_store")
def test_a_tracker_that_goes_down_does_not_end_the_search(
    environment, tmp_path, caplog, monkeypatch
):
    def go_down():
        environment["MLFLOW_TRACKING_URI"] = environment["WANDB_BASE_URL"]

    monkeypatch.setattr(logging.getLogger("lsum_jobs"), "propagate", True)
    results = tune_three_trials(tmp_path / "search-abc", "mlflow", before_fit=go_down)
    assert results.num_terminated == 2
    assert all(f"MLflow missed part of trial-{number}" in caplog.text for number in (1, 2, 3))


@pytest.mark.slow
@pytest.mark.usefixtures("ray_cluster")
def test_a_trial_that_is_interrupted_is_closed_as_unfinished(environment, tmp_path):
    environment["WANDB_MODE"] = "offline"
    recipe = write_toy_recipe(tmp_path, steps=1_000_000)
    arguments = [*settings("search.trackers=[mlflow, wandb]"), "--trials", 1, "--out", "out"]
    with Command(tmp_path / "log", "tune", recipe, *arguments) as command:
        command.wait_for(lambda: list(tmp_path.glob("out/search-*/trial-001")))
        command.process.terminate()
        assert command.exit_code() == 130, command.output
    runs = mlflow_runs("toy")
    assert runs == wandb_runs(tmp_path, "toy") and runs["trial-001"]["outcome"] == "unfinished"


def test_the_experiment_is_the_one_with_the_id_or_else_the_recipes(environment, file_store):
    recipe = load_recipe("demo", [("search.trackers", ["mlflow"])])

    def experiment_of_a_new_run():
        MLflowRun(recipe.name, "trial-001", "search-abc", {})
        everywhere = [each.experiment_id for each in file_store.search_experiments()]
        return file_store.get_experiment(file_store.search_runs(everywhere)[0].info.experiment_id)

    assert experiment_of_a_new_run().name == "demo"
    environment["MLFLOW_EXPERIMENT_ID"] = file_store.create_experiment("chosen")
    assert experiment_of_a_new_run().name == "chosen"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"MLFLOW_EXPERIMENT_ID": "77"}, "Could not find experiment with ID 77"),
        ({"MLFLOW_EXPERIMENT_ID": "0", "MLFLOW_EXPERIMENT_NAME": "b"}, "is that of 'Default'"),
        ({"MLFLOW_EXPERIMENT_NAME": "gone"}, "'gone' has been deleted"),
        ({"MLFLOW_TRACKING_URI": "new", "MLFLOW_ALLOW_FILE_STORE": "false"}, "ALLOW_FILE_STORE"),
        ({"MLFLOW_TRACKING_URI": "sqlite:////dev/null/mlflow.db"}, "cannot be written"),
        ({"MLFLOW_TRACKING_URI": "htp://typo"}, "unsupported URI"),
    ],
)
def test_a_dry_run_finds_what_mlflow_would_refuse(
    environment, file_store, dry_run, variables, message
):
    file_store.delete_experiment(file_store.create_experiment("gone"))
    environment.update(variables)
    done = dry_run("mlflow")
    assert done.returncode == 2 and message in done.stderr


def test_a_server_that_is_down_is_named_without_its_password(environment, dry_run):
    server = environment["WANDB_BASE_URL"]
    environment["MLFLOW_TRACKING_URI"] = server.replace("://", "://me:SECRET@")
    done = dry_run("mlflow")
    assert done.returncode == 2 and f"MLflow cannot record to {server}" in done.stderr
    assert "SECRET" not in done.stderr


@pytest.fixture
def mlflow_server(environment):
    """Return the port of MLflow's own server, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listens():
        assert server.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    options = ["--backend-store-uri=sqlite:///server.db", f"--port={port}", "--workers=1"]
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", *options]
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            wait_until(listens)
            yield port
        finally:
            os.killpg(server.pid, signal.SIGTERM)


@pytest.mark.slow
def test_a_server_gets_the_run_and_its_password_is_not_printed(environment, mlflow_server, capsys):
    environment["MLFLOW_TRACKING_URI"] = f"http://me:SECRET@127.0.0.1:{mlflow_server}"
    recipe = load_recipe("demo", [("search.trackers", ["mlflow"])])
    require_trackers(recipe)
    run = MLflowRun(recipe.name, "trial-001", "search-abc", {})
    run.log({"score": 40.0}, step=5)
    run.end("finished")
    assert mlflow_runs("demo")["trial-001"]["scores"] == [(5, 40.0)]
    assert "SECRET" not in "".join(capsys.readouterr())


def test_a_dry_run_makes_no_store(environment, dry_run, tmp_path):
    environment["WANDB_MODE"] = "offline"
    assert dry_run("mlflow, wandb").returncode == 0
    assert list(tmp_path.glob("[!.]*")) == []


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "no API key. Set WANDB_API_KEY"),
        ({"WANDB_API_KEY": "short"}, "WANDB_API_KEY invalid"),
        ({"WANDB_MODE": "ofline"}, "'offline'"),
        ({"WANDB_MODE": "offline", "WANDB_PROJECT": "a/b"}, "Invalid project name"),
        ({"WANDB_MODE": "offline", "WANDB_DIR": "/dev/null"}, "cannot be written"),
    ],
)
def test_what_wandb_would_refuse_ends_a_search_before_it_begins(
    environment, lsum, dry_run, tmp_path, variables, message
):
    environment.update(variables)
    for done in (dry_run("wandb"), lsum("tune", "demo", "--set", "search.trackers=[wandb]")):
        assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
@pytest.mark.parametrize("place", ["variable", "netrc"])
def test_a_key_is_tried_and_neither_shown_nor_stored(environment, dry_run, tmp_path, place):
    server, netrc = environment["WANDB_BASE_URL"], tmp_path / "netrc"
    if place == "netrc":
        netrc.write_text(f"machine {server.removeprefix('http://')} login user password {KEY}")
    else:
        environment["WANDB_API_KEY"] = KEY
    done = dry_run("wandb")
    assert done.returncode == 2 and f"Failed to authenticate with {server}" in done.stderr
    assert KEY not in done.stdout + done.stderr
    assert files_holding(KEY, tmp_path) == ([netrc] if place == "netrc" else [])
