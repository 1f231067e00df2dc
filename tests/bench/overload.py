"""The cases in which a pool is offered more than it can do."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tests.bench.programs import running
from tests.bench.report import ROUNDS, in_turn, require, show, show_ratio
from tests.harness.server import BINARY, Server, until


def beside_a_flood(server: Server, flood: list[object], measure: Callable[[], Any]) -> Any:
    """The flood is named by its category, which is also its pool."""
    pool = str(flood[0])
    refused = server.pool(pool).rejected
    command = [BINARY, "bench", *map(str, flood), "-d", "60s", "--addr", server.address]
    with running(*command):
        until(lambda: server.pool(pool).rejected > refused)
        result = measure()
    server.await_pool(pool, running=0)
    return result


def isolation(scratch: Path) -> None:
    """p99 on one pool, while another is offered 10 times its capacity"""
    config = """
pools:
  calm: {type: fixed, size: 2}
  sleep: {type: fixed, size: 4, queue_size: 100}
  spin: {type: fixed, size: {per_cpu: 1}, queue_size: 100, nice: 19}
categories:
  calm: {pool: calm, builtin: PROBE}
  sleep: {pool: sleep, builtin: sleep}
  spin: {pool: spin, builtin: spin}
"""
    for probe in ("echo", "sleep"):
        with Server(scratch, config.replace("PROBE", probe)) as server:

            def p99() -> float:
                report = server.bench("calm", "1ms", "--rate", 500, "-d", "2s")
                require(report["refused"] == report["failed"] == 0, "calm jobs did not succeed")
                return float(report["latency_ms"]["p99"])

            sleeping = ["sleep", "20ms", "--rate", 10 * 4 * 50]
            spinning = ["spin", "20ms", "--rate", 10 * server.pool("spin").core * 50]
            results = in_turn(
                {
                    f"{probe}, idle": p99,
                    "beside sleeping": partial(beside_a_flood, server, sleeping, p99),
                    "beside CPU-bound": partial(beside_a_flood, server, spinning, p99),
                },
                "ms",
            )
        show_ratio(results, "beside sleeping", f"{probe}, idle", at_most=2)
        show_ratio(results, "beside CPU-bound", f"{probe}, idle", at_most=2)


def goodput(scratch: Path) -> None:
    """20 ms jobs with 200 ms deadlines on 4 threads, as a share of the closed-loop capacity"""
    config = """
pools:
  late: {type: fixed, size: 4, refuse_late: true}
  plain: {type: fixed, size: 4}
categories:
  late: {pool: late, builtin: sleep}
  plain: {pool: plain, builtin: sleep}
"""
    with Server(scratch, config) as server:
        capacity = server.bench("late", "20ms", "-c", 8, "-d", "3s")["per_second"]
        for load in (1.4, 2, 10):
            offer = ("20ms", "--rate", load * capacity, "--deadline", "200ms", "-d", "3s")
            reports = [server.bench("late", *offer) for _ in range(5)]
            shares = [100 * report["per_second"] / capacity for report in reports]
            show(f"in time at {load}x", shares, "%", at_least=95)
            plain = server.bench("plain", *offer)
            show("  without refuse_late", [100 * plain["per_second"] / capacity], "%")
            refusals = [report["refusal_latency_ms"]["p50"] for report in reports]
            show("  a refusal, median", refusals, "ms", at_most=1)


def fairness(scratch: Path) -> None:
    """A light caller on a fair pool that another floods; 20 ms jobs on 2 threads"""
    config = """
pools: {sleep: {type: fixed, size: 2, queue_size: 100, fair: true}}
categories: {sleep: {pool: sleep, builtin: sleep}}
"""
    with Server(scratch, config) as server:
        light = partial(server.bench, "sleep", "20ms", "--rate", 13, "-d", "2s")
        flood: list[object] = ["sleep", "20ms", "--rate", 1000]
        reports = [beside_a_flood(server, flood, light) for _ in range(ROUNDS)]
    show("light jobs refused", [sum(r["refused"] + r["failed"] for r in reports)], "", at_most=0)
    waits = [report["latency_ms"]["max"] / 20 - 1 for report in reports]
    show("longest wait", waits, "runs", at_most=2)
