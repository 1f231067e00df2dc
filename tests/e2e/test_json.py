"""The unary methods as JSON over HTTP, and who may reach them."""

import base64
import http.client
import json
import os
import socket
import ssl
import subprocess

import pytest
from helpers import FOREVER, MAX_PAYLOAD, fill
from test_access import ALLOWED, auth

from tests.harness.certificates import Authority
from tests.harness.server import PATIENCE, http_get, until

JSON = {"Content-Type": "application/json"}
RUN, POOLS = "/sluice.v1.JobService/Run", "/sluice.v1.AdminService/ListPools"


def send(server, path, body=None, tls=None, **headers):
    address = server.http.replace("0.0.0.0", "127.0.0.1")
    if tls:
        connection = http.client.HTTPSConnection(address, timeout=PATIENCE, context=tls)
    else:
        connection = http.client.HTTPConnection(address, timeout=PATIENCE)
    text = json.dumps(body or {}) if body is None or isinstance(body, dict) else body
    connection.request(
        "POST", path, text, JSON | {k.replace("_", "-"): v for k, v in headers.items()}
    )
    return connection


def post(*arguments, **options):
    return answer(send(*arguments, **options))


def answer(connection):
    response = connection.getresponse()
    reply = json.loads(response.read())
    connection.close()
    return response.status, reply


def job(category, payload=b""):
    return {"category": category, "payload": base64.b64encode(payload).decode()}


def test_jobs_run_and_are_stored(server):
    for payload in (b"", b"\0\xff", os.urandom(MAX_PAYLOAD)):
        status, reply = post(server, RUN, job("echo", payload))
        assert (status, base64.b64decode(reply["result"]), reply["pool"]) == (200, payload, "wide")
    _, stored = post(
        server, "/sluice.v1.JobService/Submit", job("ping", b"hi") | {"idempotencyKey": "k"}
    )
    assert post(server, "/sluice.v1.JobService/WaitJob", stored)[1]["job"]["result"] == "aGk="
    assert post(server, "/grpc.health.v1.Health/Check", "") == (200, {"status": "SERVING"})


def test_only_the_payload_is_taken_for_the_payload(server):
    for body, result in (
        (r'{"headers": {"payload": "YQ=="}, "category": "echo", "payload" : "Yg=="}', "Yg=="),
        (r'{"key": "payload", "category": "echo", "headers": {"payload": "YQ=="}}', ""),
        (r'{"key": "\"payload\":\"YQ==\"}", "category": "echo", "payload": "\/\/8="}', "//8="),
        (r'{"category": "echo", "payload": "__8"}', "//8="),
        (r'{"category": "echo", "payload": null}', ""),
    ):
        assert post(server, RUN, body)[1]["result"] == result
    batch = {
        "jobs": [
            job("echo", b"a"),
            {"category": "echo"},
            job("echo", b"c") | {"headers": {"payload": "YQ=="}},
        ]
    }
    ids = post(server, "/sluice.v1.JobService/SubmitBatch", batch)[1]["ids"]
    assert [server.wait(each).result for each in ids] == [b"a", b"", b"c"]
    for rest in (
        '"a!"}',
        '"hello world"}',
        r'"hello world\n"}',
        '"YQ==", "payload": "Yg=="}',
        "1}",
    ):
        status, error = post(server, RUN, '{"category": "echo", "payload": ' + rest)
        assert status == 400 and "payload" in error["message"]


def test_curl_sends_a_large_body_and_two_calls_on_one_connection(server, tmp_path):
    (tmp_path / "body").write_text(json.dumps(job("sha256", bytes(2_000_000))))
    url = f"http://{server.http}{RUN}"
    command = ["curl", "-sv", "--noproxy", "*", "--json", f"@{tmp_path}/body", url, url]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert len([json.loads(line)["result"] for line in done.stdout.splitlines()]) == 2
    assert "100 Continue" in done.stderr and "Re-using" in done.stderr


