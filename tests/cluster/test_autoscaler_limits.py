"""An autoscaler with no GPUs, room for two small nodes, and a launch that fails."""

from pathlib import Path

import pytest
from autoscaler import autoscaling_cluster
from serve.served import free_port, load, statuses, wait_for_more, write_model

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    groups = {"cpu": {"resources": {"CPU": 2}, "min_workers": 0, "max_workers": 2}}
    head, path = {"CPU": 0, "GPU": 0}, str(Path(__file__).parent)
    with autoscaling_cluster(head, groups, "scarce_cloud.Provider", PYTHONPATH=path) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def deployed(cluster, tmp_path_factory):
    model, port = write_model(tmp_path_factory.mktemp("old")), free_port()
    done = cluster.submit("deploy", model, f"--port={port}")
    assert done.returncode == 0
    return f"http://127.0.0.1:{port}", done.stdout


def test_a_failed_launch_is_shown_and_waited_out(deployed):
    _, log = deployed
    assert "could not start a node of group cpu" in log


def test_more_replicas_than_there_are_nodes_share_them_and_drop_no_request(
    cluster, deployed, tmp_path
):
    url, _ = deployed
    with load(url, clients=1) as answers:
        flags = ["--min-replicas=4", "--device=cpu"]
        assert cluster.submit("deploy", write_model(tmp_path, seed=1), *flags).returncode == 0
        wait_for_more(answers)
    assert statuses(answers).keys() == {200} and answers[-1][1].json()["model"] == str(tmp_path)


def test_too_many_workers_are_refused_though_the_failure_is_still_listed(
    cluster, deployed, tiny_bart, tmp_path
):
    changes = ["--set", f"model={tiny_bart}", "--set", "compute.workers=5"]
    done = cluster.submit("run", "demo", "--out", tmp_path, *changes, seconds=300)
    assert done.returncode and "its autoscaler starts no nodes for them" in done.stdout
