"""A stage's curves, as JSON lines and as TensorBoard events."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.summary import scalar

from lsum_core.storage import Location
from lsum_core.training.points import METRICS_FILE, read_points


class Curves:
    """Writes the curves. Points after `resumed_step` are dropped, as their updates were lost."""

    def __init__(self, folder: Location, resumed_step: int) -> None:
        self._folder = folder
        self._scratch = tempfile.TemporaryDirectory(prefix="lsum-")  # S3 cannot append.
        self._local = folder if folder.is_local else Location(self._scratch.name)
        first_new = resumed_step + 1 if resumed_step else 0
        kept = [point for point in read_points(folder) if point["step"] < first_new]
        (self._local / METRICS_FILE).write_bytes("".join(map(_line, kept)).encode())
        # With SummaryWriter, a full disk would end its thread, and every later call would block.
        # The file is named by the second, so without a suffix a quick restart would overwrite it.
        self._events = EventsWriter((self._local / "events").path, f".{time.time_ns()}")
        self._write_event(first_new, session_log=SessionLog(status=SessionLog.START))

    def add(self, split: str, step: int, values: dict[str, float]) -> None:
        with Path(self._local.path, METRICS_FILE).open("a") as lines:
            lines.write(_line({"split": split, "step": step, **values}))
        for name, value in values.items():
            self._write_event(step, summary=scalar(f"{split}/{name}", value))

    def _write_event(self, step: int, **content: Any) -> None:
        self._events.write_event(Event(wall_time=time.time(), step=step, **content))
        self._events.flush()

    def sync(self) -> None:
        if not self._folder.is_local:
            self._local.copy_files_to(self._folder)

    def close(self) -> None:
        self._events.close()
        self.sync()
        self._scratch.cleanup()


def _line(point: dict[str, Any]) -> str:
    return json.dumps(point) + "\n"