def test_errors_have_a_status_a_code_and_a_reason(server):
    _stuck = fill(server)
    response = send(server, RUN, job("quick")).getresponse()
    error = json.loads(response.read())
    assert (response.status, error["code"], error["reason"], error["pool"]) == (
        429,
        "RESOURCE_EXHAUSTED",
        "QUEUE_FULL",
        "work",
    )
    assert int(response.headers["Retry-After"]) >= 1
    assert post(server, RUN, job("nope"))[0] == post(server, "/sluice.v1.JobService/Nope")[0] == 404
    assert post(server, RUN, job("sh", b"exit 1"))[1]["reason"] == "JOB_FAILED"
    assert post(server, "/sluice.v1.JobService/RunStream")[0] == 501
    assert post(server, RUN, Content_Type="text/plain")[0] == 415
    assert post(server, POOLS, " " * (2**20 - 2) + "{}")[0] == 200
    assert post(server, POOLS, " " * (2**20 - 1) + "{}")[0] == 413
    assert post(server, RUN, iter([b"{}"]))[0] == 411
    assert http_get(server.http, POOLS)[0] == 405
    assert (
        "beside its payload"
        in post(server, RUN, {"category": "echo", "key": "k" * 70_000})[1]["message"]
    )


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ('{"pool": "work", "core_pool_size": "many"}', "core_pool_size"),
        ('{"pool": ["work", 5]}', "pool"),
        ('{"pool": "work", "size": 3}', "size"),
        ('{"pool": "work", "core_pool_size": 1e99}', "core_pool_size"),
        ('{"pool": "work",', "JSON"),
        ("[" * 100_000, "JSON"),
        (b'{"pool": "\xff"}', "JSON|UTF-8"),
    ],
    ids=range(7),
)
def test_malformed_json_gets_a_400_that_names_the_field(server, body, named):
    status, error = post(server, "/sluice.v1.AdminService/UpdateCorePoolSize", body)
    assert status == 400 and any(name in error["message"] for name in named.split("|")), error


def test_a_client_that_hangs_up_cancels_its_job(server):
    connection = send(server, RUN, job("sleep", FOREVER))
    server.await_pool("work", running=1)
    connection.close()
    server.await_pool("work", running=0)


def test_calls_under_way_outlast_idle_connections_and_get_an_answer_at_shutdown(serve):
    server = serve("shutdown_grace: 100ms")
    running = send(server, RUN, job("sleep", FOREVER))
    waiting = send(
        server,
        "/sluice.v1.JobService/WaitJob",
        {"id": server.submit("echo", delay={"seconds": 999})},
    )
    server.await_pool("consumer", running=1)
    assert post(server, "/sluice.v1.JobService/WaitJob", {"id": "9.9"})[0] == 404
    host, port = server.http.split(":")
    idle = [socket.create_connection((host, int(port))) for _ in range(300)]
    assert http_get(server.http, "/healthz")[0] == 200
    server.process.terminate()
    assert answer(running)[1]["reason"] == "SHUTDOWN_GRACE_ENDED" and answer(waiting)[0] == 503
    server.await_clean_exit()
    for each in idle:
        each.close()


def test_each_method_needs_the_role_that_it_needs_over_grpc(serve):
    server = serve(auth())
    for method, roles in ALLOWED.items():
        if method in ("RunStream", "WatchJob"):
            continue
        paths = [f"/sluice.v1.{service}/{method}" for service in ("JobService", "AdminService")]
        (path,) = [each for each in paths if post(server, each)[0] == 401]
        admitted = {
            name
            for name in ("submit", "read", "admin")
            if post(server, path, "{", Authorization=f"Bearer sluice_{name}")[0] != 403
        }
        assert admitted == roles, method


