"""BERT's tokens, with each sentence between [CLS] and [SEP] as BertSumExt reads it."""

from lsum_core.text.headings import SHORTEST_SENTENCE
from lsum_core.text.sentences import ParsedText
from lsum_core.text.span import Span
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import EncodedSource


def candidates(parsed: ParsedText) -> list[Span]:
    """Return the sentences that may be picked: not the headings, unless there is nothing else."""
    spans = parsed.spans
    return [
        span for span in spans if len(span.of(parsed.text).split()) >= SHORTEST_SENTENCE
    ] or spans


class WordPieces(Tokenizer):
    bos_token, eos_token = "[CLS]", "[SEP]"

    def read(self, parsed: ParsedText, most: int) -> EncodedSource:
        """Encode the text's first candidates in `most` tokens. The last may be cut short."""
        spans = candidates(parsed)
        tokens: list[int] = []
        kept, whole = [], 0
        for sentence in self.encode_each([span.of(parsed.text) for span in spans]):
            if (budget := most - len(tokens) - self.special_tokens) <= 0:
                break
            kept.append(sentence[:budget])
            whole += len(sentence) <= budget
            tokens += [*self.opening, *kept[-1], self.eos]
        return EncodedSource(tokens, kept, spans[whole:])
