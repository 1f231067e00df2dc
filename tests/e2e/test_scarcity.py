"""A server with few descriptors, threads or bytes refuses clearly, and recovers."""

import contextlib
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from helpers import FOREVER, MAX_PAYLOAD, failure, reason
from test_json import POOLS, RUN, job, post, send

from tests.harness.protos import admin
from tests.harness.server import BINARY, PATIENCE, Server, http_get, until

pytestmark = pytest.mark.once

NOBODY = 65534
CONFIG = """
pools:
  wide: {type: scaling, max: 800, keep_alive: 100ms}
  held: {type: fixed, paused: true, queue_size: -1}
categories:
  sleep: {pool: wide, builtin: sleep}
  sh: {pool: wide, command: [sh]}
  held: {pool: held, builtin: echo}
"""


def check_control(server):
    assert server.admin.ListTasks(admin.ListTasksRequest(), timeout=PATIENCE).tasks
    assert server.resize("held", 3).receipt.saved
    assert server.job(server.submit("held")).category == "held"


def test_few_descriptors(serve):
    server = serve(CONFIG, launcher=["prlimit", "--nofile=128"])
    calls = [server.start("sh", b"exec sleep 99") for _ in range(100)]
    refused = until(lambda: [call for call in calls if call.done()])
    assert "Too many open files" in failure(refused[0]).details()
    check_control(server)
    for call in calls:
        call.cancel()
    server.await_pool("wide", running=0)

    posts = [send(server, RUN, job("sleep", FOREVER)) for _ in range(15)]
    server.await_pool("wide", running=15)
    posts.append(send(server, RUN, job("sleep", FOREVER)))
    server.await_pool("wide", running=16)
    assert post(server, RUN, job("sleep", b"0"))[0] == 429
    for each in posts:
        each.close()
    server.await_pool("wide", running=0)

    # Idle connections to either port leave room for a scrape and for jobs.
    addresses = [each.split(":") for each in (server.address, server.http)]
    idle = [
        socket.create_connection((host, int(port))) for host, port in addresses for _ in range(200)
    ]
    until(lambda: server.metrics().total("sluice_connections_refused_total"))
    assert server.run("sh", b"echo").result == b"\n"
    for each in idle:
        each.close()
    until(lambda: server.cli("run", "sh", "true").returncode == 0)


def threads_of(user):
    count = 0
    for task in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"\nUid:\t{user}\t" in (status := (task / "status").read_text()):
                count += int(status.partition("\nThreads:")[2].split()[0])
    return count


def test_few_threads():
    """The limit counts all of a user's threads, and does not bind root."""
    user = os.getuid() or NOBODY
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        directory.chmod(0o777)
        with Server(
            directory,
            CONFIG,
            binary=shutil.copy(BINARY, directory),
            launcher=["prlimit", f"--nproc={threads_of(user) + 250}"],
            user=user,
        ) as server:
            stuck = [server.start("sleep", FOREVER) for _ in range(799)]
            server.await_pool("wide", running=799)
            until(lambda: server.metrics().pool("wide", "thread_start_failures_total"))
            waiting = server.start("sleep", b"0")
            check_control(server)
            assert post(server, POOLS)[0] == http_get(server.http, "/readyz")[0] == 200
            for call in stuck:
                call.cancel()
            assert waiting.result().result == b"0"
            server.await_pool("wide", threads=0)
            assert server.run("sh", b"echo").result == b"\n"


def test_little_memory(serve):
    server = serve(CONFIG, launcher=["prlimit", f"--data={2**30}"])
    assert server.pool("held").queue_bytes == 2**26
    calls = [server.start("held", bytes(MAX_PAYLOAD)) for _ in range(20)]
    assert (
        reason(failure(until(lambda: next((each for each in calls if each.done()), None))))
        == "QUEUE_BYTES"
    )
    assert server.bench("held", "--size", MAX_PAYLOAD, "--jobs", 500, "-c", 16)["refused"] == 500
    check_control(server)
    server.cli("update", "held", "paused=false")
    assert sum(call.exception() is None for call in calls) == 16
    assert server.run("held", b"again").result == b"again"