def test_a_token_that_is_taken_away_while_its_body_arrives_is_refused(serve):
    server = serve(auth())
    headers = {
        "Authorization": "Bearer sluice_read",
        "Expect": "100-continue",
        "Content_Length": "2",
    }
    connection = send(server, POOLS, "", **headers)
    assert b" 100 " in connection.sock.recv(100)
    server.rewrite(auth({"admin": "[admin]"}))
    assert (
        post(server, "/sluice.v1.AdminService/Reload", Authorization="Bearer sluice_admin")[0]
        == 200
    )
    connection.send(b"{}")
    assert answer(connection)[0] == 401


def test_host_and_origin_must_be_ours(serve):
    server = serve("http_hosts: [Jobs.example.com]")
    for host in ("localhost:1", "[::1]:9464", "10.0.0.1", "jobs.EXAMPLE.com:443"):
        assert post(server, POOLS, Host=host, Origin=f"https://{host}")[0] == 200
    for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test:80", "unix", ""):
        assert post(server, POOLS, Host=host)[0] == post(server, "/metrics", Host=host)[0] == 403
    for origin in (
        "null",
        "http://other.test",
        "http://127.0.0.1:1",
        f"http://{server.http}.other.test",
    ):
        assert post(server, POOLS, Origin=origin)[0] == 403


@pytest.mark.extra_tools
def test_a_port_that_is_open_for_prometheus_opens_nothing_else(serve, tmp_path):
    """Each server is in a network namespace of its own, and so is the client that calls it."""
    Authority(tmp_path).issue("server")
    anyone, tls = "auth: {anonymous: [read]}\n", "tls: {cert: server.pem, key: server.key}\n"
    for config, plain, secure in (
        ("", 403, 0),
        ("allow_plaintext: true", 403, 0),
        (anyone, 403, 0),
        (tls, 403, 403),
        (anyone + tls + "allow_plaintext: true", 403, 200),
        (anyone + "allow_plaintext: true", 200, 0),
    ):
        server = serve(
            "store: none\n" + config,
            flags=(
                "--listen",
                f"unix:{tmp_path}/{plain}{secure}{len(config)}",
                "--http",
                "0.0.0.0:9464",
            ),
            launcher=(
                "unshare",
                "--user",
                "--map-root-user",
                "--net",
                "sh",
                "-c",
                'ip link set lo up && exec "$@"',
                "sh",
            ),
        )

        def status(url, *flags, pid=server.process.pid):
            inside = ("nsenter", "--target", str(pid), "--user", "--net", "--preserve-credentials")
            curl = ("curl", "-sk", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}")
            return int(subprocess.run([*inside, *curl, *flags, url], capture_output=True).stdout)

        assert status("http://127.0.0.1:9464/metrics", "-H", "Host: sluice:9464") == 200
        assert (
            status("http://127.0.0.1:9464/metrics", "-H", "Host: other.test", "-A", "Mozilla/5.0")
            == 403
        )
        for scheme, expected in (("http", plain), ("https", secure)):
            assert status(f"{scheme}://127.0.0.1:9464/") == expected, config
            assert status(f"{scheme}://127.0.0.1:9464{POOLS}", "--json", "{}") == expected, config


def test_tls_and_client_certificates_apply(serve, tmp_path):
    authority = Authority(tmp_path)
    for name in ("server", "shop"):
        authority.issue(name)
    server = serve(
        "tls: {cert: server.pem, key: server.key, client_ca: ca.pem}\n"
        "auth: {anonymous: [admin], callers: {shop: {certificate: shop, roles: [submit]}}}"
    )
    context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    context.check_hostname = False
    with pytest.raises(OSError):
        post(server, RUN, job("echo"), tls=context)
    context.load_cert_chain(tmp_path / "shop.pem", tmp_path / "shop.key")
    large = job("echo", os.urandom(1_000_000))
    assert post(server, RUN, large, tls=context)[1]["result"] == large["payload"]
    assert "'shop'" in post(server, POOLS, tls=context)[1]["message"]
    assert "https://" in post(server, POOLS)[1]["message"]
    assert until(lambda: http_get(server.http, "/readyz")[0] == 200)
