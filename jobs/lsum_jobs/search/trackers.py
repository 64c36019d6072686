"""MLflow and Weights & Biases, through Tune's own callbacks."""

from importlib.util import find_spec
from typing import Any

from lsum_core.errors import UserError
from lsum_jobs.recipe import Recipe


def require_trackers(recipe: Recipe) -> None:
    for tracker in recipe.search.trackers:
        if not find_spec(tracker):
            raise UserError(f"{tracker} is not installed. Install lsum's `{tracker}` extra.")


def tracker_callbacks(recipe: Recipe) -> list[Any]:
    """Tune's own callbacks. Each service's usual environment variables say where they write."""
    callbacks: list[Any] = []
    if "mlflow" in recipe.search.trackers:
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        callbacks.append(MLflowLoggerCallback(experiment_name=recipe.name))
    if "wandb" in recipe.search.trackers:
        from ray.air.integrations.wandb import WandbLoggerCallback

        callbacks.append(WandbLoggerCallback(project=recipe.name, excludes=["record"]))
    return callbacks
