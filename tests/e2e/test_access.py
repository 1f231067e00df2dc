"""Tokens, roles, TLS, and what clients may hold of the server."""

import hashlib
import json
import os
import queue
import re
import socket
import ssl

import grpc
import pytest
from conftest import STANDARD
from grpc import StatusCode
from helpers import FOREVER, Stream, failure, fill, job, reason

from tests.harness.certificates import Authority
from tests.harness.protos import admin, jobs, jobs_grpc
from tests.harness.server import PATIENCE, connect, http_get, sluice, until

CALLERS = {"submit": "[submit]", "other": "[submit]", "read": "[read]", "admin": "[admin]"}
CALLERS["narrow"] = "[submit], categories: [echo, sh*]"
TLS = "tls: {cert: server.pem, key: server.key}\n"

# Every method, with the callers above that it lets in.
ALLOWED = {
    **dict.fromkeys(("Run", "RunStream", "Submit", "SubmitBatch"), {"submit"}),
    **dict.fromkeys(
        ("CancelJob", "GetJob", "WaitJob", "WatchJob", "RetryJob", "DeleteJob"), {"submit", "admin"}
    ),
    "ListJobs": {"submit", "read", "admin"},
    **dict.fromkeys(
        ("ListPools", "ListTasks", "ListThreads", "ListChanges", "ListReplicas"), {"read"}
    ),
    **dict.fromkeys(("ListLoads", "GetPool", "AdvisePools"), {"read"}),
    **dict.fromkeys(
        ("UpdateCorePoolSize", "UpdatePools", "ConfirmChange", "ResetPools", "Reload"), {"admin"}
    ),
}


def auth(callers=CALLERS):
    text = "auth:\n  callers:\n"
    for name, roles in callers.items():
        digest = hashlib.sha256(f"sluice_{name}".encode()).hexdigest()
        text += f"    {name}: {{token_sha256: {digest}, roles: {roles}}}\n"
    return text


def bearer(name):
    return [("authorization", f"Bearer sluice_{name}")]


def code_of(call):
    try:
        call()
    except grpc.RpcError as error:
        return error.code()
    return StatusCode.OK


def test_every_method_against_every_role(serve):
    server = serve(STANDARD + auth())
    services = [
        *jobs.DESCRIPTOR.services_by_name.values(),
        *admin.DESCRIPTOR.services_by_name.values(),
    ]
    methods = [(service, method.name) for service in services for method in service.methods]
    assert {name for _, name in methods} == set(ALLOWED)
    for service, name in methods:
        stub = server.channel.unary_stream(f"/{service.full_name}/{name}")

        def call(metadata, stub=stub):
            return code_of(lambda: list(stub(b"", metadata=metadata, timeout=PATIENCE)))

        for unknown in ([], bearer("wrong"), [("authorization", "Basic c2x1aWNl")]):
            assert call(unknown) == StatusCode.UNAUTHENTICATED, name
        for role in ("submit", "read", "admin"):
            code = call(bearer(role))
            assert code != StatusCode.UNAUTHENTICATED
            assert (code != StatusCode.PERMISSION_DENIED) == (role in ALLOWED[name]), (name, role)
    assert server.cli("health").returncode == 0
    assert server.metrics().total("sluice_calls_denied_total") > 0


def test_a_caller_is_held_to_its_categories_and_its_own_jobs(serve):
    server = serve(STANDARD + auth())

    def run(name, category, payload=b""):
        request = jobs.RunRequest(
            category=category, payload=payload, key="secret", headers={"h": "secret"}
        )
        return server.jobs.Run.future(request, metadata=bearer(name))

    assert run("narrow", "sha256").result().result
    for category in ("sleep", "unknown"):
        assert failure(run("narrow", category)).code() == StatusCode.PERMISSION_DENIED

    mine = run("submit", "sleep", FOREVER)
    (task,) = until(
        lambda: server.admin.ListTasks(admin.ListTasksRequest(), metadata=bearer("read")).tasks
    )
    assert (
        task.caller == "submit" and "secret" not in str(task) + http_get(server.http, "/metrics")[1]
    )
    assert run("other", "sleep", b"0").result().result == b"0"  # The key is the caller's own.
    cancel = jobs.CancelJobRequest(id=task.id)
    assert (
        code_of(lambda: server.jobs.CancelJob(cancel, metadata=bearer("other")))
        == StatusCode.NOT_FOUND
    )
    server.jobs.CancelJob(cancel, metadata=bearer("submit"))
    assert failure(mine).code() == StatusCode.CANCELLED


