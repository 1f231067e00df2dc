"""The case that starts a process for each job."""

import contextlib
import socket
import struct
import time
from functools import partial
from pathlib import Path

from tests.bench.programs import BUILT, gearmand, rate, running
from tests.bench.report import in_turn, require, show_ratio
from tests.harness.server import Server

CONFIG = "pools: {p: {type: fixed, size: 2}}\ncategories: {cat: {pool: p, command: [cat]}}"
JOBS = 2000
IN_FLIGHT = 16
PAYLOAD = b"x" * 64
# Packet types of Gearman's protocol.
SUBMIT_JOB, JOB_CREATED, WORK_COMPLETE, WORK_DATA = 7, 8, 13, 28


def gearman_rate(port: int) -> float:
    body = b"cat\0\0" + PAYLOAD
    submit = struct.pack(">4sII", b"\0REQ", SUBMIT_JOB, len(body)) + body
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = connection.makefile("rb")
        began = time.perf_counter()
        connection.sendall(submit * IN_FLIGHT)
        done, output = 0, b""
        while done < JOBS:
            _, kind, size = struct.unpack(">4sII", replies.read(12))
            output += replies.read(size).partition(b"\0")[2]
            require(kind in (JOB_CREATED, WORK_COMPLETE, WORK_DATA), "a Gearman job failed")
            done += kind == WORK_COMPLETE
            if kind == WORK_COMPLETE and done + IN_FLIGHT <= JOBS:
                connection.sendall(submit)
        elapsed = time.perf_counter() - began
    require(output == PAYLOAD * JOBS, "Gearman gave a wrong result")
    return JOBS / elapsed


def sluice_rate(server: Server) -> float:
    report = server.bench("cat", "--jobs", JOBS, "--concurrency", IN_FLIGHT)
    require(report["succeeded"] == JOBS, "jobs were refused or failed")
    require(server.run("cat", PAYLOAD).result == PAYLOAD, "a wrong result")
    return float(report["per_second"])


def command(scratch: Path) -> None:
    """`cat`, a process for each job, 2 at once"""
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server(scratch, CONFIG))
        port = stack.enter_context(gearmand())
        # Not preloaded: every `cat` would inherit that, and start more slowly than ours.
        worker = ("gearman", "-w", "-h", "127.0.0.1", "-p", str(port), "-f", "cat", "--", "cat")
        for _ in range(2):
            stack.enter_context(running(*worker))
        rates = in_turn(
            {
                "sluice": partial(sluice_rate, server),
                "gearman -w": partial(gearman_rate, port),
                "bare spawning": partial(rate, BUILT / "spawn_bench"),
            },
            "jobs/s",
        )
    show_ratio(rates, "sluice", "gearman -w", at_least=2)
    show_ratio(rates, "bare spawning", "gearman -w")
