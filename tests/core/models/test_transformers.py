"""T5, LED, PEGASUS and decoder-only models, against plain transformers and peft."""

import json
import pickle
import re
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from tiny import toy_pairs
from tiny_transformers import (
    DECODERS,
    ENCODER_DECODERS,
    auto_class,
    plain_inputs,
    plain_output,
    write_tiny,
)
from transformers import AutoTokenizer

import lsum_core
from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.models.choice import ModelChoice
from lsum_core.models.families import positions_of
from lsum_core.models.transformer.settings import LoraSettings
from lsum_core.objectives.settings import ObjectiveSettings
from lsum_core.summarizers.kinds import KINDS, open_summarizing_model
from lsum_core.text.normalize import normalize
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import InputSettings, encode_source
from lsum_core.training.losses import MicroBatch, summed_losses

NAMES = (*ENCODER_DECODERS, *DECODERS)
PROMPT = "Summarise: {text}"
DOCUMENTS = [
    Document(each["id"], " ".join(each["text"].split()[: 4 + 4 * n]), each["summary"] + " a" * n)
    for n, each in enumerate(toy_pairs(4))
]
load = partial(lsum_core.load, precision="fp32")  # In bf16, near ties would fall otherwise.
every_model = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return {name: write_tiny(tmp_path_factory.mktemp(name), name) for name in NAMES}


def opened(folder, **options):
    return open_summarizing_model(ModelChoice(model=str(folder), prompt=PROMPT, **options))


def plain(folder, name):
    return auto_class(name).from_pretrained(folder).eval(), AutoTokenizer.from_pretrained(folder)


def prompt_of(document):
    return PROMPT.replace("{text}", document.text)


def for_training(folder, lora=None, **stage):
    start, stage = opened(folder), ObjectiveSettings(**{"objective": "summarize"} | stage)
    tokenizer = (kind := KINDS[start.card.kind]).tokenizer(start)
    objective = kind.objective(tokenizer, stage, InputSettings(max_tokens=90), 90)
    return kind.build(start.uri, tokenizer, stage, lora).eval(), objective


def examples_of(objective):
    records = (record for each in DOCUMENTS for record in objective.records(each))
    return [objective.example(record, np.random.default_rng(0)) for record in records]


def summed_loss(model, objective):
    batch = MicroBatch.of(examples_of(objective), model.architecture)
    return summed_losses(model, batch, model.device)[0]


def plain_loss(model, tokenizer, name):
    total = 0
    for document in DOCUMENTS:
        inputs = plain_inputs(tokenizer, name, prompt_of(document))
        end = {"llama": "<|end|>", "gpt2": "<|text|>"}.get(name, "")
        labels = target = tokenizer(document.summary + end, return_tensors="pt").input_ids
        if name in DECODERS:
            labels = torch.cat([torch.full_like(inputs["input_ids"], -100), target], 1)
            inputs = {"input_ids": torch.cat([inputs["input_ids"], target], 1)}
        total += model(**inputs, labels=labels).loss * target.numel()
    return total


@every_model
@pytest.mark.parametrize("beams", [1, 3])
def test_a_batch_with_late_arrivals_writes_what_generate_writes_alone(tiny, name, beams):
    summarizer = load(tiny[name], prompt=PROMPT, entailment=False)
    model, tokenizer = plain(tiny[name], name)
    futures, lengths = [], [9, 5, 12, 7]
    for number, (document, most) in enumerate(zip(DOCUMENTS, lengths, strict=True)):
        options = {"repair": False, "beams": beams, "max_tokens": most}
        futures.append(summarizer._start(document, options, summarizer.checker))
        if number == 2:
            summarizer.method.step()
            assert len(summarizer.method.generator.engine.running) == 3
    while summarizer.method.step():
        pass
    has_bos = {"forced_bos_token_id": 0} if name == "led" else {}
    ending = {} if name in DECODERS else {"forced_eos_token_id": tokenizer.eos_token_id}
    for document, most, future in zip(DOCUMENTS, lengths, futures, strict=True):
        options = {"max_new_tokens": most + len(has_bos) + len(ending), **has_bos, **ending}
        options |= {"num_beams": beams, "early_stopping": True} if beams > 1 else {}
        expected = plain_output(model, tokenizer, name, prompt_of(document), **options)
        assert future.result().text == normalize(expected)
    assert len({future.result().text for future in futures}) > 1


