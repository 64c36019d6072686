"""A model folder with random weights and BART's vocabulary size, made with no download.

python benchmarks/random_model.py FOLDER [--tiny]
"""

import json
from argparse import ArgumentParser
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import lsum_jobs

SAMPLES = Path(lsum_jobs.__file__).with_name("samples")
TINY: dict[str, Any] = {"d_model": 32} | {
    f"{stack}_{key}": size
    for stack in ("encoder", "decoder")
    for key, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 64}.items()
}


def write_tokenizer(folder: Path, size: int) -> None:
    """Learn the bundled samples' words, and fill the rest of the vocabulary with invented ones."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import BartTokenizer

    bpe = ByteLevelBPETokenizer()
    texts = [file.read_text(encoding="utf-8") for file in sorted(SAMPLES.glob("*.jsonl"))]
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    bpe.train_from_iterator(texts, special_tokens=special, show_progress=False)
    learnt = json.loads(bpe.to_str())["model"]
    vocabulary = learnt["vocab"]
    merges: list[Any] = list(map(tuple, learnt["merges"]))
    # Shorter words come first, so that each is one letter added to a token. Ġ is a leading space.
    words = (
        "Ġ" + "".join(each) for n in range(1, 5) for each in product(ascii_lowercase, repeat=n)
    )
    while len(vocabulary) < size - 1:
        if (word := next(words)) not in vocabulary:
            vocabulary[word] = len(vocabulary)
            merges.append((word[:-1], word[-1]))
    vocabulary["<mask>"] = size - 1
    BartTokenizer(vocab=vocabulary, merges=merges).save_pretrained(folder)


def main() -> None:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tiny", action="store_true", help="in place of bart-large's shape")
    options = parser.parse_args()

    import torch
    from transformers import BartConfig, BartForConditionalGeneration

    config = BartConfig(**TINY if options.tiny else {})  # Its defaults are bart-large's.
    config.normalize_before = False  # CTranslate2's converter reads this.
    torch.manual_seed(0)
    bart = BartForConditionalGeneration(config)
    bart.save_pretrained(options.folder)
    write_tokenizer(options.folder, config.vocab_size)
    print(f"{bart.num_parameters() / 1e6:.0f} million weights, {config.vocab_size:,} tokens")


if __name__ == "__main__":
    main()
