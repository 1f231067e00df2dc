"""The cases that store jobs, with a sync before each acknowledgement."""

import socket
import struct
import subprocess
import time
from functools import partial
from pathlib import Path

from tests.bench.programs import free_port, listening, rate
from tests.bench.report import in_turn, require, show, show_ratio
from tests.bench.rpc import GRPC_HEADERS
from tests.harness.protos import jobs
from tests.harness.server import BINARY, Server, until

CONFIG = """
pools: {p: {type: fixed, size: 2}}
categories: {echo: {pool: p, builtin: echo}}
"""
PAYLOAD = b"x" * 64
JOBS = 100_000


def store(server: Server, scratch: Path, count: int, *flags: str) -> list[bytes]:
    lines = scratch / f"lines-{count}"
    if not lines.exists():
        lines.write_bytes((PAYLOAD + b"\n") * count)
    with lines.open("rb") as file:
        command = [BINARY, "submit", "echo", "--lines", *flags, "--addr", server.address]
        return subprocess.check_output(command, stdin=file).split()


def await_recorded(server: Server, completed: int) -> None:
    """A job that is submitted later is recorded no sooner than those that have run."""
    until(lambda: server.pool("p").completed >= completed, 0.01)
    last = server.wait(server.submit("echo", PAYLOAD, priority="PRIORITY_HIGH"))
    require(last.result == PAYLOAD, "a wrong result")


def through(server: Server, scratch: Path) -> float:
    before, began = server.pool("p").completed, time.perf_counter()
    ids = store(server, scratch, JOBS)
    await_recorded(server, before + JOBS)
    elapsed = time.perf_counter() - began
    require(
        all(server.job(each.decode()).result == PAYLOAD for each in ids[::-997]), "a wrong result"
    )
    return JOBS / elapsed


def singly(server: Server, scratch: Path) -> float:
    message = jobs.SubmitRequest(category="echo", payload=PAYLOAD).SerializeToString()
    (scratch / "body").write_bytes(struct.pack(">BI", 0, len(message)) + message)
    url = f"http://{server.address}/sluice.v1.JobService/Submit"
    before, began = server.pool("p").completed, time.perf_counter()
    subprocess.check_output(
        ["h2load", "-n", str(JOBS), "-c4", "-m32", "-d", scratch / "body", *GRPC_HEADERS, url]
    )
    await_recorded(server, before + JOBS)
    return JOBS / (time.perf_counter() - began)


def beanstalkd_puts(port: int) -> float:
    put = b"put 0 0 60 %d\r\n%s\r\n" % (len(PAYLOAD), PAYLOAD)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        replies, began = connection.makefile("rb"), time.perf_counter()
        for _ in range(10):
            connection.sendall(put * 500)
            require(
                all(replies.readline().startswith(b"INSERTED") for _ in range(500)), "a put failed"
            )
        return 5000 / (time.perf_counter() - began)


def time_to_run(server: Server) -> float:
    time.sleep(0.02)
    job = server.wait(server.submit("echo"))
    return float(job.end_time.ToNanoseconds() - job.create_time.ToNanoseconds()) / 1e6


def durable(scratch: Path) -> None:
    """Submit, run and record, in batches of 500"""
    redis, beans = free_port(), free_port()
    synced = (
        "--appendonly",
        "yes",
        "--appendfsync",
        "always",
        "--save",
        "",
        "--logfile",
        scratch / "log",
    )
    with (
        Server(scratch, CONFIG) as server,
        # Redis keeps its own allocator, on which it is tuned.
        listening(
            redis,
            "env",
            "LD_PRELOAD=",
            "redis-server",
            "--port",
            str(redis),
            "--bind",
            "127.0.0.1",
            "--dir",
            scratch,
            *synced,
        ),
        listening(beans, "beanstalkd", "-l", "127.0.0.1", "-p", str(beans), "-b", scratch, "-f0"),
    ):
        rates = in_turn(
            {
                "sluice": partial(through, server, scratch),
                "sluice, singly, 128 in flight": partial(singly, server, scratch),
                "BullMQ": partial(
                    rate, "node", Path(__file__).with_name("bullmq.js"), str(redis), "20000"
                ),
                "beanstalkd, put only": partial(beanstalkd_puts, beans),
            },
            "jobs/s",
        )
        waits = [time_to_run(server) for _ in range(50)]
    show_ratio(rates, "sluice", "BullMQ", at_least=10)
    show_ratio(rates, "sluice", "beanstalkd, put only", at_least=10)
    show("idle: from before commit to end", waits, "ms", at_most=2)


def deep(scratch: Path) -> None:
    """`durable` on a store with five million jobs that wait, and on a new one"""
    with Server(scratch, CONFIG) as server:
        for _ in range(10):
            store(server, scratch, 500_000, "--delay", "24h")
    began = time.perf_counter()
    with Server(scratch, CONFIG) as server, Server(scratch, CONFIG + "data_dir: new") as new:
        server.wait(server.submit("echo"))
        show("to start both, and run a job", [time.perf_counter() - began], "s", at_most=1)
        rates = in_turn(
            {
                "five million": partial(through, server, scratch),
                "new": partial(through, new, scratch),
            },
            "jobs/s",
        )
        show_ratio(rates, "new", "five million", at_most=1.5)
        show("resident memory", [server.resident_mib()], "MiB", at_most=200)
