"""JobService.RunStream."""

import itertools
import random

import grpc
import pytest
from grpc import StatusCode
from helpers import FOREVER, MAX_PAYLOAD, Stream, fill, job

from tests.harness.protos import jobs
from tests.harness.server import until


def test_each_job_gets_its_own_result(server):
    batch = [job(1, payload=b"a"), job(2, "nope"), job(3, "ping", b"c"), job(4, "sh", b"exit 3")]
    results = {r.tag: r for r in Stream(server.jobs).send(batch).send([]).finish()}
    assert {tag: (r.code, r.reason, r.result) for tag, r in results.items()} == {
        1: (0, "", b"a"),
        2: (5, "UNKNOWN_CATEGORY", b""),
        3: (0, "", b"c"),
        4: (2, "JOB_FAILED", b""),
    }


def test_results_come_as_they_finish(server):
    stream = Stream(server.jobs).send([job(1, "sleep", FOREVER), job(2)])
    assert stream.take(1)[0].tag == 2
    stream.call.cancel()


def test_full_pool_refuses_single_jobs(server):
    stream = Stream(server.jobs).send([job(tag, "sleep", FOREVER) for tag in range(8)])
    refused = stream.take(3)
    assert [(r.tag, r.code, r.reason) for r in refused] == [(t, 8, "QUEUE_FULL") for t in (5, 6, 7)]
    assert refused[0].retry_after.seconds == 1

    stream.call.cancel()
    server.await_pool("work", running=0, queue=0, completed=5)
    assert server.metrics().pool("work", "run_seconds_count") <= 2


@pytest.mark.parametrize("seed", range(3))
def test_wait_for_room_loses_and_refuses_nothing(server, seed):
    rng = random.Random(seed)
    tags = itertools.count()
    sent = {}
    stream = Stream(server.jobs)
    for _ in range(40):
        batch = [
            job(next(tags), rng.choice(["quick", "quick", "echo", "ping"]), rng.randbytes(9))
            for _ in range(rng.randrange(200))
        ]
        sent |= {item.tag: item.payload for item in batch}
        stream.send(batch, wait_for_room=True)
    assert sorted((r.tag, r.result) for r in stream.finish()) == sorted(sent.items())
    assert server.pool("work").rejected == 0


def test_wait_for_room_stops_reading_until_there_is_room(server):
    stuck = fill(server)
    stream = Stream(server.jobs).send([job(1, "quick"), job(2, "ping")], wait_for_room=True)
    stream.send([job(3, "echo")])
    assert stream.take(1)[0].tag == 2
    assert server.pool("wide").submitted == 0
    for call in stuck:
        call.cancel()
    assert sorted((r.tag, r.code) for r in stream.finish()) == [(1, 0), (3, 0)]


def test_deadline_ends_jobs_that_wait_for_room(server):
    _stuck = fill(server)
    stream = Stream(server.jobs, timeout=0.5).send([job(1, "quick")], wait_for_room=True)
    assert stream.call.code() == StatusCode.DEADLINE_EXCEEDED
    server.await_pool("work", completed=1, queue=3)


def test_large_results_fit_a_stock_client(server):
    batch = [job(tag, payload=bytes(MAX_PAYLOAD)) for tag in range(4)]
    results = Stream(server.jobs).send(batch).finish()
    assert [len(result.result) for result in results] == [MAX_PAYLOAD] * 4


def test_client_that_takes_no_results_is_not_read(server):
    sent = itertools.count()
    request = jobs.RunStreamRequest(jobs=[job(0, payload=bytes(2**20))], wait_for_room=True)
    call = server.jobs.RunStream(request for _ in itertools.takewhile(lambda n: n < 400, sent))
    seen = []

    def stalled():
        seen.append(server.pool("wide").submitted)
        return seen[-1] > 0 and seen[-20:] == [seen[-1]] * 20

    until(stalled, interval=0.02)
    assert seen[-1] < 200
    assert sum(len(response.results) for response in call) == 400


def test_message_with_too_many_jobs_ends_the_stream_after_earlier_results(server):
    stream = Stream(server.jobs).send([job(0, "ping")] * 16384).send([job(1, "ping")] * 16385)
    assert len(stream.take(16384)) == 16384
    with pytest.raises(grpc.RpcError) as raised:
        stream.finish()
    assert raised.value.code() == StatusCode.INVALID_ARGUMENT
    assert "16384" in raised.value.details()
    assert server.pool("same").submitted == 16384


def test_damaged_messages_are_read_as_protobuf_reads_them(server):
    method = server.channel.stream_stream(
        "/sluice.v1.JobService/RunStream", response_deserializer=jobs.RunStreamResponse.FromString
    )
    whole = jobs.RunStreamRequest(jobs=[job(1, "ping", b"abc"), job(2, "ping")], wait_for_room=True)
    message = whole.SerializeToString() + b"\x7a\x03new"  # A field from some later version.
    ends = {0: 0, 15: 1, 25: 2, 27: 2, 32: 2}
    for size in range(len(message) + 1):
        call = method(iter([message[:size]]))
        if size in ends:
            assert sum(len(response.results) for response in call) == ends[size]
        else:
            assert call.code() == StatusCode.INVALID_ARGUMENT


def test_priority_orders_the_queue_and_a_key_orders_its_jobs(serve):
    server = serve("""
pools: {work: {type: consumer, core: 1, max: 8}}
categories: {sleep: {pool: work, builtin: sleep}}
""")
    stuck = fill(server, running=1, queued=0)
    priorities = [jobs.PRIORITY_LOW, jobs.PRIORITY_UNSPECIFIED, jobs.PRIORITY_HIGH]
    stream = Stream(server.jobs)
    stream.send([job(tag, "sleep", b"0s", priority=p) for tag, p in enumerate(priorities)])
    server.await_pool("work", queue=3)
    stuck[0].cancel()
    assert [result.tag for result in stream.take(3)] == [2, 1, 0]

    server.resize("work", 8)
    stream.send([job(tag, "sleep", f"{20 - 4 * tag}ms".encode(), key="k") for tag in range(5)])
    assert [result.tag for result in stream.finish()] == list(range(5))


def test_jobs_stop_starting_when_their_results_are_not_taken(server):
    script = b"head -c 1000000 /dev/zero"
    stream = Stream(server.jobs).send(
        [job(i, "bulky", script) for i in range(300)], wait_for_room=True
    )
    until(lambda: server.pool("work").completed >= 20)
    server.await_pool("work", running=0)
    assert server.pool("work").submitted < 200
    assert len(stream.finish()) == 300
