"""The commands and their flags."""

from argparse import ArgumentParser
from collections.abc import Callable

from lsum_core.checks.settings import default_entailment
from lsum_jobs.cli.argument_types import amount, port, positive, share
from lsum_jobs.cli.shared_arguments import (
    ENDPOINT_HELP,
    add_checking,
    add_columns,
    add_decoding,
    add_device,
    add_engine,
    add_own_endpoint,
    add_prompt,
    add_reading,
    add_results,
    add_set,
)

MODEL_HELP = "a model's or a run's folder, a name on the Hugging Face Hub or --endpoint, or extract"
RUN_HELP = "a run, a search, or a folder from `lsum evaluate --out`"
BASELINES = {
    "copy": "The whole source.",
    "lead": "Its first 350 words.",
    "sections": "The source less its sections on methods.",
    "oracle": "Guo et al.: the set of its sentences that has the highest ROUGE-2.",
    "oracle-per-sentence": "Their code: its best sentence for each sentence of the reference.",
}
FILES_HELP = "tables, papers, folders or patterns; - is standard input"


def _commands_of(parser: ArgumentParser, key: str) -> Callable[[str, str], ArgumentParser]:
    """Return a function that adds a command to the parser, given its name and its purpose."""
    commands = parser.add_subparsers(dest=key, required=True, metavar="COMMAND")
    # An abbreviated flag would stop working on the day that a similar one is added.
    return lambda name, purpose: commands.add_parser(
        name, help=purpose, description=purpose, allow_abbrev=False
    )


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="lsum",
        description="Train, tune and serve models that put biomedical research in plain language.",
    )
    command = _commands_of(parser, "command")

    _add_recipe(command("run", "Train a recipe and export its model. Run again, it resumes."))

    tune = command("tune", "Search a recipe's settings and export the winner. It resumes too.")
    _add_recipe(tune)
    tune.add_argument("--trials", type=positive, metavar="N", help="default: the recipe's, or 8")
    tune.add_argument("--hours", type=float, metavar="H", help="for the trials; default: no limit")

    summarize = command("summarize", "Write a plain-language summary of each document.")
    summarize.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    summarize.add_argument("files", metavar="FILE", nargs="+", help=FILES_HELP)
    add_results(summarize)
    add_reading(summarize, "text")
    add_decoding(summarize)
    add_checking(summarize)

    check = command("check", "Flag what to look at in each document's summary.")
    check.add_argument("files", metavar="FILE", nargs="+", help=FILES_HELP)
    check.add_argument("--summary", metavar="FILE", help="for one document that has none")
    add_results(check)
    add_reading(check, "text", "summary")
    check.add_argument("--repair", action="store_true", help="mend what the check is sure of")
    add_own_endpoint(check, "with --repair, a chat server that is asked to correct what fails")
    add_checking(check)
    add_device(check)

    evaluate = command("evaluate", "Score summaries against the references in DATA.")
    evaluate.add_argument("data", metavar="DATA", help="a table of texts and their summaries")
    system = evaluate.add_mutually_exclusive_group(required=True)
    system.add_argument("--model", help=MODEL_HELP)
    system.add_argument("--predictions", metavar="FILE", help="JSON lines of id and summary")
    system.add_argument("--baseline", choices=BASELINES, help="a system with no model")
    evaluate.add_argument("--limit", type=positive, metavar="N", help="only the first N rows")
    evaluate.add_argument("--json", action="store_true", help="the scores as JSON")
    evaluate.add_argument("--out", metavar="DIR", help="keep the summaries and the scores here")
    evaluate.add_argument("--name", help="the system's, in tables")
    evaluate.add_argument("--workers", type=positive, metavar="N", help="on a cluster")
    add_reading(evaluate, "text", "summary")
    add_decoding(evaluate)
    _add_scoring(evaluate)

    _add_teach(command("teach", "Have a large model write sentence pairs for a small one."))

    report = command("report", "Compare systems on one HTML page, and in tables.")
    report.add_argument("runs", metavar="RUN", nargs="+", help=RUN_HELP)
    report.add_argument("--out", metavar="DIR", default="report", help="default: report")
    report.add_argument("--examples", type=positive, default=5, metavar="N", help="default: 5")

    _add_rate(command("rate", "Run a blinded study in which people rate summaries."))

    recipes = command("recipes", "List the built-in recipes and baselines, or print a recipe.")
    recipes.add_argument("name", metavar="RECIPE", nargs="?", help="print it whole, for editing")

    serve = command("serve", "Answer over HTTP until stopped.")
    _add_serving(serve)
    serve.add_argument("--metrics-port", type=port, metavar="N", help="for Prometheus")

    deploy = command("deploy", "Put a model on the running cluster, or replace the one there.")
    _add_serving(deploy)
    deploy.add_argument(
        "--allow-degenerate", action="store_true", help="even if its evaluation found it so"
    )

    clean = command("clean", "List what runs and searches no longer need, or free it.")
    clean.add_argument("folder", metavar="DIR", help="a run, a search, or a folder of them")
    choice = clean.add_mutually_exclusive_group()
    choice.add_argument("--yes", action="store_true", help="delete what is listed")
    choice.add_argument("--dry-run", action="store_true", help="only list it, which is the default")
    clean.add_argument("--unfinished", action="store_true", help="also what resuming would need")

    read = command("read", "Show what is understood of each document, as JSON lines.")
    read.add_argument("files", metavar="FILE", nargs="+", help=FILES_HELP)
    add_reading(read, "text", "summary")

    _add_data(command("data", "Describe a corpus, or clean and split it."))
    return parser


