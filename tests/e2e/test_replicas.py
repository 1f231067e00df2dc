"""Several replicas on one PostgreSQL database, while nothing fails."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from group import CONFIG, Group, Load, replicas
from helpers import FOREVER, alive, read_pids
from test_backlog import CANCELLED, QUEUED, RUNNING, SUCCEEDED, await_metric, batch, listed, pause

from tests.harness.protos import admin, jobs
from tests.harness.server import PATIENCE, until

NO_WORK = CONFIG.replace("size: 1}", "size: 1, paused: true}").replace("64}", "64, paused: true}")


@pytest.fixture
def group(tmp_path, postgres):
    with Group(tmp_path, postgres.url(postgres.new_database())) as group:
        yield group


def start(group, count, config=CONFIG):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(group.start, [config] * count))


def history(server):
    return server.admin.ListChanges(admin.ListChangesRequest(page_size=100)).changes


def test_replicas_that_start_together_share_the_work_in_key_order(group, tmp_path):
    servers = start(group, 3)
    with Load(servers, tmp_path) as load:
        until(lambda: len(load.acknowledged) > 1000)
    ran = load.check(servers[0])
    assert len(ran) == len(set(ran))
    assert all(server.pool("wide").completed > 0 for server in servers)
    assert not [line for each in servers for line in each.log() if line["level"] != "info"]


def test_any_replica_reports_watches_and_cancels_any_job(group, tmp_path):
    idle, worker = group.start(NO_WORK), group.start()
    script = b"write(frame(b'P', job, b'0.5')); await_file('../go'); result = 'done'"
    job_id = idle.submit("w", script)
    watch = idle.jobs.WatchJob(jobs.WatchJobRequest(id=job_id), timeout=PATIENCE)
    assert next(news.job for news in watch if news.job.progress == 0.5).state == RUNNING
    assert [job.id for job in listed(idle, state=RUNNING)] == [job_id] and not listed(
        idle, state=QUEUED
    )
    await_metric(idle, "sluice_stored_jobs", 1, state="running")
    (tmp_path / "go").touch()
    assert [news.job.result for news in watch] == [b"done"]

    job_id = idle.submit("sh", b"echo $$ > ../pid; exec sleep 99")
    (pid,) = read_pids(tmp_path / "pid")
    assert idle.cli("cancel", job_id).returncode == 0
    assert worker.wait(job_id).state == CANCELLED
    until(lambda: not alive(pid))


def test_an_idempotency_key_holds_across_replicas(group):
    servers = start(group, 3)
    for number in range(20):
        request = jobs.SubmitRequest(category="echo", idempotency_key=str(number))
        racing = [server.jobs.Submit.future(request) for server in servers]
        assert len({each.result().id for each in racing}) == 1
    assert len(listed(servers[0])) == 20


def test_a_replica_takes_only_its_categories_and_what_it_can_soon_run(group):
    other = group.start(CONFIG.replace("  sleep:", "  nap:"))
    first = group.start()
    batch(first, "sleep", [FOREVER] * 5, priority="PRIORITY_LOW")
    first.await_pool("one", running=1)
    urgent = first.submit("sleep", FOREVER, priority="PRIORITY_HIGH")
    second = group.start()
    until(lambda: first.job(urgent).state == RUNNING)
    for server in (first, second):
        await_metric(server, "sluice_pool_backlog_jobs", 4, pool="one")
    assert [each.pool("one").submitted for each in (first, second, other)] == [1, 1, 0]
    first.cli("cancel", "--all")
    first.cli("cancel", "--all", "--state", "running")


def test_a_job_longer_than_its_lease_starts_once(group, tmp_path):
    group.lease = "3s"
    servers = start(group, 2)
    job = servers[0].wait(servers[0].submit("sh", b"echo >> ../starts; sleep 7"))
    assert job.state == SUCCEEDED and (tmp_path / "starts").read_text() == "\n"


def test_a_schedule_fires_once_a_tick_and_never_overlaps(group, tmp_path):
    schedules = """schedules:
  tick: {category: echo, every: 100ms}
  slow: {category: sh, every: 20ms, payload: 'printf a >> ../runs; sleep .1; printf z >> ../runs'}
  once: {category: echo, initial_delay: 0s}
