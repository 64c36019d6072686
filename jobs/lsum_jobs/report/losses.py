"""A run's loss curves, stage by stage. The page's text names the stages; the figures do not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.ticker import MaxNLocator

from lsum_core.errors import UserError
from lsum_core.models.card import CARD_FILE
from lsum_core.storage import Location
from lsum_core.training.points import read_points
from lsum_jobs.report.drawing import GREEN, GREY, ORANGE, STYLE, new_figure, svg

MOST_POINTS = 200  # A longer training curve is averaged down to this many points.

Series = list[tuple[int, float]]  # steps and losses


@dataclass(frozen=True)
class Curve:
    stage: str
    loss: str = ""
    svg: str = ""  # empty if the stage's folder has been cleared away


def loss_curves(run: Location) -> list[Curve]:
    """Return the curves of the stages on the model's card, which in a search are the winner's."""
    card = run / "model" / CARD_FILE
    if not card.is_file():
        return []
    try:
        stages = card.read_json().get("origin", {}).get("stages", [])
    except ValueError as error:
        raise UserError(
            f"{card} is not JSON. Restore the file, or move it away to report without its curves."
        ) from error
    return [curve for stage in stages for curve in _curves(run, stage)]


def _curves(run: Location, stage: dict[str, Any]) -> Iterator[Curve]:
    points = read_points(run / stage["folder"]) if "folder" in stage else []

    def series(split: str, key: str) -> Series:
        return [(p["step"], p[key]) for p in points if p["split"] == split and key in p]

    if not series("train", "loss"):
        yield Curve(stage["name"])
        return
    # With two losses, `loss` is their weighted sum in training, and the first alone in validation.
    keys = {"abstractive": ("abstractive_loss", "loss")}
    if stage["objective"] == "extract":
        keys = {"extractive": ("loss", "loss")}
    elif series("validation", "extractive_loss"):
        keys["extractive"] = ("extractive_loss", "extractive_loss")
    for loss, (training, validation) in keys.items():
        both = series("train", training), series("validation", validation)
        yield Curve(stage["name"], f"{loss} loss", _plot(*both, stage["best_step"]))


@rc_context(STYLE | {"axes.edgecolor": GREY, "axes.grid": True, "grid.color": "#eceff3"})
def _plot(training: Series, validation: Series, kept: int | None) -> str:
    figure, axes = new_figure(3.8, 2.5)
    stretches = np.array_split(np.array(training), min(len(training), MOST_POINTS))
    steps, losses = np.transpose([stretch.mean(axis=0) for stretch in stretches])
    marker = "." if len(training) == 1 else ""
    axes.plot(steps, losses, marker=marker, color=GREY, linewidth=1, label="training")
    axes.plot(*zip(*validation, strict=True), ".-", color=GREEN, label="validation")
    for step, loss in validation:
        if step == kept:
            axes.plot(step, loss, "o", color=ORANGE, fillstyle="none", markersize=9, label="kept")
    axes.set_xlabel("update")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside upper left", ncols=3, frameon=False, columnspacing=1)
    return svg(figure)
