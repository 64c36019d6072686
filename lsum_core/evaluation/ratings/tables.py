"""A study's results as Markdown."""

from collections.abc import Mapping

from lsum_core.evaluation.ratings.questions import QUESTIONS
from lsum_core.evaluation.ratings.results import Agreement, Mean, Results, Sheet
from lsum_core.markdown import escaped, markdown_table

SYNTHETIC = "These ratings are synthetic. No person gave them."
TITLES = [question.title for question in QUESTIONS.values()]


def results_tables(results: Results) -> str:
    parts = [
        "Mean rating from 1 to 5, with its 95% interval over n documents:",
        _means(results.means, ".2f"),
        "Difference from the experts on the same documents:",
        _means(results.differences, "+z.2f"),
        "Kendall's tau-b over n shared summaries, undefined where a rater's ratings are all equal:",
        _agreement(results.agreement),
        "Items on each sheet:",
        _sheets(results.sheets),
    ]
    return "\n\n".join([SYNTHETIC, *parts] if results.synthetic else parts)


def _means(systems: Mapping[str, Mapping[str, Mean]], spec: str) -> str:
    def cell(value: Mean) -> str:
        if value.mean is None:
            return "-"
        interval = "" if value.low is None else f" ({value.low:{spec}} to {value.high:{spec}})"
        return f"{value.mean:{spec}}{interval}, n={value.documents}"

    rows = [[escaped(system), *map(cell, means.values())] for system, means in systems.items()]
    return markdown_table([["System", *TITLES], *rows])


def _agreement(questions: Mapping[str, Agreement]) -> str:
    def tau(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.2f}"

    columns = [
        {pair.raters: f"{tau(pair.tau)}, n={pair.summaries}" for pair in agreement.pairs}
        for agreement in questions.values()
    ]
    rows = [
        [" and ".join(raters), *(column.get(raters, "-") for column in columns)]
        for raters in sorted({raters for column in columns for raters in column})
    ]
    means = [tau(agreement.mean) for agreement in questions.values()]
    return markdown_table([["Raters", *TITLES], *rows, ["Mean", *means]])


def _sheets(sheets: Mapping[str, Sheet]) -> str:
    rows = [
        [
            rater,
            escaped(", ".join(s.files)) or "missing",
            *map(str, (s.rated, s.partly_rated, s.unrated)),
        ]
        for rater, s in sheets.items()
    ]
    return markdown_table([["Rater", "File", "Rated", "Partly rated", "Unrated"], *rows])
