"""Long-lived workers, and batches."""

import json
import os
import random
import sys
from pathlib import Path

import pytest
from grpc import StatusCode
from helpers import Stream, alive, children, details, failure, in_order, job, reason, run_together

from tests.harness.protos import ROOT, admin
from tests.harness.server import Server, http_get, until

PUPPET = Path(__file__).with_name("puppet.py")


def config(settings="", pool="size: 1", at_start=""):
    return f"""
pools:
  p: {{type: fixed, {pool}}}
  q: {{type: fixed}}
categories:
  w: {{pool: p, worker: [{sys.executable}, {PUPPET}],
      env: {{AT_START: {json.dumps(at_start)}}}, {settings}}}
"""


def pid(server, order=b""):
    return int(server.run("w", order).result)


def workers(server):
    return {pid for pid, name in children(server.process.pid).items() if name.startswith("python")}


@pytest.fixture
def examples(serve):
    flags = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data-dir", "data")
    return serve(None, flags=(*flags, "-c", str(ROOT / "examples/workers/sluice.yaml")))


@pytest.mark.parametrize("language", ["python", "node"])
def test_the_echo_examples_pass_any_bytes(examples, language):
    chance = random.Random(5)
    sizes = [0, 1, 16383, 16384, 65523, 65524, 4_000_000] + [
        chance.choice((9, 900, 90000)) for _ in range(300)
    ]
    payloads = [chance.randbytes(size) for size in sizes]
    stream = Stream(examples.jobs)
    for start in range(0, len(payloads), 100):
        stream.send(
            [job(i, language, payloads[i]) for i in range(start, min(start + 100, len(payloads)))]
        )
    assert [result.result for result in in_order(stream.finish())] == payloads


def test_the_factor_example(examples):
    reply = examples.run("factor", b"99999999999962\n", headers={"separator": "*"})
    assert (reply.result, reply.headers["count"]) == (b"2*49999999999981", "2")
    assert details(failure(examples.start("factor", b"ten")))["ErrorInfo"].metadata["final"]
    until(lambda: "primes are ready" in examples.log_file.read_text())


def test_a_worker_gets_the_jobs_facts_and_stays(serve):
    server = serve(config())
    first = pid(server)
    reply = server.run("w", b"result = headers.decode()", headers={"a": "b=\nc"})
    assert reply.result.decode().split("\0") == [
        f":id={reply.id}",
        ":category=w",
        ":attempt=1",
        "a=b=\nc",
        "",
    ]
    assert pid(server) == first


@pytest.mark.parametrize(
    ("order", "words", "final"),
    [
        ("write(frame(b'F', job, b'try later'))", "a failure: try later", False),
        ("write(frame(b'X', job, b'never \\xff'))", "a failure: never", True),
        ("write(frame(b'R', job, bytes(5000)))", "over the limit of 4096", True),
        ("write(frame(b'R', job, headers=b'a=1'))", "must end with a NUL", True),
        ("write(frame(b'R', job, headers=b'a b=1\\0'))", "the header name 'a b'", True),
    ],
)
def test_a_failure_keeps_the_worker(serve, order, words, final):
    server = serve(config("max_payload: 4096"))
    first = pid(server)
    error = failure(server.start("w", f"result = None; {order}".encode()))
    assert words in error.details() and ("final" in details(error)["ErrorInfo"].metadata) == final
    assert pid(server) == first


