"""The figures of a search's report, as inline SVG."""

from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lsum_jobs.recipes.search_settings import Range
from lsum_jobs.report.drawing import GREEN, GREY, ORANGE, STYLE, new_figure, svg
from lsum_jobs.search.space import Space
from lsum_jobs.search.trial_log import Trial, TrialLog, standing_of

WINNER, FIRST, OTHER = GREEN, ORANGE, GREY
MARKERS = {"finished": "o", "stopped": "v", "diverged": "X", "failed": "s", "unfinished": "D"}


@rc_context(STYLE)
def trials_over_space(space: Space, trial_log: TrialLog, title: str) -> str:
    """Plot the trials over the first two searched keys, or the only one and the trial's number."""
    figure, axes = new_figure()
    trials = trial_log.in_order()
    keys = list(space.dimensions)[:2]
    across = _axis(axes, "x", keys[0], space, [trial.values[keys[0]] for trial in trials])
    if len(keys) == 2:
        up = _axis(axes, "y", keys[1], space, [trial.values[keys[1]] for trial in trials])
    else:
        up = [trial.number for trial in trials]
        axes.set_ylabel("trial")

    scores = [_score(trial, trial_log) for trial in trials]
    known = [score for score in scores if score is not None]
    shades = "viridis" if trial_log.goal.is_maximised else "viridis_r"
    scale = Normalize(min(known, default=0), max(known, default=1))
    for trial, score, x, y in zip(trials, scores, across, up, strict=True):
        shaded = {"c": [score], "cmap": shades, "norm": scale}
        fill: Any = {"color": OTHER} if score is None else shaded
        dots = axes.scatter(x, y, s=110, marker=MARKERS[trial.status], edgecolors="#222", **fill)
        axes.annotate(str(trial.number), (x, y), xytext=(7, 6), textcoords="offset points")
        if trial is trial_log.winner():
            figure.colorbar(dots, label=f"{title} at the best checkpoint")
            axes.scatter(x, y, s=330, facecolors="none", edgecolors=WINNER, linewidths=2)
    shown = [status for status in MARKERS if any(trial.status == status for trial in trials)]
    key = [Line2D([], [], marker=MARKERS[s], linestyle="", color=OTHER, label=s) for s in shown]
    figure.legend(handles=key, loc="outside upper left", ncols=len(key), frameon=False)
    axes.margins(0.12)
    return svg(figure)


@rc_context(STYLE)
def scores_by_key(space: Space, trial_log: TrialLog, title: str) -> str:
    """Plot the score against each searched key. A key that matters shows a slope or a peak."""
    rows = -(-len(space.dimensions) // 2)
    figure = Figure(figsize=(10.4, 3.2 * rows), layout="constrained")
    trials = [trial for trial in trial_log.in_order() if _score(trial, trial_log) is not None]
    for number, key in enumerate(space.dimensions, 1):
        axes = figure.add_subplot(rows, 2, number, ylabel=f"{title} at the best checkpoint")
        positions = _axis(axes, "x", key, space, [trial.values[key] for trial in trials])
        for trial, position in zip(trials, positions, strict=True):
            point: Any = (position, _score(trial, trial_log))
            colour, _ = _colour_and_label(trial, trial_log)
            is_hollow = standing_of(trial_log.goal, trial.best(trial_log.goal))
            marker: Any = {
                "marker": MARKERS[trial.status],
                "fillstyle": "none" if is_hollow else "full",
            }
            axes.plot(*point, markersize=8, color=colour, **marker)
            axes.annotate(str(trial.number), point, xytext=(7, -3), textcoords="offset points")
        axes.margins(0.08)
    return svg(figure)


@rc_context(STYLE)
def learning_curves(trial_log: TrialLog, title: str) -> str:
    figure, axes = new_figure()
    for trial in (trial for trial in trial_log.in_order() if trial.curve):
        steps = [point.step for point in trial.curve]
        scores = [point.measures.get(trial_log.goal.objective, np.nan) for point in trial.curve]
        colour, label = _colour_and_label(trial, trial_log)
        axes.plot(steps, scores, ".-", color=colour, label=label, zorder=3 if label else 2)
        best = trial.curve.index(trial.chosen(trial_log.goal) or trial.curve[-1])
        point = (steps[best], scores[best])
        axes.plot(*point, "o", color=colour, fillstyle="none", markersize=9, zorder=3)
        axes.annotate(str(trial.number), point, xytext=(6, 4), textcoords="offset points", c=colour)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper left", ncols=2, frameon=False)
    axes.set(xlabel="update", ylabel=f"validation {title}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return svg(figure)


def _score(trial: Trial, trial_log: TrialLog) -> float | None:
    return None if trial.status == "diverged" else trial.score(trial_log.objective)


def _colour_and_label(trial: Trial, trial_log: TrialLog) -> tuple[str, str | None]:
    if trial is trial_log.winner():
        return WINNER, "best trial"
    return (FIRST, "first trial") if trial.number == 1 else (OTHER, None)


def _axis(axes: Axes, side: str, key: str, space: Space, values: list[Any]) -> list[Any]:
    """Label an axis, and return the values' positions on it. Choices are evenly spaced."""
    dimension = space.dimensions[key]
    if isinstance(dimension, Range):
        axes.set(**{f"{side}label": key, f"{side}scale": "log" if dimension.log else "linear"})
        if dimension.log:
            _label_log_axis(axes, side, [dimension.low, dimension.high, *values])
        return values
    choices = space.choices(key)
    ticks = {f"{side}ticks": range(len(choices)), f"{side}ticklabels": list(map(str, choices))}
    axes.set(**{f"{side}label": key, f"{side}lim": (-0.5, len(choices) - 0.5)}, **ticks)
    return [choices.index(value) for value in values]


def _label_log_axis(axes: Axes, side: str, values: list[float]) -> None:
    # Over a decade or less, matplotlib's own labels run into each other.
    low, high = min(value for value in values if value > 0), max(values)
    marks, margin = np.geomspace(low, high, 5), (high / low) ** 0.08
    labels = [f"{float(f'{mark:.2g}'):g}" for mark in marks]
    axes.set(**{f"{side}ticks": marks, f"{side}ticklabels": labels})
    axes.set(**{f"{side}lim": (low / margin, high * margin)})
    axes.minorticks_off()
