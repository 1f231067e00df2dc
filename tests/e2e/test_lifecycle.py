"""Starting, health, who may call, and draining."""

import signal
import socket
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from conftest import STANDARD
from grpc import StatusCode
from helpers import Stream, alive, failure, fill, job, read_pids, reason

from tests.harness.protos import jobs
from tests.harness.server import BINARY, http_get, sluice, until

SERVING, NOT_SERVING, SERVICE_UNKNOWN = b"\x08\x01", b"\x08\x02", b"\x08\x03"


def watch_health(server, request=b""):
    return server.channel.unary_stream("/grpc.health.v1.Health/Watch")(request)


def test_health_knows_its_services(server):
    check = server.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert check(b"") == check(b"\x0a\x14sluice.v1.JobService") == SERVING
    assert failure(check.future(b"\x0a\x01x")).code() == StatusCode.NOT_FOUND
    assert next(watch_health(server, b"\x0a\x01x")) == SERVICE_UNKNOWN
    unknown = server.channel.unary_unary("/sluice.v1.JobService/Nothing").future(b"")
    assert failure(unknown).code() == StatusCode.UNIMPLEMENTED


def test_port_in_use_is_named(server):
    for flags, address in [
        (("--listen", server.address, "--http", "127.0.0.1:0"), server.address),
        (("--listen", "127.0.0.1:0", "--http", server.http), server.http),
    ]:
        done = sluice("serve", *flags)
        assert done.returncode == 1
        assert f"{address}: Address already in use" in done.stderr
    assert server.run("echo", b"still").result == b"still"


def test_unix_socket_is_not_stolen_and_a_stale_one_is_reused(serve, tmp_path):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(tmp_path / "s"))
    server = serve("listen: unix:s\n" + STANDARD, flags=("--http", "127.0.0.1:0"))
    second = sluice("serve", "-c", server.config_file, "--http", "127.0.0.1:0")
    assert "Address already in use" in second.stderr
    assert server.cli("run", "echo", "hi").stdout == b"hi"


@pytest.mark.parametrize("role", ["submit", "read", "admin"])
def test_anonymous_has_only_the_listed_role(serve, role):
    server = serve(f"auth: {{anonymous: [{role}]}}\n{STANDARD}")
    commands = [
        ("submit", ("run", "echo", "x")),
        ("submit", ("run", "echo", "--lines")),
        ("read", ("pools",)),
        ("admin", ("resize", "work", 3)),
    ]
    for needed, command in commands:
        done = server.cli(*command, stdin=b"x\n")
        assert (done.returncode == 0) == (needed == role)
        assert (f"needs the role '{needed}'" in done.stderr) == (needed != role)
    assert server.cli("health").returncode == 0


def test_drain_finishes_accepted_jobs_and_refuses_new_ones(server, tmp_path):
    held = server.start("sh", b"echo $$ > pids; until [ -e go ]; do sleep 0.01; done; echo done")
    read_pids(tmp_path / "pids")
    stream = Stream(server.jobs).send([job(1)])
    stream.take(1)
    watch = watch_health(server)
    assert next(watch) == SERVING

    server.process.terminate()
    assert next(watch) == NOT_SERVING
    assert http_get(server.http, "/readyz")[0] == 503
    assert http_get(server.http, "/healthz")[0] == 200
    assert server.cli("health").returncode == 1
    error = until(lambda: server.start("echo").exception())
    assert (error.code(), reason(error)) == (StatusCode.UNAVAILABLE, "SHUTDOWN")
    assert stream.send([job(2)]).take(1)[0].reason == "SHUTDOWN"

    (tmp_path / "go").touch()
    assert held.result().result == b"done\n"
    server.await_clean_exit()
    assert (stream.call.code(), reason(stream.call)) == (StatusCode.UNAVAILABLE, "SHUTDOWN")


def test_jobs_are_accepted_during_the_delay_and_a_second_signal_ends_it(serve):
    server = serve("shutdown_delay: 1h\n" + STANDARD)
    server.process.terminate()
    until(lambda: http_get(server.http, "/readyz")[0] == 503)
    stuck = fill(server, running=1, queued=0)
    server.process.send_signal(signal.SIGINT)
    assert failure(stuck[0]).code() == StatusCode.ABORTED
    server.await_clean_exit()


def test_exit_with_a_job_that_ignores_term_and_an_open_watch(serve, tmp_path):
    server = serve("shutdown_grace: 200ms\n" + STANDARD)
    stuck = fill(server)
    server.await_pool("work", active=2)
    stubborn = server.start("sh", b"trap '' TERM; echo $$ > pids; while :; do sleep 1; done")
    (pid,) = read_pids(tmp_path / "pids")
    waiting = Stream(server.jobs).send([job(1, "quick"), job(2)], wait_for_room=True)
    waiting.take(1)
    watch = watch_health(server)
    next(watch)

    server.process.terminate()
    server.await_clean_exit()
    codes = [failure(call).code() for call in [stubborn, *stuck]]
    assert codes == [StatusCode.ABORTED] * 3 + [StatusCode.UNAVAILABLE] * 3
    assert waiting.take(1)[0].reason == "SHUTDOWN"
    assert not alive(pid)


def test_under_sigterm_and_load_every_job_that_ran_is_answered(serve, tmp_path):
    server = serve("""
pools: {p: {type: fixed, size: 4, queue_size: 4}}
categories: {note: {pool: p, command: [tee, -a, ran]}}
""")

    def call_until_gone(client):
        outcomes = {}
        while StatusCode.UNAVAILABLE not in outcomes.values():
            payload = f"{client}-{len(outcomes)}\n"
            try:
                server.jobs.Run(jobs.RunRequest(category="note", payload=payload.encode()))
                outcomes[payload] = StatusCode.OK
            except grpc.RpcError as error:
                outcomes[payload] = error.code()
        return outcomes

    with ThreadPoolExecutor(12) as clients:
        tallies = clients.map(call_until_gone, range(12))
        until(lambda: server.pool("p").completed > 50)
        server.process.terminate()
        outcomes = {payload: code for tally in tallies for payload, code in tally.items()}
    server.await_clean_exit()
    succeeded = [payload for payload, code in outcomes.items() if code == StatusCode.OK]
    assert Counter((tmp_path / "ran").read_text().splitlines(True)) == Counter(succeeded)


def test_text_log_is_plain_and_sighup_does_not_kill(tmp_path):
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        assert " info    serving grpc=127.0.0.1:" in process.stderr.readline()
        process.send_signal(signal.SIGHUP)
        assert "started with no file" in process.stderr.readline()
        process.terminate()
    assert process.returncode == 0


def test_finished_results_wait_for_a_slow_reader_within_the_grace(server):
    stream = Stream(server.jobs).send(
        [job(i, "sh", b"head -c 2000000 /dev/zero") for i in range(20)]
    )
    server.await_pool("elastic", completed=20)
    server.process.terminate()
    with pytest.raises(subprocess.TimeoutExpired):
        server.process.wait(1.5)
    assert [len(result.result) for result in stream.take(20)] == [2000000] * 20
    server.await_clean_exit()
