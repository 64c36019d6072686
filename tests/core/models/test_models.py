import json
import shutil

import pytest
import torch
from tiny import toy_pairs, write_tiny_bart
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from lsum_core.errors import UserError
from lsum_core.models.bart.model import load_for_training
from lsum_core.models.folder import open_model
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.summarizers.load import load_summarizer
from lsum_core.text.normalize import normalize

TEXTS = [pair["text"][: 20 + 9 * number] for number, pair in enumerate(toy_pairs(6))]


@pytest.fixture(scope="module")
def lively(tmp_path_factory):
    """Large random weights, so that the output depends on the input."""
    return open_model(str(write_tiny_bart(tmp_path_factory.mktemp("lively"), init_std=0.5)))


@pytest.fixture
def copy(tiny_bart, tmp_path):
    return shutil.copytree(tiny_bart, tmp_path / "model")


def test_a_batch_equals_plain_generate_one_text_at_a_time(lively):
    written = load_summarizer(lively).summarize_all(
        TEXTS, beams=3, min_tokens=5, max_tokens=12, repair=False
    )
    summaries = [each.text for each in written]
    model = AutoModelForSeq2SeqLM.from_pretrained(lively.path)
    tokenizer = AutoTokenizer.from_pretrained(lively.path)
    options = {"num_beams": 3, "min_length": 7, "max_length": 15, "forced_bos_token_id": 0}
    for text, summary in zip(TEXTS, summaries, strict=True):
        tokens = model.generate(**tokenizer(text.strip(), return_tensors="pt"), **options)[0]
        assert summary == normalize(tokenizer.decode(tokens, skip_special_tokens=True))
    assert len(set(summaries)) > 1


def test_a_summary_says_what_was_cut(lively):
    longest = {"min_tokens": 94, "max_tokens": 94, "repair": False}
    short, long = load_summarizer(lively).summarize_all([TEXTS[0], TEXTS[5] * 9], **longest)
    assert (short.input_truncated, long.input_truncated) == (False, True)
    assert long.left_out and not short.left_out and 90 < long.input_tokens <= 96
    assert (short.hit_length_limit, short.summary_tokens) == (True, 94)


def test_options_override_a_models_lengths_within_its_positions(copy):
    (copy / "generation_config.json").write_text('{"min_length": 22, "max_length": 43}')
    folder = open_model(str(copy))

    def lengths(**options):
        return folder.decoding(**options).min_tokens, folder.decoding(**options).max_tokens

    assert [lengths(repair=False), lengths(max_tokens=9, repair=False)] == [(20, 40), (9, 9)]
    assert [lengths(), lengths(min_tokens=50)] == [(0, 40), (50, 50)]  # It may always end.
    for options, message in [
        ({"max_tokens": 95}, "at most 94"),
        ({"beams": 0}, "beams: "),
        ({"min_tokens": 9, "max_tokens": 8}, "min_tokens 9 exceeds"),
    ]:
        with pytest.raises(UserError, match=message):
            folder.decoding(**options)


def test_a_missing_mask_row_is_added_the_same_way_each_time_and_stays_tied(tmp_path):
    folder = open_model(str(write_tiny_bart(tmp_path, mask_row=False)))
    assert folder.config["vocab_size"] == folder.tokenizer.mask
    first, second = (
        load_for_training(folder.path, len(folder.tokenizer), extractive=True) for _ in range(2)
    )
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    assert first.bart.lm_head.weight is first.bart.model.encoder.embed_tokens.weight
    assert first.tables.output is first.bart.lm_head.weight
    source = torch.tensor([[0, folder.tokenizer.mask, 2]])
    logits = first.bart(source, decoder_input_ids=torch.tensor([[2, 0]])).logits
    assert logits.shape == (1, 2, len(folder.tokenizer))


def test_a_format_1_card_opens_whole(copy):
    stored = {
        "format": 1,
        "kind": "bart",
        "name": "demo-0123abcd",
        "input": {"max_tokens": 64, "sentence_markers": True},
        "decoding": {
            "beams": 2,
            "length_penalty": 2.0,
            "no_repeat_ngram": 3,
            "min_tokens": 4,
            "max_tokens": 9,
        },
        "origin": {"model": "facebook/bart-base", "stages": []},
        "scores": {
            "n": 1,
            "metrics": {"rouge1": {"mean": 2, "low": 1, "high": 3}},
            "baselines": {},
        },
    }
    (copy / "lsum.json").write_text(json.dumps(stored))
    assert open_model(str(copy)).card.model_dump(exclude_unset=True) == stored


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", '{"model_type": "t5"}', "is a 't5' model, and lsum needs BART"),
        ("config.json", None, "has no config.json"),
        ("config.json", "{", "config.json is damaged"),
        ("model.safetensors", None, "has no weights"),
        ("model.safetensors", "cut", "Cannot load the weights"),
        ("tokenizer.json", None, "has no tokenizer"),
        ("tokenizer.json", "{", "tokenizer is damaged"),
        ("generation_config.json", '{"length_penalty": 400}', "generation settings are damaged"),
        ("lsum.json", '{"format": 99}', "Upgrade lsum"),
        ("lsum.json", '{"kind": "x", "name": "", "input": {}, "decoding": {}}', "called 'x'"),
    ],
)
def test_bad_folders(copy, file, content, message):
    (copy / file).unlink() if content is None else (copy / file).write_text(content)
    with pytest.raises(UserError, match=message):
        load_summarizer(open_summarizing_model(str(copy)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"decoder_layers": 2}, "lacks some of its weights, such as decoder.layers.1"),
        ({"encoder_ffn_dim": 8}, r"fc1.weight is \[64, 32\], and config.json makes it \[8, 32\]"),
        ({"d_model": "wide"}, "config.json is damaged"),
        ({"decoder_layers": 0}, "config.json is damaged"),
        ({"decoder_attention_heads": 5}, "heads do not divide"),
        ({"eos_token_id": 10**6}, "outside the vocabulary"),
        ({"activation_function": "wobble"}, "unknown activation"),
    ],
)
def test_weights_that_do_not_match_their_config(copy, change, message):
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | change))
    with pytest.raises(UserError, match=message):
        load_summarizer(open_model(str(copy)))


@pytest.mark.parametrize("layout", ["shards", "pickle", "no head"])
def test_other_layouts_of_a_checkpoint_give_the_same_summaries(lively, tmp_path, layout):
    folder = shutil.copytree(
        lively.path, tmp_path / "model", ignore=lambda *_: ["model.safetensors"]
    )
    model = AutoModelForSeq2SeqLM.from_pretrained(lively.path)
    if layout == "shards":
        model.save_pretrained(folder, max_shard_size="40KB")
    elif layout == "pickle":
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    else:  # as bart-base is
        model.model.save_pretrained(folder)
    theirs, usual = (
        [summary.text for summary in load_summarizer(each).summarize_all(TEXTS, max_tokens=8)]
        for each in (open_model(str(folder)), lively)
    )
    assert theirs == usual
