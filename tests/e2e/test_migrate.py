"""`sluice migrate`."""

import shutil
import subprocess

from test_backlog import CONFIG, FAILED, RUNNING, SUCCEEDED, await_metric, batch, listed, pause
from test_durability import crash

from tests.harness.server import BINARY, sluice, until


def test_a_store_moves_whole_through_interruptions(serve, postgres, tmp_path):
    old = serve(CONFIG)
    done = old.wait(old.submit("echo", b"\0\xff", idempotency_key="k", headers={"a": "b"}))
    dead = old.wait(old.submit("sh.x", b"test -e go || exit 2"))
    keyed = batch(
        old, "turn", [b"test -e go || sleep 99; printf %d >> order" % i for i in range(3)], key="k"
    )
    until(lambda: old.job(keyed[0]).state == RUNNING)
    delayed = old.job(old.submit("echo", delay={"seconds": 3600}))
    pause(old, "wide")
    waiting = batch(old, "echo", [bytes(1000)] * 3000) + batch(old, "echo", [bytes(3_000_000)])

    name = postgres.new_database()
    migrate = ("migrate", "-c", old.config_file, "--to", postgres.url(name))
    assert "another sluice server is using it" in sluice(*migrate).stderr
    crash(old)
    data = tmp_path / "sluice-data"
    shutil.copytree(data, tmp_path / "before")

    with subprocess.Popen([BINARY, *migrate], stdout=subprocess.DEVNULL) as interrupted:
        sessions = (
            f"SELECT pid FROM pg_stat_activity WHERE datname = '{name}' AND backend_xid IS NOT NULL"
        )
        until(lambda: interrupted.poll() is not None or postgres.sql(sessions))
        interrupted.kill()
    assert sluice(*migrate).returncode == 0 and not (data / "sluice.db").exists()
    assert b"migrated already" in sluice(*migrate).stdout
    # As if it had been stopped between its commit and the renaming.
    assert b"moved 3007 jobs" in sluice(*migrate, "--data-dir", tmp_path / "before").stdout

    (tmp_path / "go").touch()
    new = serve(CONFIG, preamble=f"store: {postgres.url(name)}\n")
    assert [new.job(job.id) for job in (done, dead, delayed)] == [done, dead, delayed]
    assert new.submit("echo", b"\0\xff", idempotency_key="k", headers={"a": "b"}) == done.id
    assert new.pool("wide").paused and b"paused" in new.cli("history").stdout
    last = new.submit("turn", b"printf 3 >> order", key="k")
    assert new.wait(last).state == SUCCEEDED and (tmp_path / "order").read_text() == "0123"
    assert [job.id for job in listed(new, state=FAILED)] == [dead.id]
    pause(new, "wide", False)
    new.cli("retry", dead.id)
    await_metric(new, "sluice_stored_jobs", 3007, state="succeeded")
    await_metric(new, "sluice_stored_jobs", 3008)
    assert new.job(waiting[-1]).result == bytes(3_000_000)

    other = serve(CONFIG + "data_dir: other")
    crash(other)
    assert "of its own" in sluice(*migrate[:2], other.config_file, *migrate[3:]).stderr
    assert (tmp_path / "other/sluice.db").exists()