@pytest.mark.parametrize(
    ("order", "words"),
    [
        ("1 / 0", "exited with status 1: Traceback"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("subprocess.Popen(['sleep', '99'], pass_fds=[3]); os._exit(4)", "exited with status 4"),
        (
            "__import__('socket').socket(fileno=3).shutdown(1); time.sleep(99)",
            "closed descriptor 3",
        ),
        ("write(b'hello'); time.sleep(99)", "not a frame"),
        (
            "write(PREFIX.pack(b'R', job, 0, 2**32 - 1)); time.sleep(99)",
            "a frame of 4294967295 bytes",
        ),
        ("write(frame(b'R', job + 9)); time.sleep(99)", "which no job has had"),
        ("write(frame(b'R', job, b'abc')[:-1]); os._exit(0)", "in the middle of a frame"),
    ],
)
def test_a_broken_worker_fails_only_the_jobs_that_it_had_not_answered(serve, order, words):
    server = serve(config("batch_size: 3"))
    good, bad, behind, later = in_order(
        run_together(server, "p", "w", [b"", order.encode(), b"time.sleep(99)", b""]).finish()
    )
    assert words in bad.message and behind.message == bad.message
    assert good.code == later.code == 0 and not alive(int(good.result))


def test_a_second_answer_and_floods_of_output_change_nothing(serve):
    server = serve(config())
    assert (
        server.run("w", b"write(frame(b'P', job, b'half') + frame(b'R', job, b'first'))").result
        == b"first"
    )
    first = pid(server, b"print('x' * 9_000_000); print('\\x1b\\n' * 3_000_000, file=sys.stderr)")
    assert pid(server) == first
    until(lambda: "a worker reported progress" in server.log_file.read_text())
    assert server.log_file.stat().st_size < 1_000_000


def test_an_error_does_not_show_what_was_printed_for_an_earlier_job(serve):
    server = serve(config())
    pid(server, b"print('private'); print('private', file=sys.stderr)")
    assert "private" not in failure(server.start("w", b"sys.exit(1)")).details()


def test_a_hand_off_goes_to_another_worker_only_if_none_of_it_was_read(serve, tmp_path):
    server = serve(config("batch_size: 3"))
    answer = b"write(frame(b'R', job, b'1')); "
    pid(server, answer + b"await_file('go'); os._exit(0)")
    stream = run_together(server, "p", "w", [b""] * 3)
    (tmp_path / "go").touch()
    assert [result.code for result in stream.finish()] == [0] * 3
    pid(server, answer + b"read(20); os._exit(9)")
    assert "status 9" in failure(server.start("w", b"#" * 100_000)).details()


def test_a_cancel_reaches_the_worker_and_discards_one_result(serve):
    server = serve(config("batch_size: 2"))
    order = b"write(frame(b'P', job, b'0.5')); assert receive()[:2] == (b'C', job)"
    stream = run_together(server, "p", "w", [order, b""])
    listing = admin.ListTasksRequest()
    halfway = until(
        lambda: [task for task in server.admin.ListTasks(listing).tasks if task.progress == 0.5]
    )
    server.cli("cancel", halfway[0].id)
    cancelled, other = in_order(stream.finish())
    assert (cancelled.reason, cancelled.result) == ("CANCELLED", b"")
    assert pid(server) == int(other.result)


def test_a_deadline_keeps_the_worker_and_its_slot_until_it_answers(serve, tmp_path):
    server = serve(config())
    first = pid(server)
    assert (
        failure(server.start("w", b"await_file('go')", 0.3)).code() == StatusCode.DEADLINE_EXCEEDED
    )
    assert server.pool("p").running == 1
    (tmp_path / "go").touch()
    assert pid(server) == first


@pytest.mark.parametrize(
    "order",
    [
        b"write(frame(b'R', job, b'abc')[:-1]); time.sleep(99)",
        b"while True: write(frame(b'P', job, b'0'))",
    ],
)
def test_the_timeout_kills_a_worker(serve, order):
    server = serve(config("timeout: 1s, min_workers: 1"))
    until(lambda: http_get(server.http, "/readyz")[0] == 200)
    first = pid(server)
    assert reason(failure(server.start("w", order))) == "JOB_TIMEOUT"
    assert not alive(first)


def test_results_leave_ahead_of_their_batch(serve, tmp_path):
    server = serve(config("batch_size: 8"))
    stream = run_together(server, "p", "w", [b"result = len(batch)", b"await_file('go')", b""])
    assert stream.take(1)[0].result == b"3"
    assert server.metrics().pool("p", "running_jobs") == 2
    (tmp_path / "go").touch()
    assert len(stream.finish()) == 2


def test_a_worker_that_exits_while_idle_costs_no_job(serve):
    server = serve(config())
    for _ in range(15):
        os.kill(pid(server), 9)
        until(lambda: not any(map(alive, workers(server))), interval=0)
    leaving = b"write(frame(b'R', job, b'1')); os._exit(0)"
    assert [
        result.result for result in run_together(server, "p", "w", [leaving] * 10).finish()
    ] == [b"1"] * 10


@pytest.mark.parametrize(
    ("at_start", "words"),
    [
        ("sys.exit('no model here')", "exited with status 1: no model here"),
        ("time.sleep(99)", "start_timeout of 1s"),
        ("write(frame(b'H', 7)); time.sleep(99)", "speaks version 7"),
    ],
)
def test_callers_learn_why_a_worker_cannot_start(serve, tmp_path, at_start, words):
    server = serve(
        config("start_timeout: 1s", at_start=f"if not Path('mended').exists(): {at_start}")
    )
    assert words in failure(server.start("w")).details()
    (tmp_path / "mended").touch()
    until(lambda: server.start("w").exception() is None, 0.05)


def test_a_worker_that_cannot_start_is_not_started_for_each_job(serve, tmp_path):
    server = serve(config(at_start="print(file=open('starts', 'a'), flush=True); sys.exit(1)"))
    assert "every job failed" in server.cli("bench", "w", "-n", 500, "-c", 1).stderr
    assert len((tmp_path / "starts").read_text()) < 12


def test_min_workers_start_before_the_server_is_ready_and_stay(serve, tmp_path):
    server = serve(config("min_workers: 2, idle_timeout: 1ms", "size: 3", "await_file('loaded')"))
    assert http_get(server.http, "/readyz")[0] == 503 and server.cli("health").returncode == 1
    (tmp_path / "loaded").touch()
    until(lambda: server.cli("health").returncode == 0)
    killed, kept = workers(server)
    os.kill(killed, 9)
    until(lambda: len(workers(server) - {killed, kept}) == 1)
    assert kept in workers(server)


def test_workers_follow_the_pool_and_retire_when_idle(serve, tmp_path):
    server = serve(config("idle_timeout: 2s", "size: 1"))
    calls = [server.start("w", b"await_file('go')") for _ in range(4)]
    server.resize("p", 3)
    until(lambda: len(workers(server)) == 3)
    server.resize("p", 1)
    (tmp_path / "go").touch()
    assert all(call.result() for call in calls)
    until(lambda: len(workers(server)) == 1)
    until(lambda: not workers(server))


def test_workers_are_recycled(serve):
    with serve(config("max_jobs: 2")) as server:
        a, b, c = (pid(server) for _ in range(3))
        assert a == b != c
    with serve(config("max_memory: 60MiB")) as server:
        assert pid(server) == pid(server, b"sys.kept = b'x' * 80_000_000") != pid(server)
    with serve(config("max_age: 200ms, min_workers: 1")) as server:
        first = pid(server)
        until(lambda: workers(server) - {first})


def test_a_move_keeps_the_workers_and_a_change_replaces_them(serve):
    server = serve(config())
    first = pid(server)
    server.cli("update", "--move", "w=q")
    assert pid(server) == first
    server.cli("update", "q", "nice=5")
    until(lambda: not alive(first))
    assert int(server.run("w", b"result = os.nice(0)").result) == min(19, os.nice(0) + 5)
    second = pid(server)
    server.config_file.write_text(config("max_jobs: 9"))
    server.cli("reload")
    assert pid(server) != second
    until(lambda: not alive(second))


def test_a_workers_cpu_time_is_counted(serve):
    server = serve(config())
    pid(server, b"while time.process_time() < 0.3: pass")
    assert server.metrics().pool("p", "cpu_seconds_total") >= 0.3


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_no_worker_outlives_the_server(tmp_path, stop):
    with Server(tmp_path, config() + "shutdown_grace: 100ms") as server:
        first = pid(server)
        stuck = server.start("w", b"time.sleep(99)")
        server.await_pool("p", running=1)
        getattr(server.process, stop)()
        assert failure(stuck).code() == (
            StatusCode.ABORTED if stop == "terminate" else StatusCode.UNAVAILABLE
        )
        assert server.process.wait() == (0 if stop == "terminate" else -9)
    until(lambda: not alive(first))
