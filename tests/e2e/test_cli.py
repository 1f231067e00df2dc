"""The command line as a client, and grpcurl."""

import gzip
import json
import os
import pty
import socket
import subprocess

import pytest
from helpers import MAX_PAYLOAD, fill

from tests.harness.server import BINARY, sluice, until


def test_run_moves_a_real_file_exactly(server):
    with open("/bin/sh", "rb") as file:
        data = file.read()
    done = server.cli("run", "compress", stdin=data)
    assert (gzip.decompress(done.stdout), done.stderr) == (data, "")
    assert server.cli("run", "echo", "", stdin=b"unread").stdout == b""
    script = "printf %s $SLUICE_HEADER_A$SLUICE_HEADER_B"
    assert server.cli("run", "-H", "a=1=", "-H", "b=2", "sh", script).stdout == b"1=2"


def test_address_comes_from_the_environment_and_no_proxy_is_used(server):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = {"SLUICE_ADDR": server.address, "http_proxy": url, "grpc_proxy": url}
        assert sluice("health", env=env).stdout == b"SERVING\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("run", "nope", "x"), 1, "unknown category 'nope'"),
        (("run", "nope", "--lines"), 1, "unknown category 'nope'"),
        (("bench", "nope"), 1, "unknown category 'nope'"),
        (("bench", "nope", "--stream"), 1, "unknown category 'nope'"),
        (("bench", "sh", "exit 9", "-n", 2), 1, "every job failed: 'sh' exited with status 9"),
        (("run", "sleep", "1h", "--deadline", "200ms"), 1, "deadline"),
        (("run", "sleep", "1h", "--deadline", "5"), 2, "has no unit"),
        (("run", "echo", "x", "-H", "novalue"), 2, "NAME=VALUE"),
        (("run",), 2, "category is required"),
        (("resize", "work", "many"), 2, "'many' is not a whole number"),
        (("resise", "work", 1), 2, "did you mean 'resize'?"),
    ],
)
def test_failure_is_one_clear_line(server, arguments, status, words):
    done = server.cli(*arguments, stdin=b"a\nb\n")
    assert (done.returncode, done.stdout) == (status, b"")
    assert words in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "command", ["health", "pools", "run a --lines", "bench a --stream", "bench a"]
)
def test_no_server(command):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        done = sluice(*command.split(), "--addr", address, stdin=b"a\n")
    assert done.returncode == 1
    assert f"cannot connect to {address}" in done.stderr


def test_full_disk_is_an_error(server):
    with open("/dev/full", "wb") as full:
        for last in ("x", "--lines"):
            command = [BINARY, "run", "echo", last, "--addr", server.address]
            done = subprocess.run(command, input=b"x\n", stdout=full, stderr=subprocess.PIPE)
            assert done.returncode == 1 and b"No space left" in done.stderr


def test_help_and_version():
    assert sluice("--version").stdout.startswith(b"sluice 0.")
    for command in ("serve", "check", "run", "pools", "resize", "health", "bench"):
        assert command.encode() in sluice("--help").stdout
        assert f"Example: sluice {command}".encode() in sluice(command, "--help").stdout


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (b"", b""),
        (b"\n", b"\n"),
        (b"a\n\n b \n", b"a\n\n b \n"),
        (b"\xef\xbb\xbfa\r\nb\r\nc", b"a\nb\nc\n"),
        (b"\xff\0\n" + b"x" * 300_000 + b"\r\n", b"\xff\0\n" + b"x" * 300_000 + b"\n"),
    ],
    ids=range(5),
)
def test_lines_as_people_save_them(server, text, lines):
    done = server.cli("run", "echo", "--lines", stdin=text)
    assert (done.returncode, done.stdout, done.stderr) == (0, lines, "")


def test_lines_keep_their_order_through_a_small_pool(server):
    text = b"".join(b"%d\n" % i for i in range(100_000))
    assert server.cli("run", "quick", "--lines", stdin=text).stdout == text
    naps = b"60ms\n30ms\n1ms\n"
    assert server.cli("run", "nap", "--lines", stdin=naps).stdout == naps


def test_failed_lines_are_named_and_the_rest_line_up(server):
    text = b"echo a\nexit 3\n" + b"#" * (MAX_PAYLOAD + 1) + b"\necho d\n"
    done = server.cli("run", "sh", "--lines", stdin=text)
    assert (done.returncode, done.stdout) == (1, b"a\n\n\nd\n")
    assert "line 2: 'sh' exited with status 3" in done.stderr
    assert "line 3: the payload of" in done.stderr
    assert "2 of 4 lines failed" in done.stderr
    assert "UTF-16" in server.cli("run", "echo", "--lines", stdin="a\n".encode("utf-16")).stderr


def test_lines_answer_as_they_arrive_show_progress_and_end_with_the_server(server):
    screen, terminal = pty.openpty()
    command = [BINARY, "run", "echo", "--lines", "--addr", server.address]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, stderr=terminal, **pipes) as process:
        process.stdin.write(b"first\n")
        assert process.stdout.readline() == b"first\n"
        assert b"1 done" in os.read(screen, 1000)
        server.process.terminate()
        assert process.wait() == 1
        assert b"stopped after line 1" in os.read(screen, 1000)
    server.await_clean_exit()


@pytest.mark.parametrize("mode", [(), ("--stream",), ("--stream", "--connections", 3)])
def test_bench_tally_matches_the_server(server, mode):
    report = server.bench("sleep", "20ms", "--rate", 1000, "--jobs", 300, *mode)
    pool = server.pool("work")
    assert (report["succeeded"], report["refused"]) == (pool.completed, pool.rejected)
    assert report["succeeded"] + report["refused"] == 300 and report["refused"] > 0
    assert report["seconds"] >= 0.299
    assert 19.6 <= report["latency_ms"]["p50"] <= report["latency_ms"]["max"]


def test_bench_prints_a_table(server):
    _stuck = fill(server)
    rows = server.cli("bench", "quick", "--jobs", 50).stdout.decode().splitlines()
    assert [row.split()[:2] for row in rows[2:]] == [
        ["succeeded", "0"],
        ["refused", "50"],
        ["failed", "0"],
    ]


@pytest.mark.extra_tools
def test_grpcurl_works_by_reflection(server):
    def grpcurl(*words, data=None):
        flags = ["-plaintext", "-format-error"] + (["-d", json.dumps(data)] if data else [])
        return subprocess.run(["grpcurl", *flags, server.address, *words], capture_output=True)

    services = set(grpcurl("list").stdout.decode().split())
    assert {"sluice.v1.JobService", "sluice.v1.AdminService", "grpc.health.v1.Health"} <= services
    run = grpcurl("sluice.v1.JobService/Run", data={"category": "echo", "payload": "aGk="})
    assert json.loads(run.stdout)["result"] == "aGk="
    assert json.loads(grpcurl("grpc.health.v1.Health/Check").stdout) == {"status": "SERVING"}

    _stuck = fill(server)
    refused = grpcurl("sluice.v1.JobService/Run", data={"category": "quick"})
    assert "queue_size is 3" in json.loads(refused.stderr)["message"]
    grpcurl("sluice.v1.AdminService/UpdateCorePoolSize", data={"pool": "work", "core_pool_size": 9})
    until(lambda: server.pool("work").running == 5)