def test_a_new_token_works_from_a_file_and_reaches_no_log_or_child(serve, tmp_path):
    made = sluice("token", "new", "ops", "--roles", "submit,admin")
    token = made.stdout.decode().strip()
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbf" + token.encode() + b"\r\n")
    server = serve(STANDARD + made.stderr, env=os.environ | {"SLUICE_TOKEN": token})
    assert "give --token-file" in server.cli("run", "echo", "x").stderr
    script = "env; cat /proc/$PPID/environ /proc/$PPID/cmdline; echo ran"
    seen = server.cli("run", "sh", script, "--token-file", tmp_path / "token").stdout
    assert seen.endswith(b"ran\n") and token.encode() not in seen
    server.cli("resize", "work", 3, "--token-file", tmp_path / "token")
    wrong = sluice(
        "pools", "--addr", server.address, env=os.environ | {"SLUICE_TOKEN": token + "0"}
    )
    assert "not one that this server knows" in wrong.stderr
    until(lambda: '"caller":"ops"' in server.log_file.read_text())
    assert token not in server.log_file.read_text() + wrong.stderr

    server.config_file.write_text(f"auth: {{callers: {{a: {{token_sha256: {token}}}}}}}")
    mistake = sluice("check", server.config_file).stderr
    assert "the token itself" in mistake and token not in mistake


def test_a_reload_revokes_a_token_on_an_open_stream_too(serve):
    server = serve(STANDARD + auth())
    stream = Stream(server.jobs, metadata=bearer("other"))
    assert stream.send([job(1)]).take(1)[0].code == 0
    server.config_file.write_text(STANDARD + auth({"admin": "[admin]"}))
    server.admin.Reload(admin.ReloadRequest(), metadata=bearer("admin"))
    assert code_of(stream.send([job(2)]).finish) == StatusCode.UNAUTHENTICATED
    assert server.metrics().pool("wide", "submitted_total") == 1


@pytest.fixture
def authority(tmp_path):
    made = Authority(tmp_path)
    made.issue("server")
    return made


def served_expiry(server, authority):
    context = ssl.create_default_context(cadata=authority.pem.decode())
    context.set_alpn_protocols(["h2"])
    host, port = server.address.split(":")
    with context.wrap_socket(socket.create_connection((host, port)), server_hostname=host) as tls:
        return ssl.cert_time_to_seconds(tls.getpeercert()["notAfter"])


def test_certificates_are_replaced_live_and_bad_ones_are_passed_over(serve, authority, tmp_path):
    server = serve(STANDARD + TLS, credentials=grpc.ssl_channel_credentials(authority.pem))
    assert server.cli("run", "echo", "hi", "--tls-ca", tmp_path / "ca.pem").stdout == b"hi"
    assert "add --tls" in server.cli("health").stderr
    first = served_expiry(server, authority)

    def metric(name):
        return server.metrics().total(f"sluice_tls_{name}")

    _, expired = authority.issue("server", days=-1)
    for spoiled, words in ((expired, "expired at"), (expired[:300], "cut short")):
        (tmp_path / "server.pem").write_bytes(spoiled)
        failures = metric("reload_failures_total")
        until(lambda failures=failures: metric("reload_failures_total") > failures, 0.05)
        assert served_expiry(server, authority) == first
        assert words in sluice("check", server.config_file).stderr
    authority.issue("server", days=5)
    until(lambda: metric("certificate_expiry_timestamp_seconds") > first, 0.05)
    assert served_expiry(server, authority) == metric("certificate_expiry_timestamp_seconds")
    assert server.run("echo", b"same connection").result


def test_a_client_certificate_names_a_caller(serve, authority, tmp_path):
    config = (
        TLS.replace("}", ", client_ca: ca.pem}")
        + "auth: {callers: {web: {certificate: web, roles: [submit]}}}"
    )
    server = serve(STANDARD + config)

    def run(*identity):
        with connect(
            server.address, credentials=grpc.ssl_channel_credentials(authority.pem, *identity)
        ) as channel:
            return code_of(
                lambda: jobs_grpc.JobServiceStub(channel).Run(jobs.RunRequest(category="echo"))
            )

    assert run(*Authority(tmp_path, "forger").issue("web")) == run() == StatusCode.UNAVAILABLE
    assert run(*authority.issue("stranger")) == StatusCode.UNAUTHENTICATED
    assert run(*authority.issue("web")) == StatusCode.OK
    flags = [
        f"--tls-{flag}={tmp_path / file}"
        for flag, file in (("ca", "ca.pem"), ("cert", "web.pem"), ("key", "web.key"))
    ]
    assert server.cli("run", "echo", "hi", *flags).stdout == b"hi"


