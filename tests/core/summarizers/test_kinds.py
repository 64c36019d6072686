"""Shared code suits a kind of model that is unlike BART: no <s>, no <mask>, no position table."""

import json

import numpy as np
import pytest
import tokenizers

from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.models.folder import open_model
from lsum_core.models.settings import TokenSpace
from lsum_core.objectives.seq2seq import Summarize
from lsum_core.summarizers.kinds import KINDS, open_summarizing_model
from lsum_core.summarizers.kinds.bart import Bart
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import InputSettings, encode_source
from lsum_core.training.losses import MicroBatch

PIECES = ["<pad>", "</s>", "<unk>", "▁Cats", "▁purr", "."]
END, SENTENCE = 1, [3, 4, 5]


class Other(Bart):
    name = model_type = "other"
    special_tokens = 1


@pytest.fixture
def folder(tmp_path):
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram([(each, -1) for each in PIECES], 2))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.save(str(tmp_path / "tokenizer.json"))
    config = {"model_type": "other", "min_length": 5, "max_length": 20}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.safetensors").touch()
    return open_model(str(tmp_path))


@pytest.mark.parametrize("overflow", ["fit", "truncate"])
def test_a_tokenizer_with_no_bos_fills_a_window_with_no_bos(folder, overflow):
    window = InputSettings(max_tokens=10, overflow=overflow)
    source = encode_source(ParsedText(" ".join(["Cats purr."] * 5)), folder.tokenizer, window)
    assert source.tokens == [*SENTENCE * 3, END] and len(source.unseen) == 2


def test_a_target_with_no_bos_is_cut_and_batched(folder):
    objective = Summarize(Other().tokenizer(folder), InputSettings(), max_target_tokens=4)
    whole = objective.tokenize(Document("", "Cats.", "Cats purr."))
    cut = objective.tokenize(Document("", "Cats.", "Cats purr. Cats"))
    assert whole["target"] == cut["target"] == [*SENTENCE, END]
    assert cut["target_cut"] and not whole["target_cut"]
    space = TokenSpace(vocab_size=len(PIECES), eos_token_id=END, decoder_start_token_id=0)
    batch = MicroBatch.of([objective.example(whole, np.random.default_rng(0))], space)
    assert batch.summary.tokens.tolist() == [0, *SENTENCE] and not len(batch.markers)


def test_a_plain_checkpoints_kind_and_lengths_follow_its_config(folder, monkeypatch):
    with pytest.raises(UserError, match=r"is a 'other' model, and lsum needs BART \(facebook"):
        open_summarizing_model(folder.uri)
    monkeypatch.setitem(KINDS, "other", Other())
    card = open_summarizing_model(folder.uri).card
    assert (card.kind, card.decoding.min_tokens, card.decoding.max_tokens) == ("other", 4, 18)
    assert folder.decoding(max_tokens=folder.positions - 1)


def test_a_tokenizer_that_lacks_a_needed_token_is_refused(folder):
    with pytest.raises(UserError, match="special tokens are not bart's"):
        Bart().tokenizer(folder)
    with pytest.raises(UserError, match="needs a <mask>"):
        _ = folder.tokenizer.mask
