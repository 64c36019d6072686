"""The methods of the two trained baselines, which take one document at a time."""

from collections.abc import Hashable

import torch

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.metrics.ngrams import ngrams
from lsum_core.models.baselines.settings import SENTENCES
from lsum_core.summarizers.method import OneAtATime
from lsum_core.summarizers.summary import Draft
from lsum_core.summarizers.task import Task
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import EncodedSource
from lsum_core.text.wordpieces import candidates
from lsum_core.text.words import END, SPECIAL, split_words

_NEVER_WRITTEN = [token for token in range(len(SPECIAL)) if token != END]


class SentenceExtraction(OneAtATime):
    @torch.inference_mode()
    def write(self, task: Task) -> Draft:
        def read(text: ParsedText) -> EncodedSource:
            return self.tokenizer.read(text, task.input.max_tokens)

        window = read(task.source)
        sentences = [span.of(task.source.text) for span in candidates(task.source)]
        tokens = torch.tensor(window.tokens, device=self.model.device)
        logits = self.model.logits(tokens)[tokens == self.tokenizer.bos]
        ranked = logits.argsort(descending=True, stable=True).tolist()
        chosen = block_trigrams(sentences, ranked)[: task.decoding.sentences or SENTENCES]
        text = "\n".join(sentences[number] for number in sorted(chosen))
        return Draft.cut_to_length(
            text, window, task.decoding, lambda kept: len(read(ParsedText(kept)).tokens)
        )


def block_trigrams(sentences: list[str], ranked: list[int]) -> list[int]:
    """Return the ranking without the sentences that share three words with a better one."""
    seen: set[Hashable] = set()
    kept = []
    for number in ranked:
        own = set(ngrams(split_words(sentences[number].lower()), 3))
        if not own & seen:
            seen |= own
            kept.append(number)
    return kept


class PointerGeneration(OneAtATime):
    @torch.inference_mode()
    def write(self, task: Task) -> Draft:
        model, device, decoding = self.model, self.model.device, task.decoding
        window, unknown = self.tokenizer.read(task.source, task.input.max_tokens)
        size = len(self.tokenizer) + len(unknown)
        space = model.architecture.model_copy(update={"vocab_size": size})
        search = BeamSearch(Request(window.tokens, decoding), space)
        memory, state = model.encode(torch.tensor(window.tokens, device=device))
        while not search.is_done:
            last = torch.tensor(search.tokens[None, :, -1], device=device)
            parents = torch.tensor(search.parents, device=device)
            steps, state = model.decode(last, memory, state.of_beams(parents))
            [scores] = model.log_probabilities(steps, memory).cpu()
            scores.view(-1)[torch.from_numpy(search.banned())] = -torch.inf
            scores[:, _NEVER_WRITTEN] = -torch.inf
            best, tokens = scores.topk(min(search.request.top_k, size))
            search.advance(best.numpy(), tokens.numpy())
        written = search.best()
        text = self.tokenizer.decode(written, unknown)
        return Draft.cut_to_length(
            text, window, decoding, lambda kept: len(split_words(kept)), len(written)
        )
