"""The `grpc` handler: sluice in front of a service of which it has no .proto file."""

import hashlib
import json
import os
import queue
import subprocess

import grpc
import pytest
from grpc import StatusCode
from helpers import daemon, failure, free_ports, reason
from service import NOT_SERVING, SERVING, Service

from tests.harness.certificates import Authority
from tests.harness.server import PATIENCE, connect, until


def config(address, settings=""):
    return f"""
pools:
  fast: {{type: fixed, size: 8}}
  slow: {{type: fixed, size: 2, queue_size: 1}}
categories:
  /shop.Shop/*: {{pool: fast, grpc: "{address}", {settings}}}
  /shop.Shop/Hang: {{pool: slow, grpc: "{address}", {settings}}}
  "*": {{pool: fast, builtin: echo}}
"""


@pytest.fixture
def service():
    with Service() as service:
        yield service


@pytest.fixture
def server(serve, service):
    return serve(config(service.address))


def unary(server, method):
    return server.channel.unary_unary(f"/shop.Shop/{method}")


def test_a_unary_call_passes_with_its_metadata_and_deadline(server, service):
    sent = [("a", "1"), ("a", "2"), ("b-bin", b"\0\xff"), ("authorization", "Basic abc")]
    reply, call = unary(server, "Echo").with_call(b"\0hi", timeout=500, metadata=sent)
    assert reply == b"\0hi" and 400 < service.time_left < 510
    assert sorted(entry for entry in service.metadata if entry[0] != "user-agent") == sorted(sent)
    assert list(call.initial_metadata()) == [("head", "1"), ("head", "2")]
    assert list(call.trailing_metadata()) == [("tail-bin", b"\0\xff")]
    assert server.metrics().pool("fast", "finished_total", outcome="succeeded") == 1
    assert server.pool("fast").threads == 0


def test_messages_of_any_size_pass(server):
    with connect(server.address, ("grpc.max_receive_message_length", -1)) as channel:
        for message in (b"", os.urandom(9_000_000)):
            assert channel.unary_unary("/shop.Shop/Echo")(message) == message


def test_a_status_passes_unchanged_and_a_client_can_still_retry_it(server, service):
    policy = {
        "maxAttempts": 3,
        "initialBackoff": "0.01s",
        "maxBackoff": "0.01s",
        "backoffMultiplier": 1,
        "retryableStatusCodes": ["FAILED_PRECONDITION"],
    }
    retries = json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": policy}]})
    with connect(server.address, ("grpc.service_config", retries)) as channel:
        for _ in range(30):
            error = failure(channel.unary_unary("/shop.Shop/Refuse").future(b""))
    assert (error.code(), error.details()) == (StatusCode.FAILED_PRECONDITION, "nö stock")
    assert list(error.trailing_metadata()) == [("grpc-status-details-bin", b"\x08\x09more")]
    assert service.events.qsize() == 3 * 30


def test_all_three_kinds_of_stream_pass(server):
    for count in (0, 1, 2, 500):
        numbers = []
        with pytest.raises(grpc.RpcError) as raised:
            for message in server.channel.unary_stream("/shop.Shop/Count")(b"%d 0" % count):
                numbers.append(int(message))
        assert (numbers, raised.value.code()) == (list(range(count)), StatusCode.OUT_OF_RANGE)
        parts = [b"%d" % i for i in range(count)]
        assert server.channel.stream_unary("/shop.Shop/Join")(iter(parts)) == b"+".join(parts)

    requests = queue.Queue()
    talk = server.channel.stream_stream("/shop.Shop/Talk")(iter(requests.get, None))
    assert list(talk.initial_metadata()) == [("ready", "yes")]
    for word in (b"one", b"two"):
        requests.put(word)
        assert next(talk) == word.upper()
    requests.put(None)
    assert list(talk) == []


def test_a_stream_that_is_cut_off_does_not_end_well_for_the_service(serve, server):
    """The service here is behind a second sluice, whose counters tell the two endings apart."""
    front = serve(config(server.address) + "store: none")
    for _ in range(40):
        requests = queue.Queue()
        talk = front.channel.stream_stream("/shop.Shop/Talk")(iter(requests.get, None))
        requests.put(b"a")
        next(talk)
        talk.cancel()
        requests.put(None)
    server.await_pool("fast", running=0)
    assert server.metrics().pool("fast", "finished_total", outcome="cancelled") == 40


