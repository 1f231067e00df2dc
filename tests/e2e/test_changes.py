"""Live changes: updates, reverts, reloads, and what survives a restart."""

import json
import signal
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from conftest import STANDARD
from grpc import StatusCode
from helpers import Stream, failure, fill, job

from tests.harness.protos import admin
from tests.harness.server import ANY_PORTS, sluice, until


def listing(server):
    return server.admin.ListPools(admin.ListPoolsRequest())


def names(server):
    return [pool.name for pool in listing(server).pools]


def history(server):
    return server.admin.ListChanges(admin.ListChangesRequest()).changes


def update(server, words):
    done = server.cli("update", *words.split())
    assert done.returncode == 0, done.stderr
    return done


def crash(server):
    server.process.kill()
    server.process.wait()


def test_several_changes_apply_as_one_and_are_in_the_history(server):
    done = update(server, "work core=9 queue_bytes=1MiB extra type=fixed size=3 --move echo=extra")
    assert "work core: 2 -> 9" in done.stdout.decode()
    assert (server.pool("work").core, server.pool("work").queue_bytes) == (9, 2**20)
    assert server.run("echo").pool == "extra"
    (change,) = history(server)
    assert (change.caller, change.action, change.version) == (
        "anonymous",
        "update",
        listing(server).version,
    )
    assert "category echo pool: wide -> extra" in server.cli("history").stdout.decode()
    assert " 9* " in server.cli("pools").stdout.decode()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("wide size=3 work core=17", "core must be between 1 and max (16)"),
        ("wide size=3 wrok core=1", "did you mean 'work'"),
        ("wide size=3 --remove work", "uses it; move that in the same change"),
        ("wide size=3 --move sleep=same", "direct pool"),
        ("wide size=3 --move slep=wide", "did you mean 'sleep'"),
        ("wide size=3 --expect-version 99", "the version is 1, not 99"),
        ("wide size=3 wide size=4", "named twice"),
        ("wide size=40", "max_threads is 40"),
        ("wide type=direct --move spin=work", "to or from the type direct"),
        ("wide core=3", "a fixed pool has no 'core'"),
        ("wide sise=3", "did you mean 'size'"),
        ("wide max_queue_wait=5", "has no unit"),
        ("wide size=3 --revert-after 0", "revert_after must be more than 0"),
        ("a/b type=fixed", "a name is"),
        ("wide", "give a setting"),
    ],
)
def test_a_bad_update_changes_nothing(serve, words, message):
    server = serve(STANDARD + "max_threads: 40")
    before = listing(server)
    done = server.cli("update", *words.split())
    assert done.returncode != 0 and message in done.stderr
    assert listing(server) == before


def test_a_dry_run_describes_and_changes_nothing(server):
    before = listing(server)
    assert "wide size: 2 -> 5" in update(server, "wide size=5 --dry-run").stdout.decode()
    assert listing(server) == before and not history(server)


def test_of_two_admins_with_one_expected_version_one_wins(server):
    def resize(size):
        change = admin.PoolUpdate(name="wide", settings={"size": size})
        try:
            server.admin.UpdatePools(admin.UpdatePoolsRequest(updates=[change], expected_version=1))
        except grpc.RpcError as error:
            assert error.code() == StatusCode.FAILED_PRECONDITION
            return None
        return size

    with ThreadPoolExecutor() as threads:
        assert list(filter(None, threads.map(resize, range(3, 9)))) == [server.pool("wide").core]


def test_a_pause_and_a_lower_limit_drop_no_job(server):
    update(server, "work paused=true")
    waiting = [server.start("quick", b"kept") for _ in range(3)]
    server.await_pool("work", queue=3, running=0)
    update(server, "work queue_size=1")
    assert "it is paused" in failure(server.start("quick")).details()
    assert server.metrics().pool("work", "paused") == 1
    update(server, "work paused=false")
    assert [call.result().result for call in waiting] == [b"kept"] * 3


def test_a_paused_pool_does_not_hold_up_shutdown(server):
    update(server, "work paused=true")
    waiting = server.start("quick")
    server.await_pool("work", queue=1)
    server.process.terminate()
    assert failure(waiting).code() == StatusCode.UNAVAILABLE
    server.process.wait(10)


