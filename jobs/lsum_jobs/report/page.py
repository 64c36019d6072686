"""The report's page: one file, with no script and nothing from another host."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lsum_core.metrics.copied_spans import SHORTEST_COPY
from lsum_core.metrics.readability import GRADES
from lsum_core.metrics.scores import CIRCULAR_MARK, TITLES, digits_of
from lsum_jobs.recipes.overrides import flattened
from lsum_jobs.report.differences import comparisons
from lsum_jobs.report.distributions import TOP_GRADE, distributions
from lsum_jobs.report.drawing import render
from lsum_jobs.report.examples import examples
from lsum_jobs.report.formats import TRUTH_MEASURES, tables_of
from lsum_jobs.report.groups import FEW_DOCUMENTS, Group
from lsum_jobs.report.losses import loss_curves

SIGNATURE = '<meta name="generator" content="lsum report">'
ROUGES = ("rouge1", "rouge2", "rougeL", "rougeLsum")
TRUTH_COLUMNS = {
    "Truth, as the check sees it": ("support", "unflagged", "omissions"),
    "Likeness to the expert": ("sari", "bertscore"),
    "Lower is easier": ("grade",),
}
COLUMNS = {
    "Overlap with the expert": ROUGES,
    "Reading grades, as the papers computed them": tuple(GRADES),
    "Length and copying": ("words", "novel_1grams", "novel_2grams", "copied_sentences"),
}
FURTHER_COLUMNS = {
    "Precision": tuple(f"{key}_precision" for key in ROUGES),
    "Recall": tuple(f"{key}_recall" for key in ROUGES),
    "Copying": ("novel_3grams",),
}


def page(groups: Sequence[Group], most_examples: int) -> str:
    systems = [system for group in groups for system in group.systems]
    return render(
        Path(__file__).with_name("page.html"),
        own_style=Path(__file__).with_name("page.css").read_text(encoding="utf-8"),
        signature=SIGNATURE,
        groups=groups,
        systems=systems,
        comparisons=comparisons,
        distributions=distributions,
        examples=partial(examples, most=most_examples),
        curves=[(system.name, loss_curves(system.run)) for system in systems if system.run],
        flattened=flattened,
        titles=TITLES,
        columns=COLUMNS,
        further_columns=FURTHER_COLUMNS,
        truth_columns=TRUTH_COLUMNS,
        truth_measures=TRUTH_MEASURES,
        tables_of=tables_of,
        digits_of=digits_of,
        circular_mark=CIRCULAR_MARK,
        grades=GRADES,
        top_grade=TOP_GRADE,
        few_documents=FEW_DOCUMENTS,
        fewest_words=SHORTEST_COPY,
    )
