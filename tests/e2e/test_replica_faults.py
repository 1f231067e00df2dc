"""Three replicas under load, through faults of their own and of their database."""

import os
import signal
import time

import pytest
from group import CONFIG, Group, Load, Wire, patiently, replicas
from grpc import StatusCode
from helpers import alive, read_pids, reason
from test_backlog import RUNNING, SUCCEEDED, await_metric, batch, listed, pause, refusal
from test_replicas import NO_WORK, history

from tests.harness.certificates import Authority
from tests.harness.postgres import PASSWORD, Postgres
from tests.harness.protos import jobs
from tests.harness.server import ANY_PORTS, sluice, until


@pytest.fixture
def postgres():
    with Postgres(fsync="off") as postgres:
        yield postgres


@pytest.fixture
def group(tmp_path, postgres):
    with Group(tmp_path, postgres.url(postgres.new_database()), lease="4s") as group:
        yield group


@pytest.fixture
def wire(postgres):
    with Wire(postgres.port) as wire:
        yield wire


@pytest.fixture
def servers(group):
    return [group.start() for _ in range(3)]


def test_a_killed_replicas_jobs_move(servers, tmp_path):
    with Load(servers, tmp_path) as load:
        victim = servers.pop()
        victim.process.kill()
        victim.process.wait()
        until(lambda: victim.name not in replicas(servers[0]), 0.1)
    load.check(servers[0])


def test_a_frozen_replica_under_load_changes_nothing_when_it_wakes(servers, tmp_path):
    with Load(servers, tmp_path) as load:
        frozen = servers.pop()
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            until(lambda: frozen.name not in replicas(servers[0]), 0.1)
            load.await_progress()
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        servers.append(frozen)
        until(lambda: frozen.name in replicas(servers[0]), 0.1)
    load.check(frozen, in_order=False)


def test_a_replica_that_lost_its_lease_stops_its_job_and_cannot_store_a_result(group, tmp_path):
    frozen = group.start()
    endless = frozen.submit("sh", b"test -e ../pid && exit; echo $$ > ../pid; exec sleep 99")
    ends = frozen.submit("w", b"await_file('../go'); result = os.path.basename(os.getcwd())")
    (pid,) = read_pids(tmp_path / "pid")
    until(lambda: frozen.job(ends).state == RUNNING)
    frozen.process.send_signal(signal.SIGSTOP)
    try:
        heir = group.start()
        (tmp_path / "go").touch()
        final = [heir.wait(each) for each in (endless, ends)]
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    assert [(job.state, job.result) for job in final] == [(SUCCEEDED, b""), (SUCCEEDED, b"r1")]
    until(lambda: not alive(pid))
    frozen.await_pool("wide", completed=1)
    frozen.wait(frozen.submit("echo"))
    assert [frozen.job(job.id).result for job in final] == [b"", b"r1"]


def test_a_rolling_restart_runs_no_job_twice(group, servers, tmp_path):
    with Load(servers, tmp_path) as load:
        for i, old in enumerate(servers[:]):
            old.process.terminate()
            old.await_clean_exit()
            servers[i] = group.start()
            load.await_progress()
    ran = load.check(servers[0])
    assert len(ran) == len(set(ran))


def test_three_quick_restarts_of_the_database(postgres, servers, tmp_path):
    with Load(servers, tmp_path) as load:
        for how in (signal.SIGINT, signal.SIGQUIT, signal.SIGINT):
            postgres.stop(how)
            postgres.start()
    ran = load.check(servers[0])
    assert len(ran) == len(set(ran))


def test_connections_that_go_silent(postgres, wire, group, tmp_path):
    servers = [group.start(url=postgres.url("d0", wire.port)) for _ in range(3)]
    with Load(servers, tmp_path) as load:
        wire.go_silent()
        load.await_progress()
    load.check(servers[0])


def test_lost_replies_to_commits_under_load(postgres, wire, group, tmp_path):
    servers = [group.start(url=postgres.url("d0", wire.port)) for _ in range(3)]
    with Load(servers, tmp_path) as load:
        for lost in range(6):
            wire.lose_reply_to_commit_of(b"os.urandom")
            until(lambda lost=lost: wire.lost_replies > lost)
    ran = load.check(servers[0])
    assert len(ran) == len(set(ran))


def test_a_submit_whose_commit_has_no_reply_says_so_and_its_job_runs(postgres, wire, group):
    server = group.start(url=postgres.url("d0", wire.port))
    server.wait(server.submit("echo"))
    wire.lose_reply_to_commit_of(b"doomed")
    assert (
        reason(refusal(server.submit, "echo", b"doomed", idempotency_key="k")) == "COMMIT_UNKNOWN"
    )
    job = server.wait(patiently(lambda: server.submit("echo", b"doomed", idempotency_key="k")))
    assert (job.result, job.attempts, len(listed(server))) == (b"doomed", 1, 2)


def test_the_promotion_of_a_synchronous_standby(postgres, group, tmp_path):
    with (
        Postgres(postgres, fsync="off") as standby,
        Group(tmp_path, postgres.url("d0", standby.port, postgres.port), lease="4s") as group,
    ):
        postgres.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        postgres.sql("SELECT pg_reload_conf()")
        until(lambda: postgres.sql("SELECT sync_state FROM pg_stat_replication") == "sync", 0.05)
        servers = [group.start() for _ in range(3)]
        reader = group.start(url=standby.url("d0"))
        assert "read-only" in refusal(reader.submit, "echo").details()
        with Load(servers, tmp_path) as load:
            postgres.stop(signal.SIGQUIT)
            standby.sql("SELECT pg_promote()")
        load.check(reader)
        assert PASSWORD not in reader.log_file.read_text()


