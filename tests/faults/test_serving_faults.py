"""Scaling, replacement and a killed replica, under real HTTP load. Run with -s for the counts."""

import os
import shutil
import signal
import threading
from collections import Counter
from contextlib import contextmanager

import pytest
from serve.served import (
    free_port,
    http,
    load,
    offline,
    replicas,
    serve_deploy,
    shut_down,
    statuses,
    wait_for_more,
    wait_until,
    write_model,
)

from lsum_core.errors import UserError
from lsum_serve.settings import ServeSettings

SCALING = ["--max-replicas=2", "--max-batch=8"]  # Serve aims for one open request a replica


@pytest.fixture
def port(ray_cluster):
    yield free_port()
    shut_down()


@pytest.fixture
def url(port):
    return f"http://127.0.0.1:{port}"


@pytest.fixture
def deploy(lsum, port, url):
    def run(model, *flags):
        result = lsum("deploy", model, f"--port={port}", *flags)
        assert result.stdout.endswith(f"{url}\n") == (result.returncode == 0), result.stderr
        return result

    return run


@pytest.fixture
def old(tmp_path):
    return write_model(tmp_path / "old")


@pytest.fixture
def new(tmp_path):
    return write_model(tmp_path / "new", seed=1)


@pytest.fixture
def broken(tmp_path):
    model = write_model(tmp_path / "broken")
    os.truncate(model / "model.safetensors", 1000)
    return model


def writers(answers, **models):
    """How many replies equal each model's offline ones. Every reply must equal one model's."""
    counts = Counter()
    for text, response in answers:
        if response.is_success:
            (name,) = [name for name, replies in models.items() if replies[text] == response.json()]
            counts[name] += 1
    print("Replies by model:", dict(counts))
    return counts


def test_one_replica_becomes_two_under_load_and_one_again(deploy, url, old):
    assert deploy(old, *SCALING).returncode == 0
    assert len(replicas()) == 1
    with load(url, clients=4) as answers:
        wait_until(lambda: len(replicas()) == 2)
        wait_for_more(answers)
    wait_until(lambda: len(replicas()) == 1)
    assert writers(answers, old=offline(old)) == {"old": len(answers)}


@contextmanager
def replica_counts():
    """Yields the set of all the numbers of running replicas that were seen meanwhile."""
    counts, done = set(), threading.Event()

    def watch():
        while not done.wait(0.25):
            counts.add(len(replicas()))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield counts
    finally:
        done.set()
        watcher.join()


@pytest.mark.parametrize(
    ("flags", "fewest"),
    [
        pytest.param(["--gpus=0", "--cpus=1"], 1, id="room to spare"),
        pytest.param(["--gpus=0", "--cpus=4"], 1, id="every CPU taken"),
        pytest.param(["--gpus=2"], 0, id="every GPU taken"),
    ],
)
def test_replacement_drops_no_request(deploy, url, old, new, flags, fewest):
    assert deploy(old, *flags).returncode == 0
    with load(url, clients=4) as answers:
        wait_for_more(answers)
        with replica_counts() as counts:
            assert deploy(new, *flags).returncode == 0
        assert min(counts) == fewest
        assert http().get(f"{url}/v1/model").json()["name"] == str(new)
        wait_for_more(answers)
    assert statuses(answers).keys() == {200}
    assert writers(answers, old=offline(old), new=offline(new)).keys() == {"old", "new"}
    assert writers(answers[-5:], new=offline(new))


def test_larger_replicas_replace_smaller_ones_that_would_not_make_room(deploy, url, old, new):
    assert deploy(old, "--min-replicas=2", "--cpus=1").returncode == 0
    with load(url, clients=2) as answers:
        assert deploy(new, "--min-replicas=2", "--cpus=2").returncode == 0
        wait_for_more(answers)
    assert statuses(answers).keys() == {200} and writers(answers[-5:], new=offline(new))


def test_a_folder_that_is_written_over_is_served_only_once_deployed(deploy, url, old, new):
    assert deploy(old).returncode == 0
    before = offline(old)
    shutil.copytree(new, old, dirs_exist_ok=True)
    with load(url, clients=2) as answers:
        wait_for_more(answers)
        assert writers(answers[:], before=before)
        assert deploy(old).returncode == 0
        wait_for_more(answers)
    assert statuses(answers).keys() == {200}
    assert writers(answers[-5:], after=offline(old))


