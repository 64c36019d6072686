"""What the pages of reports and of searches share: one style, and figures as inline SVG."""

import io
from pathlib import Path
from typing import Any

from jinja2 import Template
from matplotlib.axes import Axes
from matplotlib.figure import Figure

GREEN, ORANGE, GREY = "#0b7a5a", "#c2570c", "#8a94a3"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "lsum",  # Otherwise the same figure would get other ids each time.
}


def render(template: Path, **values: object) -> str:
    """Fill an HTML template, escaping every value. The template puts `style` in its head."""
    style = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    page = Template(template.read_text(encoding="utf-8"), autoescape=True, trim_blocks=True)
    return page.render(style=style, **values)


def new_figure(width: float = 5.2, height: float = 3.8) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()


def svg(figure: Figure) -> str:
    text = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", metadata=no_metadata)
    return text.getvalue()[text.getvalue().index("<svg") :]
