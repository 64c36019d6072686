"""A second Ray node that cannot see the first one's files, with a real S3 server between them."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from disturb import checkpoints, kill_tree, train_workers
from s3 import s3_server
from tiny import toy_pairs, write_jsonl
from toy import Command, assert_same_model, settings, wait_until

from lsum_core.models.folder import open_model
from lsum_core.storage import Location


@pytest.fixture(scope="module")
def s3():
    with s3_server("lab") as (port, server):
        options = f"scheme=http&endpoint_override=127.0.0.1:{port}&region=us-east-1"
        yield Location.of(f"s3://key:secret@lab?{options}"), psutil.Process(server.pid)


@contextmanager
def second_node(hidden):
    """Its own mount namespace puts an empty disk over the folder with all the tests' files."""
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("a mount namespace needs root")
    start = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=4"]
    start += ["--address", os.environ["RAY_ADDRESS"], "--node-ip-address=127.0.0.2"]
    script = (
        f"mount -t tmpfs tmpfs {shlex.quote(str(hidden))} && exec {shlex.join(map(str, start))}"
    )
    environment = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], env=environment) as node:
        try:
            wait_until(lambda: ray.cluster_resources()["CPU"] == 8)
            yield node
        finally:
            kill_tree(node.pid)
    wait_until(lambda: ray.cluster_resources()["CPU"] == 4)


ONE_ON_EACH_NODE = settings("compute.cpus_per_worker=3")


def downloaded(run, folder):
    (run / "model").copy_files_to(Location.of(folder / "model"))
    return folder


def test_a_run_on_s3_outlives_a_node(s3, recipe, undisturbed, lsum, tmp_path, tmp_path_factory):
    bucket, _ = s3
    out, data = bucket / "runs/lost-node", bucket / "data/train.jsonl"
    Location.of(recipe.parent / "train.jsonl").copy_to(data)
    arguments = [
        "run",
        recipe,
        "--out",
        out.uri,
        *settings(f"data.train={data.uri}"),
        *ONE_ON_EACH_NODE,
    ]
    with ExitStack() as running:
        with second_node(tmp_path_factory.getbasetemp()) as node:
            run = running.enter_context(Command(tmp_path / "log", *arguments))
            run.wait_for(lambda: checkpoints(out.uri))
            assert len(train_workers(node.pid)) == 1
        second = lsum(*arguments)
        assert second.returncode == 2 and "Another run (process" in second.stderr
        with second_node(tmp_path_factory.getbasetemp()):  # as an autoscaler would start it
            assert run.exit_code() == 0, run.output
    assert "resuming after step" in run.output
    assert_same_model(downloaded(out, tmp_path), undisturbed)
    stored = (out / "run.json").read_bytes() + (out / "model/lsum.json").read_bytes()
    assert "secret" not in run.output and b"secret" not in stored

    from_s3, from_disk = (open_model(str(model)) for model in (out.uri, undisturbed))
    assert from_s3.digest == from_disk.digest and from_s3.card.name == from_disk.card.name


def test_nodes_that_share_no_folder_are_told_so(
    recipe, ray_cluster, lsum, tmp_path, tmp_path_factory
):
    with second_node(tmp_path_factory.getbasetemp()):
        done = lsum("run", recipe, "--out", tmp_path, *ONE_ON_EACH_NODE)
    assert done.returncode == 2 and "do not share" in done.stderr and "s3://" in done.stderr


def test_s3_away_for_a_while_then_a_dead_runs_lease(s3, recipe, undisturbed, lsum, tmp_path):
    bucket, server = s3
    out = bucket / "runs/outage"
    with Command(tmp_path / "log", "run", recipe, "--out", out.uri) as run:
        first, *_ = run.wait_for(lambda: checkpoints(out.uri))
        server.suspend()
        time.sleep(30)
        server.resume()
        assert all(each.manifest() for each in checkpoints(out.uri))
        run.wait_for(lambda: checkpoints(out.uri)[-1].name > "step-00000100" > first.name)
    assert (out / "claim.json").is_file()  # the driver was killed

    again = lsum("run", recipe, "--out", out.uri)
    assert again.returncode == 0 and "resuming after step" in again.stderr
    assert not (out / "claim.json").is_file()
    assert_same_model(downloaded(out, tmp_path), undisturbed)


@pytest.mark.usefixtures("ray_cluster")
def test_a_backlog_on_s3_outlives_a_node(s3, tmp_path, tmp_path_factory):
    data, out = s3[0] / "backlog.jsonl", s3[0] / "results.parquet"
    Location.of(write_jsonl(tmp_path / "in.jsonl", rows := toy_pairs(3000))).copy_to(data)
    command = [
        "summarize",
        "extract",
        data.uri,
        "--no-entailment",
        "--device=cpu",
        "--out",
        out.uri,
    ]
    with ExitStack() as running:
        with second_node(tmp_path_factory.getbasetemp()):
            run = running.enter_context(Command(tmp_path / "log", *command))
            run.wait_for(lambda: len((s3[0] / "results.parquet.parts").children("*.part")) > 3)
        assert run.exit_code() == 0, run.output
    assert "2 worker(s)" in run.output and "A worker was lost" in run.output
    found = pq.read_table(pa.BufferReader(out.read_bytes())).to_pylist()
    assert [row["id"] for row in found] == [row["id"] for row in rows]
    assert all(row["lsum summary"] and not row["error"] for row in found)