def test_a_model_that_fails_to_load_leaves_the_old_one_able_to_scale(deploy, url, old, broken):
    from ray import serve

    assert deploy(old, *SCALING).returncode == 0
    with load(url, clients=1) as answers:
        result = deploy(broken)
        assert result.returncode == 2 and "Cannot load the weights" in result.stderr
        assert serve.status().applications["lsum"].status == "RUNNING"
        assert http().get(f"{url}/v1/model").json()["name"] == str(old)
    with load(url, clients=4) as more:
        wait_until(lambda: len(replicas()) == 2)
    assert writers(answers + more, old=offline(old)) == {"old": len(answers + more)}


def test_a_failure_that_the_trial_load_missed_is_rolled_back(deploy, url, old, broken):
    from ray import serve

    from lsum_jobs.serving import rollout
    from lsum_serve.placement import with_resources

    assert deploy(old).returncode == 0
    with load(url, clients=2) as answers, pytest.raises(UserError, match="Cannot load the weights"):
        rollout.replace(with_resources(ServeSettings(model=str(broken))))
    assert serve.status().applications["lsum"].status == "RUNNING"
    assert writers(answers, old=offline(old)) == {"old": len(answers)}


def test_a_model_that_would_wait_for_a_gpu_leaves_the_old_one(deploy, url, old, new):
    import ray

    assert deploy(old, "--gpus=0", "--cpus=1").returncode == 0
    other_work = ray.util.placement_group([{"GPU": 2}])
    ray.get(other_work.ready())
    try:
        wait_until(lambda: "GPU" not in ray.available_resources())
        refused = deploy(new, "--gpus=1")
    finally:
        ray.util.remove_placement_group(other_work)
    assert refused.returncode == 2 and "No 1 GPU(s) are free" in refused.stderr
    assert http().get(f"{url}/v1/model").json()["name"] == str(old)


def test_an_endpoint_loses_its_key_only_when_that_is_asked_for(deploy, url, old, new, monkeypatch):
    monkeypatch.setenv("LSUM_API_KEY", "open sesame")
    assert deploy(old, "--cpus=1").returncode == 0
    monkeypatch.delenv("LSUM_API_KEY")
    refused = deploy(new, "--cpus=1")
    assert refused.returncode == 2 and "--allow-no-key" in refused.stderr
    assert http().get(f"{url}/v1/model").status_code == 401
    assert deploy(new, "--cpus=1", "--allow-no-key").returncode == 0
    assert http().get(f"{url}/v1/model").json()["name"] == str(new)


def test_a_first_model_that_fails_to_load_leaves_nothing(deploy, broken):
    from ray import serve

    result = deploy(broken)
    assert result.returncode == 2 and "Cannot load the weights" in result.stderr
    assert not serve.status().applications


def test_serve_deploy_survives_a_bad_model_and_takes_a_good_one(
    port, url, old, broken, new, tmp_path
):
    from ray import serve

    assert serve_deploy(tmp_path, port, model=str(old)) == "RUNNING"
    with load(url, clients=3) as answers:
        assert serve_deploy(tmp_path, port, model=str(broken)) == "DEPLOY_FAILED"
        assert "still is" in serve.status().applications["lsum"].message  # from the trial load
        assert http().get(f"{url}/readyz").status_code == 200
        wait_for_more(answers)
        assert serve_deploy(tmp_path, port, model=str(new)) == "RUNNING"
        wait_for_more(answers)
    assert statuses(answers).keys() == {200}
    assert writers(answers, old=offline(old), new=offline(new)).keys() == {"old", "new"}


def test_service_returns_after_the_only_replica_is_killed(deploy, url, old):
    assert deploy(old).returncode == 0
    with load(url, clients=4) as answers:
        wait_for_more(answers)
        os.kill(replicas()[0]["pid"], signal.SIGKILL)
        wait_until(lambda: http().get(f"{url}/readyz").status_code == 503)
        assert http().get(f"{url}/healthz").status_code == 200
        wait_for_more(answers)
    assert http().get(f"{url}/readyz").status_code == 200
    assert statuses(answers).keys() <= {200, 503}
    assert all(each.is_success or "Retry-After" in each.headers for _, each in answers)
    assert writers(answers, old=offline(old))
