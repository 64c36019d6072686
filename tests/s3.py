"""A real S3 server on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx


@contextmanager
def s3_server(bucket):
    """Yields the server's port and its process, once it has the bucket."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    # Larger objects go to disk. By default it would hold the parts of every checkpoint in memory.
    environment = os.environ | {"MOTO_S3_DEFAULT_KEY_BUFFER_SIZE": str(1 << 20)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **quiet) as server:
        try:
            client = httpx.Client(transport=httpx.HTTPTransport(retries=8), timeout=60)
            client.put(f"http://127.0.0.1:{port}/{bucket}").raise_for_status()
            yield port, server
        finally:
            server.kill()
