"""Whether a rewrite says all that its sentence says, and no more."""

from lsum_core.checks.support.judge import Verifier


def is_paraphrase(
    sentence: str, rewrite: str, verifier: Verifier | None, *, in_part: bool = False
) -> bool:
    pairs = ((sentence, rewrite), (rewrite, sentence))
    return verifier is not None and all(verifier(*pair).entailment > 0.9 for pair in pairs)
