"""The method by sentence on other runtimes: CTranslate2 in int8, and a verifier in ONNX Runtime.

The peer has lsum's weights, beams and rules, so that only the runtimes differ.
"""

from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from lsum_core.checks.support.entailment import Classifier, pair_tokenizer
from lsum_core.decoding.beam_search import Hypothesis, Request
from lsum_core.models.bart.checkpoint import HEAD, Checkpoint
from lsum_core.models.bart.planner import sentence_means
from lsum_core.models.folder import ModelFolder


def convert_rewriter(model: Path, converted: Path) -> None:
    """Write the model for CTranslate2, and its encoder alone too, which the planner reads."""
    from ctranslate2.converters import TransformersConverter
    from ctranslate2.specs import TransformerEncoderModelSpec

    class Converter(TransformersConverter):
        def load_model(self, *arguments: Any, **options: Any) -> Any:
            bart = super().load_model(*arguments, **options)
            bart.config.normalize_before = False  # It asks for this key, which is obsolete.
            return bart

    class EncoderConverter(Converter):
        def _load(self) -> Any:
            whole = super()._load()
            encoder = TransformerEncoderModelSpec(whole.encoder)
            encoder.register_vocabulary(whole._vocabularies["source"][0])
            return encoder

    for name, converter in (("rewriter", Converter), ("planner", EncoderConverter)):
        converter(str(model)).convert(str(converted / name), quantization="int8", force=True)


def convert_verifier(model: Path, converted: Path) -> None:
    """Write the entailment model for ONNX Runtime."""
    from transformers import AutoModelForSequenceClassification

    classifier = AutoModelForSequenceClassification.from_pretrained(model, dtype=torch.float32)
    torch.onnx.export(
        classifier,
        (torch.ones(1, 40, dtype=torch.long),),
        converted / "verifier.onnx",
        input_names=["tokens"],
        dynamic_axes={"tokens": {1: "length"}},
        dynamo=False,
    )


def in_onnx_runtime(model: ModelFolder, file: Path, threads: int, *, spins: bool) -> Classifier:
    """Load the verifier in fp32, since ONNX Runtime's int8 changes too many of its verdicts."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spins)))
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    tokenizer = pair_tokenizer(model)

    def classify(premise: str, hypothesis: str) -> torch.Tensor:
        tokens = np.array([tokenizer.encode(premise, hypothesis).ids])
        return torch.from_numpy(session.run(None, {"tokens": tokens})[0][0])

    return classify


class CTranslate2Engine:
    """Stands in for lsum's engine. It batches all requests by length, once no more come."""

    precision, waiting, most_requests = "int8", (), 1

    def __init__(
        self, folder: ModelFolder, converted: Path, threads: int, workers: int, batch: int
    ) -> None:
        import ctranslate2

        checkpoint = Checkpoint.of_folder(folder)
        self.architecture = checkpoint.architecture
        self._head = checkpoint.read(HEAD, 1, self.architecture.d_model)[0].numpy()
        self._tokenizer = Tokenizer.from_file(str(folder.path / "tokenizer.json"))
        self._ids = self._tokenizer.get_vocab()
        self._planner = ctranslate2.Encoder(
            str(converted / "planner"), compute_type="int8", intra_threads=threads
        )
        self._rewriter = ctranslate2.Translator(
            str(converted / "rewriter"),
            compute_type="int8",
            inter_threads=workers,
            intra_threads=threads // workers,
        )
        self.running: dict[Future[list[Hypothesis]], Request] = {}
        self._batch, self._has_new = batch, False

    def plan(self, tokens: list[int]) -> list[float]:
        [states] = np.array(self._planner.forward_batch([tokens]).last_hidden_state)
        source = torch.tensor(tokens)
        scores = sentence_means(torch.from_numpy(states @ self._head), source, self.architecture)
        return scores[source == self.architecture.bos_token_id].tolist()

    def submit(self, request: Request) -> Future[list[Hypothesis]]:
        self.running[future := Future[list[Hypothesis]]()], self._has_new = request, True
        return future

    def step(self) -> None:
        if self._has_new or not self.running:
            self._has_new = False
            return
        running, self.running, tokenizer = self.running, {}, self._tokenizer
        settings = max(
            (each.settings for each in running.values()), key=lambda s: s.max_tokens or 0
        )
        results = self._rewriter.translate_batch(
            [list(map(tokenizer.id_to_token, each.source)) for each in running.values()],
            target_prefix=[["<s>"]] * len(running),
            max_batch_size=self._batch,
            beam_size=settings.beams,
            num_hypotheses=settings.beams,
            length_penalty=settings.length_penalty,
            no_repeat_ngram_size=settings.no_repeat_ngram,
            max_decoding_length=(settings.max_tokens or 0) + 1,
        )
        for future, result in zip(running, results, strict=True):
            texts = ([self._ids[token] for token in each[1:]] for each in result.hypotheses)
            future.set_result([Hypothesis(tokens, 0.0) for tokens in texts])