def test_tls_and_auth_together_allow_any_address(authority, tmp_path):
    authority.issue("web")
    for text, words in (
        (TLS + auth(), ""),
        (TLS, "an 'auth' section"),
        (auth(), "a 'tls' section"),
        (TLS.replace("server.key", "web.key") + auth(), "is not the key of"),
    ):
        (tmp_path / "s.yaml").write_text("listen: 0.0.0.0:50051\n" + text)
        done = sluice("check", tmp_path / "s.yaml")
        assert words in done.stderr and done.returncode == bool(words)


def test_connections_are_limited_and_silent_ones_are_closed(serve):
    server = serve(STANDARD + "limits: {connections: 3, idle_timeout: 1s}")
    address = server.address.split(":")
    silent = [socket.create_connection(address, PATIENCE) for _ in range(5)]
    until(lambda: server.metrics().total("sluice_connections_refused_total") == 2)
    for connection in silent:
        with connection:
            while connection.recv(4096):
                pass
    until(lambda: server.cli("health").returncode == 0)


def test_streams_are_limited(serve):
    server = serve(STANDARD + "limits: {streams: 2}")
    streams = [Stream(server.jobs).send([job(1)]) for _ in range(2)]
    assert all(stream.take(1) for stream in streams)
    with pytest.raises(grpc.RpcError) as raised:
        Stream(server.jobs).finish()
    assert reason(raised.value) == "TOO_MANY_STREAMS"
    streams[0].finish()
    until(lambda: code_of(Stream(server.jobs).finish) == StatusCode.OK)


def test_jobs_that_wait_for_room_share_a_budget(serve):
    server = serve(STANDARD + "limits: {request_memory: 64MiB}")
    _stuck = fill(server)
    streams = []
    for parked in range(1, 17):
        streams.append(
            Stream(server.jobs).send([job(1, "quick", bytes(4_000_000))], wait_for_room=True)
        )
        server.await_pool("work", waiting_for_room=parked)
    last = Stream(server.jobs).send([job(1, "quick", bytes(4_000_000))], wait_for_room=True)
    assert last.finish()[0].reason == "QUEUE_FULL"
    for stream in streams:
        stream.call.cancel()


def test_a_client_that_takes_no_results_is_cancelled_past_the_budget(serve):
    server = serve(STANDARD + "limits: {request_memory: 16MiB}")
    stream = Stream(server.jobs).send(
        [job(i, "sh", b"head -c 3000000 /dev/zero") for i in range(30)]
    )
    until(lambda: "replies are not taken" in server.log_file.read_text(), 0.05)
    assert code_of(stream.finish) == StatusCode.CANCELLED
    assert server.run("echo", b"fine").result == b"fine"


def test_a_call_that_sends_no_request_meets_the_gate_and_the_idle_timeout(serve):
    server = serve(STANDARD + auth() + "limits: {idle_timeout: 1s}")
    never = queue.Queue()
    run = server.channel.stream_unary("/sluice.v1.JobService/Run")
    assert failure(run.future(iter(never.get, None))).code() == StatusCode.UNAUTHENTICATED
    silent = run.future(iter(never.get, None), metadata=bearer("submit"))
    assert code_of(silent.result) == StatusCode.CANCELLED
    never.put(None)
    never.put(None)


def test_a_reload_shows_whose_rights_changed_and_cannot_drop_auth(serve, tmp_path):
    server = serve(STANDARD + auth())
    (tmp_path / "token").write_text("sluice_admin")
    server.config_file.write_text(STANDARD + auth({**CALLERS, "read": "[read, admin]"}))
    shown = server.cli("reload", "--token-file", tmp_path / "token").stdout.decode()
    assert re.search(r"auth.callers.read: \[read\] .* -> \[read, admin\]", shown)
    server.config_file.write_text(STANDARD)
    assert "only a restart" in server.cli("reload", "--token-file", tmp_path / "token").stderr


def test_a_secret_in_the_wrong_place_is_not_repeated(tmp_path):
    token = sluice("token", "new").stdout.decode().strip()
    key = Authority(tmp_path).issue("server")[0].decode()
    (tmp_path / "s.yaml").write_text(
        f"{token}: 1\ntls: {{cert: server.pem, key: {json.dumps(key)}}}"
    )
    for command in (
        ["check", tmp_path / "s.yaml"],
        ["health", f"--token={token}"],
        ["health", f"--tls-key={key}"],
    ):
        done = sluice(*command)
        assert done.returncode != 0
        assert token[7:30] not in done.stderr and key.splitlines()[1][:20] not in done.stderr
