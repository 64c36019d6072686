"""The line of JSON with which a benchmark ends, for programs to read."""

import json
from collections.abc import Mapping


def conclude(speedup: Mapping[str, object] | None = None, **figures: object) -> None:
    """Print the speed-up of each case, if any speeds were compared, and the other figures."""
    print(json.dumps({"speedup": speedup or {}, **figures}, allow_nan=False))
