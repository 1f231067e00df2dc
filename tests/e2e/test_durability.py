"""Stored jobs through crashes, shutdowns, and faults of the disk and the clock."""

import contextlib
import itertools
import os
import random
import shutil
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode
from helpers import FOREVER, failure, reason
from test_backlog import (
    CANCELLED,
    CONFIG,
    FAILED,
    QUEUED,
    RUNNING,
    SUCCEEDED,
    await_metric,
    batch,
    listed,
    pause,
    refusal,
)

from tests.harness.protos import jobs
from tests.harness.server import ANY_PORTS, BINARY, BUILT, sluice, until

ROUNDS = int(os.environ.get("SLUICE_KILL_ROUNDS", "6"))
FAULTY = {**os.environ, "LD_PRELOAD": str(BUILT / "libfaulty_system.so")}
FIXTURES = Path(__file__).with_name("fixtures")


def crash(server):
    server.process.kill()
    server.process.wait()
    server.channel.close()


def submit_until_it_fails(server, chance, numbers, key, acknowledged):
    """Each job notes its key and number. One client to a key, so their order is known."""
    with contextlib.suppress(grpc.RpcError, ValueError):
        while True:
            some = [next(numbers) for _ in range(chance.choice((1, 1, 4)))]
            notes = [f"print({key}, {n}, file=open('ran', 'a'), flush=True)".encode() for n in some]
            ids = batch(server, "w", notes, key=str(key))
            acknowledged.update(zip(ids, some, strict=True))
            acknowledged.update(dict.fromkeys(batch(server, "echo", [b"x"] * 20)))


@pytest.mark.timeout(120 + 5 * ROUNDS)
def test_every_acknowledged_job_finishes_in_key_order_through_random_kills(serve, tmp_path):
    config = CONFIG.replace("size: 1,", "size: 2,")
    chance, numbers, acknowledged = random.Random(6), itertools.count(), {}
    for _ in range(ROUNDS):
        server = serve(config)
        clients = [
            threading.Thread(
                target=submit_until_it_fails,
                args=(server, random.Random(chance.random()), numbers, key, acknowledged),
            )
            for key in range(3)
        ]
        # A job that is in hand at five crashes running is taken for their cause.
        server.wait(server.submit("w"))
        for client in clients:
            client.start()
        time.sleep(chance.uniform(0.01, 0.3))
        crash(server)
        for client in clients:
            client.join()

    server = serve(config)
    for key in range(3):
        server.jobs.WaitJob(jobs.WaitJobRequest(id=server.submit("w", key=str(key))))
    until(lambda: not listed(server, 1000, state=QUEUED) and not listed(server, state=RUNNING), 0.1)
    ended = {job.id: (job.state, job.attempts) for job in listed(server, 1000)}
    assert acknowledged and {ended[each] for each in acknowledged} == {(SUCCEEDED, 1)}
    ran = [tuple(map(int, line.split())) for line in (tmp_path / "ran").read_text().splitlines()]
    assert {n for n in acknowledged.values() if n is not None} <= {n for _, n in ran}
    for key in range(3):
        order = [n for k, n in ran if k == key]
        assert order == sorted(order)
    await_metric(server, "sluice_stored_jobs", len(ended), state="succeeded")


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_an_interrupted_job_runs_again_at_no_cost(serve, tmp_path, stop):
    first = serve(CONFIG + "shutdown_grace: 50ms")
    ids = batch(first, "turn", [b"test -e go || sleep 99; echo $SLUICE_ATTEMPT"] * 2)
    until(lambda: first.job(ids[0]).state == RUNNING)
    getattr(first.process, stop)()
    assert first.process.wait() == (0 if stop == "terminate" else -9)
    (tmp_path / "go").touch()
    second = serve(CONFIG)
    assert [second.wait(each).result for each in ids] == [b"1\n"] * 2
    assert ("recovered jobs" in second.log_file.read_text()) == (stop == "kill")


