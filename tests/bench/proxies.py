"""The cases in which sluice calls another service."""

import contextlib
from functools import partial
from pathlib import Path

from tests.bench.programs import free_port, grpc_peer, listening, running
from tests.bench.report import in_turn, require, show, show_ratio
from tests.bench.rpc import GRPC_HEADERS, calls_a_second, require_only_successes
from tests.bench.workers import streamed
from tests.harness.server import Server

METHOD = "/bench.Echo/Echo"
ECHO_RULES = """  option http-buffer-request
  http-request return content-type text/plain lf-string %[req.body]"""


def one_category(name: str, handler: str, slots: int) -> str:
    pools = f"pools: {{p: {{type: fixed, size: {slots}}}}}"
    return f"{pools}\ncategories: {{{name}: {{pool: p, {handler}}}}}"


def haproxy(scratch: Path, bind: str, rules: str) -> contextlib.AbstractContextManager[int]:
    port = free_port()
    limits = "".join(f"  timeout {side} 60s\n" for side in ("connect", "client", "server"))
    (scratch / "haproxy.cfg").write_text(
        f"listen bench\n  mode http\n  bind 127.0.0.1:{port} {bind}\n{limits}{rules}\n"
    )
    return listening(port, "/usr/sbin/haproxy", "-db", "-q", "-f", scratch / "haproxy.cfg")


def mean_latency(scratch: Path, address: str) -> float:
    return 1e6 / calls_a_second(scratch, address, 1, 1, method=METHOD)


def forward(scratch: Path) -> None:
    """The loads of `unary` and `latency`, through 128 slots to a gRPC echo service"""

    rate, mean = partial(calls_a_second, scratch, method=METHOD), partial(mean_latency, scratch)
    with grpc_peer("any") as service:
        config = one_category(METHOD, f"grpc: '{service}'", slots=128)
        with (
            Server(scratch, config) as server,
            haproxy(
                scratch, "proto h2", f"  http-reuse always\n  server echo {service} proto h2"
            ) as port,
        ):
            ways = {"sluice": server.address, "HAProxy": f"127.0.0.1:{port}", "no proxy": service}
            rates = in_turn(
                {name: partial(rate, at, 4, 32) for name, at in ways.items()}, "calls/s"
            )
            means = in_turn({name: partial(mean, at) for name, at in ways.items()}, "us")
            require_only_successes(server)
    show_ratio(rates, "sluice", "HAProxy", at_least=0.7)
    show(
        "sluice adds",
        [a - b for a, b in zip(means["sluice"], means["no proxy"], strict=True)],
        "us",
        at_most=200,
    )


def neighbours(scratch: Path) -> None:
    """A forwarded method, one call at a time, while another's pool refuses 500 a second"""
    hang = "/bench.Echo/Hang"

    def beside_a_full_pool(server: Server) -> float:
        refused = server.pool("slow").rejected
        load = ("-D", "10", "--rps", "500", "-m", "1000", "-d", scratch / "body", *GRPC_HEADERS)
        with running("h2load", *load, f"http://{server.address}{hang}"):
            server.await_pool("slow", running=8, queue=8)
            mean = mean_latency(scratch, server.address)
        require(server.pool("slow").rejected > refused + 500, "the pool was not full")
        server.await_pool("slow", running=0)
        return mean

    with grpc_peer("any") as service:
        config = f"""
pools: {{fast: {{type: fixed, size: 8}}, slow: {{type: fixed, size: 8, queue_size: 8}}}}
categories:
  {METHOD}: {{pool: fast, grpc: '{service}'}}
  {hang}: {{pool: slow, grpc: '{service}'}}
"""
        with Server(scratch, config) as server:
            means = in_turn(
                {
                    "alone": partial(mean_latency, scratch, server.address),
                    "beside a full pool": partial(beside_a_full_pool, server),
                },
                "us",
            )
    show_ratio(means, "beside a full pool", "alone")


def http(scratch: Path) -> None:
    """Streamed jobs on 8 threads, each a POST that HAProxy echoes"""
    with haproxy(scratch, "", ECHO_RULES) as port:
        config = one_category("web", f"http: 'http://127.0.0.1:{port}/'", slots=8)
        with Server(scratch, config) as server:
            in_turn({"sluice": partial(streamed, server, "web", 128)}, "jobs/s")
