"""A stage's curves, as JSON lines and as TensorBoard events."""

import json
import tempfile
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter

from lsum_core.storage import Location

METRICS_FILE = "metrics.jsonl"


def read_points(folder: Location) -> list[dict[str, Any]]:
    if not (folder / METRICS_FILE).is_file():
        return []
    *whole_lines, _ = (folder / METRICS_FILE).read_bytes().split(b"\n")  # a kill may cut the last
    return [json.loads(line) for line in whole_lines]


class Curves:
    """Points after `resumed_step` belong to updates that were lost, and are dropped."""

    def __init__(self, folder: Location, resumed_step: int) -> None:
        self._folder = folder
        self._scratch = tempfile.TemporaryDirectory(prefix="lsum-")  # S3 cannot append
        self._local = folder if folder.is_local else Location(self._scratch.name)
        first_new = resumed_step + 1 if resumed_step else 0
        kept = [point for point in read_points(folder) if point["step"] < first_new]
        (self._local / METRICS_FILE).write_bytes("".join(map(_line, kept)).encode())
        self._events = SummaryWriter(self._local.path, purge_step=first_new, flush_secs=10)

    def add(self, split: str, step: int, values: dict[str, float]) -> None:
        with Path(self._local.path, METRICS_FILE).open("a") as lines:
            lines.write(_line({"split": split, "step": step, **values}))
        for name, value in values.items():
            self._events.add_scalar(f"{split}/{name}", value, step)

    def sync(self) -> None:
        self._events.flush()
        if not self._folder.is_local:
            self._local.copy_files_to(self._folder)

    def close(self) -> None:
        self._events.close()
        self.sync()
        self._scratch.cleanup()


def _line(point: dict[str, Any]) -> str:
    return json.dumps(point) + "\n"
