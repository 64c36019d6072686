"""What a replica counts. Ray exports it to Prometheus, beside Serve's own figures."""

from ray.util.metrics import Counter

from lsum_serve.schema import SummaryReply


class Metrics:
    def __init__(self) -> None:
        self._summaries = Counter("lsum_summaries", "Summaries begun, by their end.", ("outcome",))
        self._tokens = Counter("lsum_tokens", "Tokens of finished summaries.", ("side",))
        self._flags = Counter("lsum_flags", "Flags raised on finished summaries.", ("kind",))

    def abandoned(self) -> None:
        self._summaries.inc(1, {"outcome": "abandoned"})

    def finished(self, reply: SummaryReply) -> None:
        self._summaries.inc(1, {"outcome": "cut" if reply.hit_length_limit else "whole"})
        for side, count in (("input", reply.input_tokens), ("output", reply.summary_tokens)):
            if count:
                self._tokens.inc(count, {"side": side})
        for flag in reply.flags:
            self._flags.inc(1, {"kind": flag.kind})
