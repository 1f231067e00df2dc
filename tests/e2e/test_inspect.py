"""Seeing and ending single jobs, trace headers, and schedules."""

import json

import grpc
import pytest
from grpc import StatusCode
from helpers import FOREVER, Stream, failure, fill, job

from tests.harness.protos import admin, jobs
from tests.harness.server import sluice, until


def rows(done):
    return [line.split() for line in done.stdout.decode().splitlines()[1:]]


def test_a_hung_job_is_named_and_can_be_cancelled(server):
    (running,) = fill(server, running=1, queued=0)
    server.resize("work", 1)
    queued = server.start("quick")
    server.await_pool("work", queue=1)
    first, second = rows(server.cli("tasks"))
    assert first[1:5] == ["work", "sleep", "anonymous", "running"]
    assert second[1:5] == ["work", "quick", "anonymous", "queued"]
    for row, call in ((second, queued), (first, running)):
        assert server.cli("cancel", row[0]).returncode == 0
        assert failure(call).code() == StatusCode.CANCELLED
    for unknown in (first[0], "nonsense", "1"):
        assert "is waiting or running" in server.cli("cancel", unknown).stderr


def test_pages_cover_every_job_once_across_pools(server):
    batch = [job(i, "sleep" if i % 2 else "nap", FOREVER) for i in range(60)]
    stream = Stream(server.jobs).send(batch, wait_for_room=True)
    server.await_pool("work", waiting_for_room=25)
    ids, token = [], ""
    while True:
        page = server.admin.ListTasks(admin.ListTasksRequest(page_size=7, page_token=token))
        ids += [task.id for task in page.tasks]
        if not (token := page.next_page_token):
            break
    assert len(ids) == len(set(ids)) == 60
    assert len(json.loads(server.cli("tasks", "work", "--json").stdout)["tasks"]) == 30
    assert "there are more" in server.cli("tasks", "-n", 5).stderr
    for bad in ({"page_token": "x"}, {"page_size": -1}):
        with pytest.raises(grpc.RpcError, match=next(iter(bad))):
            server.admin.ListTasks(admin.ListTasksRequest(**bad))
    stream.call.cancel()


def test_the_busiest_thread_comes_first_with_its_job(serve):
    server = serve("node_name: n1")
    _calls = server.start("sleep", FOREVER), server.start("spin", FOREVER)
    server.await_pool("compute", active=1)
    busiest = rows(server.cli("threads", "--interval", "300ms"))[0]
    assert (busiest[2], busiest[4]) == ("sluice[n1][compute][T#1]", "spin")
    assert "at most 10s" in server.cli("threads", "--interval", "1m").stderr


def test_trace_metadata_becomes_headers_that_travel_back(server):
    request = jobs.RunRequest(category="echo", headers={"X-Request-ID": "own"})
    metadata = [("traceparent", "00-ab-cd-01"), ("x-request-id", "call"), ("other", "no")]
    reply = server.jobs.Run(request, metadata=metadata)
    assert dict(reply.headers) == {"X-Request-ID": "own", "traceparent": "00-ab-cd-01"}
    stream = Stream(server.jobs, metadata=metadata)
    (result,) = stream.send([job(1, "sh", b"echo $SLUICE_HEADER_X_REQUEST_ID")]).finish()
    assert result.result == b"call\n"


def test_schedules_run_through_failures_and_never_overlap(serve, tmp_path):
    server = serve("""
pools: {p: {type: scaling}}
categories:
  sh.*: {pool: p, command: [sh]}
  sleep: {pool: p, builtin: sleep}
schedules:
  failing: {category: sh.a, payload: exit 1, pause_between: 5ms}
  slow: {category: sleep, payload: 1h, every: 5ms}
  once: {category: sh.b, payload: echo $SLUICE_CATEGORY >> ran, initial_delay: 0}
shutdown_grace: 0s
""")

    def count(name, schedule):
        return server.metrics().total(f"sluice_schedule_{name}_total", schedule=schedule)

    until(lambda: count("failures", "failing") >= 3 and count("skipped_ticks", "slow") >= 3)
    assert (count("runs", "slow"), count("runs", "once"), count("failures", "once")) == (1, 1, 0)
    until(lambda: (tmp_path / "ran").exists() and (tmp_path / "ran").read_text() == "sh.b\n")
    assert ["sleep", "schedule"] in [row[2:4] for row in rows(server.cli("tasks"))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("schedules: {s: {category: echo, every: 0s}}", "every must be 1ms or more"),
        ("schedules: {s: {category: echo, every: -5s}}", "out of range"),
        ("schedules: {s: {category: ehco, every: 5s}}", "no category 'ehco'; did you mean 'echo'"),
        ("schedules: {s: {category: echo}}", "say when"),
        ("schedules: {s: {every: 1s}}", "category is missing"),
        ("schedules: {s: {category: echo, every: 1s, pause_between: 1s}}", "not both"),
        ("preset: elasticsearch-8", "'elasticsearch-8' is unknown"),
        ("pools: {p: {type: fixed, nice: -1}}", "nice must be between 0 and 19"),
        ("pools: {p: {type: fixed_auto_queue_size, queue_size: 1}}", "has no 'queue_size'"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, words):
    (tmp_path / "s.yaml").write_text(text)
    done = sluice("check", tmp_path / "s.yaml")
    assert done.returncode == 1
    assert words in done.stderr


def test_watching_threads_does_not_hold_up_a_cancel(server):
    request = admin.ListThreadsRequest(interval={"seconds": 10})
    watchers = [server.admin.ListThreads.future(request) for _ in range(20)]
    assert "is waiting or running" in server.cli("cancel", "none").stderr
    assert not any(watcher.done() for watcher in watchers)


def test_no_thread_of_an_idle_server_spins(server):
    request = admin.ListThreadsRequest(interval={"nanos": 200_000_000})
    until(lambda: server.admin.ListThreads(request).threads[0].cpu < 0.05)
