"""The presets against the sizes of the systems that they follow."""

import pytest

from tests.harness.server import sluice

PROCESSORS = (1, 2, 3, 4, 8, 9, 16, 32, 64)
HALF5 = dict(zip(PROCESSORS, (1, 1, 2, 2, 4, 5, 5, 5, 5), strict=True))
HALF10 = dict(zip(PROCESSORS, (1, 1, 2, 2, 4, 5, 8, 10, 10), strict=True))
SEARCH = dict(zip(PROCESSORS, (2, 4, 5, 7, 13, 14, 25, 49, 97), strict=True))


def fixed(size, queue, wait=""):
    return ("fixed", size, size, queue, wait and f"max_queue_wait={wait}")


def scaling(core, most, keep_alive="5m"):
    return ("scaling", core, most, -1, f"keep_alive={keep_alive}")


def elasticsearch(p):
    return {
        "generic": scaling(4, 256 if p == 64 else 128, "30s"),
        "get": fixed(p, 1000),
        "search": fixed(SEARCH[p], 1000),
        "management": scaling(1, 5),
        "listener": fixed(HALF10[p], -1),
        **dict.fromkeys(("flush", "warmer", "snapshot"), scaling(1, HALF5[p])),
        "refresh": scaling(1, HALF10[p]),
        **dict.fromkeys(("fetch_shard_started", "fetch_shard_store"), scaling(1, 2 * p)),
        "force_merge": fixed(1, -1),
        "same": ("direct", 0, 0, 0, ""),
    }


def elasticsearch_5(p):
    p = min(p, 32)
    return elasticsearch(p) | {"index": fixed(p, 200), "bulk": fixed(p, 200)}


def elasticsearch_7(p):
    added = {"write": fixed(p, 200), "analyze": fixed(1, 16), "search_throttled": fixed(1, 100)}
    return elasticsearch(p) | added


def rocketmq(p):
    return {
        "consume": ("consumer", 20, 64, -1, ""),
        "async_sender": fixed(p, 50000),
        "remoting": fixed(8, -1),
        "send": fixed(min(p, 4), 10000, "200ms"),
        "pull": fixed(16 + 2 * p, 100000, "5s"),
        "query": fixed(8 + p, 20000),
        "heartbeat": fixed(min(p, 32), 50000, "31s"),
        "admin": fixed(16, 10000, "5s"),
    }


def check(tmp_path, text):
    (tmp_path / "s.yaml").write_text(text)
    done = sluice("check", "-c", tmp_path / "s.yaml")
    assert done.returncode == 0, done.stderr
    table, _, summary = done.stdout.decode().partition("\n\n")
    rows = [line.split() for line in table.splitlines()[1:]]
    return {row[0]: (row[1], *map(int, row[2:5]), " ".join(row[7:])) for row in rows}, summary


@pytest.mark.parametrize("expected", [elasticsearch_5, elasticsearch_7, rocketmq])
def test_preset_matches_its_table(tmp_path, expected):
    for p in PROCESSORS:
        pools, _ = check(
            tmp_path, f"preset: {expected.__name__.replace('_', '-')}\nprocessors: {p}"
        )
        assert pools == expected(p), p


def test_pools_override_single_fields_and_add_more(tmp_path):
    pools, _ = check(
        tmp_path,
        """
pools:
  send: {queue_size: 7}
  pull: {max_queue_wait: none}
  admin: {type: scaling, max: 3, max_queue_wait: 1500us}
  extra: {type: fixed, size: 1}
preset: rocketmq
processors: 2
""",
    )
    assert pools["send"] == fixed(2, 7, "200ms")
    assert pools["pull"] == fixed(20, 100000)
    assert pools["admin"] == ("scaling", 0, 3, 10000, "keep_alive=30s max_queue_wait=1.5ms")
    assert pools["extra"] == fixed(1, 1000)


def test_check_adds_up_threads_and_memory_and_names_unreached_pools(tmp_path):
    _, summary = check(
        tmp_path,
        """
pools:
  a: {type: scaling, max: 10, queue_bytes: 1MiB}
  b: {type: consumer, core: 2, max: 20, queue_bytes: 2MiB}
categories: {echo: {pool: a, builtin: echo}}
""",
    )
    assert "at most 12 pool threads (30 if resized to their max)" in summary
    assert "3MiB in queues" in summary
    assert "none of that: b." in summary
