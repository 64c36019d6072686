"""Tiny random models of the families that transformers' own code runs, each with its tokenizer."""

import tokenizers
import torch
import transformers
from tiny import toy_pairs, write_tiny_bart
from tokenizers import decoders, models, pre_tokenizers, processors, trainers

ENCODER_DECODERS, DECODERS = ("t5", "led", "pegasus"), ("llama", "gpt2")
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
TEXTS = [f"{pair['text']} {pair['summary']}" for pair in toy_pairs(50)]
TEXTS += [
    "Summarise Rewrite in plain language, words at grade: was a A 0 1 2 3 4 5 6 7 8 9 <>|/"
] * 20


def _sentencepiece():
    """Like T5's, it marks a word's start, has no <s> and loses line breaks."""
    backend = tokenizers.Tokenizer(models.BPE(unk_token="<unk>"))
    backend.normalizer = tokenizers.normalizers.Replace("\n", " ")
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    special = ["<pad>", "</s>", "<unk>", "<extra_id_0>"]
    backend.train_from_iterator(
        TEXTS, trainers.BpeTrainer(special_tokens=special, show_progress=False)
    )
    backend.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    return transformers.TokenizersBackend(
        tokenizer_object=backend, eos_token="</s>", pad_token="<pad>"
    )


def _byte_level(template):
    """Like SmolLM2's, it gives each digit a token, and the space before a number another."""
    backend = tokenizers.Tokenizer(models.BPE())
    steps = [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|text|>", "<|start|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(TEXTS, trainer)
    return transformers.TokenizersBackend(
        tokenizer_object=backend, eos_token="<|text|>", chat_template=template
    )


def write_tiny(folder, name, positions=192):
    """Its weights are wide enough for its output to depend on every token of its input."""
    if name == "led":
        tokenizer = transformers.AutoTokenizer.from_pretrained(write_tiny_bart(folder))
    elif name in DECODERS:
        tokenizer = _byte_level(TEMPLATE if name == "llama" else None)
    else:
        tokenizer = _sentencepiece()
    like_bart = {"d_model": 32, "init_std": 0.3, "encoder_layerdrop": 0.5}
    for side in ("encoder", "decoder"):
        like_bart |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 48}
    chat = {"bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.3}
    shape = {
        "t5": {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 2}
        | {"decoder_start_token_id": 0, "initializer_factor": 2.0},
        "led": like_bart
        | {"max_encoder_position_embeddings": 4096, "attention_window": 8}
        | {"max_decoder_position_embeddings": positions},
        "pegasus": like_bart | {"max_position_embeddings": positions},
        "llama": chat
        | {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
        | {"num_attention_heads": 4, "num_key_value_heads": 2, "tie_word_embeddings": True}
        | {"max_position_embeddings": positions, "eos_token_id": [0, 2]},
        "gpt2": chat | {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": positions},
    }[name]
    config = transformers.AutoConfig.for_model(name, vocab_size=max(len(tokenizer), 250), **shape)
    torch.manual_seed(0)
    auto_class(name).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def auto_class(name):
    is_decoder = name in DECODERS
    return transformers.AutoModelForCausalLM if is_decoder else transformers.AutoModelForSeq2SeqLM


def plain_inputs(tokenizer, name, prompt):
    """What a user of plain transformers gives the model."""
    if tokenizer.chat_template:
        turn = [{"role": "user", "content": prompt}]
        return dict(
            tokenizer.apply_chat_template(turn, add_generation_prompt=True, return_tensors="pt")
        )
    inputs = dict(tokenizer(prompt + "\n\n" * (name in DECODERS), return_tensors="pt"))
    if name == "led":
        inputs["global_attention_mask"] = torch.zeros_like(inputs["input_ids"])
        inputs["global_attention_mask"][:, 0] = 1
    return inputs


def plain_output(model, tokenizer, name, prompt, **options):
    inputs = plain_inputs(tokenizer, name, prompt)
    [tokens] = model.generate(**inputs, **options)
    new = tokens[inputs["input_ids"].shape[1] :] if name in DECODERS else tokens
    return tokenizer.decode(new, skip_special_tokens=True)
