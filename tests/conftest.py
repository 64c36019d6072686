"""Imports nothing at the top that a bare GPU machine lacks, so the engine's tests run there."""

import os
from pathlib import Path

import pytest
from tiny import write_tiny_bart, write_tiny_entailment, write_tiny_roberta

# Ray reads this as it is imported, which a test module may do before `ray_cluster` starts.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

try:
    from hypothesis import settings
except ImportError:
    pass
else:
    settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    return write_tiny_bart(tmp_path_factory.mktemp("tiny-bart"))


@pytest.fixture(scope="session", autouse=True)
def tiny_defaults(tmp_path_factory):
    """The models that lsum downloads by default are tiny ones, unless a test names another."""
    folder = tmp_path_factory.mktemp("defaults")
    with pytest.MonkeyPatch.context() as environment:
        verifier = write_tiny_entailment(folder / "entailment", "entailment")
        environment.setenv("LSUM_ENTAILMENT_MODEL", str(verifier))
        environment.setenv("LSUM_BERTSCORE_MODEL", str(write_tiny_roberta(folder / "bertscore")))
        yield


@pytest.fixture(scope="session")
def corpora():
    if "LSUM_CORPORA" not in os.environ:
        pytest.skip("LSUM_CORPORA does not name the folder of real corpora")
    return Path(os.environ["LSUM_CORPORA"])


@pytest.fixture(scope="session")
def ray_cluster():
    """The one Ray of the test session, with logical CPUs and GPUs. Commands join it too."""
    from lsum_jobs.cluster.connection import connected

    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("RAY_ADDRESS", raising=False)
        with connected(num_cpus=4, num_gpus=2, include_dashboard=True, dashboard_port=0):
            import ray

            environment.setenv("RAY_ADDRESS", ray.get_runtime_context().gcs_address)
            yield


@pytest.fixture
def lsum(capsys):
    """Runs the command in this process, and returns its exit code and output."""
    from subprocess import CompletedProcess

    from lsum_jobs.cli.main import main

    def run(*arguments):
        code = main(list(map(str, arguments)))
        return CompletedProcess(arguments, code, *capsys.readouterr())

    return run