def test_an_outage_longer_than_the_lease(postgres, group, tmp_path):
    first, idle = group.start(), group.start(NO_WORK)
    quick = first.submit("w", b"await_file('../away'); result = 'kept'")
    slow = first.submit("sh", b"echo >> ../starts; until [ -e ../back ]; do sleep 0.05; done")
    waiting = idle.jobs.WatchJob(jobs.WatchJobRequest(id=quick))
    assert next(news for news in waiting if news.job.state == RUNNING)
    until(lambda: first.job(slow).state == RUNNING)
    second = group.start()
    postgres.stop()
    over = time.monotonic() + 5
    (tmp_path / "away").touch()

    late = group.start()
    for server in (first, late):
        assert server.run("echo", b"live").result == b"live"
        error = refusal(server.submit, "echo")
        assert (error.code(), reason(error)) == (StatusCode.UNAVAILABLE, "STORE_UNAVAILABLE")
        await_metric(server, "sluice_store_up", 0)
    assert "this replica alone" in first.cli("resize", "wide", 5).stderr
    assert not late.resize("one", 3).receipt.saved
    assert (first.pool("wide").core, second.pool("wide").core) == (5, 2)
    time.sleep(max(0, over - time.monotonic()))
    postgres.start()

    assert [news.job.result for news in waiting] == [b"kept"]
    for server in (first, second, late):
        server.await_pool("wide", core=5)
        server.await_pool("one", core=3)
        assert server.wait(patiently(server.submit, "echo")).state == SUCCEEDED
        await_metric(server, "sluice_config_saved", 1)
    until(lambda: len(history(first)) == 2 and history(first) == history(late))
    (tmp_path / "back").touch()
    assert second.wait(slow).state == SUCCEEDED and (tmp_path / "starts").read_text() == "\n"
    assert not any(
        "lease has ended" in each.log_file.read_text() for each in (first, second, idle, late)
    )


def test_a_silent_database_delays_no_exit(postgres, wire, group):
    group.lease = "1h"
    server = group.start(CONFIG + "shutdown_grace: 100ms", url=postgres.url("d0", wire.port))
    server.wait(server.submit("echo"))
    wire.go_silent()
    server.process.terminate()
    server.await_clean_exit()


def test_a_refusal_stops_the_start_and_shows_no_password(postgres, group, tmp_path):
    def complaint(url):
        (tmp_path / "file").write_text(f"store: '{url}'")
        done = sluice("serve", "-c", tmp_path / "file", *ANY_PORTS)
        assert done.returncode == 1 and "hunter" not in done.stderr
        return done.stderr

    assert "password authentication failed" in complaint(group.url.replace("r2", "r3"))
    assert 'database "d9" does not exist' in complaint(postgres.url("d9"))
    for password in ("x@hunter", "x/hunter", "%hunter", "5/hunter"):
        assert "%40" in complaint(group.url.replace(PASSWORD, password))
    assert "expected a URL" in complaint(group.url.replace("postgresql", "postgress"))
    assert "search_path" in complaint(group.url + "?options=-csearch_path%3Dnope")
    assert "permission denied" in complaint(postgres.url("postgres"))
    assert "verify_full" in complaint(group.url + "?sslmode=verify_full")
    assert "sslmod" in complaint("postgresql://sluice@127.0.0.1:1/d?sslmod=disable")
    group.start()
    postgres.sql("UPDATE sluice_format SET version = 99", "d0")
    assert "format 99, from a newer sluice" in complaint(group.url)


def test_libpqs_environment_and_tls_settings_apply(postgres, group):
    Authority(postgres.directory).issue("database")
    for name in ("database.pem", "database.key"):
        os.chown(postgres.directory / name, postgres.directory.stat().st_uid, -1)
        (postgres.directory / name).chmod(0o600)
    postgres.settings |= {
        "ssl": "on",
        "ssl_cert_file": "../database.pem",
        "ssl_key_file": "../database.key",
    }
    postgres.stop()
    postgres.start()
    environment = {
        "PGHOST": "127.0.0.1",
        "PGPORT": str(postgres.port),
        "PGUSER": "sluice",
        "PGPASSWORD": PASSWORD,
        "PGSSLMODE": "verify-ca",
        "PGSSLROOTCERT": str(postgres.directory / "ca.pem"),
    }
    server = group.start(url="postgresql:///d0", env=os.environ | environment)
    large = os.urandom(3_000_000)
    assert server.wait(server.submit("echo", large)).result == large
    assert server.wait(server.submit("sh", b"echo $PGPASSWORD")).result == b"\n"
    sessions = "pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'sluice'"
    assert postgres.sql(f"SELECT DISTINCT ssl FROM {sessions}") == "t"


def test_a_replica_that_starts_in_an_outage_runs_no_job_of_a_paused_pool(postgres, group):
    first = group.start()
    pause(first, "wide")
    batch(first, "echo", [b""] * 100)
    postgres.stop()
    late = [group.start() for _ in range(4)]
    postgres.start()
    until(lambda: len(patiently(replicas, first)) == 5, 0.05)
    for server in late:
        server.wait(patiently(server.submit, "sleep", b"0"))
        assert server.pool("wide").submitted == 0


@pytest.mark.once
def test_a_job_that_kills_replicas_dies_though_one_lacks_its_category(group, tmp_path):
    group.lease = "2s"
    bystander = group.start(CONFIG.replace("  sh:", "  other:"))
    for crash in range(5):
        victim = group.start()
        if crash == 0:
            job_id = patiently(victim.submit, "sh", b"echo $$ > ../pid; exec sleep 99")
        read_pids(tmp_path / "pid")
        victim.process.kill()
        victim.process.wait()
        (tmp_path / "pid").unlink()
    assert "died 5 times" in bystander.wait(job_id).error
