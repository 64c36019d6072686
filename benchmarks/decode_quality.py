"""Does the engine write the right summaries with real models?

    python benchmarks/decode_quality.py tokens MODEL DATA [--limit 10]
    python benchmarks/decode_quality.py precision MODEL DATA [--limit 100] [--precision NAME...]

`tokens` compares fp32 with transformers' `generate`. `precision` compares faster precisions with
fp32: one may be a default if its loss is within 1%, and the interval of its paired ROUGE-1
difference does not lie wholly below -0.3. Either exits with 1 if the comparison fails.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from tqdm import tqdm
from transformers import BartForConditionalGeneration

from lsum_core.decoding.beam_search import Request
from lsum_core.decoding.byte_attention import ByteAttention
from lsum_core.decoding.engine import Engine
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.metrics.intervals import estimate
from lsum_core.metrics.rouge import rouge
from lsum_core.models.controls import CONDITIONING_WIDTH
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.pretrained import generation_config, load_pretrained
from lsum_core.models.settings import OPENING_TOKENS, EngineSettings, PrecisionName
from lsum_core.summarizers.generators.local import LocalGenerator
from lsum_core.summarizers.load import load_summarizer
from lsum_core.summarizers.summarizer import Summarizer
from lsum_core.summarizers.whole import WholeDocument
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import encode_source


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


@dataclass(frozen=True)
class TeacherForcing:
    """The rows are one summary's tokens, in order. Keys are rounded as the engine's cache is."""

    source: Tensor
    in_bytes: bool

    def to_summary(self, layer: int, qkv: Tensor) -> Tensor:
        queries, keys_values = qkv[:, 0], qkv[:, 1:]
        return self.attend(queries, keys_values.to(self.source.dtype).movedim(0, 2), causal=True)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        if self.in_bytes:
            attend = ByteAttention(self.source[layer])
            groups = queries.transpose(0, 1)[None].split(4, 2)  # as few as a request's beams
            return torch.cat(list(map(attend, groups)), 2)[0].transpose(0, 1)
        return self.attend(queries, self.source[layer], causal=False)

    def attend(self, queries: Tensor, entries: Tensor, *, causal: bool) -> Tensor:
        heads = queries.to(entries.dtype).transpose(0, 1)[None]
        attended = scaled_dot_product_attention(heads, entries[:1], entries[1:], is_causal=causal)
        return attended[0].transpose(0, 1).to(queries.dtype)


@torch.inference_mode()
def loss(engine: Engine, folder: ModelFolder, documents: Sequence[Document]) -> float:
    network, tokenizer, total, count = engine.network, folder.tokenizer, 0.0, 0
    shape, device = network.architecture, network.precision.device
    for document in tqdm(documents, "loss", mininterval=30):
        text = tokenizer.encode(document.summary)[: shape.max_position_embeddings - OPENING_TOKENS]
        framed = [shape.decoder_start_token_id, tokenizer.bos, *text, tokenizer.eos]
        tokens, positions = torch.tensor(framed, device=device), torch.arange(len(framed) - 1)
        source = network.encode(source_tokens(folder, document))
        attention = TeacherForcing(source, network.precision.sources_in_bytes)
        scores = network.decode(
            tokens[:-1],
            positions,
            torch.zeros(len(positions), CONDITIONING_WIDTH, device=device),
            attention,
        )
        total, count = total - scores[positions, tokens[1:]].sum().item(), count + len(positions)
    return total / count


def quality(
    folder: ModelFolder, documents: Sequence[Document], precision: PrecisionName
) -> tuple[float, list[float]]:
    """The loss, and each document's ROUGE-1."""
    summarizer = load_summarizer(folder, EngineSettings(precision=precision))
    forced = loss(engine_of(summarizer), folder, documents)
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


def main() -> bool:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("check", choices=["tokens", "precision"])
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
    return as_good(folder, list(islice(rows, options.limit or 100)), options.precision)


if __name__ == "__main__":
    sys.exit(not main())
