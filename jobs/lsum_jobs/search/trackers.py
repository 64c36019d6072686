"""MLflow and Weights & Biases: the check before a search, and a trial's run in each.

Each service's own client reads its usual environment variables and configuration files.
"""

import os
import secrets
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Protocol
from urllib.parse import unquote, urlsplit

from lsum_core.errors import UserError
from lsum_core.storage import without_credentials
from lsum_jobs.recipes.schema import Recipe
from lsum_jobs.search.trial_log import Status

# Tune waits while a W&B run ends, and by default W&B would wait for ever.
UPLOAD_SECONDS = 60
# MLflow's default of 7 takes four minutes to find that a server is down, and Tune waits for it.
MLFLOW_RETRIES = 2


class Run(Protocol):
    """One trial's entry in a tracker. It goes under `project`, unless the variables say where."""

    tracker: ClassVar[str]

    @staticmethod
    def check(project: str, *, dry_run: bool) -> None:
        """Raise a UserError unless runs can be recorded."""

    def __init__(self, project: str, name: str, search: str, values: Mapping[str, Any]) -> None: ...
    def log(self, metrics: Mapping[str, float], step: int) -> None: ...
    def end(self, outcome: Status) -> None: ...


def require_trackers(recipe: Recipe, *, dry_run: bool = False) -> None:
    """Refuse a tracker that is not installed, cannot be reached, or has no valid login."""
    for name in recipe.search.trackers:
        if not find_spec(name):
            raise UserError(f"{name} is not installed. Install lsum's `{name}` extra.")
        _RUNS[name].check(recipe.name, dry_run=dry_run)


def tracker_callbacks(recipe: Recipe) -> list[Any]:
    from lsum_jobs.search.tracker_callback import TrackerCallback  # This imports Ray.

    chosen = (kind for name, kind in _RUNS.items() if name in recipe.search.trackers)
    return [TrackerCallback(kind, recipe.name) for kind in chosen]


class MLflowRun:
    tracker: ClassVar[str] = "MLflow"

    @staticmethod
    def check(project: str, *, dry_run: bool) -> None:
        mlflow = _import_mlflow()
        uri = mlflow.get_tracking_uri()
        try:
            with _store_to_check(uri, dry_run=dry_run) as store:
                _experiment(mlflow.MlflowClient(store), project, create=not dry_run)
        except Exception as error:  # A store passes on its database's or plug-in's own errors.
            raise UserError(
                without_credentials(
                    f"MLflow cannot record to {uri}\n  {error}\nCorrect MLFLOW_TRACKING_URI or the "
                    "experiment's variables, or take mlflow out of search.trackers."
                )
            ) from error

    def __init__(self, project: str, name: str, search: str, values: Mapping[str, Any]) -> None:
        mlflow = _import_mlflow()
        self._client = client = mlflow.MlflowClient()
        experiment = _experiment(client, project, create=True)
        self._id = client.create_run(experiment, run_name=name, tags={"search": search}).info.run_id
        params = [mlflow.entities.Param(key, str(value)) for key, value in values.items()]
        client.log_batch(self._id, params=params)

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        from mlflow.entities import Metric

        now = int(1000 * time.time())
        batch = [Metric(key, value, now, step) for key, value in metrics.items()]
        self._client.log_batch(self._id, metrics=batch)

    def end(self, outcome: Status) -> None:
        self._client.set_tag(self._id, "outcome", outcome)
        status = {"unfinished": "KILLED", "diverged": "FAILED", "failed": "FAILED"}
        self._client.set_terminated(self._id, status.get(outcome, "FINISHED"))


def _experiment(client: Any, default: str, *, create: bool) -> str | None:
    """Return the id of the experiment that the variables choose, or else of the default one."""
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
    if chosen_id := os.environ.get("MLFLOW_EXPERIMENT_ID"):
        found = client.get_experiment(chosen_id)
        if name and name != found.name:
            raise ValueError(
                f"MLFLOW_EXPERIMENT_ID is that of {found.name!r}, and "
                f"MLFLOW_EXPERIMENT_NAME is {name!r}."
            )
    elif (found := client.get_experiment_by_name(name or default)) is None:
        return client.create_experiment(name or default) if create else None
    if found.lifecycle_stage != "active":
        raise ValueError(f"The experiment {found.name!r} has been deleted.")
    return found.experiment_id


def _import_mlflow() -> Any:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", str(MLFLOW_RETRIES))
    # MLflow would print each run's link among the results, with the password that the URI holds.
    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
    import mlflow

    return mlflow


@contextmanager
def _store_to_check(uri: str, *, dry_run: bool) -> Iterator[str]:
    """Yield `uri`, or a temporary store where opening `uri` would create one in a dry run."""
    parts = urlsplit(uri)
    if parts.scheme not in ("", "file", "sqlite"):
        yield uri
        return
    prefix = "sqlite:///" if parts.scheme == "sqlite" else ""
    path = Path(unquote(parts.path.removeprefix("/") if prefix else parts.path)).absolute()
    _require_writable(path)
    if path.exists() or not dry_run:
        yield uri
        return
    with tempfile.TemporaryDirectory(prefix="lsum-") as scratch:
        yield f"{prefix}{scratch}/store"


def _require_writable(path: Path) -> None:
    """Raise unless the path is writable, or lies below a folder in which it can be made."""
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if not os.access(nearest, os.W_OK) or not (nearest == path or nearest.is_dir()):
        raise PermissionError(f"{path} cannot be written.")


class WandbRun:
    tracker: ClassVar[str] = "W&B"

    @staticmethod
    def check(project: str, *, dry_run: bool) -> None:
        wandb = _import_wandb()
        try:
            settings = wandb.setup().settings
            # Making the settings checks the project's name.
            wandb.Settings(project=settings.project or project)
            if settings.mode in ("offline", "dryrun"):
                # W&B would silently keep the runs in a temporary folder instead.
                _require_writable(Path(settings.wandb_dir))
            elif settings.mode == "disabled" or wandb.run:
                return  # While a notebook has a run of its own open, `login` always gives False.
            elif not wandb.login(prompt=False, verify=True):
                raise ValueError("It has no API key. Set WANDB_API_KEY, or run `wandb login`.")
        except (wandb.Error, OSError, ValueError) as error:
            raise UserError(
                without_credentials(
                    f"W&B cannot record this search.\n  {error}\nCorrect the WANDB_ variables "
                    "(WANDB_MODE=offline needs no server), or take wandb out of search.trackers."
                )
            ) from error

    def __init__(self, project: str, name: str, search: str, values: Mapping[str, Any]) -> None:
        wandb = _import_wandb()
        settings = wandb.setup().settings
        self._run = wandb.init(
            project=settings.project or project,
            group=settings.run_group or search,
            name=name,
            id=secrets.token_hex(8),  # WANDB_RUN_ID would put every trial into one run.
            config=dict(values),
            reinit="create_new",  # Trials run side by side.
            settings=wandb.Settings(
                # The command line, the console and the git remote may each hold a credential.
                x_disable_meta=True,
                console="off",
                disable_git=True,
                x_disable_stats=True,  # They would be this machine's, and not the workers'.
                quiet=True,
                finish_timeout=settings.finish_timeout or UPLOAD_SECONDS,
            ),
        )

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        self._run.log(dict(metrics), step=step, commit=True)

    def end(self, outcome: Status) -> None:
        self._run.summary["outcome"] = outcome
        self._run.finish(exit_code=0 if outcome in ("finished", "stopped") else 1)


def _import_wandb() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb


_RUNS: dict[str, type[Run]] = {"mlflow": MLflowRun, "wandb": WandbRun}
