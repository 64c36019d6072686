"""How the GPU check treats a step that goes wrong. `make gpu-check` runs the steps themselves."""

import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
LEAVES_AN_ORPHAN = "sleep 600 & echo $!; echo broken >&2; exit 3"


def test_a_failed_command_is_logged_and_leaves_no_process(tmp_path):
    module, log = runpy.run_path(str(BENCHMARKS / "command.py")), tmp_path / "step.log"
    command = module["Command"](
        ["sh", "-c", LEAVES_AN_ORPHAN], log, time.monotonic() + 600, os.environ
    )
    with command:
        with pytest.raises(module["Failed"], match="exit code 3"):
            command.finish()
        orphan = psutil.Process(int(command.output))
        assert orphan.status() != psutil.STATUS_ZOMBIE
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE
    assert log.read_text().splitlines()[1:] == ["broken", str(orphan.pid)]


def test_each_failed_step_gets_a_row_and_the_lack_of_a_gpu_is_named(tmp_path):
    flags = ["--steps", "tests", "decode", "--limit=0", f"--logs={tmp_path}"]
    result = subprocess.run(
        [sys.executable, BENCHMARKS / "gpu_check.py", *flags],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert result.stdout.startswith("No GPU can be used, so the steps run on the CPU")
    rows = [line for line in result.stdout.splitlines() if "FAILED" in line]
    for name, row in zip(["model", "tests", "decode"], rows, strict=True):
        assert f"out of time (see --limit): see {tmp_path / name}.log" in row
