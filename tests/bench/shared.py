"""The cases on PostgreSQL, which has its default settings."""

import contextlib
import os
import statistics
import time
from functools import partial
from pathlib import Path

from tests.bench.programs import rate
from tests.bench.report import in_turn, require, show, show_ratio
from tests.bench.stored import CONFIG, JOBS, singly, through, time_to_run
from tests.harness.postgres import Postgres
from tests.harness.protos import jobs
from tests.harness.server import Server, until


def database_seconds(postgres: Postgres) -> float:
    """The CPU time of the server's processes, and of those that have ended."""
    pid, ticks = postgres.process.pid, 0
    for each in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            fields = Path(f"/proc/{each}/stat").read_text().rpartition(") ")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def replica(scratch: Path, url: str, config: str = CONFIG) -> Server:
    return Server(scratch, config, preamble=f"store: {url}\n")


def shared(scratch: Path) -> None:
    """`durable` on PostgreSQL"""
    costs: dict[str, list[float]] = {"batches": [], "single jobs": []}
    with Postgres() as postgres, replica(scratch, postgres.url(postgres.new_database())) as server:

        def ours() -> float:
            before = database_seconds(postgres)
            jobs_a_second = through(server, scratch)
            costs["batches"].append((database_seconds(postgres) - before) / JOBS * 1e6)
            return jobs_a_second

        peer = (
            "node",
            Path(__file__).with_name("graphile.js"),
            postgres.url(postgres.new_database()),
        )
        rates = in_turn(
            {
                "sluice": ours,
                "sluice, singly, 128 in flight": partial(singly, server, scratch),
                "graphile-worker": partial(rate, *peer, str(JOBS)),
            },
            "jobs/s",
        )
        waits = [time_to_run(server) for _ in range(50)]
        for _ in range(7):
            before = database_seconds(postgres)
            for _ in range(500):
                server.wait(server.submit("echo"))
            costs["single jobs"].append((database_seconds(postgres) - before) / 500 * 1e6)
    show_ratio(rates, "sluice", "graphile-worker", at_least=2)
    show("idle: from before commit to end", waits, "ms")
    for name, values in costs.items():
        show(f"database CPU a job, {name}", values, "us")


def replicas(scratch: Path) -> None:
    """Jobs that sleep 100 ms, on 16 threads a replica"""
    config = "pools: {p: {type: fixed, size: 16}}\ncategories: {sleep: {pool: p, builtin: sleep}}\n"
    batch = jobs.SubmitBatchRequest(jobs=[{"category": "sleep", "payload": b"100ms"}] * 640)

    def finish(servers: list[Server]) -> float:
        def completed() -> int:
            return sum(server.pool("p").completed for server in servers)

        before, began, count = completed(), time.perf_counter(), 640 * len(servers)
        ids = [servers[0].jobs.SubmitBatch(batch).ids[-1] for _ in servers]
        last = servers[0].wait(ids[-1])
        until(lambda: completed() == before + count, 0.01)
        require(last.result == b"100ms", "a wrong result")
        return count / (time.perf_counter() - began)

    with Postgres() as postgres, contextlib.ExitStack() as running:
        groups = {}
        for name, count in (("one", 1), ("eight", 8)):
            url = postgres.url(postgres.new_database())
            groups[name] = [
                running.enter_context(replica(scratch, url, config)) for _ in range(count)
            ]
        rates = in_turn({name: partial(finish, group) for name, group in groups.items()}, "jobs/s")
    show_ratio(rates, "eight", "one", at_least=7.2)


def churn(scratch: Path) -> None:
    """`shared` for ten minutes on end, with a retention of one minute"""
    with Postgres() as postgres:
        url = postgres.url(postgres.new_database())
        with replica(scratch, url, CONFIG + "retention: 1m") as server:
            minutes = []
            for minute in range(1, 11):
                end, rates = time.monotonic() + 60, []
                while time.monotonic() < end:
                    rates.append(through(server, scratch))
                minutes.append(statistics.harmonic_mean(rates))
                size = int(postgres.sql("SELECT pg_database_size('d0')")) >> 20
                show(f"minute {minute}, ending at {size} MiB", minutes[-1:], "jobs/s")
    show("fastest / slowest minute", [max(minutes) / min(minutes)], "x", at_most=1.5)
