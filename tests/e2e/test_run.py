"""JobService.Run: results, routing, refusals and bad requests."""

import gzip
import hashlib
import json
import random
import time

import grpc
import pytest
from grpc import StatusCode
from helpers import FOREVER, MAX_PAYLOAD, Stream, details, failure, fill, job, reason

from tests.harness.protos import jobs, jobs_grpc
from tests.harness.server import connect, until


@pytest.mark.parametrize("size", [0, 64, 70_000, MAX_PAYLOAD])
def test_any_bytes_come_back(server, size):
    payload = random.Random(size).randbytes(size)
    assert server.run("echo", payload).result == payload
    assert server.run("ping", payload).result == payload
    assert server.run("sha256", payload).result.decode() == hashlib.sha256(payload).hexdigest()


def test_response_says_where_and_how_long(server):
    first, second = server.run("sleep", b"50ms"), server.run("spin", b"20ms")
    assert (first.result, first.pool, second.pool) == (b"50ms", "work", "wide")
    assert first.run_time.ToMilliseconds() >= 50
    assert first.id and second.id and first.id != second.id
    assert server.metrics().pool("wide", "cpu_seconds_total") >= 0.02


def test_defaults_serve_with_no_file(serve):
    server = serve(None)
    categories = ("echo", "sha256", "spin", "sleep")
    pools = [server.run(category, b"1ms").pool for category in categories]
    assert pools == ["generic", "generic", "compute", "consumer"]


