"""What is decided before any replica starts."""

import shutil
import socket
import subprocess
import sys

import pytest

from lsum_core.models.folder import open_model
from lsum_serve.settings import ServeSettings


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch):
    for name in ("RAY_ADDRESS", "RAY_AUTH_TOKEN", "LSUM_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["deploy"], "needs a running Ray cluster"),
        (["serve", "--min-replicas=3", "--max-replicas=2"], "exceeds max_replicas"),
        (["serve", "--host=0.0.0.0"], "Set LSUM_API_KEY, or accept that with --allow-no-key"),
        (["serve", "--glossary=absent.csv"], "No such glossary"),
        (["serve", "--metrics-port=8301"], "Set RAY_AUTH_TOKEN"),
        (["serve", "--gpus=1.5"], "gpus: give a whole number"),
        (["serve", "--device=gpu", "--gpus=0"], "gpus must be above 0"),
        (["serve", "--device=cpu", "--gpus=1"], "reserved and never used"),
        (["serve", "--allowed-host=http://lab"], "allowed_hosts"),
        (["serve", "--endpoint=http://me:key@127.0.0.1/v1"], "put its key in LSUM_ENDPOINT_KEY"),
        (["serve", "--endpoint=http://127.0.0.1/v1", "--precision=fp32"], "leave it out"),
        (["serve", "--method=sentences"], "writes only by the method whole"),
        (["serve", "--cpus=-1"], "cpus: Input should be greater"),
        (["serve", "--cpus=nan"], "cpus: Input should be a finite number"),
    ],
)
def test_a_mistake_gets_one_message(lsum, tiny_bart, arguments, expected):
    result = lsum(*arguments, tiny_bart)
    assert result.returncode == 2 and expected in result.stderr.splitlines()[-1]


def test_an_unknown_model(lsum, tmp_path):
    result = lsum("serve", tmp_path / "absent")
    assert result.returncode == 2 and "No such model" in result.stderr


def test_a_port_in_use(lsum, tiny_bart):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = lsum("serve", tiny_bart, "--port", listener.getsockname()[1])
    assert result.returncode == 2 and "already in use" in result.stderr


@pytest.mark.parametrize(
    ("options", "most", "target"),
    [({"device": "cpu"}, 17, 2), ({"device": "gpu", "max_batch": 40}, 41, 20)],
)
def test_what_a_replica_accepts_and_the_autoscalers_target_follow_its_batch(options, most, target):
    settings = ServeSettings(model="any", **options)
    assert (settings.most_requests, settings.target_requests) == (most, target)


def test_deploy_refuses_a_degenerate_model_before_it_joins_the_cluster(
    lsum, tiny_bart, tmp_path, monkeypatch
):
    monkeypatch.setenv("RAY_ADDRESS", "ray://127.0.0.1:1")  # lsum refuses it without connecting.
    model = shutil.copytree(tiny_bart, tmp_path / "model")
    card = open_model(str(model)).card.model_copy(update={"origin": {"degenerate_drafts": 1}})
    (model / "lsum.json").write_text(card.model_dump_json())
    done = lsum("deploy", model)
    assert done.returncode == 2 and "is degenerate by its own evaluation" in done.stderr
    # In a process of its own, since this one may have joined a cluster already.
    command = [sys.executable, "-m", "lsum_jobs", "deploy", model, "--allow-degenerate"]
    assert "RAY_ADDRESS is" in subprocess.run(command, capture_output=True, text=True).stderr