@every_model
def test_the_loss_of_a_padded_batch_is_transformers_own_on_the_summaries_alone(tiny, name):
    ours = summed_loss(*for_training(tiny[name], prompt=PROMPT))
    torch.testing.assert_close(ours, plain_loss(*plain(tiny[name], name), name), rtol=1e-4, atol=0)


@every_model
def test_lora_is_pefts_and_its_merged_export_opens_in_plain_transformers(tiny, name, tmp_path):
    from peft import LoraConfig, get_peft_model

    model, objective = for_training(tiny[name], LoraSettings(rank=2), prompt=PROMPT)
    assert all("lora_" in each for each in model.trained())
    model.load_weights({key: torch.randn_like(w) / 9 for key, w in model.trained().items()})
    base, tokenizer = plain(tiny[name], name)
    theirs = get_peft_model(base, LoraConfig(r=2, lora_alpha=4, target_modules="all-linear")).eval()
    theirs.load_state_dict(model.model.state_dict())
    expected = plain_loss(theirs, tokenizer, name)
    torch.testing.assert_close(summed_loss(model, objective), expected, rtol=1e-4, atol=0)

    card = opened(tiny[name]).card
    KINDS[card.kind].save(model, objective.tokenizer, str(tiny[name]), card, tmp_path)
    assert not list(tmp_path.glob("adapter*"))
    torch.testing.assert_close(
        plain_loss(*plain(tmp_path, name), name), expected, rtol=1e-4, atol=0
    )
    assert abs(plain_loss(*plain(tiny[name], name), name) / expected - 1) > 1e-3


def test_a_decoder_only_models_denoise_is_continued_pretraining(tiny):
    model, objective = for_training(tiny["llama"], objective="denoise")
    theirs, tokenizer = plain(tiny["llama"], "llama")
    texts = (f"<|text|>{each.text}<|end|>" for each in DOCUMENTS)
    rows = [tokenizer(text, return_tensors="pt").input_ids for text in texts]
    expected = sum(theirs(row, labels=row).loss * (row.numel() - 1) for row in rows)
    torch.testing.assert_close(summed_loss(model, objective), expected, rtol=1e-4, atol=0)


def test_pegasus_needs_no_stored_table_of_positions(tiny, tmp_path):
    file = shutil.copytree(tiny["pegasus"], tmp_path / "model") / "model.safetensors"
    kept = {k: v.clone() for k, v in load_file(file).items() if "embed_positions" not in k}
    save_file(kept, file)
    losses = [summed_loss(*for_training(each)) for each in (file.parent, tiny["pegasus"])]
    torch.testing.assert_close(*losses)


def test_t5_denoises_with_its_sentinel(tiny):
    _, objective = for_training(tiny["t5"], objective="denoise")
    assert all(3 in each.source and 3 not in each.target for each in examples_of(objective))


def test_with_controls_the_prompt_asks_for_the_targets_own_length_and_grade(tiny):
    _, objective = for_training(tiny["gpt2"], controls=True)
    prompt = objective.tokenizer.decode(examples_of(objective)[2].source)
    assert re.match(r"Summarise in plain language, in 7 words at grade -?\d+:\n", prompt)


@pytest.fixture(scope="module")
def tokenizers(tiny):
    folders = {name: opened(tiny[name]) for name in ("t5", "led", "llama")}
    own = {name: KINDS[each.card.kind].tokenizer(each) for name, each in folders.items()}
    return pickle.loads(pickle.dumps(own))


@settings(max_examples=60)
@given(
    st.sampled_from(["t5", "led", "llama"]),
    st.lists(
        st.sampled_from(["cats.", "Some", "<|end|>", "</s>", "{text}", "\n", "<pad>"]), min_size=1
    ),
    st.integers(45, 70),
)
def test_a_prompt_fits_its_window_and_marks_in_the_text_stay_text(tokenizers, name, words, most):
    tokenizer, window = tokenizers[name], InputSettings(max_tokens=most, prompt=PROMPT)
    source = encode_source(ParsedText(normalize(" ".join(["Cats", *words * 4]))), tokenizer, window)
    empty = tokenizer.as_source("", PROMPT)
    assert len(empty) < len(source.tokens) <= most
    assert source.tokens.count(tokenizer.eos) == empty.count(tokenizer.eos) == 1


def test_a_token_keeps_its_space_in_either_kind_of_tokenizer(tokenizers):
    for tokenizer in tokenizers.values():
        pieces = map(tokenizer.piece, tokenizer.encode("The trial found 12 cats."))
        assert "".join(pieces).lstrip() == "The trial found 12 cats."