def test_exact_name_then_longest_prefix_then_default(serve):
    server = serve("""
pools: {a: &p {type: direct}, b: *p, c: *p, d: *p}
categories:
  order.new: {pool: a, builtin: echo}
  order.n*: {pool: b, builtin: echo}
  order.*: {pool: c, builtin: echo}
  "*": {pool: d, builtin: echo}
""")
    categories = ["order.new", "order.newer", "order.old", "order.", "order", "日本語"]
    assert [server.run(category).pool for category in categories] == list("abccdd")
    assert failure(server.start("/shop.Catalog/Get")).code() == StatusCode.INVALID_ARGUMENT
    metrics = server.metrics()
    assert metrics.total("sluice_jobs_total", category="*", outcome="succeeded") == 2
    assert not any("order.old" in labels.values() for _, labels, _ in metrics.samples)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"category": "nope\n\x1b"}, StatusCode.NOT_FOUND, r"unknown category 'nope\n\x1b'"),
        ({"category": ""}, StatusCode.INVALID_ARGUMENT, "no category"),
        ({"category": "é" * 30_000}, StatusCode.INVALID_ARGUMENT, "limit is 256"),
        ({"payload": bytes(MAX_PAYLOAD + 1)}, StatusCode.INVALID_ARGUMENT, "max_payload"),
        ({"payload": bytes(20 * 2**20)}, StatusCode.INVALID_ARGUMENT, "max_payload"),
        ({"key": "k" * 257}, StatusCode.INVALID_ARGUMENT, "key is 257 bytes"),
        ({"headers": {f"h{i}": "" for i in range(65)}}, StatusCode.INVALID_ARGUMENT, "65 headers"),
        ({"headers": {"h": "v" * 8192}}, StatusCode.INVALID_ARGUMENT, "limit is 8192"),
        ({"headers": {"a=b": ""}}, StatusCode.INVALID_ARGUMENT, "'a=b'"),
        ({"headers": {"a": "x\0y"}}, StatusCode.INVALID_ARGUMENT, "NUL"),
        ({"headers": {"a-b": "", "A_B": ""}}, StatusCode.INVALID_ARGUMENT, "differ only"),
        ({"category": "sleep", "payload": b"250"}, StatusCode.UNKNOWN, "has no unit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_request_names_its_cause(server, fields, code, words):
    error = failure(server.start(**{"category": "echo", **fields}))
    assert error.code() == code
    assert words in error.details()
    assert server.run("echo", b"fine").result == b"fine"


@pytest.mark.parametrize("message", [b"\xff\xff\xff", b"\x0a\x02\xff\xfe"])
def test_malformed_request_is_refused_and_the_log_stays_json(server, message):
    call = server.channel.unary_unary("/sluice.v1.JobService/Run").future(message)
    assert failure(call).code() == StatusCode.INVALID_ARGUMENT
    assert server.log()[0]["message"] == "serving"


def test_compressed_request_is_refused(server):
    request = jobs.RunRequest(category="echo", payload=bytes(2**20))
    call = server.jobs.Run.future(request, compression=grpc.Compression.Gzip)
    assert failure(call).code() == StatusCode.UNIMPLEMENTED
    assert server.pool("wide").submitted == 0


def test_full_pool_refuses_with_details_and_delays_nothing_else(server):
    stuck = fill(server)
    error = failure(server.start("quick"))
    assert error.code() == StatusCode.RESOURCE_EXHAUSTED
    assert error.details() == (
        "pool 'work' is full: queue_size is 3 (queue depth 3, running 2 of 2)"
    )
    found = details(error)
    assert found["ErrorInfo"].reason == "QUEUE_FULL"
    assert found["ErrorInfo"].metadata["pool"] == "work"
    assert found["RetryInfo"].retry_delay.ToMilliseconds() == 1000
    assert dict(error.trailing_metadata())["grpc-retry-pushback-ms"] == "1000"

    assert gzip.decompress(server.run("compress", b"text").result) == b"text"
    assert server.cli("health").returncode == 0
    assert server.metrics().pool("work", "rejected_total", reason="queue_full") == 1
    assert not any(call.done() for call in stuck)


def test_retry_hint_follows_the_pace(server):
    run_ms = server.run("sleep", b"200ms").run_time.ToMilliseconds()
    _stuck = fill(server)
    hints = [
        details(failure(server.start("quick")))["RetryInfo"].retry_delay.ToMilliseconds()
        for _ in range(20)
    ]
    assert all(run_ms / 2 <= hint <= run_ms * 0.75 + 2 for hint in hints)
    assert len(set(hints)) > 1


def test_stock_client_retries_a_refusal(server):
    policy = {
        "maxAttempts": 5,
        "initialBackoff": "0.1s",
        "maxBackoff": "1s",
        "backoffMultiplier": 2,
        "retryableStatusCodes": ["RESOURCE_EXHAUSTED"],
    }
    config = {
        "methodConfig": [{"name": [{"service": "sluice.v1.JobService"}], "retryPolicy": policy}]
    }
    _stuck = fill(server)
    with connect(server.address, ("grpc.service_config", json.dumps(config))) as channel:
        request = jobs.RunRequest(category="quick", payload=b"again")
        call = jobs_grpc.JobServiceStub(channel).Run.future(request)
        until(lambda: server.pool("work").rejected)
        server.resize("work", 16)
        assert call.result().result == b"again"


def test_byte_limit_refuses_before_the_count(serve):
    server = serve("""
pools: {work: {type: fixed, size: 1, queue_size: -1, queue_bytes: 100KiB}}
categories: {sleep: {pool: work, builtin: sleep}}
""")
    _stuck = fill(server, running=1, queued=3)
    assert reason(failure(server.start("sleep", bytes(101_000)))) == "QUEUE_BYTES"
    assert server.metrics().pool("work", "queue_capacity") == float("inf")


def test_abandoned_jobs_leave_the_queue_while_threads_are_stuck(server):
    stuck = fill(server, queued=0)
    cancelled = server.start("quick")
    with connect(server.address) as channel:
        _lost = jobs_grpc.JobServiceStub(channel).Run.future(jobs.RunRequest(category="quick"))
        server.await_pool("work", queue=2)
    cancelled.cancel()
    server.await_pool("work", queue=0)
    assert failure(server.start("quick", timeout=0.5)).code() == StatusCode.DEADLINE_EXCEEDED
    server.await_pool("work", queue=0, running=2)

    metrics = server.metrics()
    assert metrics.pool("work", "finished_total", outcome="cancelled") == 2
    assert metrics.pool("work", "finished_total", outcome="timed_out") == 1
    for call in stuck:
        call.cancel()
    server.await_pool("work", running=0)
    assert server.metrics().pool("work", "run_seconds_count") == 2


def test_category_timeout_is_never_early_and_frees_the_slot(serve):
    server = serve("""
pools: {work: {type: fixed, size: 1, queue_size: 0}}
categories: {sleep: {pool: work, builtin: sleep, timeout: 200ms}}
""")
    began = time.monotonic()
    error = failure(server.start("sleep", FOREVER))
    assert time.monotonic() - began >= 0.2
    assert (error.code(), reason(error)) == (StatusCode.DEADLINE_EXCEEDED, "JOB_TIMEOUT")
    assert "200ms" in error.details()
    assert server.run("sleep", b"1ms").result == b"1ms"


def test_slot_is_free_before_the_reply(serve):
    server = serve("""
pools: {one: {type: fixed, size: 1, queue_size: 0}}
categories: {echo: {pool: one, builtin: echo}}
""")
    report = server.bench("echo", "--jobs", 3000, "--concurrency", 1)
    assert (report["succeeded"], report["refused"]) == (3000, 0)


def test_a_request_that_is_mostly_envelope_is_refused_unparsed(server):
    headers = {str(i): "" for i in range(50_000)}
    error = failure(server.start("echo", headers=headers))
    assert "64KiB beside its payload" in error.details()
    with pytest.raises(grpc.RpcError, match="64KiB beside its payload"):
        Stream(server.jobs).send([job(1, headers=headers)]).finish()
    assert server.run("echo", b"x" * 1_000_000).result == b"x" * 1_000_000