def test_a_removed_pool_drains_first(server):
    stuck = fill(server, queued=0)
    waiting = server.start("quick", b"kept")
    server.await_pool("work", queue=1)
    update(server, "--remove work --move sleep=wide --move quick=wide --move bulky=wide")
    assert server.pool("work").draining and server.run("quick").pool == "wide"
    for call in stuck:
        call.cancel()
    assert (waiting.result().result, waiting.result().pool) == (b"kept", "work")
    until(lambda: "work" not in names(server))


def test_no_job_is_lost_while_pools_come_and_go(server):
    stream = Stream(server.jobs)
    old = "wide"
    for turn in range(30):
        stream.send([job(turn * 500 + i) for i in range(500)], wait_for_room=True)
        doomed = server.start("echo")
        new = f"p{turn % 3}"
        removal = f"--remove {old}" if turn else ""
        update(
            server,
            f"{new} type=fixed size={turn % 4 + 1} fair={turn % 2} --move echo={new} {removal}",
        )
        doomed.cancel()
        old = new
    results = stream.finish()
    assert sorted(result.tag for result in results if result.code == 0) == list(range(15000))
    until(lambda: [name for name in names(server) if name[0] == "p"] == [old])


def test_a_change_is_undone_unless_it_is_confirmed(server):
    assert "sluice confirm 2" in update(server, "wide size=5 --revert-after 1h").stdout.decode()
    assert server.cli("confirm", 2).returncode == 0
    assert "no change awaits" in server.cli("confirm").stderr
    update(server, "work core=3 queue_size=9 --revert-after 1h")
    update(server, "work core=4 new type=fixed --move echo=new --revert-after 50ms")
    until(lambda: "new" not in names(server))
    assert (server.pool("work").core, server.pool("work").queue_size, server.pool("wide").core) == (
        3,
        9,
        5,
    )
    assert (history(server)[0].caller, history(server)[0].action) == ("sluice", "revert 5")


def test_changes_history_and_a_pending_revert_survive_a_crash(serve, tmp_path):
    first = serve()
    first.resize("work", 7)
    update(first, "new type=scaling keep_alive=1.5s --move nap=new")
    update(first, "wide size=9 --revert-after 2s")
    crash(first)
    second = serve()
    assert second.pool("work").core == 7 and second.run("nap", b"0").pool == "new"
    second.await_pool("wide", core=2)
    assert [change.action for change in history(second)] == [
        "revert 4",
        "update",
        "update",
        "resize",
    ]
    assert stat.S_IMODE((tmp_path / "sluice-data").stat().st_mode) == 0o700

    assert "work core: 7 -> 2" in second.cli("reset", "work").stdout.decode()
    assert "new" in names(second)
    second.cli("reset")
    assert not listing(second).overrides


@pytest.mark.parametrize("how", ["restart", "reload"])
def test_the_file_wins_where_it_has_changed_or_the_change_no_longer_fits(serve, how):
    server = serve()
    update(server, "work core=12 wide size=5 queue_size=6 elastic core=2")
    changed = STANDARD.replace("size: 2", "size: 3").replace("max: 16", "max: 8")
    if how == "restart":
        crash(server)
        server = serve(changed)
    else:
        server.config_file.write_text(changed)
        assert server.cli("reload").returncode == 0
    wide = server.pool("wide")
    assert (wide.core, wide.queue_size, server.pool("work").core, server.pool("elastic").core) == (
        3,
        6,
        2,
        2,
    )
    assert "wide size: 5 -> 3" in server.cli("history", "-n", 1).stdout.decode()


