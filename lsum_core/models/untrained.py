"""The card of a model that lsum did not train: a plain checkpoint, or one behind an endpoint."""

from lsum_core.models.card import Card
from lsum_core.models.families import DECODER_ONLY, Config, family_of, positions_of, window_of
from lsum_core.models.prompts import chat_prompt, short_prompt
from lsum_core.models.settings import MAX_BEAMS, DecodingSettings
from lsum_core.text.prompts import TEXT
from lsum_core.text.window import InputSettings

ENDPOINT = "endpoint"
UNKNOWN_WINDOW = 1 << 20  # A server does not tell its window, and refuses what is too long.
LONGEST_REPLY = 1024  # tokens, of a chat model on this machine


def plain_card(name: str, config: Config, generation: Config) -> Card:
    """Return what a checkpoint's `config.json` and its generation settings amount to."""
    own = {key: value for key, value in generation.items() if value is not None}
    model_type, (read, written) = str(config.get("model_type")), positions_of(config)
    family = None if model_type == "bart" else family_of(config)
    if family == DECODER_ONLY:  # Its own settings are for chatting, and count the prompt too.
        window = InputSettings(**window_of(config), prompt=chat_prompt("whole"))
        return _chat_card(name, family, window, min(written - 1, LONGEST_REPLY))
    special = 1 if config.get("bos_token_id") is None or "pegasus" in model_type else 2
    longest = min(own.get("max_length", written), written) - special - 1
    decoding = DecodingSettings(
        beams=min(own.get("num_beams", 1), MAX_BEAMS),
        length_penalty=own.get("length_penalty", 1.0),
        no_repeat_ngram=own.get("no_repeat_ngram_size", 0),
        guard=False,
    ).with_lengths(max(0, own.get("min_length", 0) - special), longest)
    window = InputSettings(max_tokens=read)
    if family:  # T5 learnt many tasks, and must be told which. The others learnt one.
        prompt = short_prompt("whole") if "t5" in model_type else TEXT
        window = InputSettings(**window_of(config), prompt=prompt)
    kind = family or model_type
    return Card(kind=kind, name=name, special_tokens=special, input=window, decoding=decoding)


def endpoint_card(name: str) -> Card:
    window = InputSettings(max_tokens=UNKNOWN_WINDOW, prompt=chat_prompt("whole"))
    return _chat_card(name, ENDPOINT, window, UNKNOWN_WINDOW - 1)


def _chat_card(name: str, kind: str, window: InputSettings, most: int) -> Card:
    decoding = DecodingSettings(beams=1, length_penalty=1, no_repeat_ngram=0, guard=False)
    return Card(
        kind=kind,
        name=name,
        controls=True,
        special_tokens=1,
        input=window,
        decoding=decoding.with_lengths(0, most),
    )
