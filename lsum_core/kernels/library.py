"""The C kernels, compiled at their first use, so that installing lsum needs no compiler."""

import ctypes
import logging
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

import torch
from huggingface_hub import cached_assets_path

log = logging.getLogger(__name__)

SOURCES = sorted(Path(__file__).parent.glob("*.[ch]"))
FLAGS = (
    *("-O3", "-mavx2", "-mfma", "-fno-math-errno", "-fopenmp", "-shared", "-fPIC"),
    "-fstack-clash-protection",  # Scratch lies on the stack, and must never jump past its end.
    "-Wl,-Bsymbolic",  # Without it, a call of `linear` could reach another library's.
)
AVX512 = ("-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mavx512vnni")
PANEL = 16  # The kernels pad tokens to a multiple of this, and a head's width must be one too.
# Every argument is an address or a 64-bit integer, and no kernel returns anything.
ARGUMENTS = {
    "pack": 2,
    "unpack": 4,
    "linear": 6,
    "add_and_normalize": 5,
    "log_softmax": 5,
    "store_source": 6,
    "attend_to_sources": 8,
    "attend_to_summaries": 8,
    "decode_layers": 7,
    "pack_positions": 3,
    "attend_within": 10,
    "attend_short": 3,
    "attend_short_backward": 6,
}


@cache
def library() -> ctypes.CDLL | None:
    """Return the kernels, or None if this machine cannot build or run them."""
    if platform.system() != "Linux" or not torch.cpu._is_avx2_supported():
        return None
    try:
        folder = cached_assets_path("lsum", "kernels")
        return build(folder, AVX512 if torch.cpu._is_vnni_supported() else ())
    except (OSError, subprocess.CalledProcessError) as error:
        log.warning(
            "lsum's CPU kernels could not be built, so it may run at half its speed. They need "
            "gcc, and a cache folder that can be written: %s",
            getattr(error, "stderr", None) or error,
        )
        return None


def build(folder: Path, extra: Sequence[str] = ()) -> ctypes.CDLL:
    """Load the library from a folder, and first compile it if these sources are new there."""
    command = [*shlex.split(os.environ.get("CC", "gcc")), *FLAGS, *extra]
    inputs = command, platform.libc_ver(), [file.read_bytes() for file in SOURCES]
    path = folder / f"kernels-{sha256(repr(inputs).encode()).hexdigest()[:16]}.so"
    if not path.exists():
        # Several replicas may start at once, so the file gets its name only when it is whole.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            files, built = [file for file in SOURCES if file.suffix == ".c"], Path(scratch, "built")
            subprocess.run(
                [*command, *files, "-lm", "-o", built], check=True, capture_output=True, text=True
            )
            with built.open("rb") as file:
                os.fsync(file.fileno())
            built.replace(path)
    kernels = ctypes.CDLL(str(path))
    for name, count in ARGUMENTS.items():
        getattr(kernels, name).argtypes = [ctypes.c_int64] * count
    return kernels
