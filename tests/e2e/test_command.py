"""The `command` handler, and the processes that it starts."""

import gzip
import os
import random
import resource
import signal

import pytest
from grpc import StatusCode
from helpers import MAX_PAYLOAD, alive, children, details, failure, read_pids, reason

from tests.harness.server import sluice, until

# Starts a grandchild that ignores SIGTERM and holds the job's pipes, and waits for it.
STUBBORN = b"trap '' TERM; sleep 1000 & echo $$ $! > pids; wait"


def serve_command(serve, settings, **options):
    config = f"pools: {{p: {{type: fixed, size: 4}}}}\ncategories: {{'*': {{pool: p, {settings}}}}}"
    return serve(config, **options)


@pytest.mark.parametrize("size", [0, 1, 65_536, 65_537, 4_000_000])
def test_real_program_gets_and_gives_any_bytes(server, size):
    payload = random.Random(size).randbytes(size)
    assert gzip.decompress(server.run("compress", payload).result) == payload


def test_child_sees_only_what_it_should(serve):
    server = serve_command(
        serve,
        "command: [env, '-0'], env: {MODE: fast}, pass_env: [SHARED, ABSENT]",
        env={"PATH": "/usr/bin:/bin", "TZ": "UTC", "SECRET": "s", "SHARED": "yes"},
    )
    response = server.run("a.$(b)", headers={"x-trace.id": "`id`; \n$HOME"})
    assert dict(item.split("=", 1) for item in response.result.decode().split("\0")[:-1]) == {
        "PATH": "/usr/bin:/bin",
        "TZ": "UTC",
        "SHARED": "yes",
        "MODE": "fast",
        "SLUICE_JOB_ID": response.id,
        "SLUICE_CATEGORY": "a.$(b)",
        "SLUICE_ATTEMPT": "1",
        "SLUICE_HEADER_X_TRACE_ID": "`id`; \n$HOME",
    }


def test_child_starts_clean_in_the_files_directory(serve, tmp_path):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    server = serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, most)))
    script = b"pwd; ulimit -n; ls /proc/$$/fd; exec grep -E 'SigBlk|SigIgn' /proc/self/status"
    lines = server.run("sh", script).result.decode().splitlines()
    assert lines[:5] == [str(tmp_path), "512", "0", "1", "2"]
    assert [int(line.split()[1], 16) & 0x7FFFFFFF for line in lines[5:]] == [0, 0]
    assert server.metrics().total("process_max_fds") == most


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (b"echo no such order >&2; exit 3", "'sh' exited with status 3: no such order"),
        (b"kill -SEGV $$", "'sh' was killed by signal 11 (Segmentation fault)"),
        (
            b"printf '\\377\\033[0m\\303\\251' >&2; exit 1",
            "'sh' exited with status 1: \\xff\\x1b[0mé",
        ),
        (b"exec yes", f"'sh' wrote a result over the limit of {MAX_PAYLOAD} bytes; raise the "),
    ],
)
def test_failure_names_its_cause(server, script, message):
    error = failure(server.start("sh", script))
    assert (error.code(), reason(error)) == (StatusCode.UNKNOWN, "JOB_FAILED")
    assert error.details().startswith(message)
    assert server.run("sh", b"echo fine").result == b"fine\n"


@pytest.mark.parametrize("noise", ["yes 日本語", "cat /dev/zero"])
def test_megabytes_on_stderr_change_nothing_and_the_end_is_kept(server, noise):
    flood = f"{noise} | head -c 20000000 >&2; ".encode()
    assert server.run("sh", flood + b"echo done").result == b"done\n"
    error = failure(server.start("sh", flood + b"echo the end >&2; exit 1"))
    assert error.code() == StatusCode.UNKNOWN
    assert error.details().endswith("the end")


def test_program_may_ignore_its_input(serve):
    server = serve_command(serve, "command: [echo, hello]")
    assert server.run("any", bytes(MAX_PAYLOAD)).result == b"hello\n"


def test_max_payload_can_be_raised_and_the_cli_follows(serve):
    server = serve_command(serve, "command: [cat], max_payload: 40MiB")
    payload = random.Random(1).randbytes(40 * 2**20)
    assert server.cli("run", "any", stdin=payload).stdout == payload
    assert "max_payload" in server.cli("run", "any", stdin=payload + b"x").stderr
    assert "max_payload" in server.cli("run", "any", stdin=payload * 2).stderr


