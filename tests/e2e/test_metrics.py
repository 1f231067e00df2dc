"""The HTTP port: /metrics, the probes, and clients that misbehave."""

import contextlib
import json
import socket
import subprocess

import pytest
from helpers import FOREVER, failure, fill

from tests.harness.protos import ROOT
from tests.harness.server import http_get, until


def test_every_pool_series_starts_at_zero_or_at_its_setting(server):
    settings = {"queue_capacity": 3, "core_threads": 2, "max_threads": 16}
    samples = [s for s in server.metrics().samples if s[1].get("pool") == "work"]
    assert len(samples) > 60
    for name, _, value in samples:
        assert value == settings.get(name.removeprefix("sluice_pool_"), 0), name


def test_each_series_shows_its_own_value(serve):
    server = serve("""
pools: {work: {type: consumer, core: 7, max: 11, queue_size: 13}}
categories: {sleep: {pool: work, builtin: sleep}}
""")
    stuck = fill(server, running=7, queued=13)
    server.await_pool("work", active=7)
    for _ in range(9):
        failure(server.start("sleep", FOREVER))
    for call in stuck[7:]:
        call.cancel()
    server.await_pool("work", queue=0)
    server.resize("work", 4)
    for call in stuck[:2]:
        call.cancel()
    server.await_pool("work", running=5, threads=5)
    waiting = [server.start("sleep", FOREVER) for _ in range(3)]
    server.await_pool("work", queue=len(waiting))

    expected = {
        "submitted_total": 32,
        "rejected_total": 9,
        "finished_total": 15,
        "queue_depth": 3,
        "queue_capacity": 13,
        "running_jobs": 5,
        "largest_threads": 7,
        "core_threads": 4,
        "max_threads": 11,
        "run_seconds_count": 2,
    }
    metrics = server.metrics()
    assert {name: metrics.pool("work", name) for name in expected} == expected
    assert metrics.total("sluice_jobs_total", outcome="rejected") == 9
    age = metrics.pool("work", "oldest_running_seconds")
    assert 0 < metrics.pool("work", "oldest_queued_seconds") < age
    assert server.metrics().pool("work", "oldest_running_seconds") > age


def test_idle_threads_are_not_active_and_retire(serve):
    server = serve("""
pools:
  work: {type: scaling, core: 2, max: 5, keep_alive: 50ms}
categories: {sleep: {pool: work, builtin: sleep}}
""")
    stuck = fill(server, running=5, queued=0)
    server.await_pool("work", active=5)
    for call in stuck[1:]:
        call.cancel()
    server.await_pool("work", threads=2, active=1)
    metrics = server.metrics()
    gauges = ("active_threads", "threads", "largest_threads")
    assert [metrics.pool("work", name) for name in gauges] == [1, 2, 5]


def test_promtool_finds_nothing(server):
    server.run("compress", b"text")
    text = http_get(server.http, "/metrics")[1]
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_real_prometheus_counts_the_refusals(server, tmp_path):
    _stuck = fill(server)
    refused = server.bench("quick", "--jobs", 137)["refused"]
    config = (ROOT / "deploy/prometheus.yml").read_text()
    (tmp_path / "prometheus.yml").write_text(
        config.replace("sluice:9464", server.http).replace("5s", "200ms")
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command = ["prometheus", *flags, f"--web.listen-address={address}"]

    def query():
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):
            body = http_get(address, "/api/v1/query?query=sum(sluice_pool_rejected_total)")[1]
            return json.loads(body)["data"]["result"]

    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
        try:
            assert int(until(query, interval=0.1)[0]["value"][1]) == refused == 137
        finally:
            prometheus.kill()


def test_probes_and_unknown_paths(server):
    assert http_get(server.http, "/healthz") == (200, "ok\n")
    assert http_get(server.http, "/readyz?verbose") == (200, "ok\n")
    assert http_get(server.http, "/<b>") == (404, "not found; try /, /healthz, /metrics, /readyz\n")


def open_socket(server):
    host, port = server.http.split(":")
    return socket.create_connection((host, int(port)))


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 0\r\n\r\n", b"405"),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n", b"405"),
        (b"\x16\x03\x01 nonsense\r\n\r\n", b"400"),
    ],
)
def test_bad_http_gets_a_status(server, request_bytes, status):
    with open_socket(server) as connection:
        connection.sendall(request_bytes)
        assert connection.recv(100).split()[1] == status


def test_idle_connections_cannot_keep_a_scrape_out(server):
    before = server.metrics().total("process_open_fds")
    with contextlib.ExitStack() as connections:
        for _ in range(600):
            connections.enter_context(open_socket(server)).sendall(b"GET /met")
        assert server.metrics().total("process_open_fds") < before + 270
