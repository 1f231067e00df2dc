"""Each handler through each interface, with payloads of four sizes."""

import base64
import json
import statistics
import struct
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.bench.programs import BUILT, grpc_peer
from tests.bench.proxies import ECHO_RULES, METHOD, haproxy
from tests.bench.report import figure, require
from tests.bench.rpc import GRPC_HEADERS, RUN
from tests.harness.protos import jobs
from tests.harness.server import BINARY, Server, until

SIZES = {"0 B": 0, "1 KiB": 2**10, "64 KiB": 2**16, "1 MiB": 2**20}
IN_FLIGHT = 32
SECONDS = 0.4


def bench(server: Server, category: str, size: int, *flags: object) -> float:
    report = server.bench(category, "--size", size, "-d", f"{SECONDS}s", *flags)
    require(report["refused"] == report["failed"] == 0, "jobs were refused or failed")
    return float(report["per_second"])


def unary(server: Server, category: str, size: int) -> float:
    return bench(server, category, size, "-c", IN_FLIGHT)


def stream(server: Server, category: str, size: int) -> float:
    in_flight = min(1000, 2**24 // max(size, 1))
    return bench(server, category, size, "--stream", "-c", in_flight, "--batch", in_flight // 4)


def posts(server: Server, url: str, body: bytes, *flags: str) -> float:
    file = server.config_file.with_name("body")
    file.write_bytes(body)
    command = ["h2load", "-D", f"{SECONDS * 1000:.0f}ms", "-d", str(file), *flags, f"http://{url}"]
    before = server.metrics().total("sluice_jobs_total", outcome="succeeded")
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    done = server.metrics().total("sluice_jobs_total", outcome="succeeded") - before
    # The calls that h2load left open must not weigh on the next measurement.
    until(lambda: not server.metrics().total("sluice_pool_running_jobs"))
    return done / SECONDS


def over_json(server: Server, category: str, size: int) -> float:
    body = json.dumps({"category": category, "payload": base64.b64encode(b"x" * size).decode()})
    flags = ("--h1", "-c", str(IN_FLIGHT), "-H", "content-type: application/json")
    return posts(server, server.http + RUN, body.encode(), *flags)


def forwarded(server: Server, method: str, size: int) -> float:
    body = struct.pack(">BI", 0, size) + b"x" * size
    return posts(server, server.address + method, body, "-m", str(IN_FLIGHT), *GRPC_HEADERS)


def count_for(category: str, size: int) -> int:
    return min(400 if category == "command" else 20_000, 2**26 // max(size, 1))


def lines(server: Server, category: str, size: int) -> float:
    count = count_for(category, size)
    source, sink = (server.config_file.with_name(name) for name in ("lines", "results"))
    source.write_bytes((b"x" * size + b"\n") * count)
    with source.open("rb") as stdin, sink.open("wb") as stdout:
        command = [BINARY, "run", category, "--lines", "--addr", server.address]
        began = time.perf_counter()
        subprocess.run(command, stdin=stdin, stdout=stdout, check=True)
        elapsed = time.perf_counter() - began
    require(sink.read_bytes().count(b"\n") == count, "results are missing")
    return count / elapsed


def stored(server: Server, category: str, size: int) -> float:
    count, before = count_for(category, size), server.pool("p").completed
    each = min(count, 500, 2**22 // max(size, 1))
    request = jobs.SubmitBatchRequest(jobs=[{"category": category, "payload": b"x" * size}] * each)
    began = time.perf_counter()
    ids = [server.jobs.SubmitBatch(request).ids[-1] for _ in range(count // each)]
    until(lambda: server.pool("p").completed >= before + len(ids) * each)
    require(server.wait(ids[-1]).state == jobs.JOB_STATE_SUCCEEDED, "a job failed")
    return len(ids) * each / (time.perf_counter() - began)


def one_command(server: Server, category: str, size: int) -> float:
    began = time.perf_counter()
    require(server.cli("run", category, stdin=b"x" * size).returncode == 0, "the job failed")
    return 1 / (time.perf_counter() - began)


WAYS = {
    "Run": unary,
    "RunStream": stream,
    "JSON": over_json,
    "run --lines": lines,
    "SubmitBatch": stored,
}


def sizes(scratch: Path) -> None:
    """Jobs a second on 2 threads, each the median of three short rounds"""

    def row(label: str, measure: Callable[[int], float]) -> None:
        rates = [statistics.median(measure(size) for _ in range(3)) for size in SIZES.values()]
        print(f"  {label:<24}", *(f"{figure(rate):>10}" for rate in rates), flush=True)

    roomy = f"{ECHO_RULES}\nglobal\n  tune.bufsize 1200000"
    with grpc_peer("any") as service, haproxy(scratch, "", roomy) as port:
        handlers = {
            "builtin": "builtin: echo",
            "function": "function: one",
            "worker": f"worker: [{BUILT}/echo_worker]",
            "http": f"http: 'http://127.0.0.1:{port}/'",
            "command": "command: [cat]",
        }
        config = "pools: {p: {type: fixed, size: 2}, f: {type: fixed, size: 128}}\n"
        config += "retention: 2s\ncategories:\n"
        config += "".join(f"  {name}: {{pool: p, {keys}}}\n" for name, keys in handlers.items())
        config += f"  {METHOD}: {{pool: f, grpc: '{service}'}}\n"
        with Server(scratch, config, binary=BUILT.parent / "odd_functions") as server:
            print(" " * 26, *(f"{name:>10}" for name in SIZES))
            for handler in handlers:
                for name, way in WAYS.items():
                    row(f"{handler}, {name}", partial(way, server, handler))
            row("builtin, run", partial(one_command, server, "builtin"))
            row("grpc", partial(forwarded, server, METHOD))