"""
    began = time.monotonic()
    servers = [group.start(CONFIG + schedules) for _ in range(3)]

    def runs(name):
        return sum(
            each.metrics().total("sluice_schedule_runs_total", schedule=name) for each in servers
        )

    until(lambda: runs("tick") >= 20 and runs("slow") >= 3, 0.1)
    assert runs("tick") <= (time.monotonic() - began) / 0.1 and runs("once") == 1
    assert (tmp_path / "runs").read_text().replace("az", "") in ("", "a")
    for server in servers[:2]:
        server.process.terminate()
        server.await_clean_exit()
    del servers[:2]
    before = runs("tick")
    until(lambda: runs("tick") >= before + 3, 0.1)


def test_a_change_reaches_every_replica_and_those_that_join(group):
    first, second = start(group, 2)
    assert first.resize("wide", 9).receipt.saved
    second.await_pool("wide", core=9)
    assert (
        second.cli("update", "extra", "type=fixed", "size=3", "--move", "echo=extra").returncode
        == 0
    )
    third = group.start()
    assert (third.pool("wide").core, third.pool("extra").core) == (9, 3)
    until(lambda: history(first) == history(second) == history(third))
    assert [change.action for change in history(third)] == ["update", "resize"]

    assert sorted(replicas(third)) == ["r0", "r1", "r2"] and replicas(third)[0] == "r2"
    assert third.cli("replicas").stdout.decode().count("serving") == 3

    def totals():
        return [
            line.split() for line in third.cli("pools", "w*", "--all").stdout.decode().splitlines()
        ]

    until(lambda: totals()[-1][:4] == ["wide", "(total)", "27", "192"], 0.1)
    assert len(totals()) == 5
    assert len(json.loads(third.cli("pools", "--all", "--json").stdout)["replicas"]) == 3

    assert third.cli("reset").returncode == 0
    first.await_pool("wide", core=2)
    third.process.terminate()
    third.await_clean_exit()
    assert "r2" not in replicas(first)


def test_of_two_changes_to_one_version_only_one_is_made(group):
    servers = start(group, 3)

    def update(server, core, **fields):
        updates = [{"name": "wide", "settings": {"core": core}}]
        return server.admin.UpdatePools.future(admin.UpdatePoolsRequest(updates=updates, **fields))

    for version in range(5):
        racing = [
            update(each, 3 + 3 * version + i, expected_version=version)
            for i, each in enumerate(servers)
        ]
        assert sorted(each.code().name for each in racing) == ["FAILED_PRECONDITION"] * 2 + ["OK"]
    racing = [update(each, 30 + i) for i, each in enumerate(servers)]
    assert {each.code() for each in racing} == {grpc.StatusCode.OK}
    assert sorted(each.result().version for each in racing) == [6, 7, 8]
    until(lambda: len({each.pool("wide").core for each in servers}) == 1)


def test_a_timed_revert_happens_once_and_any_replica_can_confirm(group):
    first, second = start(group, 2)
    assert first.cli("update", "one", "size=5", "--revert-after", "1h").returncode == 0
    assert second.cli("confirm").returncode == 0
    assert first.cli("update", "wide", "core=7", "--revert-after", "500ms").returncode == 0
    until(lambda: history(first)[0].action == history(second)[0].action == "revert 3")
    for server in (first, second):
        server.await_pool("wide", core=2)
        assert (server.pool("one").core, len(history(server))) == (5, 4)


def test_two_versions_of_the_file_keep_each_others_changes(group):
    group.lease = "1s"
    newer = CONFIG.replace("core: 2", "core: 4").replace(
        "pools:", "pools:\n  added: {type: fixed, size: 1}"
    )
    old = group.start()
    old.resize("wide", 20)
    pause(old, "one")
    new = group.start(newer)
    assert (new.pool("wide").core, new.pool("one").paused) == (4, True)
    new.resize("added", 6)
    old.resize("one", 3)
    new.await_pool("one", core=3)
    late_old, late_new = group.start(), group.start(newer)
    assert (late_old.pool("wide").core, late_new.pool("added").core) == (20, 6)
    until(lambda: len(replicas(new)) == 4)
    new.resize("wide", 11)
    old.await_pool("wide", core=11)
    old.resize("wide", 2)
    new.await_pool("wide", core=2)

    for server in (old, late_old):
        server.process.terminate()
        server.await_clean_exit()
    until(lambda: history(new)[0].action == "forget other files", 0.2)
    assert [late_new.pool(name).core for name in ("added", "one", "wide")] == [6, 3, 2]


def test_a_cancelled_job_keeps_its_key_until_it_has_stopped(group, tmp_path):
    group.lease = "3s"
    script = b"trap '' TERM; printf 1 >> ../order; echo $$ > ../pid;"
    script += b"while sleep .02; do printf 1 >> ../order; done"
    other = group.start()
    for dies in (False, True):
        other.submit("sleep", FOREVER)
        other.await_pool("one", running=1)
        holder = group.start()
        first = holder.submit("sh", script, key="k")
        second = holder.submit("sh", b"printf 2 >> ../order; sleep .2", key="k")
        read_pids(tmp_path / "pid")
        if dies:
            holder.process.kill()
            holder.process.wait()
        other.cli("cancel", first)
        other.cli("cancel", "--all", "--state", "running", "--category", "sleep")
        assert other.wait(second).state == SUCCEEDED
        assert (tmp_path / "order").read_text().endswith("12")
        (tmp_path / "pid").unlink()
        holder.process.terminate()
        holder.process.wait()


def test_a_rollout_with_a_stricter_limit_or_the_value_that_is_asked_for(group):
    old = group.start()
    old.resize("wide", 50)
    strict = group.start(CONFIG + "max_threads: 10")
    until(lambda: len(replicas(old)) == 2)
    assert (
        len({each.file for each in old.admin.ListReplicas(admin.ListReplicasRequest()).replicas})
        == 2
    )
    assert strict.resize("wide", 2).concurrency_before == 2
    old.await_pool("wide", core=2)

    old.resize("one", 6)
    strict.await_pool("one", core=6)
    strict.rewrite(CONFIG)
    assert b"size" not in strict.cli("reload").stdout and strict.pool("one").core == 6


def test_a_schedule_with_no_period_outlasts_a_rolling_restart(group):
    config = f"""{CONFIG}schedules:
  once: {{category: echo, initial_delay: 0s}}
  tick: {{category: echo, every: 50ms}}
"""

    def runs(server, name):
        return server.metrics().total("sluice_schedule_runs_total", schedule=name)

    servers = [group.start(config)]
    until(lambda: runs(servers[0], "once"))
    for _ in range(2):
        servers.append(group.start(config))
        servers[-2].process.terminate()
        servers[-2].await_clean_exit()
        until(lambda: runs(servers[-1], "tick") > 1, 0.05)
        assert runs(servers[-1], "once") == 0
    servers[-1].process.terminate()
    servers[-1].await_clean_exit()
    anew = group.start(config)
    until(lambda: runs(anew, "once"))