def test_sighup_applies_the_file_and_a_running_job_keeps_its_handler(server):
    running = server.start("sh", b"until [ -e go ]; do sleep 0.01; done; echo old")
    server.await_pool("elastic", running=1)
    schedule = "schedules: {tick: {category: echo, every: 5ms}}"
    server.config_file.write_text(STANDARD.replace("[sh]", "[echo, new]") + schedule)
    server.process.send_signal(signal.SIGHUP)
    assert until(lambda: history(server))[0].caller == "SIGHUP"
    assert server.run("sh").result == b"new\n"
    (server.config_file.parent / "go").touch()
    assert running.result().result == b"old\n"
    until(lambda: server.metrics().total("sluice_schedule_runs_total"))


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("oops: 1", "unknown key 'oops'"),
        ("limits: {streams: 5}", "only a restart can change limits"),
    ],
)
def test_a_broken_file_changes_nothing_and_shows_in_a_metric(server, addition, message):
    before = listing(server)
    server.config_file.write_text(STANDARD.replace("size: 2", "size: 3") + addition)
    assert message in server.cli("reload").stderr
    assert listing(server) == before
    assert server.metrics().total("sluice_config_last_reload_successful") == 0
    server.config_file.write_text(STANDARD)
    assert "nothing differs" in server.cli("reload").stdout.decode()
    assert server.metrics().total("sluice_config_last_reload_successful") == 1
    assert server.metrics().total("sluice_config_reload_failures_total") == 1


def test_a_change_that_cannot_be_saved_applies_and_is_saved_later(serve, full_disk):
    server = serve()
    with full_disk(server):
        receipt = server.resize("work", 7).receipt
        assert not receipt.saved and "sluice.db" in receipt.not_saved_because
        assert "not saved" in update(server, "wide size=5").stderr
        assert (server.pool("work").core, server.metrics().total("sluice_config_saved")) == (7, 0)
    until(lambda: server.metrics().total("sluice_config_saved"))
    crash(server)
    again = serve()
    assert (again.pool("work").core, again.pool("wide").core, len(history(again))) == (7, 5, 2)


def test_store_none_saves_nothing_and_says_so(serve, tmp_path):
    server = serve(STANDARD + "store: none")
    assert "store: none" in server.cli("resize", "work", 7).stderr
    assert len(json.loads(server.cli("history", "--json").stdout)["changes"]) == 1
    assert not (tmp_path / "sluice-data").exists()


def test_a_second_server_on_one_data_dir_is_refused(server):
    done = sluice("serve", "-c", server.config_file, *ANY_PORTS)
    assert done.returncode == 1 and "another sluice server is using it" in done.stderr
    assert server.resize("work", 3).receipt.saved


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "not a database"),
        ("CREATE TABLE t (a)", "another program's database"),
        ("PRAGMA application_id = 0x736c6365; PRAGMA user_version = 999", "from a newer sluice"),
    ],
)
def test_a_store_that_is_not_ours_is_named_and_left_alone(tmp_path, script, message):
    file = tmp_path / "sluice.db"
    if script:
        sqlite3.connect(file).executescript(script).connection.close()
    else:
        file.write_text("not a database, " * 100)
    before = file.read_bytes()
    assert message in sluice("serve", "--data-dir", tmp_path, *ANY_PORTS).stderr
    assert file.read_bytes() == before


def test_unconfirmed_changes_to_one_setting_stack(server):
    update(server, "work core=12 max=20 --revert-after 1s")
    update(server, "work max=40 --revert-after 2s")
    update(server, "work core=30 --revert-after 50ms")
    until(lambda: sum(change.action.startswith("revert") for change in history(server)) == 3)
    assert (server.pool("work").core, server.pool("work").max) == (2, 16)


def test_a_pending_revert_is_mentioned_and_the_file_ends_it(server):
    update(server, "work core=8 --revert-after 1h")
    assert "version 2 is still undone" in server.cli("resize", "work", 8).stderr
    server.config_file.write_text(STANDARD.replace("core: 2", "core: 8"))
    assert server.cli("reload").returncode == 0
    assert "no change awaits" in server.cli("confirm").stderr


@pytest.mark.parametrize(
    "text",
    [STANDARD.replace("max: 16", "max: 8"), STANDARD + "max_threads: 14"],
    ids=["max", "budget"],
)
def test_a_reload_drops_only_the_live_changes_that_no_longer_fit(server, text):
    update(server, "work paused=true queue_size=7 core=12")
    server.config_file.write_text(text)
    assert server.cli("reload").returncode == 0
    work = server.pool("work")
    assert (work.core, work.queue_size, work.settings.paused) == (2, 7, True)


def test_a_change_is_not_called_saved_once_the_database_is_gone(server, tmp_path):
    (tmp_path / "sluice-data/sluice.db").unlink()
    assert "moved or deleted" in server.cli("resize", "work", 5).stderr