def test_a_job_that_kills_the_server_is_the_only_dead_letter_within_five_crashes(serve, tmp_path):
    server = serve(CONFIG)
    bystander = b"test $(wc -l < crashes) -ge 3 || sleep 99"
    (tmp_path / "crashes").touch()
    ids = batch(
        server,
        "slow",
        [bystander, b"sleep 0.1; echo >> crashes; kill -9 $PPID; sleep 9", bystander],
    )
    assert server.process.wait() == -9
    for _ in range(4):
        again = subprocess.run([BINARY, "serve", "-c", server.config_file, *ANY_PORTS], timeout=30)
        assert again.returncode == -9
    server = serve(CONFIG)
    assert [server.wait(each).state for each in ids] == [SUCCEEDED, FAILED, SUCCEEDED]
    assert server.job(ids[1]).failures[-1].reason == "SERVER_CRASHED"


def test_the_acknowledgement_waits_for_the_sync_and_a_failed_sync_gives_none(serve, tmp_path):
    server = serve(CONFIG, env=FAULTY)
    server.wait(server.submit("echo"))
    (tmp_path / "hold-sync").touch()
    held = server.jobs.Submit.future(jobs.SubmitRequest(category="echo"))
    until((tmp_path / "sync-is-held").exists)
    for _ in range(200):
        assert server.run("echo", b"on").result == b"on"
    assert not held.done() and len(listed(server)) == 1 and server.metrics()
    (tmp_path / "hold-sync").unlink()
    server.wait(held.result().id)

    (tmp_path / "fail-sync").touch()
    error = refusal(server.submit, "echo", idempotency_key="k")
    assert (error.code(), reason(error)) == (StatusCode.UNKNOWN, "COMMIT_UNKNOWN")
    assert server.run("echo", b"on").result == b"on"
    (tmp_path / "fail-sync").unlink()
    server.wait(server.submit("echo", idempotency_key="k"))
    assert len(listed(server)) == 3


def test_a_full_disk_refuses_new_jobs_and_keeps_results_for_later(serve, tmp_path, full_disk):
    server = serve(CONFIG)
    running = server.submit("w", b"Path('began').touch(); await_file('go'); result = 'kept'")
    until((tmp_path / "began").exists)
    with full_disk(server):
        assert reason(refusal(server.submit, "echo")) == "STORE_UNAVAILABLE"
        (tmp_path / "go").touch()
        server.await_pool("one", completed=1)
        await_metric(server, "sluice_store_up", 0)
        assert server.run("echo", b"on").result == b"on"
    assert server.wait(running).result == b"kept" and server.pool("one").completed == 1
    assert server.wait(server.submit("echo")).state == SUCCEEDED


def test_a_request_too_large_for_the_disk_fails_alone(serve, tmp_path):
    server = serve(CONFIG, env=FAULTY, launcher=["prlimit", "--fsize=2000000"])
    (tmp_path / "hold-sync").touch()
    payloads = [b"", b"", bytes(3_000_000), b""]
    calls = [
        server.jobs.Submit.future(jobs.SubmitRequest(category="echo", payload=each))
        for each in payloads
    ]
    until((tmp_path / "sync-is-held").exists)
    server.run("echo", bytes(3_000_000))
    (tmp_path / "hold-sync").unlink()
    assert reason(failure(calls.pop(2))) == "STORE_UNAVAILABLE"
    assert all(server.wait(call.result().id).state == SUCCEEDED for call in calls)


def test_a_result_too_large_for_the_disk_holds_up_no_other_job(serve):
    server = serve(CONFIG, launcher=["prlimit", "--fsize=2000000"])
    large = server.submit("slow", b"head -c 3000000 /dev/zero")
    server.await_pool("wide", completed=1)
    assert server.wait(server.submit("echo")).state == SUCCEEDED
    assert server.cli("cancel", large).returncode == 0


def test_a_suspect_whose_category_has_gone_holds_up_no_other_job(serve):
    server = serve(CONFIG)
    suspect = server.submit("sleep", FOREVER)
    for config in [CONFIG] * 3 + [CONFIG.replace("  sleep:", "  nap:")]:
        server.await_pool("one", running=1)
        crash(server)
        server = serve(config)
    assert server.wait(server.submit("echo")).state == SUCCEEDED and server.job(suspect).unrouted


