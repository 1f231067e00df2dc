"""The `http` handler, against Python's own HTTP server."""

import contextlib
import json
import os
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import details, failure, reason

from tests.harness.certificates import Authority
from tests.harness.protos import jobs
from tests.harness.server import until


class Handler(BaseHTTPRequestHandler):
    """A JSON payload says how to answer. Any other is echoed."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.client_address, self.path, self.headers))
        order = json.loads(body) if body.startswith(b'{"') else {}
        if order.get("hang"):
            self.rfile.read(1)
        if order.get("hang") or order.get("drop"):
            self.close_connection = True
            return
        body = b"y" * order["size"] if "size" in order else body
        self.send_response(order.get("status", 200))
        for name, value in {"Content-Length": len(body), **order.get("headers", {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web_service(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as service:
        service.requests = []
        service.handle_error = lambda *_: None
        if tls:
            service.socket = tls.wrap_socket(service.socket, server_side=True)
        threading.Thread(target=service.serve_forever, args=(0.01,)).start()
        service.at = f"127.0.0.1:{service.server_port}"
        try:
            yield service
        finally:
            service.shutdown()


@pytest.fixture
def web():
    with web_service() as service:
        yield service


def config(url, settings=""):
    category = f'{{pool: p, http: "{url}", {settings}}}'
    return f'pools: {{p: {{type: fixed, size: 2}}}}\ncategories: {{"*": {category}}}'


def order(**fields):
    return json.dumps(fields).encode()


def test_payloads_go_whole_over_one_kept_connection(serve, web):
    server = serve(config(f"http://{web.at}/hook"))
    for payload in (b"", b"\0\xff", os.urandom(3_000_000)):
        assert server.run("a", payload).result == payload
    assert len({request[:2] for request in web.requests}) == 1


def test_headers_go_both_ways_and_stay_text(serve, web):
    server = serve(config(f"http://{web.at}/", "headers: {Content-Type: text/plain}"))
    answer = order(headers={"Sluice-Header-Seen": "a%20b", "Set-Cookie": "private"})
    request = jobs.RunRequest(
        category="é\r\nA: b", payload=answer, headers={"Host": "x\r\nB: 1%", "e": ""}
    )
    reply = server.jobs.Run(request, metadata=[("traceparent", "00-ab-cd-01")])
    assert dict(reply.headers) == {"seen": "a b"}
    wanted = {
        "Sluice-Job-Id": reply.id,
        "Sluice-Attempt": "1",
        "Sluice-Category": "%C3%A9%0D%0AA:%20b",
        "Sluice-Header-Host": "x%0D%0AB:%201%25",
        "Sluice-Header-e": "",
        "traceparent": "00-ab-cd-01",
        "Content-Type": "text/plain",
        "Host": web.at,
        "A": None,
        "B": None,
    }
    assert {name: web.requests[0][2][name] for name in wanted} == wanted


def test_statuses_say_whether_to_retry_and_redirects_are_not_followed(serve, web):
    server = serve(config(f"http://{web.at}/?key=private"))
    headers = {"Retry-After": 7, "Location": f"http://{web.at}/other"}
    for status, final in {
        307: True,
        400: True,
        404: True,
        408: False,
        429: False,
        503: False,
    }.items():
        error = failure(server.start("a", order(status=status, headers=headers)))
        assert f"status {status}" in error.details() and "private" not in error.details()
        assert ("final" in details(error)["ErrorInfo"].metadata) == final
        assert final or details(error)["RetryInfo"].retry_delay.seconds == 7
    assert len(web.requests) == 6


def test_a_request_is_not_sent_again_when_its_connection_drops(serve, web):
    server = serve(config(f"http://{web.at}/"))
    server.run("a")
    assert "closed before any response" in failure(server.start("a", order(drop=True))).details()
    assert len(web.requests) == 2 and server.run("a", b"on").result == b"on"


def test_a_slow_service_and_a_large_result(serve, web):
    server = serve(config(f"http://{web.at}/", "timeout: 1s, max_payload: 1000"))
    assert reason(failure(server.start("a", order(hang=True)))) == "JOB_TIMEOUT"
    assert "over the limit of 1000" in failure(server.start("a", order(size=1001))).details()
    assert len(server.run("a", order(size=1000)).result) == 1000
    call = server.start("a", order(hang=True))
    until(lambda: len(web.requests) == 4)
    call.cancel()
    server.await_pool("p", running=0)


def test_a_service_that_is_down_and_the_proxy_setting(serve, web):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        with serve(
            config(url), env={**os.environ, "http_proxy": f"http://{web.at}", "no_proxy": ""}
        ) as server:
            assert "onnect" in failure(server.start("a")).details() and not web.requests
        serve(config(url, f'proxy: "http://{web.at}"')).run("a")
    assert web.requests[0][1] == url


def test_tls_is_verified(serve, tmp_path):
    authority = Authority(tmp_path)
    authority.issue("web")
    authority.issue("client")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ca.pem")
    tls.load_cert_chain(tmp_path / "web.pem", tmp_path / "web.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    with web_service(tls) as web:
        with serve(config(f"https://{web.at}/")) as server:
            assert "certificate" in failure(server.start("a")).details()
        with serve(
            config(f"https://{web.at}/", "tls: {ca: ca.pem, cert: client.pem, key: client.key}")
        ) as server:
            assert server.run("a", b"safe").result == b"safe"
