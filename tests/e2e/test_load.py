"""Storms of refusals, cancels and resizes leave nothing behind."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import Stream, failure, fill, job

from tests.harness.protos import jobs, jobs_grpc
from tests.harness.server import connect


@pytest.mark.memory
def test_memory_is_flat_through_two_million_refusals(server):
    _stuck = fill(server)

    def flood(streamed, unary):
        reports = [
            server.bench("quick", "--stream", "--jobs", streamed),
            server.bench("quick", "--jobs", unary),
        ]
        return sum(report["refused"] for report in reports)

    refused = flood(200_000, 20_000)
    before = server.resident_mib()
    refused += flood(1_950_000, 50_000)
    assert server.resident_mib() < before + 16
    assert server.metrics().pool("work", "rejected_total") == refused == 2_220_000
    assert len(server.log()) < 10


@pytest.mark.parametrize("io_threads", [1, 3])
def test_full_capacity_is_there_after_a_storm(serve, io_threads):
    server = serve(f"""
io_threads: {io_threads}
pools: {{work: {{type: consumer, core: 2, max: 16, queue_size: 20}}}}
categories:
  sleep: {{pool: work, builtin: sleep, timeout: 1h}}
  brief: {{pool: work, builtin: sleep, timeout: 3ms}}
  cat: {{pool: work, command: [cat]}}
""")

    def storm(seed):
        rng = random.Random(seed)

        def work():
            category = rng.choice(["sleep", "sleep", "brief", "cat"])
            return {"category": category, "payload": f"{rng.randrange(6)}ms".encode()}

        for _ in range(12):
            with connect(server.address) as channel:
                stub = jobs_grpc.JobServiceStub(channel)
                stream = Stream(stub, timeout=rng.choice([None, 0.03]))
                stream.send([job(t, **work()) for t in range(30)], wait_for_room=rng.random() < 0.5)
                calls = [
                    stub.Run.future(jobs.RunRequest(**work()), timeout=rng.choice([None, 0.01]))
                    for _ in range(20)
                ]
                server.resize("work", rng.randint(1, 16))
                server.metrics()
                for call in rng.sample(calls, 5):
                    call.cancel()
                calls[-1].code()
                stream.requests.put(None)

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(storm, range(4)))
    server.await_pool("work", running=0, queue=0, active=0, queued_bytes=0)
    metrics = server.metrics()
    assert metrics.pool("work", "finished_total", outcome="cancelled") > 0
    assert metrics.pool("work", "finished_total", outcome="failed") == 0

    server.resize("work", 16)
    _stuck = fill(server, running=16, queued=20)
    assert "queue depth 20, running 16 of 16" in failure(server.start("sleep", b"1ms")).details()
