"""`lsum check`."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict, replace

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import Flag
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.documents.selection import select
from lsum_core.errors import UserError

QUOTED_CHARACTERS = 70


def check(arguments: Namespace) -> None:
    documents, checker = _pairs(arguments), checker_of(arguments)
    for document in documents:
        # A person who writes a summary has read the whole paper.
        source, summary = select(document, arguments.select or "all").text, document.summary
        checked = checker.check(ParsedSource(source), summary)
        if arguments.json:
            line = {"id": document.id, **asdict(checked), "summary": summary, "source": source}
            print(json.dumps(line, ensure_ascii=False), flush=True)
            continue
        count = len(checked.flags)
        none = "no flags, which does not show that it is right"
        print(f"{document.id}: {f'{count} flag(s)' if count else none}")
        print("".join(f"  {described(flag)}\n" for flag in checked.flags), end="", flush=True)


def checker_of(arguments: Namespace) -> Checker:
    settings = CheckSettings(glossary=arguments.glossary, entailment=arguments.entailment)
    return Checker.load(settings, arguments.device)


def described(flag: Flag) -> str:
    quoted = textwrap.shorten(flag.text, QUOTED_CHARACTERS, placeholder=" ...")
    plainer = f" Plainer: {flag.alternative}" if flag.alternative else ""
    return f'{flag.kind}: "{quoted}". {flag.reason}{plainer}'


def _pairs(arguments: Namespace) -> Iterable[Document]:
    if arguments.summary is None:
        columns = Columns(("text", "summary"), arguments.text_column, arguments.summary_column)
        hint = " A summary in a file of its own goes after --summary."
        return read_all(arguments.files, columns, skip_bad=arguments.skip_bad, hint=hint)
    sources = list(read_all(arguments.files, Columns(text=arguments.text_column)))
    summaries = list(read_all([arguments.summary], Columns(text=arguments.summary_column)))
    if len(sources) != 1 or len(summaries) != 1:
        raise UserError("--summary is for one source and one summary. Put several in a table.")
    [summary] = summaries
    lines = summary.title, select(summary, "all").text
    return [replace(sources[0], summary="\n".join(filter(None, lines)))]
