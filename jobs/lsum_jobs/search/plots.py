"""The report's two figures, as inline SVG."""

from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lsum_jobs.report.drawing import GREEN, GREY, ORANGE, STYLE, new_figure, svg
from lsum_jobs.search.ledger import Ledger
from lsum_jobs.search.settings import Range
from lsum_jobs.search.space import Space

WINNER, FIRST, OTHER = GREEN, ORANGE, GREY
MARKERS = {"finished": "o", "stopped": "v", "diverged": "X", "failed": "s", "unfinished": "D"}


@rc_context(STYLE)
def trials_over_space(space: Space, ledger: Ledger, title: str) -> str:
    """Over the first two keys, or over the only key and the trial's number."""
    figure, axes = new_figure()
    trials = ledger.in_order()
    keys = list(space.dimensions)[:2]
    across = _place(axes, "x", keys[0], space, [trial.values[keys[0]] for trial in trials])
    if len(keys) == 2:
        up = _place(axes, "y", keys[1], space, [trial.values[keys[1]] for trial in trials])
    else:
        up = [trial.number for trial in trials]
        axes.set_ylabel("trial")

    scores = [None if t.status == "diverged" else t.score(ledger.objective) for t in trials]
    known = [score for score in scores if score is not None]
    shades = "viridis" if ledger.objective == "rouge1" else "viridis_r"
    scale = Normalize(min(known, default=0), max(known, default=1))
    for trial, score, x, y in zip(trials, scores, across, up, strict=True):
        fill: Any = (
            {"color": OTHER} if score is None else {"c": [score], "cmap": shades, "norm": scale}
        )
        dots = axes.scatter(x, y, s=110, marker=MARKERS[trial.status], edgecolors="#222", **fill)
        axes.annotate(str(trial.number), (x, y), xytext=(7, 6), textcoords="offset points")
        if trial is ledger.winner():
            figure.colorbar(dots, label=f"best validation {title}")
            axes.scatter(x, y, s=330, facecolors="none", edgecolors=WINNER, linewidths=2)
    shown = [status for status in MARKERS if any(trial.status == status for trial in trials)]
    key = [Line2D([], [], marker=MARKERS[s], linestyle="", color=OTHER, label=s) for s in shown]
    figure.legend(handles=key, loc="outside upper left", ncols=len(key), frameon=False)
    axes.margins(0.12)
    return svg(figure)


@rc_context(STYLE)
def learning_curves(ledger: Ledger, title: str) -> str:
    figure, axes = new_figure()
    winner = ledger.winner()
    for trial in (trial for trial in ledger.in_order() if trial.curve):
        steps = [point.step for point in trial.curve]
        scores = [getattr(point, ledger.objective) for point in trial.curve]
        colour, label = OTHER, None
        if trial is winner or trial.number == 1:
            colour, label = (WINNER, "winner") if trial is winner else (FIRST, "first trial")
        axes.plot(steps, scores, ".-", color=colour, label=label, zorder=3 if label else 2)
        end = (steps[-1], scores[-1])
        axes.annotate(str(trial.number), end, xytext=(5, -3), textcoords="offset points", c=colour)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper left", ncols=2, frameon=False)
    axes.set(xlabel="update", ylabel=f"validation {title}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return svg(figure)


def _place(axes: Axes, side: str, key: str, space: Space, values: list[Any]) -> list[Any]:
    """Label an axis, and give the values' places on it. Choices are evenly spaced."""
    dimension = space.dimensions[key]
    if isinstance(dimension, Range):
        axes.set(**{f"{side}label": key, f"{side}scale": "log" if dimension.log else "linear"})
        return values
    choices = space.choices(key)
    ticks = {f"{side}ticks": range(len(choices)), f"{side}ticklabels": list(map(str, choices))}
    axes.set(**{f"{side}label": key, f"{side}lim": (-0.5, len(choices) - 0.5)}, **ticks)
    return [choices.index(value) for value in values]
