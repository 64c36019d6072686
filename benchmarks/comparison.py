"""What the benchmarks share that compare two ways of decoding with one model."""

from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean

from conclusion import conclude

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.metrics.intervals import Estimate, Measures, difference
from lsum_core.models.folder import ModelFolder, open_model


def arguments(doc: str | None, kept_as: str) -> tuple[ModelFolder, list[Document], Path | None]:
    """The command line's model, its documents, and the file for the summaries."""
    parser = ArgumentParser(description=(doc or "").partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--limit", type=int, default=100)
    parser.add_argument("--keep", type=Path, help=f"for the summaries, as {kept_as}")
    options = parser.parse_args()
    documents = list(islice(read_all([options.data], Columns(("text", "summary"))), options.limit))
    return open_model(options.model), documents, options.keep


def print_changes(names: list[str], ways: dict[str, Sequence[Measures]]) -> dict[str, Estimate]:
    """A table of two ways, and the second less the first, document by document."""
    before, after = ways.values()
    pairs = list(zip(after, before, strict=True))
    changes = {name: difference(pairs, name) for name in names}
    print(f"| A summary's | {' | '.join(ways)} | Difference |")
    for name, change in changes.items():
        old, new = (fmean(row[name] for row in side) for side in (before, after))
        interval = f"{change.mean:+.2f} ({change.low:+.2f} to {change.high:+.2f})"
        print(f"| {name} | {old:.2f} | {new:.2f} | {interval} |")
    return changes


def print_verdicts(conditions: dict[str, bool], speedup: dict[str, float] | None = None) -> None:
    for condition, is_met in conditions.items():
        print(f"{condition}: {'yes' if is_met else 'no'}")
    conclude(speedup, met={condition: bool(is_met) for condition, is_met in conditions.items()})
