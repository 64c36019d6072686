"""The results table as Markdown, CSV and LaTeX, each with the systems' names escaped."""

import csv
import io
from collections.abc import Callable, Sequence

from lsum_core.markdown import escaped, markdown_table
from lsum_core.metrics.scores import CIRCULAR_MARK, TITLES, Estimate, digits_of
from lsum_core.spreadsheet import without_formula
from lsum_jobs.report.groups import Group, TableRow

TRUTH_MEASURES = ("support", "unflagged", "omissions", "sari", "bertscore", "grade")
PAPERS_MEASURES = ("rouge1", "rouge2", "rougeLsum", "flesch_kincaid", "gunning_fog", "coleman_liau")
BOUNDS = ("mean", "low", "high")

_LATEX = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    CIRCULAR_MARK: r"\dag{}",
}


def tables_of(group: Group) -> list[Sequence[str]]:
    """Return the measures of each table. Truth comes first, unless no system has it."""
    return [TRUTH_MEASURES, PAPERS_MEASURES] if group.has_truth else [PAPERS_MEASURES]


def as_markdown(groups: Sequence[Group]) -> str:
    parts = []
    for group in groups:
        parts.append(escaped(_caption(group)))
        parts += [markdown_table(_cells(group, k, escaped, _text_cell)) for k in tables_of(group)]
        parts += map(escaped, _footnotes(group))
    return "\n\n".join(parts) + "\n"


def as_csv(groups: Sequence[Group]) -> str:
    """Return a CSV table of every measure, with a column for its mean and for each bound."""
    text = io.StringIO()
    writer = csv.writer(text)
    columns = [(key, bound) for key in TITLES for bound in BOUNDS]
    marks = ["degenerate", "circular", "not_checked"]
    writer.writerow(["system", "kind", "group", "n", "split", *map("_".join, columns), *marks])
    for number, group in enumerate(groups, 1):
        for line in group.lines():
            about = without_formula(line.name), line.kind, number, group.n, line.split
            values = (getattr(line.estimate(key), bound) for key, bound in columns)
            notes = " ".join(line.circular), " ".join(line.not_checked)
            writer.writerow([*about, *values, "degenerate" * line.degenerate, *notes])
    return text.getvalue()


def as_latex(groups: Sequence[Group]) -> str:
    return "\n".join(map(_latex_table, groups))


def _cells(
    group: Group,
    keys: Sequence[str],
    name: Callable[[str], str],
    cell: Callable[[Estimate, int, bool], str],
) -> list[Sequence[str]]:
    """Return a group's table with its header, as `name` and `cell` write the values."""

    def row(line: TableRow) -> list[str]:
        cells = (cell(line.estimate(key), digits_of(key), key in line.circular) for key in keys)
        return [name(line.name + " (degenerate)" * line.degenerate), *cells]

    return [["System", *(TITLES[key] for key in keys)], *map(row, group.lines())]


def _text_cell(estimate: Estimate, digits: int, is_circular: bool) -> str:
    return estimate.text(digits) + f" {CIRCULAR_MARK}" * (is_circular and estimate.mean is not None)


def _latex_table(group: Group) -> str:
    lines = [
        r"\begin{table*}",
        r"\centering\footnotesize\renewcommand{\arraystretch}{1.4}\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_in_latex(' '.join([_caption(group), *_footnotes(group)]))}}}",
        "\n\\par\\medskip\n".join(_tabular(group, keys) for keys in tables_of(group)),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _tabular(group: Group, keys: Sequence[str]) -> str:
    # In braces, a name that opens with [ or * is not read as part of the \\ before it.
    rows = _cells(group, keys, lambda name: f"{{{_in_latex(name)}}}", _latex_cell)
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    begin = rf"\begin{{tabular}}{{l{'r' * len(keys)}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _latex_cell(estimate: Estimate, digits: int, is_circular: bool) -> str:
    if estimate.mean is None:
        return "--"
    mean, low, high = (f"{getattr(estimate, bound):.{digits}f}" for bound in BOUNDS)
    return rf"${mean}_{{\,{low}}}^{{\,{high}}}$" + _LATEX[CIRCULAR_MARK] * is_circular


def _footnotes(group: Group) -> list[str]:
    return group.footnotes(key for keys in tables_of(group) for key in keys)


def _caption(group: Group) -> str:
    return " ".join([f"Means and 95% intervals on {group.title}.", *group.notes])


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in text)
