"""The two trained baselines' summaries, a document at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch
from nltk import trigrams

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.models.baselines.extractor import Extractor
from lsum_core.models.baselines.pointer import PointerGenerator
from lsum_core.models.baselines.settings import SENTENCES
from lsum_core.models.settings import DecodingSettings
from lsum_core.summarizers.summary import Summary, readable
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import InputSettings
from lsum_core.text.wordpieces import WordPieces, candidates
from lsum_core.text.words import END, SPECIAL, Words, split_words

_NO_WORDS = [token for token in range(len(SPECIAL)) if token != END]


@dataclass(frozen=True)
class ExtractiveSummarizer:
    model: Extractor
    tokenizer: WordPieces
    input: InputSettings
    decoding: DecodingSettings
    precision = "fp32"

    def summarize(
        self, texts: Iterable[str], decoding: DecodingSettings | None = None
    ) -> Iterator[Summary]:
        return (self._one(readable(text), decoding or self.decoding) for text in texts)

    @torch.inference_mode()
    def _one(self, text: str, decoding: DecodingSettings) -> Summary:
        source, sentences = (
            self.tokenizer.read(ParsedText(text), self.input.max_tokens),
            [s.of(text) for s in candidates(ParsedText(text))],
        )
        tokens = torch.tensor(source.tokens, device=self.model.device)
        logits = self.model.logits(tokens)[tokens == self.tokenizer.bos]
        ranked = logits.argsort(descending=True, stable=True).tolist()
        chosen = distinct(sentences, ranked)[: decoding.sentences or SENTENCES]
        return Summary.of(
            "\n".join(sentences[number] for number in sorted(chosen)),
            text,
            source,
            decoding,
            lambda kept: len(self.tokenizer.read(ParsedText(kept), self.input.max_tokens).tokens),
        )


def distinct(sentences: list[str], ranked: list[int]) -> list[int]:
    """Trigram blocking: without each sentence that shares three words with a better one."""
    seen: set[tuple[str, ...]] = set()
    kept = []
    for number in ranked:
        own = set(trigrams(split_words(sentences[number].lower())))
        if not own & seen:
            seen |= own
            kept.append(number)
    return kept


@dataclass(frozen=True)
class PointerSummarizer:
    model: PointerGenerator
    tokenizer: Words
    input: InputSettings
    decoding: DecodingSettings
    precision = "fp32"

    def summarize(
        self, texts: Iterable[str], decoding: DecodingSettings | None = None
    ) -> Iterator[Summary]:
        return (self._one(readable(text), decoding or self.decoding) for text in texts)

    @torch.inference_mode()
    def _one(self, text: str, decoding: DecodingSettings) -> Summary:
        model, device = self.model, self.model.device
        source, unknown = self.tokenizer.read(ParsedText(text), self.input.max_tokens)
        size = len(self.tokenizer) + len(unknown)
        space = model.architecture.model_copy(update={"vocab_size": size})
        search = BeamSearch(Request(source.tokens, decoding), space)
        memory, state = model.encode(torch.tensor(source.tokens, device=device))
        while not search.is_done:
            last = torch.tensor(search.tokens[None, :, -1], device=device)
            parents = torch.tensor(search.parents, device=device)
            steps, state = model.decode(last, memory, state.of_beams(parents))
            [scores] = model.log_probabilities(steps, memory).cpu()
            scores.view(-1)[torch.from_numpy(search.banned())] = -torch.inf
            scores[:, _NO_WORDS] = -torch.inf
            best, tokens = scores.topk(min(decoding.beams + 1, size))
            search.advance(best.numpy(), tokens.numpy())
        written = search.best()
        words = self.tokenizer.decode(written, unknown)
        return Summary.of(
            words, text, source, decoding, lambda kept: len(split_words(kept)), len(written)
        )
