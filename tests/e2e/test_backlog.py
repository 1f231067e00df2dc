"""Stored jobs on a server that stays up, with each store."""

import functools
import os
import pty
import socket
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode
from helpers import FOREVER, MAX_PAYLOAD, failure, reason
from test_access import auth, bearer, code_of

from tests.harness.protos import admin, jobs
from tests.harness.server import BINARY, PATIENCE, until

QUEUED, RUNNING, SUCCEEDED, FAILED, CANCELLED = range(1, 6)
CONFIG = f"""
pools:
  one: {{type: fixed, size: 1, queue_size: 0}}
  wide: {{type: fixed, size: 4}}
  same: {{type: direct}}
categories:
  echo: {{pool: wide, builtin: echo}}
  ping: {{pool: same, builtin: echo}}
  sleep: {{pool: one, builtin: sleep}}
  turn: {{pool: one, command: [sh]}}
  sh.*: {{pool: wide, command: [sh], max_attempts: 3, retry_backoff: 10ms, final_exit_codes: [2]}}
  slow: {{pool: wide, command: [sh]}}
  w: {{pool: one, worker: [{sys.executable}, {Path(__file__).with_name("puppet.py")}],
      batch_size: 8, retry_backoff: 1ms}}
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def serve(serve, request, postgres):
    store = postgres.url(postgres.new_database()) if request.param == "postgresql" else "sqlite"
    return functools.partial(serve, preamble=f"store: {store}\n")


@pytest.fixture
def server(serve):
    return serve(CONFIG)


def batch(server, category, payloads, **fields):
    each = [jobs.SubmitRequest(category=category, payload=text, **fields) for text in payloads]
    return list(server.jobs.SubmitBatch(jobs.SubmitBatchRequest(jobs=each), timeout=PATIENCE).ids)


def refusal(call, *arguments, **fields):
    with pytest.raises(grpc.RpcError) as raised:
        call(*arguments, **fields)
    return raised.value


def listed(server, page_size=0, **fields):
    found, request = [], jobs.ListJobsRequest(filter=fields, page_size=page_size)
    while True:
        page = server.jobs.ListJobs(request)
        found += page.jobs
        if not page.next_page_token:
            return found
        request.page_token = page.next_page_token


def pause(server, pool, paused=True):
    assert server.cli("update", pool, f"paused={paused}").returncode == 0


def await_metric(server, name, value, **labels):
    until(lambda: server.metrics().total(name, **labels) == value, 0.02)


def test_a_job_keeps_its_bytes_and_headers(server):
    for category, payload in (
        ("ping", b""),
        ("echo", b"\0\xff"),
        ("echo", os.urandom(MAX_PAYLOAD)),
    ):
        job = server.wait(server.submit(category, payload, headers={"a": "b=é"}))
        assert (job.state, job.attempts, job.result) == (SUCCEEDED, 1, payload)
        assert dict(job.headers) == {"a": "b=é"} and server.job(job.id) == job
    told = server.wait(server.submit("sh.x", b"echo $SLUICE_JOB_ID $SLUICE_CATEGORY"))
    assert told.result.decode().split() == [told.id, "sh.x"]


def test_a_large_backlog_runs_once_each(server):
    pause(server, "wide")
    ids = batch(server, "echo", [b"%d" % i for i in range(10_000)])
    await_metric(server, "sluice_pool_backlog_jobs", 10_000, pool="wide")
    assert server.metrics().total("sluice_backlog_oldest_seconds") > 0
    assert (server.pool("wide").backlog, server.pool("wide").queue) == (10_000, 0)
    pause(server, "wide", False)
    await_metric(server, "sluice_stored_jobs", 10_000, state="succeeded")
    assert server.pool("wide").submitted == 10_000 and server.job(ids[777]).result == b"777"
    assert [job.id for job in listed(server, 999)] == ids[::-1]


def test_bad_requests_store_nothing(server):
    good = jobs.SubmitRequest(category="echo")
    for bad, why in (
        ({"category": "nope"}, "UNKNOWN_CATEGORY"),
        ({"category": "echo", "payload": bytes(MAX_PAYLOAD + 1)}, "PAYLOAD_TOO_LARGE"),
        ({"category": "echo", "idempotency_key": "k" * 257}, "BAD_KEY"),
        ({"category": "echo", "delay": {"seconds": -1}}, "BAD_DELAY"),
    ):
        error = refusal(server.jobs.SubmitBatch, jobs.SubmitBatchRequest(jobs=[good, bad]))
        assert reason(error) == why and error.details().startswith("job 2: ")
    assert "limit of 10000" in refusal(batch, server, "echo", [b""] * 10_001).details()
    assert not listed(server)
    real = server.submit("echo")
    for wrong in ("", "1", "1.", "9.0", real[:-1] + ("0" if real[-1] != "0" else "1")):
        assert (
            refusal(server.job, wrong).code()
            == refusal(server.wait, wrong).code()
            == StatusCode.NOT_FOUND
        )


def test_retries_end_in_a_dead_letter_with_each_error(server):
    job = server.wait(server.submit("sh.x", b"echo try $SLUICE_ATTEMPT >&2; exit 1"))
    assert (job.state, job.attempts) == (FAILED, 3) and job.error.endswith("try 3")
    assert [(each.attempt, each.detail) for each in job.failures] == [
        (n, f"try {n}") for n in (1, 2, 3)
    ]
    first, second, third = (each.time.ToNanoseconds() for each in job.failures)
    assert second - first >= 10e6 and third - second >= 20e6
    assert server.wait(server.submit("sh.x", b"exit 2")).attempts == 1
    mended = server.wait(server.submit("sh.x", b"test $SLUICE_ATTEMPT = 2"))
    assert (mended.state, mended.attempts, mended.error) == (SUCCEEDED, 2, "")
    metrics = server.metrics()
    assert (metrics.total("sluice_retries_total"), metrics.total("sluice_dead_letters_total")) == (
        3,
        2,
    )

    waiting = server.submit("slow", b"exit 1")
    job = until(lambda: (job := server.job(waiting)).failures and job)
    assert 10e9 <= job.due_time.ToNanoseconds() - job.failures[0].time.ToNanoseconds() <= 12.5e9


def test_dead_letters_are_retried_and_deleted_singly_or_by_filter(server, tmp_path):
    ids = [server.submit(f"sh.{name}", b"test -e mended || exit 2") for name in "aabbb"]
    assert {server.wait(each).state for each in ids} == {FAILED}
    (tmp_path / "mended").touch()
    assert server.cli("retry", ids[0]).stdout == b"retried 1 job\n"
    assert server.wait(ids[0]).state == SUCCEEDED
    assert "has the state succeeded" in server.cli("retry", ids[0]).stderr
    assert server.cli("delete", ids[2]).returncode == 0
    assert server.cli("retry", "--all", "--category", "sh.b*").stdout == b"retried 2 jobs\n"
    assert server.cli("delete", "--all").stdout == b"deleted 1 job\n"
    assert [server.wait(job.id).state for job in listed(server)] == [SUCCEEDED] * 3
    await_metric(server, "sluice_stored_jobs", 3)


def test_a_bulk_retry_goes_through_every_page_in_key_order(server):
    ids = batch(server, "sleep", [b"bad"] * 1500, key="k")
    server.wait(ids[-1])
    pause(server, "one")
    assert server.cli("retry", "--all").stdout == b"retried 1500 jobs\n"
    pause(server, "one", False)
    server.wait(ids[-1])
    ends = [job.end_time.ToNanoseconds() for job in listed(server, 1000, state=FAILED)]
    assert len(ends) == 1500 and ends == sorted(ends, reverse=True)


def test_cancel_ends_a_job_in_any_place(server):
    running, behind_key, last = batch(server, "sleep", [FOREVER, FOREVER, b"0"], key="k")
    delayed = server.submit("echo", delay={"seconds": 3600})
    until(lambda: server.job(running).state == RUNNING)
    assert [job.id for job in listed(server, state=RUNNING)] == [running]
    assert [job.id for job in listed(server, state=QUEUED)] == [delayed, last, behind_key]
    await_metric(server, "sluice_stored_jobs", 2, state="behind_key")
    assert running in server.cli("tasks").stdout.decode()
    assert "cancel it first" in server.cli("delete", running).stderr
    for each in (behind_key, delayed, running):
        assert server.cli("cancel", each).returncode == 0
        assert server.job(each).state == CANCELLED
    await_metric(server, "sluice_stored_jobs", 0, state="behind_key")
    assert server.wait(last).state == SUCCEEDED and server.job(running).state == CANCELLED
    assert "has the state succeeded" in server.cli("cancel", last).stderr


def test_priority_and_delay(server, tmp_path):
    pause(server, "one")
    note = "echo {} >> order".format
    ids = [
        server.submit(
            "turn", note("later").encode(), priority="PRIORITY_HIGH", delay={"seconds": 1}
        ),
        server.submit("turn", note("low").encode(), priority="PRIORITY_LOW"),
        server.submit("turn", note("normal").encode()),
        server.submit("turn", note("high").encode(), priority="PRIORITY_HIGH"),
    ]
    pause(server, "one", False)
    later, *_ = [server.wait(each) for each in ids]
    assert [word for word in (tmp_path / "order").read_text().split() if word != "later"] == [
        "high",
        "normal",
        "low",
    ]
    assert later.end_time.ToNanoseconds() - later.create_time.ToNanoseconds() >= 1e9


def test_a_key_keeps_its_order_through_delays_retries_and_a_dead_letter(server, tmp_path):
    steps = [
        ("test $SLUICE_ATTEMPT = 3", {"delay": {"nanos": 100_000_000}, "priority": "PRIORITY_LOW"}),
        ("exit 1", {}),
        ("true", {"priority": "PRIORITY_HIGH"}),
    ]
    ids = [
        server.submit("sh.x", f"printf {i} >> order; {script}".encode(), key="k", **fields)
        for i, (script, fields) in enumerate(steps)
    ]
    assert [server.wait(each).state for each in ids] == [SUCCEEDED, FAILED, SUCCEEDED]
    assert (tmp_path / "order").read_text() == "0001112"


def test_an_idempotency_key_gives_the_first_id_until_retention_ends(serve):
    server = serve(CONFIG + "retention: 1s")
    first, again = batch(server, "echo", [b"a", b"a"], idempotency_key="k")
    racing = [
        server.jobs.Submit.future(
            jobs.SubmitRequest(category="echo", payload=text, idempotency_key="k")
        )
        for text in (b"a", b"b", b"a")
    ]
    assert first == again == racing[0].result().id == racing[2].result().id
    assert failure(racing[1]).code() == StatusCode.ALREADY_EXISTS
    assert server.submit("ping", b"b", idempotency_key="k") != first
    dead = server.submit("sh.x", b"exit 2")
    until(lambda: [job.id for job in listed(server)] == [dead], 0.05)
    assert server.submit("echo", b"b", idempotency_key="k") != first


def test_stored_jobs_cause_no_refusal_and_take_turns_with_live_ones(server, tmp_path):
    stored = batch(server, "turn", [b"until [ -e go ]; do sleep 0.01; done; printf s >> order"] * 3)
    until(lambda: server.job(stored[0]).state == RUNNING)
    live = server.start("turn", b"printf L >> order")
    server.await_pool("one", queue=1)
    assert reason(failure(server.start("turn"))) == "QUEUE_FULL"
    (tmp_path / "go").touch()
    assert live.result() and server.wait(stored[2])
    assert (tmp_path / "order").read_text() == "sLss"


def test_a_resize_and_a_move_act_on_the_backlog(server):
    batch(server, "sleep", [FOREVER] * 20)
    server.await_pool("one", running=1)
    server.resize("one", 6)
    server.await_pool("one", running=6)
    server.cli("update", "--move", "sleep=wide")
    server.await_pool("wide", running=4)
    assert "it is empty" in server.cli("cancel", "--all", "--category", "").stderr
    assert server.cli("cancel", "--all").stdout == b"cancelled 10 jobs\n"
    assert server.cli("cancel", "--all", "--state", "running").stdout == b"cancelled 10 jobs\n"


def test_jobs_whose_category_has_gone_wait_visibly(server):
    pause(server, "wide")
    kept, orphan = (server.submit(name, b"true") for name in ("sh.a", "sh.*"))
    server.rewrite(CONFIG.replace("sh.*", "sh.a"))
    server.cli("reload")
    pause(server, "wide", False)
    assert server.wait(kept).state == SUCCEEDED
    await_metric(server, "sluice_backlog_unrouted_jobs", 1)
    assert "queued (no such category)" in server.cli("jobs").stdout.decode()
    server.rewrite(CONFIG)
    server.cli("reload")
    assert server.wait(orphan).state == SUCCEEDED


def test_limits_refuse_new_jobs_and_drop_none(serve):
    server = serve(CONFIG + "max_backlog: 3\nmax_store_size: 40MiB")
    pause(server, "wide")
    ids = batch(server, "echo", [b"", b""])
    assert reason(refusal(batch, server, "echo", [b"", b""])) == "BACKLOG_FULL"
    pause(server, "wide", False)
    with pytest.raises(grpc.RpcError) as raised:
        for _ in range(12):
            server.wait(server.submit("echo", os.urandom(4_000_000)))
    assert reason(raised.value) == "STORE_FULL"
    assert all(server.job(each).state == SUCCEEDED for each in ids)


def test_a_service_that_is_down_costs_no_attempts_and_slows_its_feeder(serve):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        server = serve(CONFIG + f"  web: {{pool: one, http: '{url}', max_attempts: 1}}")
        ids = batch(server, "web", [b""] * 50)
        server.await_pool("one", completed=4)
        assert {(job.attempts, job.state <= RUNNING) for job in listed(server)} <= {
            (0, True),
            (1, True),
        }
        assert "onnect" in server.job(ids[0]).error and server.pool("one").completed < 12


def test_a_job_that_kills_its_worker_is_the_only_dead_letter_of_its_batch(server):
    pause(server, "one")
    ids = batch(server, "w", [b"", b"os._exit(1)", b"", b"", b""])
    pause(server, "one", False)
    ended = [(job.state, job.attempts) for job in map(server.wait, ids)]
    assert ended == [(SUCCEEDED, 1), (FAILED, 4), *[(SUCCEEDED, 1)] * 3]


def test_a_watch_follows_states_and_progress(server, tmp_path):
    pause(server, "one")
    job_id = server.submit(
        "w", b"write(frame(b'P', job, b'0.5')); await_file('go'); result = 'done'"
    )
    watch = server.jobs.WatchJob(jobs.WatchJobRequest(id=job_id), timeout=PATIENCE)
    assert next(watch).job.state == QUEUED
    pause(server, "one", False)
    assert next(news.job for news in watch if news.job.progress == 0.5).state == RUNNING
    (tmp_path / "go").touch()
    assert [news.job.result for news in watch] == [b"done"]


def test_waiters_hold_no_thread_and_are_told_of_a_shutdown(server):
    def threads():
        return len(os.listdir(f"/proc/{server.process.pid}/task"))

    soon, never = (server.submit("echo", delay={"seconds": 3600}) for _ in range(2))
    before = threads()
    waits = [server.jobs.WaitJob.future(jobs.WaitJobRequest(id=soon)) for _ in range(500)]
    last = server.jobs.WaitJob.future(jobs.WaitJobRequest(id=never))
    waits.pop().cancel()
    server.run("ping")
    assert threads() < before + 10
    server.cli("cancel", soon)
    assert {wait.result().job.state for wait in waits} == {CANCELLED}
    server.process.terminate()
    assert "the job is kept" in failure(last).details()
    server.await_clean_exit()


def test_only_its_caller_and_admins_see_a_jobs_data(serve):
    server = serve(CONFIG + auth())
    request = jobs.SubmitRequest(category="sh.x", payload=b"echo secret >&2; exit 2", key="secret")
    job_id = server.jobs.Submit(request, metadata=bearer("submit")).id
    assert "secret" in str(
        server.jobs.WaitJob(jobs.WaitJobRequest(id=job_id), metadata=bearer("admin"))
    )
    for method in ("GetJob", "WaitJob", "WatchJob", "CancelJob", "RetryJob", "DeleteJob"):
        stub = server.channel.unary_stream(f"/sluice.v1.JobService/{method}")
        asked = jobs.GetJobRequest(id=job_id).SerializeToString()
        assert (
            code_of(lambda s=stub, a=asked: list(s(a, metadata=bearer("other"))))
            == StatusCode.NOT_FOUND
        )
    assert (
        server.jobs.DeleteJob(jobs.DeleteJobRequest(filter={}), metadata=bearer("other")).count == 0
    )
    lists = {
        name: str(server.jobs.ListJobs(jobs.ListJobsRequest(), metadata=bearer(name)))
        for name in ("submit", "other", "read")
    }
    assert "secret" in lists["submit"] and not lists["other"]
    assert job_id in lists["read"] and "secret" not in lists["read"]
    server.rewrite(CONFIG + auth({"submit": "[submit], categories: [echo]", "admin": "[admin]"}))
    server.admin.Reload(admin.ReloadRequest(), metadata=bearer("admin"))
    error = refusal(
        server.jobs.RetryJob, jobs.RetryJobRequest(id=job_id), metadata=bearer("submit")
    )
    assert error.code() == StatusCode.PERMISSION_DENIED


def test_the_commands(server):
    assert server.cli("submit", "echo", "hi", "--wait").stdout == b"hi"
    lines = b"\xef\xbb\xbfecho a\r\nexit 2\r\n" + b"true\n" * 3
    done = server.cli(
        "submit", "sh.x", "--lines", "--wait", "--idempotency-key", "file", stdin=lines
    )
    assert "line 2: the job failed after 1 attempt" in done.stderr and done.returncode == 1
    assert (
        server.cli("submit", "sh.x", "--lines", "--idempotency-key", "file", stdin=lines).stdout
        == done.stdout
    )
    assert "CR alone" in server.cli("submit", "echo", "--lines", stdin=b"a\rb\r").stderr
    too_long = server.cli("submit", "echo", "--lines", stdin=b"a\n" * 600 + bytes(MAX_PAYLOAD + 1))
    assert "lines stored: line 601: the payload" in too_long.stderr
    first, second, *_ = done.stdout.decode().split()
    assert server.cli("wait", first).stdout == b"a\n"
    assert "attempt 1" in server.cli("job", second).stdout.decode()
    assert server.cli("jobs", "--state", "failed").stdout.decode().count("\n") == 2

    terminal, far_end = pty.openpty()
    subprocess.run(
        [BINARY, "submit", "sleep", "10ms", "--wait", "--addr", server.address],
        stderr=far_end,
        check=True,
    )
    os.close(far_end)
    assert b"] succeeded" in os.read(terminal, 4096)
    os.close(terminal)


def test_a_server_with_no_store_refuses_to_submit(serve):
    server = serve(CONFIG + "store: none", preamble="")
    assert refusal(server.submit, "echo").code() == StatusCode.FAILED_PRECONDITION
    assert server.metrics().pool("wide", "backlog_jobs") == 0
