"""ListPools and UpdateCorePoolSize, and the commands on top of them."""

import json
import shlex

import grpc
import pytest
from grpc import StatusCode
from helpers import fill

from tests.harness.protos import admin


def test_growing_drains_the_backlog_and_every_view_agrees(server):
    _stuck = fill(server, queued=0)
    waiting = [server.start("quick", b"kept") for _ in range(3)]
    server.await_pool("work", queue=3)
    version = server.admin.ListPools(admin.ListPoolsRequest()).version

    reply = server.resize("work", 16)
    assert (reply.concurrency_before, reply.concurrency_after) == (2, 16)
    assert (reply.pool.core, reply.pool.queue, reply.version) == (16, 0, version + 1)
    assert [call.result().result for call in waiting] == [b"kept"] * 3
    assert server.pool("work").core == server.metrics().pool("work", "core_threads") == 16


def test_shrinking_harms_no_job_and_bites_under_a_backlog(server):
    server.resize("work", 4)
    stuck = fill(server, running=4)
    assert server.resize("work", 1).pool.running == 4
    for call in stuck[:3]:
        call.cancel()
    server.await_pool("work", running=1, queue=3, threads=1)
    assert not any(call.done() for call in stuck[3:])


def test_core_and_max_move_together_in_both_directions(server):
    for core, most in [(100, 100), (1, 1), (None, 5), (5, None)]:
        pool = server.resize("work", core, most).pool
        assert (pool.core, pool.max) == (core or 1, most or 5)
    assert server.resize("wide", 7).pool.max == 7
    assert server.resize("elastic", 0).pool.core == 0


@pytest.mark.parametrize(
    ("pool", "core", "most", "words"),
    [
        ("work", 17, None, "core must be between 1 and max (16), not 17"),
        ("work", 0, None, "not 0"),
        ("work", 9, 8, "max (8), not 9"),
        ("work", None, 1, "max (1), not 2"),
        ("work", None, None, "give core_pool_size"),
        ("wide", -1, None, "size must be between 1 and 32767"),
        ("wide", 32768, None, "size must be between 1 and 32767"),
        ("wide", 3, 4, "one size"),
        ("same", 1, None, "direct"),
        ("wrok", 1, None, "did you mean 'work'?"),
    ],
)
def test_bad_resize_changes_nothing(server, pool, core, most, words):
    before = server.admin.ListPools(admin.ListPoolsRequest())
    with pytest.raises(grpc.RpcError) as raised:
        server.resize(pool, core, most)
    code = StatusCode.NOT_FOUND if pool == "wrok" else StatusCode.INVALID_ARGUMENT
    assert raised.value.code() == code
    assert words in raised.value.details()
    assert server.admin.ListPools(admin.ListPoolsRequest()) == before


@pytest.mark.parametrize(("pool", "size"), [("work", 40), ("elastic", 4), ("elastic", 40)])
def test_cli_suggests_a_command_that_works(server, pool, size):
    done = server.cli("resize", pool, size)
    _, _, suggested = (done.stdout.decode() + done.stderr).rpartition("sluice resize")
    arguments = shlex.split(suggested)
    assert arguments[-2:] == ["--addr", server.address]
    assert server.cli("resize", *arguments[:-2]).returncode == 0
    assert server.pool(pool).concurrency == size


def test_pools_command_shows_a_table_and_json(server):
    _stuck = fill(server)
    rows = [line.split() for line in server.cli("pools", "w*").stdout.decode().splitlines()]
    assert [row[0] for row in rows] == ["NAME", "wide", "work"]
    assert dict(zip(rows[0], rows[2], strict=True))["QUEUE"] == "3"
    (work,) = json.loads(server.cli("pools", "work", "--json").stdout)["pools"]
    assert (work["core"], int(work["queue"]), int(work["rejected"])) == (2, 3, 0)
    assert "no pool matches 'x*'" in server.cli("pools", "x*").stderr
