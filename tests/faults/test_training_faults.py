import os
import subprocess
import sys
from pathlib import Path

import pytest
import ray
from disturb import checkpoints, train_workers
from ray.job_submission import JobStatus, JobSubmissionClient
from toy import Command, assert_same_model, settings, wait_until

from lsum_core.storage import Location
from lsum_core.training.points import read_points

ROOT = Path(__file__).parents[2]


@pytest.fixture
def out(tmp_path, undisturbed):
    yield tmp_path / "run"
    wait_until(lambda: ray.available_resources().get("CPU") == 4, seconds=60)  # nothing leaks


def training_losses(out):
    [stage] = Location.of(out / "stages").children()
    return [point["loss"] for point in read_points(stage) if point["split"] == "train"]


def test_a_killed_worker_is_replaced(recipe, out, undisturbed, tmp_path):
    with Command(tmp_path / "log", "run", recipe, "--out", out) as run:
        run.wait_for(lambda: checkpoints(out))
        train_workers()[-1].kill()
        assert run.exit_code() == 0, run.output
    assert "Warning: worker" in run.output and "resuming after step" in run.output
    assert_same_model(out, undisturbed)
    assert training_losses(out) == training_losses(undisturbed)


def test_a_worker_that_is_alone_is_replaced_as_often_as_allowed(recipe, tmp_path):
    out, alone = tmp_path / "run", settings("compute.workers=1", "compute.max_failures=1")
    embedded = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    with Command(tmp_path / "log", "run", recipe, "--out", out, *alone, env=embedded) as run:
        for sign in (lambda: checkpoints(out), lambda: "resuming after step" in run.output):
            run.wait_for(sign)
            [worker] = train_workers(run.process.pid)
            worker.kill()
        assert run.exit_code() == 1, run.output
    assert "Warning: worker 0" in run.output and "compute.max_failures at 1" in run.output


def test_a_killed_drivers_lock_does_not_block_and_a_cut_checkpoint_is_passed_over(
    recipe, out, undisturbed, lsum, tmp_path
):
    with Command(tmp_path / "log", "run", recipe, "--out", out) as run:
        run.wait_for(lambda: len(checkpoints(out)) >= 2)
        second = lsum("run", recipe, "--out", out)
    assert second.returncode == 2 and "Another run is using" in second.stderr
    wait_until(lambda: not train_workers())

    *_, whole, newest = checkpoints(out)
    step = whole.manifest()["step"]
    os.truncate((newest / "moments.safetensors").path, 1000)
    again = lsum("run", recipe, "--out", out)
    assert f"Warning: last: {newest} is not whole" in again.stderr
    assert f"resuming after step {step} " in again.stderr
    assert_same_model(out, undisturbed)


def test_a_kill_in_the_middle_of_a_checkpoint(recipe, out, undisturbed, lsum, tmp_path):
    def frozen_half_way():
        """Stop the workers, and let them go on unless a checkpoint is half written."""
        for worker in workers:
            worker.suspend()
        *_, newest = (Location.of(out) / "stages/*/checkpoints/*").matches()
        if not newest.manifest():
            return newest
        for worker in workers:
            worker.resume()
        return None

    every_step = settings("compute.checkpoint_minutes=0")
    with Command(tmp_path / "log", "run", recipe, "--out", out, *every_step) as run:
        run.wait_for(lambda: len(checkpoints(out)) >= 2)
        workers = train_workers()
        partial = run.wait_for(frozen_half_way)
        run.process.kill()
        for worker in workers:
            worker.kill()
    assert f"{partial} is not whole" in lsum("run", recipe, "--out", out).stderr
    assert_same_model(out, undisturbed)


