"""The cases that stream jobs through two long-lived workers."""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.bench.programs import BUILT, gearmand, rate
from tests.bench.report import in_turn, require, show_ratio
from tests.harness.protos import ROOT
from tests.harness.server import Server

WORKERS = {
    "sluice": f"[{BUILT}/echo_worker]",
    "sluice, echo.py": f"[{sys.executable}, {ROOT}/examples/workers/echo.py]",
    "sluice, echo.js": f"[node, {ROOT}/examples/workers/echo.js]",
}


def streamed(server: Server, category: str, in_flight: int) -> float:
    require(server.run(category, b"sample").result == b"sample", "a wrong result")
    report = server.bench(
        category, "--stream", "-c", in_flight, "--batch", in_flight // 4, "-d", "2s"
    )
    require(report["refused"] == report["failed"] == 0, "jobs were refused or failed")
    return float(report["per_second"])


def beside_gearman(
    scratch: Path, batch: int, in_flight: int, peers: dict[str, tuple[int, int]]
) -> dict[str, list[float]]:
    """`peers` gives the jobs in flight, and those that a worker asks for ahead."""
    config = "pools: {p: {type: fixed, size: 2}}\ncategories:\n" + "".join(
        f"  w{i}: {{pool: p, worker: {worker}, batch_size: {batch}, min_workers: 2}}\n"
        for i, worker in enumerate(WORKERS.values())
    )
    with Server(scratch, config) as server, gearmand() as threaded, gearmand("-t", "0") as single:
        contenders: dict[str, Callable[[], float]] = {
            name: partial(streamed, server, f"w{i}", in_flight) for i, name in enumerate(WORKERS)
        }
        for name, load in peers.items():
            for kind, port in {"threads": threaded, "one thread": single}.items():
                contenders[f"{name}, {kind}"] = partial(
                    rate, BUILT / "gearman_bench", *map(str, (port, *load))
                )
        rates = in_turn(contenders, "jobs/s")
    for name in peers:
        rates[name] = max(
            rates[f"{name}, threads"], rates[f"{name}, one thread"], key=statistics.median
        )
    return rates


def worker(scratch: Path) -> None:
    """echo, a job at a time, 128 in flight; each ratio is to Gearman's faster mode"""
    show_ratio(
        beside_gearman(scratch, 1, 128, {"Gearman": (128, 1)}), "sluice", "Gearman", at_least=2
    )


def batch(scratch: Path) -> None:
    """echo, 64 jobs a hand-off, 1,000 in flight; each ratio is to Gearman's faster mode"""
    rates = beside_gearman(scratch, 64, 1000, {"Gearman ahead": (1000, 64), "Gearman": (128, 1)})
    show_ratio(rates, "sluice", "Gearman ahead", at_least=2)
    show_ratio(rates, "sluice, echo.py", "Gearman", at_least=5)
