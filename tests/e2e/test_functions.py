"""C++ functions in a program that links sluice::server."""

import subprocess

import pytest
from grpc import StatusCode
from helpers import failure, in_order, run_together

from tests.harness.protos import admin
from tests.harness.server import BUILT, until

PROGRAM = BUILT / "odd_functions"
CONFIG = """
pools: {p: {type: fixed, size: 1}}
categories:
  one: {pool: p, function: one}
  nested: {pool: p, function: nested}
  many: {pool: p, function: many, batch_size: 4}
"""


@pytest.fixture
def server(serve):
    return serve(CONFIG, binary=PROGRAM)


@pytest.mark.parametrize(
    ("payload", "words"),
    [
        (b"throw", "threw: out of cheese"),
        (b"forget", "without calling"),
        (b"bad header", "not UTF-8"),
    ],
)
def test_a_faulty_function_fails_only_its_job(server, payload, words):
    assert words in failure(server.start("one", payload)).details()
    assert server.run("one").result == b"1"


def test_a_throw_spares_the_jobs_of_its_batch_that_were_complete(server):
    payloads = [b"", b"forget", b"", b"", b"", b"throw", b""]
    results = in_order(run_together(server, "p", "many", payloads).finish())
    assert [result.result for result in results] == [b"4", b"", b"4", b"4", b"3", b"", b""]
    assert "without calling" in results[1].message and "out of cheese" in results[6].message


def test_a_function_reports_progress_and_sees_its_cancel(server):
    call = server.start("one", b"wait")
    until(lambda: "running 25%" in server.cli("tasks").stdout.decode())
    server.cli("cancel", server.admin.ListTasks(admin.ListTasksRequest()).tasks[0].id)
    assert failure(call).code() == StatusCode.CANCELLED


def test_headers_follow_nested_tasks_and_come_back(server):
    reply = server.run("nested", headers={"who": "me"})
    assert (reply.result, dict(reply.headers)) == (b"me", {"from": "inside"})


def test_check_knows_the_functions(tmp_path):
    (tmp_path / "s.yaml").write_text(
        CONFIG.replace("on: one", "on: one, batch_size: 2").replace("on: many", "on: mani")
    )
    done = subprocess.run([PROGRAM, "check", tmp_path / "s.yaml"], capture_output=True, text=True)
    assert "one job at a time" in done.stderr and "did you mean 'many'" in done.stderr