def test_a_clock_that_jumps_neither_hurries_nor_stalls_jobs(serve, tmp_path):
    def set_clock(days):
        (tmp_path / "next").write_bytes(bytes(1000 + days))
        (tmp_path / "next").replace(tmp_path / "clock-offset")

    server = serve(CONFIG, env=FAULTY)
    done = server.wait(server.submit("echo")).id
    delayed = server.submit("echo", delay={"seconds": 3600})
    set_clock(400)
    server.wait(server.submit("echo"))
    until(lambda: "clock differs" in server.log_file.read_text())
    assert (server.job(done).state, server.job(delayed).state) == (SUCCEEDED, QUEUED)
    pause(server, "wide")
    due = server.submit("echo")
    crash(server)
    set_clock(-400)
    server = serve(CONFIG, env=FAULTY)
    pause(server, "wide", False)
    assert server.wait(due).state == SUCCEEDED


def test_damage_is_reported_and_run_goes_on(serve, tmp_path):
    with serve(CONFIG) as server:
        pause(server, "wide")
        batch(server, "echo", [bytes(100)] * 2000)
    file = tmp_path / "sluice-data/sluice.db"
    with contextlib.closing(sqlite3.connect(file)) as database:
        (page,) = database.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = 'queue'"
        ).fetchone()
    with file.open("r+b") as damaged:
        damaged.seek((page - 1) * 4096)
        damaged.write(b"\xff" * 4096)
    server = serve(CONFIG)
    assert "malformed" in refusal(server.submit, "ping").details()
    assert server.run("ping", b"on").result == b"on"


def test_the_file_stops_growing(serve, tmp_path):
    server = serve(CONFIG + "retention: 0")
    sizes = []
    for _ in range(4):
        batch(server, "echo", [bytes(1000)] * 3000)
        until(lambda: not server.jobs.ListJobs(jobs.ListJobsRequest(page_size=1)).jobs, 0.05)
        with contextlib.closing(
            sqlite3.connect(f"file:{tmp_path}/sluice-data/sluice.db?mode=ro", uri=True)
        ) as database:
            sizes += database.execute("PRAGMA page_count").fetchone()
    assert sizes[-1] < 1.2 * sizes[0]


def test_a_backup_of_a_running_server_restores(serve, tmp_path):
    server = serve(CONFIG + "shutdown_grace: 0")
    done = server.wait(server.submit("echo", b"kept")).id
    running = server.submit("sleep", FOREVER)
    copy = tmp_path / "restored/sluice.db"
    copy.parent.mkdir()
    assert sluice("backup", copy, "-c", server.config_file).returncode == 0
    assert "exists" in sluice("backup", copy, "-c", server.config_file).stderr
    assert copy.stat().st_mode & 0o077 == 0
    restored = serve(CONFIG + "shutdown_grace: 0\ndata_dir: restored")
    assert restored.job(done).result == b"kept"
    until(lambda: restored.job(running).state == RUNNING)


@pytest.mark.parametrize(
    "fixture", sorted(FIXTURES.glob("format-*.db")), ids=lambda path: path.stem
)
def test_a_database_of_each_released_format_opens_whole(serve, tmp_path, fixture):
    """fixtures/README.md says what each holds."""
    (tmp_path / "sluice-data").mkdir()
    shutil.copy(fixture, tmp_path / "sluice-data/sluice.db")
    server = serve(CONFIG + "retention: 3650d")
    stored = {job.key: job.id for job in listed(server)[::-1]}
    assert server.pool("wide").core == 3 and "size: 4 -> 3" in server.cli("history").stdout.decode()
    done, dead = server.job(stored["done"]), server.job(stored["dead"])
    assert (done.result, dict(done.headers)) == (b"\0kept", {"a": "b"})
    assert (
        server.submit("echo", b"\0kept", headers={"a": "b"}, key="done", idempotency_key="once")
        == done.id
    )
    assert (dead.state, [each.detail for each in dead.failures]) == (FAILED, ["no"] * 3)
    assert server.job(stored["cancelled"]).state == CANCELLED
    assert server.job(stored["delayed"]).state == QUEUED
    assert server.wait(stored["interrupted"]).state == SUCCEEDED
    assert (tmp_path / "order").read_text() == "12"
