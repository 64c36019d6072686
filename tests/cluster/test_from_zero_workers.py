"""The main job, by `ray job submit`, on a shipped cluster that starts with no worker.

The cluster's GPUs are logical ones, so lsum names the cause and works on those nodes' CPUs.
"""

from collections import defaultdict
from itertools import combinations

import pytest
import yaml
from autoscaler import autoscaling_cluster
from s3 import s3_server
from serve.served import free_port, http, load, post, statuses, wait_for_more
from shipped import node_groups
from tiny import write_tiny_bart
from toy import wait_until

from lsum_core.storage import Location

# Of each corpus, the file that a stage trains on, and its objective.
STAGES = {
    "cnn": ("cnn_dailymail/train_sample.csv", "summarize"),
    "pubmed": ("pubmed/cohen2006/Triptans.csv", "denoise"),
    "cochrane": ("cochrane/train.jsonl", "summarize"),
}
TINY_REVIEWS = 200


@pytest.fixture(scope="module")
def s3():
    with s3_server("lab") as (port, _):
        yield port


@pytest.fixture(scope="module")
def bucket(s3):
    options = f"scheme=http&endpoint_override=127.0.0.1:{s3}&region=us-east-1"
    return Location.of(f"s3://key:secret@lab?{options}")


@pytest.fixture(scope="module")
def cluster(s3):
    """Its nodes have what the manifests' secret and environment give them."""
    variables = {
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "LSUM_CORPORA": "s3://lab/corpora",
    }
    with autoscaling_cluster(*node_groups("RayJob"), **variables) as cluster:
        yield cluster


@pytest.fixture(
    scope="module", params=["tiny", pytest.param("facebook/bart-base", marks=pytest.mark.slow)]
)
def recipe(request, tmp_path_factory, corpora, bucket):
    """Three short stages, with nothing under `compute`."""
    folder = tmp_path_factory.mktemp("zero")
    tiny = request.param == "tiny"
    for file, _ in STAGES.values():
        lines = (corpora / file).read_bytes().splitlines(keepends=True)
        kept = lines[:TINY_REVIEWS] if tiny and file.endswith(".jsonl") else lines
        (bucket / "corpora" / file).write_bytes(b"".join(kept))
    stages = [
        {
            "name": name,
            "objective": objective,
            "data": {"train": f"${{LSUM_CORPORA}}/{file}"},
            "steps": 2,
            "batch_size": 8,
            "max_target_tokens": 96,
            "validation": {"times": 1, "rows": 4, "decoded": 2},
        }
        for name, (file, objective) in STAGES.items()
    ]
    tree = {
        "model": str(write_tiny_bart(folder / "start")) if tiny else request.param,
        "input": {"max_tokens": 128, "overflow": "truncate"},
        "decoding": {"beams": 2, "min_tokens": 20, "max_tokens": 40},
        "search": {"space": {"extractive_weight": None}},
        "stages": stages,
    }
    (file := folder / f"{request.param.rpartition('/')[2]}.yaml").write_text(yaml.safe_dump(tree))
    return file


def submit_to_no_workers(cluster, *arguments):
    """Returns the job's log, and its training workers by their Ray Train run."""
    wait_until(lambda: not cluster.worker_nodes())
    earlier = {actor["actor_id"] for actor in cluster.listed("actors")}
    done = cluster.submit(*arguments)
    assert done.returncode == 0
    runs = defaultdict(list)
    for actor in cluster.listed("actors"):
        if actor["class_name"] == "RayTrainWorker" and actor["actor_id"] not in earlier:
            runs[actor["placement_group_id"]].append(actor["node_id"])
    return done.stdout, list(runs.values())


def out_of(recipe):
    return f"s3://lab/runs/{recipe.stem}"


@pytest.fixture(scope="module")
def trained(cluster, recipe):
    return submit_to_no_workers(cluster, "run", recipe, "--out", out_of(recipe))


@pytest.fixture(scope="module")
def searched(cluster, recipe, bucket, trained):
    """It goes on from the run's first two stages. The run's model is kept, to deploy it later."""
    run = bucket / "runs" / recipe.stem
    (run / "model").copy_files_to(bucket / "models" / recipe.stem)
    arguments = ["--trials", 2, "--set", "batch_size=1", "--set", "steps=20"]
    # All nodes share this machine, and in fp32 a lone worker holds no second copy of its model.
    arguments += ["--set", "compute.precision=fp32"]
    return submit_to_no_workers(cluster, "tune", recipe, "--out", out_of(recipe), *arguments)


def test_three_stages_bring_up_nodes_and_train_across_them(trained, bucket, recipe):
    log, [nodes] = trained
    assert len(set(nodes)) == len(nodes) == 2
    assert "The autoscaler is starting" in log and "Waiting for up to 2 worker(s)" in log
    assert "where PyTorch cannot use them" in log and "Traceback" not in log
    assert all(f"{stage}: 2 steps on 2 x" in log for stage in STAGES)
    assert (bucket / "runs" / recipe.stem / "model").manifest()


def test_a_search_runs_trials_side_by_side_on_new_nodes(searched, trained):
    log, runs = searched
    assert "2 trials, 2 at a time" in log and len(runs) == 2
    for one, other in combinations([*runs, *trained[1]], 2):
        assert not set(one) & set(other)


def test_the_winner_is_deployed_scales_is_replaced_and_gives_its_nodes_back(
    cluster, searched, recipe
):
    def replica_nodes():
        application = cluster.ask("/api/serve/applications/")["applications"]["lsum"]
        replicas = application["deployments"]["model"]["replicas"]
        return {replica["node_id"] for replica in replicas if replica["state"] == "RUNNING"}

    url = f"http://127.0.0.1:{(port := free_port())}"
    scaling = ["--min-replicas=0", "--max-replicas=2", "--max-batch=8", "--idle-seconds=20"]
    wait_until(lambda: not cluster.worker_nodes())
    assert (
        cluster.submit(
            "deploy", out_of(recipe), f"--port={port}", *scaling, "--allow-degenerate"
        ).returncode
        == 0
    )
    assert len(cluster.worker_nodes()) == 1
    winner = http().get(f"{url}/v1/model").json()["name"]

    with load(url, clients=4) as answers:
        wait_until(lambda: len(replica_nodes()) == 2)
        wait_for_more(answers)
        assert (
            cluster.submit(
                "deploy", f"s3://lab/models/{recipe.stem}", *scaling, "--allow-degenerate"
            ).returncode
            == 0
        )
        wait_for_more(answers)
    assert statuses(answers).keys() == {200}
    first, last = (response.json()["model"] for _, response in (answers[0], answers[-1]))
    assert first == winner != last

    wait_until(lambda: not cluster.worker_nodes())
    assert http().get(f"{url}/readyz").status_code == 200
    assert http().get(f"{url}/v1/model").json()["name"] == last and not cluster.worker_nodes()
    assert post(url, "The trial found eggs.").json()["model"] == last  # It starts a node again.
    assert (
        cluster.submit("shutdown", "--yes", "-a", cluster.dashboard, program=["serve"]).returncode
        == 0
    )
