"""`lsum_jobs.run` and `lsum_jobs.tune`."""

import json
import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from processes import alive, family
from tiny import toy_pairs, write_jsonl
from toy import wait_until, write_toy_recipe

from lsum_core.errors import LOGGERS, Failure, UserError
from lsum_core.models.folder import open_model
from lsum_jobs import run, tune
from lsum_jobs.recipes.errors import checked
from lsum_jobs.recipes.request import RunRequest

ONE_CPU = {"compute": {"device": "cpu", "precision": "fp32", "cpus_per_worker": 1}}


@pytest.fixture(autouse=True)
def unconfigured_loggers(monkeypatch):
    """Undo what the command, run in this process by an earlier test, did to lsum's loggers."""
    for logger in map(logging.getLogger, LOGGERS):
        monkeypatch.setattr(logger, "handlers", [logging.NullHandler()])
        monkeypatch.setattr(logger, "propagate", True)


def printed(capfd):
    """All output but the raylet's warnings, which this process's own connection to Ray prints."""
    return [line for line in "".join(capfd.readouterr()).splitlines() if "(raylet)" not in line]


def test_importing_it_loads_no_large_library():
    program = "import sys, lsum_jobs; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "ray", "pydantic", "numpy", "pyarrow"} & set(modules)


@pytest.mark.slow
def test_a_run_from_a_thread_is_silent_and_uses_the_callers_ray(
    ray_cluster, tiny_bart, tmp_path, capfd, caplog, monkeypatch
):
    import ray

    monkeypatch.delenv("RAY_ADDRESS")
    rows = [{"paper": pair["text"], "lay": pair["summary"]} for pair in toy_pairs(30)]
    files = [write_jsonl(tmp_path / f"{start}.jsonl", rows[start::2]) for start in (0, 1)]
    arguments = {"data": files, "out": tmp_path / "run", "text_column": "paper"}
    arguments |= {"summary_column": "lay", "settings": {"model": tiny_bart, "steps": 2, **ONE_CPU}}
    environment, jobs = dict(os.environ), len(ray._private.state.jobs())
    with caplog.at_level(logging.INFO), ThreadPoolExecutor() as pool:
        result = pool.submit(run, "finetune", **arguments).result()

    assert not printed(capfd) and os.environ == environment
    assert len(ray._private.state.jobs()) == jobs + 1
    assert "27 training and 3 validation rows" in caplog.text and "step 2/2, loss" in caplog.text
    assert result.model == str(tmp_path / "run/model")
    assert result.scores == open_model(result.model).card.scores and result.scores.n == 3
    assert json.loads((tmp_path / "run/run.json").read_text())["built_in"]["name"] == "finetune"
    assert run("finetune", **arguments) == result


def test_each_mistake_raises_a_user_error_and_threads_do_not_mix(tmp_path, capfd):
    mistakes = {
        "No such file": lambda: run("finetune", data=tmp_path / "none.csv", out=tmp_path),
        r"run\(\): out: .*not 3": lambda: run("demo", out=3),
        "search.trials: .*not 'many'": lambda: tune("demo", trials="many", out=tmp_path),
        "settings must be a dict": lambda: run("demo", settings=["epochs=2"]),
        "only paths and plain values.*not object": lambda: run("demo", data=object()),
    }
    with ThreadPoolExecutor(2) as pool:
        calls = {message: pool.submit(call) for message, call in mistakes.items()}
    for message, call in calls.items():
        with pytest.raises(UserError, match=message):
            call.result()
    assert not printed(capfd) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("data", [[], 3, [3], {"train": "a.csv"}])
def test_data_must_name_some_files(data):
    with pytest.raises(UserError, match=r"run\(\): data"):
        checked(RunRequest, {"recipe": "demo", "data": data}, "run()")


def test_a_child_that_is_killed_is_a_failure(tmp_path):
    before = family(os.getpid())

    def started():
        new = alive(family(os.getpid()) - before)
        return [each for each in new if "lsum_jobs.child" in " ".join(each.cmdline())]

    with ThreadPoolExecutor() as pool:
        call = pool.submit(run, "finetune", out=tmp_path)
        wait_until(started)[0].kill()
    with pytest.raises(Failure, match="ended with code -9"):
        call.result()


@pytest.mark.slow
def test_a_search_returns_its_trials_and_its_winner(ray_cluster, tiny_bart, tmp_path, capfd):
    data = write_jsonl(tmp_path / "pairs.jsonl", toy_pairs(30))
    settings = {"model": tiny_bart, "steps": 2, "search.objective": "loss", **ONE_CPU}
    settings |= {"validation.times": 1, "search.space.extractive_weight": None}
    result = tune("finetune", data=data, out=tmp_path / "run", trials=2, settings=settings)
    assert not printed(capfd)
    assert [trial.number for trial in result.trials] == [1, 2] and result.winner in result.trials
    assert result.winner.score("loss") == min(trial.score("loss") for trial in result.trials)
    assert result.scores == open_model(result.model).card.scores


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_caller_that_stops_leaves_a_checkpoint_and_no_process(tiny_bart, tmp_path, number):
    write_toy_recipe(tmp_path, tiny_bart, steps=100_000, validation={"times": 1})
    (tmp_path / "script.py").write_text(
        "import logging, signal, lsum_jobs\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "logging.basicConfig(level=logging.INFO)\n"
        "lsum_jobs.run('toy.yaml', out='run')\n"
    )
    # With no RAY_ADDRESS, the call starts a Ray of its own.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
    options = {"cwd": tmp_path, "env": environment, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "script.py"], **options) as caller:
        assert any("last: step 1/100000" in line for line in caller.stderr)
        started = family(caller.pid)
        caller.send_signal(number)
        rest = caller.stderr.read()
    if number == signal.SIGINT:
        assert "Saving a checkpoint" in rest and rest.endswith("KeyboardInterrupt\n")
        assert not alive(started)
    wait_until(lambda: not alive(started))
    assert list(tmp_path.glob("run/stages/last-*/checkpoints/step-*/manifest.json"))
