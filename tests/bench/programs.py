"""The peers' programs."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tests.harness.server import BINARY

BUILT = Path(BINARY).parent / "tests/bench"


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