@pytest.mark.memory
def test_a_slow_reader_slows_the_service(server, service):
    before = server.resident_mib()
    call = server.channel.unary_stream("/shop.Shop/Count")(b"100000 1000000")
    for _ in range(300):
        next(call)
        unary(server, "Echo")(b"")
    assert service.counted < 400 and server.resident_mib() < before + 100
    call.cancel()
    server.await_pool("fast", running=0)


def test_a_full_pool_refuses_its_method_and_no_other(server, service):
    stuck = [unary(server, "Hang").future(b"") for _ in range(3)]
    server.await_pool("slow", running=2, queue=1)
    assert reason(failure(unary(server, "Hang").future(b""))) == "QUEUE_FULL"
    assert unary(server, "Echo")(b"fine") == b"fine"
    server.resize("slow", 3)
    assert [service.events.get(timeout=PATIENCE) for _ in stuck] == ["began"] * 3
    for call in stuck:
        call.cancel()
    assert [service.events.get(timeout=PATIENCE) for _ in stuck] == ["ended"] * 3
    server.await_pool("slow", running=0)


def test_deadlines_timeouts_and_shutdown_end_the_services_call(serve, service):
    with serve(config(service.address, "timeout: 500ms")) as server:
        assert reason(failure(unary(server, "Hang").future(b""))) == "JOB_TIMEOUT"
        assert (
            failure(unary(server, "Hang").future(b"", timeout=0.3)).code()
            == StatusCode.DEADLINE_EXCEEDED
        )
        until(lambda: server.metrics().pool("slow", "finished_total", outcome="timed_out") == 2)
    server = serve(config(service.address) + "shutdown_grace: 50ms")
    calls = [unary(server, "Hang").future(b"") for _ in range(3)]
    server.await_pool("slow", running=2, queue=1)
    server.process.terminate()
    assert sorted(reason(failure(call)) for call in calls) == [
        "SHUTDOWN",
        "SHUTDOWN_GRACE_ENDED",
        "SHUTDOWN_GRACE_ENDED",
    ]
    server.await_clean_exit()


def test_a_storm_of_cancels_leaks_no_slot(server):
    for turn in range(60):
        calls = [
            unary(server, name).future(b"x", timeout=0.001 * (turn % 9) or None)
            for name in ("Echo", "Hang", "Refuse") * 4
        ]
        for call in calls[turn % 2 :]:
            call.cancel()
    del calls, call
    for pool in ("fast", "slow"):
        server.await_pool(pool, running=0, queue=0)
    server.metrics()


def test_a_service_that_is_down_and_comes_back(serve):
    with Service() as service:
        server = serve(config(service.address))
        assert unary(server, "Echo")(b"1") == b"1"
    assert failure(unary(server, "Echo").future(b"")).code() == StatusCode.UNAVAILABLE
    assert server.run("other", b"fine").result == b"fine"
    with Service(service.address):
        until(lambda: unary(server, "Echo").future(b"").exception() is None, 0.05)


def test_methods_and_categories_are_separate_names(serve, service):
    with serve(config(service.address)) as server:
        assert (
            failure(server.channel.unary_unary("/other.Service/Do").future(b"")).code()
            == StatusCode.UNIMPLEMENTED
        )
        assert reason(failure(server.start("/shop.Shop/Echo"))) == "BAD_CATEGORY"
    server = serve(config(service.address).replace("/shop.Shop/*", "/*"))
    assert unary(server, "Echo")(b"1") == b"1"
    assert (
        "nor forwards"
        in failure(server.channel.unary_unary("/sluice.v1.JobService/New").future(b"")).details()
    )


def test_a_call_needs_the_role_and_our_token_stays_here(serve, service):
    digest = hashlib.sha256(b"sluice_a").hexdigest()
    caller = f"{{token_sha256: {digest}, roles: [submit], categories: [/shop.Shop/E*]}}"
    server = serve(config(service.address) + f"auth: {{callers: {{a: {caller}}}}}")
    theirs, ours = ("authorization", "Bearer theirs"), ("authorization", "Bearer sluice_a")
    assert (
        failure(unary(server, "Echo").future(b"", metadata=[theirs])).code()
        == StatusCode.UNAUTHENTICATED
    )
    assert (
        failure(unary(server, "Hang").future(b"", metadata=[ours])).code()
        == StatusCode.PERMISSION_DENIED
    )
    unary(server, "Echo")(b"", metadata=[theirs, ours, ("authorization", "a, Bearer sluice_a")])
    assert [entry for entry in service.metadata if entry[0] == "authorization"] == [theirs]


