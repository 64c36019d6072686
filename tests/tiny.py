"""A tiny random BART, and a toy task that it can learn in seconds."""

import json
import random

THINGS = ["apples", "boats", "cats", "drums", "eggs", "foxes", "goats", "hats"]
COLOURS = ["red", "green", "blue", "pink"]


def toy_pair(rng):
    """Of four sentences, the summary keeps the one about a trial."""
    thing, *others = rng.sample(THINGS, 4)
    sentences = [f"Some {other} are {rng.choice(COLOURS)}." for other in others]
    sentences.insert(rng.randrange(4), f"The trial found {thing}.")
    return {"text": " ".join(sentences), "summary": f"Result\nThe trial found {thing}."}


def toy_pairs(count, seed=0):
    rng = random.Random(seed)
    return [{"id": f"toy-{seed}-{number}", **toy_pair(rng)} for number in range(count)]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_tiny_bart(folder, *, mask_row=True, seed=0, init_std=0.02, positions=96):
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import BartConfig, BartForConditionalGeneration, BartTokenizer

    bpe = ByteLevelBPETokenizer()
    texts = [f"{pair['text']} {pair['summary']}" for pair in toy_pairs(200)]
    bpe.train_from_iterator(
        texts, special_tokens=["<s>", "<pad>", "</s>", "<unk>"], show_progress=False
    )
    learnt = json.loads(bpe.to_str())["model"]
    vocabulary = learnt["vocab"] | {"<mask>": len(learnt["vocab"])}  # last, as in the real one
    BartTokenizer(vocab=vocabulary, merges=list(map(tuple, learnt["merges"]))).save_pretrained(
        folder
    )

    torch.manual_seed(seed)
    config = BartConfig(
        vocab_size=len(vocabulary) - (not mask_row),
        d_model=32,
        encoder_layers=1,
        decoder_layers=1,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        max_position_embeddings=positions,
        init_std=init_std,
    )
    BartForConditionalGeneration(config).save_pretrained(folder)
    return folder


def without_repair(folder):
    """Make a plain checkpoint give its raw output, all of which the repair would replace."""
    from lsum_core.models.folder import open_model

    (folder / "lsum.json").unlink(missing_ok=True)
    (folder / "lsum.json").write_text(open_model(str(folder)).card.raw().model_dump_json())
    return folder


def write_tiny_entailment(folder, answer, sure=9):
    """It gives the same answer for every pair."""
    from transformers import BartForSequenceClassification

    labels = ["entailment", "neutral", "contradiction"]
    model = BartForSequenceClassification.from_pretrained(
        write_tiny_bart(folder), id2label=dict(enumerate(labels))
    )
    model.classification_head.out_proj.bias.data[labels.index(answer)] = sure
    model.save_pretrained(folder)
    return folder


def write_tiny_roberta(folder, layers=1):
    """An encoder for BERTScore, with the tiny BART's tokenizer."""
    from transformers import AutoTokenizer, RobertaConfig, RobertaModel

    config = RobertaConfig(
        vocab_size=len(AutoTokenizer.from_pretrained(write_tiny_bart(folder))),
        hidden_size=16,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=66,
        initializer_range=0.2,
    )
    RobertaModel(config, add_pooling_layer=False).save_pretrained(folder)
    return folder


def write_tiny_bert(folder):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        ".",
        "some",
        "are",
        "the",
        "trial",
        "found",
    ]
    words += THINGS + COLOURS
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=64,
        initializer_range=0.2,
    )
    BertModel(config).save_pretrained(folder)
    return folder
