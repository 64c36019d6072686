"""What a command has started, and where that listens."""

from contextlib import suppress
from ipaddress import ip_address

import psutil


def family(pid):
    with suppress(psutil.NoSuchProcess):
        return {root := psutil.Process(pid), *root.children(recursive=True)}
    return set()


def listeners(processes):
    """The name of the process, and the address, of each TCP socket that takes connections."""
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            name = "".join(process.cmdline()[:1])
            sockets = process.net_connections("tcp")
            found |= {(name, each.laddr.ip) for each in sockets if each.status == "LISTEN"}
    return found


def beyond_loopback(found):
    return {each for each in found if not ip_address(each[1].removeprefix("::ffff:")).is_loopback}


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
