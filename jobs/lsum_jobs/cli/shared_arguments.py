"""The groups of flags that several commands take."""

from argparse import ArgumentParser, BooleanOptionalAction
from typing import get_args

from lsum_core.checks.settings import default_entailment
from lsum_core.settings import DeviceName
from lsum_core.text.window import Selection
from lsum_jobs.cli.argument_types import amount, condition, positive, text_of

ENDPOINT_HELP = "an OpenAI-compatible server, which is sent the texts; its key is LSUM_ENDPOINT_KEY"


def add_results(parser: ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="a JSON line for each document")
    form.add_argument(
        "--out", metavar="FILE", help="a table that resumes: .xlsx, .csv, .jsonl or .parquet"
    )
    parser.add_argument("--workers", type=positive, metavar="N", help="on Ray, with --out")
    parser.add_argument("--limit", type=positive, metavar="N", help="only the first N rows")


def add_endpoint(parser: ArgumentParser, purpose: str, *, required: bool = False) -> None:
    parser.add_argument("--endpoint", metavar="URL", required=required, help=purpose)
    parser.add_argument(
        "--endpoint-timeout", type=amount, metavar="N", help="seconds of silence; default: 120"
    )


def add_own_endpoint(parser: ArgumentParser, purpose: str, *, required: bool = False) -> None:
    """Add the flags of an endpoint, for a command that has no MODEL."""
    add_endpoint(parser, purpose, required=required)
    parser.add_argument("--model", metavar="NAME", help="on the endpoint, if it has several")
    parser.add_argument("--max-batch", type=positive, metavar="N", help="requests at once")


def add_prompt(parser: ArgumentParser) -> None:
    parser.add_argument("--prompt", type=text_of, metavar="FILE", help="with {text} in it")


def add_reading(parser: ArgumentParser, *roles: str) -> None:
    add_columns(parser, *roles)
    parser.add_argument("--select", choices=get_args(Selection), help="the parts of a paper to use")
    parser.add_argument("--skip-bad", action="store_true", help="name a bad file or row, and go on")


def add_checking(parser: ArgumentParser) -> None:
    parser.add_argument("--glossary", metavar="FILE", help="a table of term and plain_alternative")
    parser.add_argument(
        "--entailment",
        action="store_const",
        const=default_entailment(),
        help="judge each sentence with the entailment model, which is the default",
    )
    parser.add_argument(
        "--entailment-model",
        dest="entailment",
        metavar="MODEL",
        help="a sequence-classification model; default: %(default)s",
    )
    parser.add_argument(
        "--no-entailment",
        dest="entailment",
        action="store_const",
        const=None,
        help="use the fast rules alone, which miss more",
    )
    parser.set_defaults(entailment=default_entailment())


def add_set(parser: ArgumentParser, what: str) -> None:
    parser.add_argument(
        "--set", metavar="KEY=VALUE", action="append", default=[], help=f"change {what}"
    )


def add_columns(parser: ArgumentParser, *roles: str) -> None:
    for role in (*roles, "id"):
        parser.add_argument(f"--{role}-column", metavar="NAME", help=f"the column with the {role}")
    parser.add_argument(
        "--where",
        type=condition,
        metavar="COLUMN=VALUE",
        action="append",
        help="only the rows with this value, or with != any other",
    )


def add_decoding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--grade", type=float, metavar="N", help="the reading level, from 6 (easiest) to 16"
    )
    parser.add_argument("--words", type=positive, metavar="N", help="an aim, and a ceiling")
    for flag in ("--beams", "--min-tokens", "--max-tokens"):
        parser.add_argument(flag, type=int, metavar="N", help="default: the model's own")
    parser.add_argument(
        "--max-words", type=positive, metavar="N", help="ending on a whole sentence"
    )
    parser.add_argument(
        "--guard", action=BooleanOptionalAction, help="write no number that the source lacks"
    )
    parser.add_argument(
        "--repair",
        action=BooleanOptionalAction,
        help="keep only verified sentences, which is the default; raw output is often untrue",
    )
    parser.add_argument(
        "--strict",
        action=BooleanOptionalAction,
        help="keep only close restatements of the source; default: for all but large models",
    )
    parser.add_argument(
        "--overflow", choices=["fit", "truncate"], help="for a long text; default: the model's own"
    )
    add_set(parser, "a recipe's decoding key: decoding.repetition_cost=1")
    add_engine(parser)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        choices=get_args(DeviceName),
        default="auto",
        help="default: auto, which is a GPU if one can be used",
    )


def add_engine(parser: ArgumentParser) -> None:
    add_endpoint(parser, ENDPOINT_HELP)
    parser.add_argument(
        "--method", choices=["whole", "sentences"], help="for a model that lsum did not train"
    )
    add_prompt(parser)
    add_device(parser)
    parser.add_argument(
        "--precision",
        choices=["auto", "fp32", "bf16", "int8"],
        default="auto",
        help="default: auto, which is the fastest on this device",
    )
    parser.add_argument("--max-batch", type=positive, metavar="N", help="documents at once")
    parser.add_argument("--cache-gib", type=amount, metavar="N", help="memory for a batch")