@pytest.mark.parametrize("name", ["t5", "llama"])
def test_the_guard_keeps_out_a_number_that_the_model_wants(tiny, name):
    summarizer = load(tiny[name], prompt=PROMPT, entailment=False)
    generator, wanted = summarizer.method.generator, "The trial found 47 cats."
    tokens = [*generator.tokenizer.encode(wanted), generator.tokenizer.eos]
    other = [*generator.tokenizer.encode("The trial found cats."), generator.tokenizer.eos]
    step = generator.engine.batch.step

    def leaning(searches):
        scores = step(searches) / 100 - 20
        for row, text in enumerate(searches[0].texts.tolist()):
            for score, path in ((-2, other), (0, tokens)):
                if path[: len(text)] == text:
                    scores[row, path[len(text)]] = score
        return scores

    generator.engine.batch.step = leaning
    source, options = "We saw 12 cats.", {"repair": False, "max_tokens": 20}
    assert summarizer.summarize(source, **options).text == wanted
    assert summarizer.summarize(source, guard=True, **options).text == "The trial found cats."
    assert summarizer.summarize("We saw 47 cats.", guard=True, **options).text == wanted


def test_words_is_in_the_prompt_and_is_a_ceiling(tiny):
    summarizer = load(tiny["llama"], prompt="In {words} words: {text}", entailment=False)
    requests, engine = [], summarizer.method.generator.engine
    submit = engine.submit
    engine.submit = lambda request: requests.append(request) or submit(request)
    summary = summarizer.summarize("Cats purr.", words=20, repair=False)
    assert "In 18 words" in summarizer.method.generator.tokenizer.decode(requests[0].source)
    assert 0 < len(summary.text.split()) <= 20 and requests[0].processors
    with pytest.raises(UserError, match=r"The prompt has no \{grade\}"):
        summarizer.summarize("Cats purr.", grade=8)


@pytest.mark.parametrize("name", ["pegasus", "llama"])
@pytest.mark.parametrize("method", ["whole", "sentences"])
def test_what_a_random_model_writes_never_reaches_a_reader(tiny, name, method):
    text = "We included 12 trials. Walking probably reduces back pain in older adults."
    summarizer = load(tiny[name], prompt=PROMPT, method=method)
    summary = summarizer.summarize(text, max_tokens=12)
    assert summary.summary_tokens > 0
    assert summary.text == lsum_core.load("extract").summarize(text).text


def test_the_window_comes_from_the_model(tiny):
    assert opened(tiny["led"]).card.input == InputSettings(
        max_tokens=4096, select="all", prompt=PROMPT
    )
    assert (opened(tiny["led"]).most_written, opened(tiny["gpt2"]).positions) == (192, 96)
    llama = {"architectures": ["LlamaForCausalLM"], "max_position_embeddings": 131_072}
    assert positions_of(llama) == (129_024, 2048)


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"quantization_config": {"bits": 4}}, "is quantised. Name its unquantised original"),
        ({"model_type": "brand-new"}, "serve it elsewhere and use --endpoint"),
        ({"model_type": "whisper", "is_encoder_decoder": True}, "cannot run from text to text"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "any decoder-only"),
    ],
)
def test_a_model_that_cannot_run_is_refused_by_its_config(tiny, tmp_path, change, remedy):
    config = shutil.copytree(tiny["llama"], tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(UserError, match=remedy):
        opened(config.parent)


def test_unsupported_combinations_are_refused_with_the_remedy(tiny, tiny_bart):
    with pytest.raises(UserError, match="int8 is for BART"):
        lsum_core.load(tiny["t5"], precision="int8")
    with pytest.raises(UserError, match="takes no prompt"):
        lsum_core.load(tiny_bart, prompt=PROMPT)
    with pytest.raises(UserError, match="writes only by the method whole"):
        lsum_core.load(tiny_bart, method="sentences")
    with pytest.raises(UserError, match=r"write \{text\} once"):
        lsum_core.load(tiny["t5"], prompt="Summarise.")
    with pytest.raises(UserError, match="Give a shorter prompt"):
        for_training(tiny["t5"], prompt="cats " * 90 + "{text}")
    card = replace(opened(tiny["llama"]), choice=None).card
    assert "Key messages" in card.input.prompt and card.takes_controls
