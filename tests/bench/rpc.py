"""The cases that put gRPC calls through `echo` on a pool of two threads."""

import contextlib
import json
import re
import struct
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import grpc

from tests.bench.programs import grpc_peer
from tests.bench.report import in_turn, require, show, show_ratio
from tests.harness.certificates import Authority
from tests.harness.protos import jobs
from tests.harness.server import Server, connect, sluice

CONFIG = "pools: {p: {type: fixed, size: 2}}\ncategories: {echo: {pool: p, builtin: echo}}"
RUN = "/sluice.v1.JobService/Run"
GRPC_HEADERS = ("-H", "content-type: application/grpc", "-H", "te: trailers")
PAYLOAD = bytes(range(64))
REQUEST = jobs.RunRequest(category="echo", payload=PAYLOAD)


def h2load(
    scratch: Path, address: str, *load: str, credentials: Any = None, method: str = RUN
) -> str:
    message = REQUEST.SerializeToString()
    (scratch / "body").write_bytes(struct.pack(">BI", 0, len(message)) + message)
    url = f"{'https' if credentials else 'http'}://{address}{method}"
    command = ["h2load", *load, "-d", str(scratch / "body"), *GRPC_HEADERS, url]
    report = subprocess.check_output(command, text=True)
    require(" 0 failed, 0 errored" in report, report)
    with connect(address, credentials=credentials) as channel:
        reply = channel.unary_unary(method)(message)
    require(PAYLOAD in reply, "a wrong result")
    return report


def calls_a_second(
    scratch: Path, address: str, connections: int, calls: int, method: str = RUN
) -> float:
    report = h2load(
        scratch, address, "-D", "2", "-c", str(connections), "-m", str(calls), method=method
    )
    return float(re.findall(r"([\d.]+) req/s", report)[0])


def require_only_successes(server: Server) -> None:
    """h2load takes a refusal for a success. It cancels the calls that are open when it stops."""
    metrics = server.metrics()
    require(metrics.pool("p", "rejected_total") == 0, "calls were refused")
    succeeded = metrics.pool("p", "finished_total", outcome="succeeded")
    require(succeeded > 0.99 * metrics.pool("p", "submitted_total"), "calls failed")


@contextlib.contextmanager
def servers(scratch: Path) -> Iterator[tuple[Server, dict[str, str]]]:
    with Server(scratch, CONFIG) as server, grpc_peer("sync") as sync, grpc_peer("queue") as queue:
        yield server, {"sluice": server.address, "stock gRPC": sync, "bare queue and pool": queue}
        require_only_successes(server)


def unary(scratch: Path) -> None:
    """Run, from h2load with 4 connections of 32 calls"""
    with servers(scratch) as (server, addresses):
        rates = in_turn(
            {name: partial(calls_a_second, scratch, at, 4, 32) for name, at in addresses.items()},
            "jobs/s",
        )
    show_ratio(rates, "sluice", "stock gRPC", at_least=2)
    show_ratio(rates, "sluice", "bare queue and pool", at_least=0.9)


def secure(scratch: Path) -> None:
    """The load of `unary`, with a token and then over TLS too"""
    made = sluice("token", "new")
    # The load has the token. The sample call that checks a result has none.
    auth = made.stderr + "  anonymous: [submit]\n"
    token = ("-H", f"authorization: Bearer {made.stdout.decode().strip()}")
    authority = Authority(scratch)
    authority.issue("server")
    trust = grpc.ssl_channel_credentials(authority.pem)

    def rate(server: Server, *flags: str, credentials: Any = None) -> float:
        load = ("-D", "2", "-c", "4", "-m", "32", *flags)
        report = h2load(scratch, server.address, *load, credentials=credentials)
        require(server.metrics().total("sluice_calls_denied_total") == 0, "calls were denied")
        require_only_successes(server)
        return float(re.findall(r"([\d.]+) req/s", report)[0])

    config = CONFIG + "\nstore: none\n"
    tls = "tls: {cert: server.pem, key: server.key}"
    with (
        Server(scratch, config) as plain,
        Server(scratch, config + auth) as guarded,
        Server(scratch, config + auth + tls) as encrypted,
    ):
        rates = in_turn(
            {
                "no token": partial(rate, plain),
                "token": partial(rate, guarded, *token),
                "token and TLS": partial(rate, encrypted, *token, credentials=trust),
            },
            "jobs/s",
        )
    show_ratio(rates, "token", "no token", at_least=0.95)
    show_ratio(rates, "token and TLS", "no token")


def latency(scratch: Path) -> None:
    """Run, one call at a time"""

    def mean(address: str) -> float:
        return 1e6 / calls_a_second(scratch, address, 1, 1)

    def after_a_pause(server: Server) -> float:
        time.sleep(1)
        began = time.perf_counter()
        server.jobs.Run(REQUEST)
        return (time.perf_counter() - began) * 1e3

    with servers(scratch) as (server, addresses):
        means = in_turn({name: partial(mean, at) for name, at in addresses.items()}, "us")
        show_ratio(means, "sluice", "stock gRPC", at_most=1.25)
        show_ratio(means, "sluice", "bare queue and pool")
        server.jobs.Run(REQUEST)
        worst = max(after_a_pause(server) for _ in range(15))
        show("worst of 15, a second apart", [worst], "ms", at_most=5)


def stream(scratch: Path) -> None:
    """RunStream, 256 jobs a message, from `sluice bench`"""

    def rate(address: str) -> float:
        done = sluice("bench", "echo", "--stream", "--duration", "2s", "--json", "--addr", address)
        report = json.loads(done.stdout)
        require(report["refused"] == report["failed"] == 0, "jobs were refused or failed")
        return float(report["per_second"])

    with Server(scratch, CONFIG) as server, grpc_peer("sync") as bare:
        rates = in_turn(
            {"sluice": partial(rate, server.address), "bare gRPC echo": partial(rate, bare)},
            "jobs/s",
        )
    show_ratio(rates, "sluice", "bare gRPC echo", at_least=0.6)
