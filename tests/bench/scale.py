"""Ten times the usual pools, callers, waiting calls and payload."""

import contextlib
import hashlib
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.bench.programs import running
from tests.bench.report import figure, in_turn, require, show_ratio
from tests.bench.sizes import unary
from tests.harness.protos import admin, jobs
from tests.harness.server import BINARY, Server, http_get


def configuration(pools: int, callers: int = 0) -> str:
    tokens = {f"u{i}": hashlib.sha256(f"sluice_{i}".encode()).hexdigest() for i in range(callers)}
    named = {name: {"token_sha256": token, "roles": ["submit"]} for name, token in tokens.items()}
    pool = {"type": "fixed", "size": 2, "queue_size": -1, "fair": callers > 0}
    return json.dumps(
        {
            "data_dir": f"data-{pools}-{callers}",
            "pools": {f"p{i}": pool for i in range(pools)},
            "categories": {f"c{i}": {"pool": f"p{i}", "builtin": "echo"} for i in range(pools)}
            | {"sleep": {"pool": "p0", "builtin": "sleep"}},
            "auth": {"anonymous": ["submit", "read", "admin"], "callers": named},
        }
    )


def cpu_a_job(server: Server, work: Callable[[], int]) -> float:
    """The client's own speed then counts for nothing."""
    before = server.metrics().total("process_cpu_seconds_total")
    count = work()
    return (server.metrics().total("process_cpu_seconds_total") - before) / count * 1e6


def across_pools(server: Server, pools: int) -> int:
    batch = [jobs.StreamJob(category=f"c{i % pools}", payload=b"x" * 64) for i in range(1000)]
    replies = server.jobs.RunStream(iter([jobs.RunStreamRequest(jobs=batch)] * 100))
    done = sum(1 for reply in replies for result in reply.results if result.code == 0)
    require(done == 100_000, "jobs were refused")
    return done


def across_callers(server: Server, callers: int) -> int:
    request = jobs.RunRequest(category="c0", payload=b"x" * 64)
    tokens = [[("authorization", f"Bearer sluice_{i % callers}")] for i in range(4000)]
    return len(
        [
            call.result()
            for call in [server.jobs.Run.future(request, metadata=each) for each in tokens]
        ]
    )


def waiting(server: Server, calls: int) -> int:
    report = server.bench("c0", "--jobs", 100_000, "-c", calls, "--connections", 10)
    require(report["refused"] == report["failed"] == 0, "jobs were refused or failed")
    return 100_000


def scale(scratch: Path) -> None:
    """The server's CPU for each job, or its time for each byte; `deep` has the stored jobs"""

    def compare(usual: str, tenfold: str, unit: str, *measures: Callable[[], float]) -> None:
        show_ratio(
            in_turn(dict(zip((usual, tenfold), measures, strict=True)), unit),
            tenfold,
            usual,
            at_most=1.5,
        )

    with contextlib.ExitStack() as servers:

        def costs(
            shapes: list[tuple[int, int]], work: Callable[[Server, int], int], counts: list[int]
        ) -> list[Callable[[], float]]:
            started = [
                servers.enter_context(Server(scratch, configuration(*shape))) for shape in shapes
            ]
            return [
                partial(cpu_a_job, each, partial(work, each, n))
                for each, n in zip(started, counts, strict=True)
            ]

        compare("20 pools", "200 pools", "us", *costs([(20, 0), (200, 0)], across_pools, [20, 200]))
        compare(
            "100 callers",
            "1,000 callers",
            "us",
            *costs([(1, 100), (1, 1000)], across_callers, [100, 1000]),
        )
        compare(
            "1,000 calls", "10,000 calls", "us", *costs([(1, 0), (2, 0)], waiting, [1000, 10_000])
        )
        server = servers.enter_context(Server(scratch, configuration(3)))

        def a_byte(size: int) -> float:
            return 1e9 / size / unary(server, "c0", size)

        compare("100 KiB", "1 MiB", "ns", partial(a_byte, 100 << 10), partial(a_byte, 1 << 20))


def milliseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(9):
        began = time.perf_counter()
        call()
        times.append((time.perf_counter() - began) * 1e3)
    return statistics.median(times)


def time_admin_calls(scratch: Path, pools: int) -> dict[str, float]:
    def start() -> None:
        started = Server(scratch, configuration(pools))
        started.process.kill()
        started.process.wait()

    times = {"start-up": milliseconds(start)}
    with Server(scratch, configuration(pools)) as server:
        server.cli("submit", "c1", "--lines", "--delay", "1h", stdin=b"x\n" * 500 * pools)
        across_pools(server, pools)
        load = ("bench", "sleep", "1h", "-c", str(50 * pools), "-d", "1m", "--addr", server.address)
        with running(BINARY, *load):
            server.await_pool("p0", queue=50 * pools - 2)
            sizes = iter(range(3, 99))
            calls: dict[str, Callable[[], object]] = {
                "/metrics": partial(http_get, server.http, "/metrics"),
                "ListPools": partial(server.admin.ListPools, admin.ListPoolsRequest()),
                "ListLoads": partial(server.admin.ListLoads, admin.ListLoadsRequest()),
                "GetPool": partial(server.admin.GetPool, admin.GetPoolRequest(pool="p0")),
                "AdvisePools": partial(server.admin.AdvisePools, admin.AdvisePoolsRequest()),
                "ListTasks": partial(server.admin.ListTasks, admin.ListTasksRequest()),
                "ListJobs": partial(server.jobs.ListJobs, jobs.ListJobsRequest()),
                "ListJobs, with no match": partial(
                    server.jobs.ListJobs, jobs.ListJobsRequest(filter={"category": "c2"})
                ),
                "UpdateCorePoolSize": lambda: server.resize("p1", next(sizes)),
                "Reload": partial(server.admin.Reload, admin.ReloadRequest()),
                "sluice pools": partial(server.cli, "pools"),
            }
            return times | {name: milliseconds(call) for name, call in calls.items()}


def admin_calls(scratch: Path) -> None:
    """Milliseconds with 20 pools and with 200, and 50 waiting calls and 500 stored jobs for each"""
    usual, tenfold = (time_admin_calls(scratch, pools) for pools in (20, 200))
    for name in usual:
        print(f"  {name:<34}{figure(usual[name]):>11}{figure(tenfold[name]):>11}")