def test_final_exit_codes_are_marked(serve):
    server = serve_command(serve, "command: [sh], final_exit_codes: [64]")
    marks = [
        details(failure(server.start("any", script)))["ErrorInfo"].metadata.get("final")
        for script in (b"exit 64", b"exit 1")
    ]
    assert marks == ["true", None]


@pytest.mark.parametrize(
    ("text", "words"),
    [(None, "No such file"), ("echo hi\n", "#! line"), ("#!/bin/sh\r\necho hi\r\n", "#! line")],
)
def test_program_that_cannot_start(serve, tmp_path, text, words):
    program = tmp_path / "job"
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    server = serve_command(serve, "command: [./job]")
    if text is None:
        program.unlink()
    else:
        program.write_text(text)
        assert "the program" in sluice("check", server.config_file).stderr
    error = failure(server.start("any"))
    assert "cannot start" in error.details() and words in error.details()


def test_job_ends_with_its_program_and_takes_its_group_along(server, tmp_path):
    assert server.run("sh", b"sleep 1000 & echo $! > pids; echo done").result == b"done\n"
    until(lambda: not alive(read_pids(tmp_path / "pids")[0]))


@pytest.mark.parametrize("ending", ["timeout", "cancel"])
def test_no_descendant_or_zombie_outlives_a_stop(serve, tmp_path, ending):
    server = serve_command(
        serve, f"command: [sh], timeout: {'1s' if ending == 'timeout' else '1h'}"
    )
    call = server.start("any", STUBBORN)
    pids = read_pids(tmp_path / "pids")
    if ending == "timeout":
        assert failure(call).code() == StatusCode.DEADLINE_EXCEEDED
    call.cancel()
    server.await_pool("p", running=0)
    until(lambda: not any(map(alive, pids)))
    until(lambda: list(children(server.process.pid).values()) == ["job-watchdog"])


def test_stopped_program_may_clean_up(server, tmp_path):
    call = server.start("sh", b"trap 'touch clean; exit' TERM; sleep 1000 & echo $$ > pids; wait")
    read_pids(tmp_path / "pids")
    call.cancel()
    until((tmp_path / "clean").exists)


def test_no_process_outlives_sigkill_even_after_the_watchdog_died(server, tmp_path):
    server.run("sh")
    (watchdog,) = children(server.process.pid)
    os.kill(watchdog, signal.SIGKILL)
    until(lambda: not alive(watchdog))

    _call = server.start("sh", STUBBORN)
    pids = read_pids(tmp_path / "pids") + list(children(server.process.pid))
    server.process.kill()
    server.process.wait()
    until(lambda: not any(map(alive, pids)))


def test_children_count_toward_cpu_time_and_leak_no_descriptors(server):
    server.run("sh")
    before = server.metrics().total("process_open_fds")
    server.run("sh", b"ulimit -t 1; trap exit XCPU; (while :; do :; done); true")
    assert server.metrics().pool("elastic", "cpu_seconds_total") > 0.5
    assert server.bench("sh", "exit 0", "--jobs", 100, "-c", 8)["succeeded"] == 100
    until(lambda: server.metrics().total("process_open_fds") <= before)


@pytest.mark.extra_tools
def test_as_process_one_it_reaps_orphans_and_drains(serve):
    unshare = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    server = serve(launcher=unshare + (["--map-root-user"] if os.geteuid() else []))
    (init,) = children(server.process.pid)
    server.run("sh", b"sleep 1000 & sleep 1000 &")
    until(lambda: len(children(init)) == 1)
    os.kill(init, signal.SIGTERM)
    server.await_clean_exit()
    assert server.log()[-1]["message"] == "stopped"


def test_a_timeout_keeps_the_last_words_and_the_log_does_not(serve):
    server = serve("""
pools: {p: {type: fixed}}
categories: {sh: {pool: p, command: [sh], timeout: 1s}}
""")
    error = failure(server.start("sh", b"echo stuck on secret >&2; sleep 100"))
    assert error.details().endswith("timeout of 1s: stuck on secret")
    until(lambda: "timeout of 1s" in server.log_file.read_text())
    assert "secret" not in server.log_file.read_text()
