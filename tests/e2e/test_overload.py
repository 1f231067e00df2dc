"""Order and shedding within a pool, as callers see them."""

import os

import pytest
from grpc import StatusCode
from helpers import FOREVER, Stream, details, failure, fill, job, reason

from tests.harness.protos import admin, jobs, jobs_grpc
from tests.harness.server import connect, until


def config(settings, kind="fixed"):
    return f"""
pools: {{work: {{type: {kind}, {settings}}}}}
categories:
  sleep: {{pool: work, builtin: sleep}}
  echo: {{pool: work, builtin: echo}}
  urgent: {{pool: work, builtin: sleep, force: true}}
  sh: {{pool: work, command: [sh]}}
"""


def test_a_light_caller_takes_a_place_from_a_flood_and_takes_turns(serve):
    server = serve(config("size: 1, queue_size: 3, fair: true"))
    flood = fill(server, running=1)
    assert reason(failure(server.start("sleep", FOREVER))) == "QUEUE_FULL"
    with connect(server.address) as channel:
        request = jobs.RunRequest(category="sleep", payload=b"0")
        light = jobs_grpc.JobServiceStub(channel).Run.future(request)
        server.await_pool("work", rejected=2)
        (evicted,) = until(lambda: [call.exception() for call in flood if call.done()])
        for finished in (1, 3):  # One turn for the flood, and then the light caller's.
            server.cli("cancel", server.admin.ListTasks(admin.ListTasksRequest()).tasks[0].id)
            server.await_pool("work", completed=finished)
        assert light.result().result == b"0"
    assert (evicted.code(), reason(evicted)) == (StatusCode.RESOURCE_EXHAUSTED, "EVICTED")
    assert server.metrics().pool("work", "rejected_total", reason="evicted") == 1


def test_forced_jobs_pass_the_count_and_stop_at_the_bytes(serve):
    server = serve(config("size: 1, queue_size: 0, queue_bytes: 10KiB"))
    _stuck = fill(server, running=1, queued=0)
    stream = Stream(server.jobs).send([job(i, "urgent", b" " * 1500 + FOREVER) for i in range(8)])
    assert [result.reason for result in stream.take(3)] == ["QUEUE_BYTES"] * 3
    assert server.pool("work").queue == 5
    stream.call.cancel()


def test_a_job_that_waits_too_long_is_refused_while_the_threads_are_stuck(serve):
    server = serve(config("size: 1, max_queue_wait: 50ms"))
    _stuck = fill(server, running=1, queued=0)
    error = failure(server.start("sleep", b"0"))
    assert (error.code(), reason(error)) == (StatusCode.RESOURCE_EXHAUSTED, "QUEUE_WAIT")
    assert "max_queue_wait of 50ms" in error.details()
    assert "RetryInfo" in details(error)


def test_refuse_late_turns_away_only_the_hopeless(serve):
    server = serve(config("size: 1, queue_size: 5000, refuse_late: true"))
    for _ in range(3):
        server.run("sleep", b"100ms")
    stream = Stream(server.jobs).send([job(i, "sleep", FOREVER) for i in range(2001)])
    server.await_pool("work", queue=2000)
    assert reason(failure(server.start("sleep", b"0", timeout=20))) == "TOO_LATE"
    patient = server.start("sleep", b"0", timeout=3600)
    server.await_pool("work", queue=2001)
    stream.call.cancel()
    assert patient.result().result == b"0"


def test_an_automatic_queue_shrinks_to_what_the_pool_can_finish(serve):
    settings = "size: 1, min_queue_size: 2, max_queue_size: 40, target_response_time: 100ms"
    server = serve(config(settings, "fixed_auto_queue_size"))
    assert server.pool("work").queue_size == 40
    server.run("sleep", b"50ms")
    assert server.pool("work").queue_size == server.metrics().pool("work", "queue_capacity") == 2
    _stuck = fill(server, running=1, queued=2)
    assert "queue_size is 2" in failure(server.start("sleep", b"0")).details()
    assert server.resize("work", 3).concurrency_after == 3


def test_nice_reaches_programs(serve):
    server = serve(config("size: 1, nice: 7"))
    assert int(server.run("sh", b"nice").result) == min(19, os.nice(0) + 7)


@pytest.mark.memory
def test_a_million_keys_leave_memory_flat(serve):
    server = serve(config("size: 2, fair: true"))
    stream = Stream(server.jobs)

    def send(start, stop):
        for first in range(start, stop, 10000):
            batch = [job(i, "echo", key=str(i)) for i in range(first, first + 10000)]
            assert not any(r.code for r in stream.send(batch, wait_for_room=True).take(10000))
        return server.resident_mib()

    warm = send(0, 100_000)
    assert send(100_000, 1_000_000) < warm + 8
    stream.finish()
