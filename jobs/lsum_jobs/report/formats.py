"""The results table as Markdown, CSV and LaTeX, each with the systems' names escaped."""

import csv
import io
from collections.abc import Callable, Sequence

from lsum_core.markdown import escaped, markdown_table
from lsum_core.metrics.scores import TITLES, Estimate
from lsum_core.spreadsheet import without_formula
from lsum_jobs.report.groups import Group

PAPERS_MEASURES = ("rouge1", "rouge2", "rougeLsum", "flesch_kincaid", "gunning_fog", "coleman_liau")
HEADER = ("System", *(TITLES[key] for key in PAPERS_MEASURES))
BOUNDS = ("mean", "low", "high")

_LATEX = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def as_markdown(groups: Sequence[Group]) -> str:
    parts = []
    for group in groups:
        parts += [escaped(_caption(group)), markdown_table(_cells(group, escaped, str))]
    return "\n\n".join(parts) + "\n"


def as_csv(groups: Sequence[Group]) -> str:
    """Return a CSV table of every measure, with a column for its mean and for each bound."""
    text = io.StringIO()
    writer = csv.writer(text)
    columns = [(key, bound) for key in TITLES for bound in BOUNDS]
    writer.writerow(["system", "kind", "group", "n", "split", *map("_".join, columns)])
    for number, group in enumerate(groups, 1):
        for line in group.lines():
            values = (getattr(line.estimate(key), bound) for key, bound in columns)
            writer.writerow(
                [without_formula(line.name), line.kind, number, group.n, line.split, *values]
            )
    return text.getvalue()


def as_latex(groups: Sequence[Group]) -> str:
    return "\n".join(map(_latex_table, groups))


def _cells(
    group: Group, name: Callable[[str], str], cell: Callable[[Estimate], str]
) -> list[Sequence[str]]:
    """Return a group's table with its header, as `name` and `cell` write the values."""
    rows = ([name(r.name), *map(cell, map(r.estimate, PAPERS_MEASURES))] for r in group.lines())
    return [HEADER, *rows]


def _latex_table(group: Group) -> str:
    # In braces, a name that opens with [ or * is not read as part of the \\ before it.
    rows = _cells(group, lambda name: f"{{{_in_latex(name)}}}", _latex_cell)
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [
        r"\begin{table*}",
        r"\centering\footnotesize\renewcommand{\arraystretch}{1.4}\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_in_latex(_caption(group))}}}",
        rf"\begin{{tabular}}{{l{'r' * len(PAPERS_MEASURES)}}}",
        *(r"\hline", header, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(estimate: Estimate) -> str:
    if estimate.mean is None:
        return "--"
    return rf"${estimate.mean:.1f}_{{\,{estimate.low:.1f}}}^{{\,{estimate.high:.1f}}}$"


def _caption(group: Group) -> str:
    return " ".join([f"Means and 95% intervals on {group.title}.", *group.notes])


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in text)
