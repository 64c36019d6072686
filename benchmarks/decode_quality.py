"""Does the engine write the right summaries with real models?

    python benchmarks/decode_quality.py tokens MODEL DATA [--limit 10]
    python benchmarks/decode_quality.py precision MODEL DATA [--limit 100] [--precision NAME...]
    python benchmarks/decode_quality.py verified MODEL DATA [--limit 100]

`tokens` compares fp32 with transformers' `generate`. `precision` compares faster precisions with
fp32: one may be a default if its loss is within 1%, and the interval of its paired ROUGE-1
difference does not lie wholly below -0.3. `verified` compares finished summaries at the defaults
with those of a model and a verifier in fp32: no measure's interval may lie wholly below zero. Each
exits with 1 if its comparison fails.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean

import numpy as np
import torch
from comparison import print_changes
from conclusion import conclude
from tqdm import tqdm
from transformers import BartForConditionalGeneration

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import (
    CheckSettings,
    default_entailment,
    entailment_classes,
    find_entailment,
)
from lsum_core.checks.support.entailment import Entailment, in_transformers
from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.decoding.engine import Engine
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.evaluation.scorer import Scorer
from lsum_core.metrics.intervals import estimate
from lsum_core.metrics.rouge import rouge
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.pretrained import generation_config, load_pretrained
from lsum_core.models.settings import OPENING_TOKENS, BeamSettings, EngineSettings, PrecisionName
from lsum_core.summarizers.generators.local import LocalGenerator
from lsum_core.summarizers.load import load_summarizer
from lsum_core.summarizers.summarizer import Summarizer
from lsum_core.summarizers.whole import WholeDocument
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import encode_source

LOSS_DOCUMENTS = 16  # Their references have thousands of tokens, and each takes a step.


def engine_of(summarizer: Summarizer) -> Engine:
    assert isinstance(summarizer.method, WholeDocument), "this benchmark is for BART"
    generator = summarizer.method.generator
    assert isinstance(generator, LocalGenerator) and isinstance(generator.engine, Engine)
    return generator.engine


def source_tokens(folder: ModelFolder, document: Document) -> list[int]:
    return encode_source(ParsedText(document.text), folder.tokenizer, folder.card.input).tokens


def same_tokens(folder: ModelFolder, documents: Sequence[Document]) -> bool:
    engine = engine_of(load_summarizer(folder, EngineSettings(precision="fp32")))
    decoding = folder.decoding().model_copy(update={"repetition_cost": 0, "length": None})
    sources = [source_tokens(folder, document) for document in documents]
    futures = [engine.submit(Request(source, decoding)) for source in sources]
    while not all(future.done() for future in futures):
        engine.step()
    bart, agreed = load_pretrained(BartForConditionalGeneration, folder.path), []
    config = generation_config(bart, decoding)
    for document, source, future in zip(documents, sources, futures, strict=True):
        output = bart.generate(torch.tensor([source]), generation_config=config)
        theirs, ours = output[0, OPENING_TOKENS:-1].tolist(), future.result()[0].tokens
        agreed.append(ours == theirs)
        print(f"{document.id}: {len(theirs)} tokens, {'equal' if agreed[-1] else 'not equal'}")
        for text in () if agreed[-1] else (ours, theirs):  # a tie shows as equal scores
            framed = torch.tensor([[config.bos_token_id, *text, config.eos_token_id]])
            mean = bart(torch.tensor([source]), labels=framed).loss.item()
            print(f"  log-probability {-mean * framed.numel():.5f}: {text}")
    return all(agreed)


@torch.inference_mode()
def loss(engine: Engine, folder: ModelFolder, documents: Sequence[Document]) -> float:
    """The references' loss, when the engine's own batch is made to write them."""
    shape, tokenizer, losses = engine.architecture, folder.tokenizer, []
    for first in tqdm(range(0, len(documents), engine.most_requests), "loss", mininterval=30):
        forced = {}
        for document in documents[first : first + engine.most_requests]:
            tokens = tokenizer.framed(
                tokenizer.encode(document.summary), shape.max_position_embeddings
            )
            settings = BeamSettings(beams=1, min_tokens=0, max_tokens=len(tokens))
            search = BeamSearch(Request(source_tokens(folder, document), settings), shape)
            engine.batch.add(search)
            forced[search] = tokens
        while searches := list(forced):
            for search, scores in zip(searches, engine.batch.step(searches), strict=True):
                losses.append(-scores[token := forced[search].pop(0)].item())
                search.tokens = np.append(search.tokens, [[token]], 1)
                if not forced[search]:
                    del forced[search]
                    engine.batch.remove(search)
    return fmean(losses)


def quality(
    folder: ModelFolder, documents: Sequence[Document], precision: PrecisionName
) -> tuple[float, list[float]]:
    """The loss, and each document's ROUGE-1."""
    summarizer = load_summarizer(folder, EngineSettings(precision=precision))
    forced = loss(engine_of(summarizer), folder, documents[:LOSS_DOCUMENTS])
    summaries = summarizer.summarize_all((d.text for d in documents), guard=False, repair=False)
    pairs = zip(summaries, tqdm(documents, "summaries", mininterval=30), strict=True)
    scores = [rouge(s.text, d.summary, ["rouge1"])["rouge1"] for s, d in pairs]
    name = summarizer.method.precision
    print(f"{name}: loss {forced:.4f}, ROUGE-1 {fmean(scores):.2f}", flush=True)
    return forced, scores


