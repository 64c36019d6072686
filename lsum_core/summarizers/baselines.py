"""The methods of the two trained baselines, which take one document at a time."""

from abc import ABC, abstractmethod
from collections import deque
from concurrent.futures import Future
from typing import Any

import torch
from nltk import trigrams

from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.errors import UserError
from lsum_core.models.baselines.settings import SENTENCES
from lsum_core.summarizers.method import Task, then
from lsum_core.summarizers.summary import Draft, PartialSummary
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import EncodedSource
from lsum_core.text.wordpieces import candidates
from lsum_core.text.words import END, SPECIAL, split_words

_NEVER_WRITTEN = [token for token in range(len(SPECIAL)) if token != END]


class _OneAtATime(ABC):
    precision = "fp32"

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.positions: int = model.architecture.max_position_embeddings
        self._turns: deque[Future[None]] = deque()  # Finishing one writes its draft.

    @abstractmethod
    def _write(self, task: Task) -> Draft: ...

    def submit(self, task: Task) -> Future[Draft]:
        if task.decoding.guard:
            raise UserError("The number guard is for BART, and this model is a baseline.")
        if task.on_progress:
            task.on_progress(PartialSummary(task.source.text, [], task.decoding.max_tokens or 0))
        draft = then(turn := Future[None](), lambda _: self._write(task))
        self._turns.append(turn)
        return draft

    @torch.inference_mode()
    def step(self) -> bool:
        if self._turns and (turn := self._turns.popleft()).set_running_or_notify_cancel():
            turn.set_result(None)
        return bool(self._turns)

    def wants_more(self) -> bool:
        return not self._turns


class SentenceExtraction(_OneAtATime):
    def _write(self, task: Task) -> Draft:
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
    seen: set[tuple[str, ...]] = set()
    kept = []
    for number in ranked:
        own = set(trigrams(split_words(sentences[number].lower())))
        if not own & seen:
            seen |= own
            kept.append(number)
    return kept


class PointerGeneration(_OneAtATime):
    def _write(self, task: Task) -> Draft:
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
