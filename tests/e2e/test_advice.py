"""Sizing advice on real load, and the overview in a terminal."""

import contextlib
import fcntl
import json
import os
import pty
import random
import struct
import subprocess
import termios
import time

import pytest
from helpers import failure, fill

from tests.harness.server import BINARY, until

CONFIG = """
pools:
  io: {type: consumer, core: 4, max: 8, queue_size: 100}
  cpu: {type: fixed, queue_size: 10}
categories:
  sleep: {pool: io, builtin: sleep}
  spin: {pool: cpu, builtin: spin}
  child: {pool: cpu, command: [sh, -c, "head -c 5000000 /dev/zero | sha256sum"]}
"""


def advice(server, pool, *flags):
    (only,) = json.loads(server.cli("advise", pool, "--json", *flags).stdout)["advice"]
    return only


def offer_at_random(server, seconds):
    """40 jobs a second, of 200 to 800 ms. Returns their calls."""
    chance, due, calls = random.Random(8), time.monotonic(), []
    for _ in range(40 * seconds):
        due += chance.expovariate(40)
        time.sleep(max(0, due - time.monotonic()))
        calls.append(server.start("sleep", b"%dms" % chance.randint(200, 800)))
    return calls


@pytest.mark.once
def test_following_the_advice_meets_the_target_with_few_threads_to_spare(serve):
    server = serve(CONFIG)
    assert "too little data" in server.cli("advise", "io").stdout.decode()
    for call in offer_at_random(server, 8):
        call.cancel()
    told = server.cli("advise", "io", "--wait", "500ms").stdout.decode()
    assert "keep 95% of waits under 500ms; the pool has 4.\n  sluice resize io " in told
    assert server.pool("io").core == 4
    assert b"io core: 4 -> " in server.cli("advise", "io", "--wait", "500ms", "--apply").stdout

    # No fewer than 20 can keep up with 40 jobs a second of half a second each.
    assert 20 < server.pool("io").concurrency <= 30
    waits = sorted(call.result().queue_time.ToMilliseconds() for call in offer_at_random(server, 8))
    assert waits[len(waits) * 95 // 100] < 500
    assert advice(server, "io", "--wait", "10s")["threads"] <= 30


@pytest.mark.once
def test_threads_will_not_help_jobs_that_compute(serve):
    server = serve(CONFIG)
    for job in (("spin", "20ms"), ("child",)):
        server.bench(*job, "--rate", 500 * len(os.sched_getaffinity(0)), "--duration", "6s")
        told = advice(server, "cpu")
        assert told["verdict"] == "VERDICT_THREADS_WILL_NOT_HELP" and "resize" not in told, told
        server = serve(CONFIG + "store: none")


def test_a_stored_backlog_counts_as_demand(serve):
    server = serve(CONFIG)
    server.cli("submit", "sleep", "--lines", stdin=b"100ms\n" * 60_000)
    told = until(lambda: (told := advice(server, "io"))["threads"] and told, 0.5)
    assert told["verdict"] == "VERDICT_MORE_THREADS" and "clears the backlog" in told["sentence"]
    until(lambda: advice(server, "io")["threads"] < 20, 0.5)


@contextlib.contextmanager
def watching(server, **options):
    with subprocess.Popen(
        [BINARY, "pools", "--watch", "--addr", server.address], **options
    ) as watch:
        try:
            yield watch
        finally:
            watch.kill()


def test_watch_shows_the_worst_first_and_outlasts_the_server(server):
    stuck = fill(server)
    failure(server.start("quick"))
    with watching(server, stdout=subprocess.PIPE, text=True) as watch:
        lines = iter(watch.stdout)
        worst = next(
            row for line in lines if line.startswith("POOL") and "refusing" in (row := next(lines))
        )
        assert worst.split()[:4] == ["work", "refusing", "2/2", "3/3"] and "queue was full" in worst
        for call in stuck:
            call.cancel()
        server.process.terminate()
        server.await_clean_exit()
        assert any(line.startswith("No answer") for line in lines)


def test_watch_fits_its_terminal(server):
    terminal, far_end = pty.openpty()
    fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", 5, 80, 0, 0))
    with watching(server, stdout=far_end):
        screen = b""
        while b"\x1b[?7h" not in screen:
            screen += os.read(terminal, 4096)
    assert screen.split(b"\x1b[?7h")[0].count(b"\n") == 4 and b"and 3 more" in screen
    os.close(far_end)
    os.close(terminal)