def _add_teach(parser: ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help=FILES_HELP)
    parser.add_argument("--out", metavar="FILE", required=True, help="JSON lines, for --data")
    add_own_endpoint(parser, ENDPOINT_HELP, required=True)
    add_prompt(parser)
    parser.add_argument("--limit", type=positive, metavar="N", help="only the first N documents")
    parser.add_argument("--workers", type=positive, metavar="N", help="that verify")
    parser.add_argument("--dry-run", action="store_true", help="say what would be sent, and stop")
    parser.add_argument(
        "--entailment-model",
        dest="entailment",
        metavar="MODEL",
        default=default_entailment(),
        help="default: %(default)s",
    )
    add_reading(parser, "text")
    add_device(parser)


def _add_scoring(parser: ArgumentParser) -> None:
    for name, without, model in (
        ("entailment", "judge truth by the fast rules alone", "another entailment model"),
        ("bertscore", "leave BERTScore out", "default: FacebookAI/roberta-large"),
    ):
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument(f"--no-{name}", dest=name, action="store_false", help=without)
        choice.add_argument(f"--{name}-model", metavar="MODEL", help=model)


def _add_rate(parser: ArgumentParser) -> None:
    command = _commands_of(parser, "subcommand")
    sheets = command("sheets", "Write a sheet for each rater, and the key apart from them.")
    sheets.add_argument("runs", metavar="RUN", nargs="+", help=RUN_HELP)
    sheets.add_argument("--out", metavar="DIR", required=True, help="the study's folder")
    sheets.add_argument("--documents", type=positive, default=20, metavar="N", help="default: 20")
    sheets.add_argument(
        "--raters", type=positive, metavar="N", help="default: so that none meets a source twice"
    )
    sheets.add_argument(
        "--per-summary", type=positive, default=2, metavar="N", help="raters; default: 2"
    )
    sheets.add_argument("--format", choices=["xlsx", "csv"], default="xlsx", help="default: xlsx")
    sheets.add_argument("--seed", type=int, metavar="N", help="default: a secret one")

    results = command("results", "Read the filled sheets, and print means and agreement.")
    results.add_argument("study", metavar="DIR", help="the study's folder, with its key")
    results.add_argument("files", metavar="SHEET", nargs="*", help="default: those in DIR/sheets")
    results.add_argument("--synthetic", action="store_true", help="mark them as not by people")
    results.add_argument("--json", action="store_true", help="the figures as JSON")


def _add_data(parser: ArgumentParser) -> None:
    command = _commands_of(parser, "subcommand")
    stats = command("stats", "Print counts, lengths, vocabulary and readability.")
    stats.add_argument("--model", default="facebook/bart-base", help="for its tokens and window")

    prepare = command("prepare", "Write training, validation and test files with no overlap.")
    prepare.add_argument("--out", metavar="DIR", required=True, help="a folder or a URI")
    for split in ("validation", "test"):
        prepare.add_argument(
            f"--{split}", metavar="FILE", action="append", default=[], help="this split's own rows"
        )
        prepare.add_argument(
            f"--{split}-share", type=share, default=0.1, metavar="X", help="without; default: 0.1"
        )
    for role, paper in (("text", "300 1000"), ("summary", "100 700")):
        prepare.add_argument(
            f"--{role}-words",
            type=int,
            nargs=2,
            metavar=("MIN", "MAX"),
            help=f"Guo et al.: {paper}",
        )
    prepare.add_argument(
        "--complete-papers", action="store_true", help="with an abstract and an introduction only"
    )
    prepare.add_argument("--text-only", action="store_true", help="rows need no summary")

    for each in (stats, prepare):
        each.add_argument("files", metavar="FILE", nargs="+", help=FILES_HELP)
        each.add_argument("--json", action="store_true", help="the figures as JSON")
        add_reading(each, "text", "summary")


def _add_serving(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--host", help="default: 127.0.0.1; another needs LSUM_API_KEY")
    parser.add_argument(
        "--allow-no-key", action="store_true", help="on another host, or where there was a key"
    )
    parser.add_argument(
        "--allowed-host",
        dest="allowed_hosts",
        metavar="NAME",
        action="append",
        help="a name by which clients reach a server that has no key",
    )
    parser.add_argument("--port", type=port, metavar="N", help="default: 8000")
    parser.add_argument("--min-replicas", type=int, metavar="N", help="when idle; default: 1")
    parser.add_argument("--max-replicas", type=positive, metavar="N", help="under load")
    parser.add_argument(
        "--idle-seconds", type=amount, metavar="N", help="before a replica goes; default: 60"
    )
    parser.add_argument("--cpus", type=float, metavar="N", help="for each replica")
    parser.add_argument("--gpus", type=float, metavar="N", help="for each replica, such as 0.5")
    parser.add_argument("--max-queued", type=positive, metavar="N", help="requests, before 503")
    parser.add_argument("--max-seconds", type=amount, metavar="N", help="before 504; default: 600")
    add_engine(parser)
    add_checking(parser)


def _add_recipe(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a YAML file, or a built-in recipe's name")
    parser.add_argument("--out", metavar="DIR", help="a folder or a URI; default: runs/RECIPE")
    parser.add_argument(
        "--data", metavar="FILE", action="append", help="your own pairs, for the last stage"
    )
    add_set(parser, "a setting: compute.workers=2, stages.NAME.epochs=3, or epochs=3 for the last")
    add_columns(parser, "text", "summary")
    parser.add_argument("--dry-run", action="store_true", help="check, and print what is to do")