def test_ray_job_stop_saves_and_the_same_job_resumes(recipe, out, undisturbed):
    address = f"http://{ray._private.worker.get_dashboard_url()}"
    submit = [Path(sys.executable).with_name("ray"), "job", "submit", "--address", address]
    submit += ["--runtime-env", "jobs/runtime_env.yaml"]
    entrypoint = ["--", sys.executable, "-m", "lsum_jobs", "run", recipe, "--out", out]
    subprocess.run(
        [*submit, "--submission-id", "first", "--no-wait", *entrypoint], cwd=ROOT, check=True
    )
    wait_until(lambda: checkpoints(out))
    jobs = JobSubmissionClient(address)
    jobs.stop_job("first")
    wait_until(lambda: jobs.get_job_status("first") == JobStatus.STOPPED)
    assert "lsum: stopped." in jobs.get_job_logs("first")
    updates = len(training_losses(out))

    again = subprocess.run([*submit, *entrypoint], cwd=ROOT, capture_output=True, text=True)
    assert f"resuming after step {updates} " in again.stdout  # not one update was lost
    assert_same_model(out, undisturbed)


def test_a_full_disk(recipe, out, undisturbed, lsum, tmp_path):
    out.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", out]).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        with Command(tmp_path / "log", "run", recipe, "--out", out) as run:
            run.wait_for(lambda: checkpoints(out))
            subprocess.run(["dd", "if=/dev/zero", f"of={out}/ballast", "bs=64k"])
            assert run.exit_code() == 1
        assert "lsum: The disk is full" in run.output and "Traceback" not in run.output
        assert checkpoints(out) and all(each.manifest() for each in checkpoints(out))
        (out / "ballast").unlink()
        assert "resuming after step" in lsum("run", recipe, "--out", out).stderr
        assert_same_model(out, undisturbed)
    finally:
        subprocess.run(["umount", "--lazy", out], check=True)


@pytest.mark.usefixtures("ray_cluster")
def test_resumed_with_another_worker_count_and_zero_stage(recipe, lsum, tmp_path):
    # Dropout is drawn by rank, and Adam's usual epsilon would magnify rounding over 240 updates.
    smooth = settings("dropout=0", "optimizer.epsilon=1e-3", "optimizer.learning_rate=3e-3")
    arguments = ["run", recipe, *smooth, "--out"]
    assert lsum(*arguments, tmp_path / "whole").returncode == 0
    with Command(tmp_path / "log", *arguments, tmp_path / "moved") as run:
        run.wait_for(lambda: checkpoints(tmp_path / "moved"))
        run.process.terminate()
        assert run.exit_code() == 130
    step = checkpoints(tmp_path / "moved")[-1].manifest()["step"]

    other = settings("compute.workers=3", "compute.zero_stage=3")
    resumed = lsum(*arguments, tmp_path / "moved", *other)
    assert f"resuming after step {step} of 240 on 3 x 1-thread CPU, ZeRO 3" in resumed.stderr
    assert_same_model(tmp_path / "moved", tmp_path / "whole", rounding=1e-4)


@pytest.mark.usefixtures("ray_cluster")
def test_a_killed_search_resumes_its_trials(recipe, undisturbed, lsum, tmp_path):
    from lsum_jobs.search.trial_log import TrialLog

    def trial_log():
        folders = Location.of(tmp_path / "out").children("search-*")
        return folders and TrialLog.read(folders[0])

    # Trial 1 diverges, and trial 2, the seeded draw, has the undisturbed run's settings.
    space = settings(
        "search.space.optimizer.learning_rate=[1e5, 0.01]",
        "search.first.optimizer.learning_rate=1e5",
        "search.space.extractive_weight=null",
        "search.objective=loss",
        "search.concurrent=1",
    )
    arguments = ["tune", recipe, *space, "--trials", 2, "--out", tmp_path / "out"]
    with Command(tmp_path / "log", *arguments) as search:
        search.wait_for(
            lambda: (now := trial_log()) and 2 in now.trials and len(now.trials[2].curve) > 1
        )
    wait_until(lambda: ray.available_resources().get("CPU") == 4, seconds=60)
    before = trial_log()
    assert [trial.status for trial in before.in_order()] == ["diverged", "unfinished"]
    first_curve = next((tmp_path / "out").glob("*/trial-001/*/metrics.jsonl")).stat().st_mtime_ns

    assert lsum(*arguments).returncode == 0
    after = trial_log()
    assert after.trials[1] == before.trials[1] and len(after.trials[2].curve) == 8
    assert (
        next((tmp_path / "out").glob("*/trial-001/*/metrics.jsonl")).stat().st_mtime_ns
        == first_curve
    )
    assert_same_model(tmp_path / "out", undisturbed)
