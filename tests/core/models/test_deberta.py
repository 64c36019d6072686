"""lsum's own DeBERTa-v3, against transformers'."""

import json

import pytest
import torch
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification, DebertaV2Tokenizer
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from lsum_core.checks.support.entailment import Entailment, in_transformers
from lsum_core.errors import UserError
from lsum_core.kernels.library import library
from lsum_core.models.deberta import Architecture, Deberta, distance_buckets
from lsum_core.models.weights import StoredWeights, in_memory

CPU = torch.device("cpu")
WORDS = "the trial found that drug helps harms no one [ ] SEP".split()  # noqa: SIM905
VOCABULARY = [(token, 0.0) for token in ("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]")]
VOCABULARY += [(f"{space}{word}", -1.0) for word in WORDS for space in ("▁", "")]
CONFIG = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 64,
    "intermediate_size": 96,
    "pooler_hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 64,
    "position_buckets": 16,
    "relative_attention": True,
    "position_biased_input": False,
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "pos_att_type": ["p2c", "c2p"],
    "initializer_range": 0.15,
    "id2label": {0: "contradiction", 1: "neutral", 2: "entailment"},
}


def random_deberta(**config):
    torch.manual_seed(0)
    model = DebertaV2ForSequenceClassification(DebertaV2Config(**CONFIG | config)).eval()
    for tensor in model.parameters():
        if tensor.dim() == 1:
            tensor.data += 0.1 * torch.randn_like(tensor)
    return model


def saved(folder, **config):
    random_deberta(**config).save_pretrained(folder)
    DebertaV2Tokenizer(vocab=VOCABULARY).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("length", [1, 2, 8, 9, 10, 33, 64])
@torch.inference_mode()
def test_it_gives_the_logits_of_transformers(length):
    model, tokens = random_deberta(), torch.randint(1, len(VOCABULARY), [length])
    weights = StoredWeights("It", in_memory(model.state_dict()))
    shape = Architecture.of(model.config.to_dict())
    own = Deberta(shape, weights, library())
    torch.testing.assert_close(
        own(tokens.tolist()), model(tokens[None]).logits[0], atol=0.06, rtol=0
    )


@pytest.mark.parametrize(("positions", "buckets"), [(64, 16), (512, 256), (8192, 256)])
def test_each_distance_has_the_bucket_of_transformers(positions, buckets):
    config = {"max_position_embeddings": positions, "position_buckets": buckets}
    shape = Architecture.of(DebertaV2Config(**CONFIG | config).to_dict())
    reach = min(positions, 512) - 1
    theirs = make_log_bucket_position(torch.arange(-reach, reach + 1), buckets, positions) + buckets
    assert distance_buckets(shape).tolist() == theirs.clamp(0, 2 * buckets - 1).tolist()


@pytest.mark.parametrize(
    "config",
    [{}, {"share_att_key": False}, {"type_vocab_size": 2}, {"embedding_size": 32}],
    ids=["v3", "own keys", "token types", "narrow embeddings"],
)
@torch.inference_mode()
def test_a_verifier_answers_as_transformers_does(tmp_path, config):
    verifier = Entailment.load(str(saved(tmp_path, **config)), CPU)
    assert (Architecture.of(random_deberta(**config).config.to_dict()) is None) == bool(config)
    theirs = in_transformers(tmp_path, CPU)
    for premise in ("the drug helps", "the drug [SEP] helps", "the trial found that " * 40):
        contradiction, _, entailment = theirs(premise, "drug harms no one").softmax(0).tolist()
        answer = verifier(premise, "drug harms no one")
        assert answer == pytest.approx((entailment, contradiction), abs=0.04)


def test_a_verifier_with_missing_weights_is_refused(tmp_path):
    DebertaV2Config(**CONFIG | {"num_hidden_layers": 3}).save_pretrained(saved(tmp_path))
    with pytest.raises(
        UserError, match=r"lacks .* of its weights, such as deberta.encoder.layer.2"
    ):
        Entailment.load(str(tmp_path), CPU)


def test_a_tokenizer_that_is_set_to_lower_case_does_so(tmp_path):
    file = saved(tmp_path) / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"do_lower_case": True}))
    verifier = Entailment.load(str(tmp_path), CPU)
    assert verifier("The DRUG helps", "no one") == verifier("the drug helps", "no one")
