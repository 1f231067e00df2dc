"""The peers' programs."""

import contextlib
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tests.harness import server

BUILT = server.BUILT / "bench"


@contextlib.contextmanager
def running(*command: str | Path) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def grpc_peer(kind: str) -> Iterator[str]:
    """Yields the address of one of the servers in grpc_peer.cc."""
    with running(BUILT / "grpc_peer", kind) as process:
        assert process.stdout is not None
        yield f"127.0.0.1:{int(process.stdout.readline())}"


def rate(*command: str | Path) -> float:
    """Runs a program that prints the rate it measured."""
    return float(subprocess.check_output(command))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


@contextlib.contextmanager
def listening(port: int, *command: str | Path) -> Iterator[int]:
    """Runs a server on sluice's allocator, and yields once it accepts on `port`."""

    def accepts() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running("env", "LD_PRELOAD=libmimalloc.so.2", *command):
        server.until(accepts)
        yield port


def gearmand(*flags: str) -> contextlib.AbstractContextManager[int]:
    port = free_port()
    place = ("-L", "127.0.0.1", "-p", str(port), "-l", "stderr", "--verbose", "FATAL")
    return listening(port, "/usr/sbin/gearmand", *place, *flags)