def test_the_service_answers_its_own_health_checks(server, service):
    check = server.channel.unary_unary("/grpc.health.v1.Health/Check")
    shop = b"\x0a\x09shop.Shop"
    service.health.put(NOT_SERVING)
    assert (check(shop), check(b"")) == (NOT_SERVING, SERVING)
    assert failure(check.future(b"\x0a\x01x")).code() == StatusCode.NOT_FOUND
    watch = server.channel.unary_stream("/grpc.health.v1.Health/Watch")(shop)
    for status in (SERVING, NOT_SERVING, SERVING):
        service.health.put(status)
        assert next(watch) == status
    server.process.terminate()
    assert next(watch) == NOT_SERVING
    server.await_clean_exit()


def test_tls_to_the_service_is_verified(serve, tmp_path):
    authority = Authority(tmp_path)
    authority.issue("client")
    credentials = grpc.ssl_server_credentials([authority.issue("shop")], authority.pem, True)
    with Service(credentials=credentials) as service:
        with serve(config(service.address, "tls: true")) as server:
            assert failure(unary(server, "Echo").future(b"")).code() == StatusCode.UNAVAILABLE
        server = serve(
            config(
                service.address, "tls: {ca: ca.pem, cert: client.pem, key: client.key, name: shop}"
            )
        )
        assert unary(server, "Echo")(b"safe") == b"safe"


@pytest.mark.extra_tools
def test_etcd_works_through_separate_pools(serve, tmp_path):
    at, peers = (f"127.0.0.1:{port}" for port in free_ports(2))
    server = serve(f"""
pools: {{reads: {{type: fixed}}, writes: {{type: fixed}}, watches: {{type: fixed, size: 100}}}}
categories:
  /etcdserverpb.KV/Range: {{pool: reads, grpc: "{at}"}}
  /etcdserverpb.Watch/*: {{pool: watches, grpc: "{at}"}}
  /etcdserverpb.*: {{pool: writes, grpc: "{at}"}}
""")
    etcdctl = ("etcdctl", "--endpoints", server.address)
    urls = (
        f"--listen-client-urls=http://{at}",
        f"--advertise-client-urls=http://{at}",
        f"--listen-peer-urls=http://{peers}",
        f"--initial-advertise-peer-urls=http://{peers}",
        f"--initial-cluster=default=http://{peers}",
    )
    with daemon(tmp_path, "etcd", *urls) as wait:
        wait(
            lambda: (
                subprocess.run([*etcdctl, "put", "k", "first"], capture_output=True).returncode == 0
            )
        )
        assert subprocess.check_output([*etcdctl, "get", "k"]) == b"k\nfirst\n"
        with subprocess.Popen([*etcdctl, "watch", "k", "--rev=3"], stdout=subprocess.PIPE) as watch:
            try:
                server.await_pool("watches", running=1, threads=0)
                subprocess.check_call([*etcdctl, "put", "k", "second"])
                assert [watch.stdout.readline() for _ in range(3)] == [
                    b"PUT\n",
                    b"k\n",
                    b"second\n",
                ]
            finally:
                watch.kill()
    metrics = server.metrics()
    assert [
        metrics.pool(pool, "finished_total", outcome="succeeded") for pool in ("reads", "writes")
    ] == [1, 2]


def test_a_stream_ends_when_its_token_is_taken_away(serve, service):
    def with_token(token):
        digest = hashlib.sha256(token).hexdigest()
        caller = f"{{token_sha256: {digest}, roles: [submit]}}"
        return config(service.address) + f"auth: {{anonymous: [admin], callers: {{a: {caller}}}}}"

    server = serve(with_token(b"sluice_a"))
    count = server.channel.unary_stream("/shop.Shop/Count")
    call = count(b"100000 100000", metadata=[("authorization", "Bearer sluice_a")])
    next(call)
    server.config_file.write_text(with_token(b"sluice_b"))
    assert server.cli("reload").returncode == 0
    with pytest.raises(grpc.RpcError) as raised:
        list(call)
    assert raised.value.code() == StatusCode.UNAUTHENTICATED
