"""The pointer-generator with coverage (See, Liu and Manning 2017).

A word that the vocabulary lacks has an id past its end, for as long as its document lasts. The
network reads it as <unk>, and can write it only by copying.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from lsum_core.models.baselines.settings import PointerSettings
from lsum_core.models.example import Example
from lsum_core.models.folder import loading_weights
from lsum_core.models.packed import Packed
from lsum_core.models.settings import DEFAULT_WINDOW, TokenSpace
from lsum_core.models.trainable import TrainableModel
from lsum_core.text.words import END, START, UNKNOWN

WEIGHTS_FILE = "model.safetensors"
EPSILON = 1e-12  # This is added to a probability, so that its logarithm is finite.


@dataclass(frozen=True)
class Memory:
    """One encoded document."""

    tokens: Tensor  # [source]
    states: Tensor  # [source, 2 hidden]
    keys: Tensor  # the states, projected for attention


@dataclass(frozen=True)
class State:
    lstm: tuple[Tensor, Tensor]  # each [1, beams, hidden]
    coverage: Tensor  # [beams, source]: the attention paid so far

    def of_beams(self, beams: Tensor) -> Self:
        hidden, cell = self.lstm
        return type(self)((hidden[:, beams], cell[:, beams]), self.coverage[beams])


@dataclass(frozen=True)
class Steps:
    """The decoder's outputs, each as [steps, beams, ...]."""

    logits: Tensor  # over the vocabulary
    attention: Tensor  # over the source
    generating: Tensor  # the probability of writing from the vocabulary, and not copying
    repeated: Tensor  # the coverage loss: attention that fell where it had been before


class PointerGenerator(TrainableModel):
    def __init__(self, settings: PointerSettings, words: int, coverage_weight: float = 0.0) -> None:
        super().__init__()
        self.settings, self.coverage_weight = settings, coverage_weight
        self.architecture = TokenSpace(
            vocab_size=words, bos_token_id=START, eos_token_id=END, decoder_start_token_id=END
        )
        narrow, hidden, wide = settings.embedding, settings.hidden, 2 * settings.hidden
        self.embedding = nn.Embedding(words, narrow)
        self.encoder = nn.LSTM(narrow, hidden, bidirectional=True)
        self.to_hidden, self.to_cell = nn.Linear(wide, hidden), nn.Linear(wide, hidden)
        self.decoder = nn.LSTM(narrow, hidden)
        self.key, self.query = nn.Linear(wide, wide, bias=False), nn.Linear(hidden, wide)
        self.covered, self.energy = nn.Linear(1, wide, bias=False), nn.Linear(wide, 1, bias=False)
        self.output = nn.Sequential(nn.Linear(hidden + wide, hidden), nn.Linear(hidden, words))
        self.switch = nn.Linear(hidden + wide + narrow, 1)

    def forward(
        self, source: Packed, summary: Packed, targets: Tensor, label_smoothing: float
    ) -> tuple[Tensor, None]:
        # The coverage loss counts in training only, so that validation losses are comparable.
        loss = targets.new_zeros((), dtype=torch.float32)
        for tokens, before, wanted in zip(
            source.tokens.split(source.lengths),
            summary.tokens.split(summary.lengths),
            targets.split(summary.lengths),
            strict=True,
        ):
            memory, state = self.encode(tokens)
            steps, _ = self.decode(before[:, None], memory, state)
            loss = loss - self._log_likelihood(steps, memory, wanted[:, None, None]).sum()
            loss = loss + self.training * self.coverage_weight * steps.repeated.sum()
        return loss, None

    def encode(self, tokens: Tensor) -> tuple[Memory, State]:
        states, (hidden, cell) = self.encoder(self._embed(tokens[:, None]))
        lstm = self.to_hidden(hidden.view(1, 1, -1)), self.to_cell(cell.view(1, 1, -1))
        coverage = tokens.new_zeros(1, len(tokens), dtype=torch.float32)
        memory = Memory(tokens, states[:, 0], self.key(states[:, 0]))
        return memory, State((lstm[0].relu(), lstm[1].relu()), coverage)

    def decode(self, tokens: Tensor, memory: Memory, state: State) -> tuple[Steps, State]:
        """Decode `tokens`, [steps, beams]: a whole summary in training, or a step of a search."""
        embedded = self._embed(tokens)
        hidden, lstm = self.decoder(embedded, state.lstm)
        coverage, attentions, repeated = state.coverage, [], []
        for query in self.query(hidden):
            features = memory.keys + query[:, None] + self.covered(coverage[..., None].to(query))
            attentions.append(self.energy(features.tanh())[..., 0].float().softmax(1))
            repeated.append(torch.minimum(attentions[-1], coverage).sum(1))
            coverage = coverage + attentions[-1]
        attention = torch.stack(attentions)
        both = torch.cat([hidden, attention.to(hidden) @ memory.states], 2)
        generating = self.switch(torch.cat([both, embedded], 2)).float().sigmoid()
        steps = Steps(self.output(both).float(), attention, generating, torch.stack(repeated))
        return steps, State(lstm, coverage)

    def log_probabilities(self, steps: Steps, memory: Memory) -> Tensor:
        """Return [steps, beams, words], over the vocabulary and then the source's unknown words."""
        unknown = max(0, int(memory.tokens.max()) + 1 - self.architecture.vocab_size)
        generated = nn.functional.pad(steps.generating * steps.logits.softmax(2), (0, unknown))
        copied = (1 - steps.generating) * steps.attention
        return generated.index_add(2, memory.tokens, copied).add(EPSILON).log()

    def _log_likelihood(self, steps: Steps, memory: Memory, wanted: Tensor) -> Tensor:
        """Return what `log_probabilities` has at `wanted`, without computing the rest of it."""
        known = wanted < self.architecture.vocab_size
        generated = steps.logits.softmax(2).gather(2, wanted * known) * known
        copied = (steps.attention * (memory.tokens == wanted)).sum(2, keepdim=True)
        return torch.lerp(copied, generated, steps.generating).add(EPSILON).log()

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.embedding(tokens.where(tokens < self.architecture.vocab_size, UNKNOWN))

    def flops(self, example: Example) -> int:
        narrow, hidden = self.settings.embedding, self.settings.hidden
        source, lstm = len(example.source), 4 * (narrow + hidden)
        step = lstm + 5 * hidden + 6 * source + self.architecture.vocab_size
        return 6 * hidden * (source * (2 * lstm + 4 * hidden) + len(example.target) * step)

    def activations(self) -> int:
        return self.settings.hidden * DEFAULT_WINDOW + self.architecture.vocab_size

    def save(self, folder: Path) -> None:
        config = {"model_type": "pointer-generator", "pointer": self.settings.model_dump()}
        (folder / "config.json").write_text(json.dumps(config, indent=2))
        save_file(self.state_dict(), folder / WEIGHTS_FILE)


def load_pointer(folder: Path, settings: PointerSettings, words: int) -> PointerGenerator:
    model = PointerGenerator(settings, words)
    with loading_weights(folder):
        model.load_state_dict(load_file(folder / WEIGHTS_FILE))
    return model
