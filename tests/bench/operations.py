"""The cases that have no peer: resizing, and doing nothing."""

import time
from pathlib import Path

from tests.bench.report import ROUNDS, require, show
from tests.harness.protos import jobs
from tests.harness.server import Server, http_get, until

BACKLOG = 600


def resize(scratch: Path) -> None:
    """2 -> 64 -> 2 under a backlog of 20 ms jobs"""
    config = """
pools: {p: {type: consumer, core: 2, max: 64}}
categories: {sleep: {pool: p, builtin: sleep}}
"""
    batch = [jobs.StreamJob(tag=tag, category="sleep", payload=b"20ms") for tag in range(BACKLOG)]
    growth, lost = [], 0
    with Server(scratch, config) as server:
        for _ in range(ROUNDS):
            call = server.jobs.RunStream(iter([jobs.RunStreamRequest(jobs=batch)]))
            until(lambda: server.pool("p").queue)
            began = time.perf_counter()
            server.resize("p", 64)
            until(lambda: server.pool("p").active == 64, interval=0)
            growth.append((time.perf_counter() - began) * 1e3)
            until(lambda: server.pool("p").queue < 128)
            server.resize("p", 2)
            until(lambda: server.pool("p").threads == 2)
            require(server.pool("p").queue > 0, "the backlog ran out before the shrink took hold")
            done = {result.tag for reply in call for result in reply.results if result.code == 0}
            lost += BACKLOG - len(done)
    show("until 64 threads are at work", growth, "ms", at_most=10)
    show("jobs lost", [lost], "", at_most=0)


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def idle(scratch: Path) -> None:
    """The preset elasticsearch-7, and no traffic"""
    config = "preset: elasticsearch-7"
    ready = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        with Server(scratch, config) as server:
            require(http_get(server.http, "/readyz")[0] == 200, "the server is not ready")
            ready.append((time.perf_counter() - began) * 1e3)
    show("from exec to ready", ready, "ms", at_most=50)

    with Server(scratch, config) as server:
        time.sleep(1)
        before = cpu_seconds(server.process.pid)
        time.sleep(20)
        share = (cpu_seconds(server.process.pid) - before) / 20
        show("resident memory", [server.resident_mib()], "MiB", at_most=30)
        show("pool threads", [server.metrics().total("sluice_pool_threads")], "", at_most=0)
        show("CPU over 20 s", [share * 100], "% core", at_most=0.1)