def as_good(
    folder: ModelFolder, documents: Sequence[Document], faster: Sequence[PrecisionName]
) -> bool:
    exact_loss, exact_scores = quality(folder, documents, "fp32")
    passed = True
    for precision in faster:
        forced, scores = quality(folder, documents, precision)
        change = forced / exact_loss - 1
        gain = estimate([fast - exact for fast, exact in zip(scores, exact_scores, strict=True)])
        interval = f"{gain.low:+.2f} to {gain.high:+.2f}"
        print(f"  against fp32: loss {change:+.2%}, ROUGE-1 {gain.mean:+.2f} ({interval})")
        passed &= abs(change) <= 0.01 and gain.high is not None and gain.high >= -0.3
    return passed


def in_fp32(name: str) -> Entailment:
    folder = find_entailment(name)
    classify = in_transformers(folder.path, torch.device("cpu"), exact=True)
    return Entailment(classify, *entailment_classes(folder))


def as_true(folder: ModelFolder, documents: Sequence[Document]) -> bool:
    """Both ways' summaries are scored by the default check."""
    default, written = Checker.load(CheckSettings(), "cpu"), {}
    ways: dict[PrecisionName, Checker] = {
        "fp32": Checker(entailment=in_fp32(default_entailment())),
        "auto": default,
    }
    for precision, checker in ways.items():
        summarizer = load_summarizer(folder, EngineSettings(precision=precision, device="cpu"))
        summaries = replace(summarizer, checker=checker, flags=False).summarize_all(documents)
        written[precision] = [each.text for each in tqdm(summaries, precision, mininterval=30)]
    scorers = list(map(Scorer(default).of, documents))
    measured = {
        str(precision): [score(text) for score, text in zip(scorers, texts, strict=True)]
        for precision, texts in written.items()
    }
    print(f"The same summary: {sum(map(str.__eq__, *written.values()))} of {len(documents)}")
    changes = print_changes(["support", "sari", "rouge1", "rouge2"], dict(measured))
    return all((change.high or 0) >= 0 for change in changes.values())


def main() -> bool:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("check", choices=["tokens", "precision", "verified"])
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--limit", type=int)
    parser.add_argument(
        "--precision", nargs="+", choices=["auto", "bf16", "int8"], default=["auto"]
    )
    options = parser.parse_args()
    folder, rows = open_model(options.model), read_all([options.data], Columns(("text", "summary")))
    if options.check == "tokens":
        return same_tokens(folder, list(islice(rows, options.limit or 10)))
    documents = list(islice(rows, options.limit or 100))
    if options.check == "verified":
        return as_true(folder, documents)
    return as_good(folder, documents, options.precision)


if __name__ == "__main__":
    conclude(passed=(passed := bool(main())))
    sys.exit(not passed)
