"""Runs the named cases, or all of them."""

import os
import sys
import tempfile
from pathlib import Path

from tests.bench import (
    commands,
    console,
    operations,
    overload,
    pools,
    proxies,
    rpc,
    scale,
    shared,
    sizes,
    stored,
    workers,
)
from tests.bench.report import print_heading

CASES = {
    "unary": rpc.unary,
    "secure": rpc.secure,
    "latency": rpc.latency,
    "stream": rpc.stream,
    "command": commands.command,
    "worker": workers.worker,
    "batch": workers.batch,
    "forward": proxies.forward,
    "neighbours": proxies.neighbours,
    "http": proxies.http,
    "pool": pools.pool,
    "durable": stored.durable,
    "deep": stored.deep,
    "shared": shared.shared,
    "replicas": shared.replicas,
    "churn": shared.churn,
    "isolation": overload.isolation,
    "goodput": overload.goodput,
    "fairness": overload.fairness,
    "resize": operations.resize,
    "console": console.console,
    "scale": scale.scale,
    "admin": scale.admin_calls,
    "sizes": sizes.sizes,
    "idle": operations.idle,
}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in CASES]:
        sys.exit(f"unknown case {unknown[0]}; choose from {', '.join(CASES)}")
    print(f"{os.cpu_count()} processors. Each figure is a median, with the range of its rounds.")
    for name in names or CASES:
        print_heading(name, CASES[name].__doc__ or "")
        with tempfile.TemporaryDirectory() as scratch:
            CASES[name](Path(scratch))


main(sys.argv[1:])
