"""Replicas on one database, a load for them, and a wire to the database that can fail."""

import contextlib
import itertools
import socket
import sys
import threading
from pathlib import Path

import grpc
from test_backlog import SUCCEEDED, listed

from tests.harness.protos import admin, jobs
from tests.harness.server import Server, until

CONFIG = f"""
pools:
  one: {{type: fixed, size: 1}}
  wide: {{type: consumer, core: 2, max: 64}}
categories:
  echo: {{pool: wide, builtin: echo}}
  sleep: {{pool: one, builtin: sleep}}
  sh: {{pool: one, command: [sh], retry_backoff: 10ms}}
  w: {{pool: wide, worker: [{sys.executable}, {Path(__file__).with_name("puppet.py")}]}}
"""


class Group(contextlib.ExitStack):
    def __init__(self, directory, url, lease="30s"):
        super().__init__()
        self.directory, self.url, self.lease = directory, url, lease
        self.numbers = itertools.count()

    def start(self, config=CONFIG, url=None, **options):
        name = f"r{next(self.numbers)}"
        (self.directory / name).mkdir()
        preamble = f"store: {url or self.url}\nlease: {self.lease}\nnode_name: {name}\n"
        server = Server(self.directory / name, config, preamble=preamble, **options)
        server.name = name
        return self.enter_context(server)


def replicas(server):
    return [each.name for each in server.admin.ListReplicas(admin.ListReplicasRequest()).replicas]


def patiently(call, *arguments):
    """Repeats a call while a replica or its database is away."""

    def attempt():
        try:
            return [call(*arguments)]
        except grpc.RpcError as error:
            passing = ("UNAVAILABLE", "UNKNOWN", "DEADLINE_EXCEEDED", "CANCELLED")
            assert error.code().name in passing, error
            return None

    return until(attempt, 0.02)[0]


class Load:
    """Submits through whichever replica answers, and notes each final state that it sees."""

    def __init__(self, servers, directory):
        self.servers, self.ran = servers, directory / "ran"
        self.acknowledged, self.seen, self.errors = {}, {}, []
        self.stopping = threading.Event()
        self.turns = itertools.count()
        self.threads = [threading.Thread(target=self.client, args=(key,)) for key in "abc"]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        self.await_progress()
        return self

    def __exit__(self, failed, *_):
        try:
            if not failed:
                self.await_progress()
        finally:
            self.stopping.set()
            for thread in self.threads:
                thread.join()
        assert not self.errors, self.errors

    def await_progress(self):
        goal = len(self.seen) + 9
        until(lambda: self.errors or len(self.seen) >= goal)

    def call(self, method, request):
        server = self.servers[next(self.turns) % len(self.servers)]
        return getattr(server.jobs, method)(request, timeout=1)

    def client(self, key):
        try:
            for number in itertools.takewhile(
                lambda _: not self.stopping.is_set(), itertools.count()
            ):
                self.round(key, number)
        except Exception as error:
            self.errors.append(error)

    def round(self, key, number):
        """Each run of the keyed job has another result, so a second write would show."""
        script = (
            f"print('{key}', {number}, file=open('{self.ran}', 'a'), flush=True);"
            "result = os.urandom(8).hex()"
        )
        batch = [{"category": "w", "payload": script.encode(), "key": key}]
        batch += [{"category": "echo"}] * 10 + [{"category": "sleep", "payload": b"2ms"}]
        request = jobs.SubmitBatchRequest(
            jobs=[{**job, "idempotency_key": f"{key} {number} {i}"} for i, job in enumerate(batch)]
        )
        ids = patiently(self.call, "SubmitBatch", request).ids
        self.acknowledged.update(dict.fromkeys(ids))
        self.acknowledged[ids[0]] = (key, number)
        if number % 3 == 0:
            self.seen[ids[0]] = patiently(self.call, "WaitJob", jobs.WaitJobRequest(id=ids[0])).job

    def check(self, server, in_order=True):
        """Nothing is lost, stored twice or changed, and the counts agree with the jobs."""

        def all_ended():
            found = {job.id: (job.state, job.attempts) for job in patiently(listed, server, 1000)}
            return {state for state, _ in found.values()} == {SUCCEEDED} and found

        assert until(all_ended, 0.2) == dict.fromkeys(self.acknowledged, (SUCCEEDED, 1))
        for job in self.seen.values():
            assert server.job(job.id).result == job.result != b""
        ran = [(key, int(n)) for key, n in map(str.split, self.ran.read_text().splitlines())]
        assert set(ran) == set(self.acknowledged.values()) - {None}
        for key in "abc":
            order = [number for each, number in ran if each == key]
            order = order if in_order else list(dict.fromkeys(order))
            assert order == sorted(order)

        def counts():
            metrics = server.metrics()
            return metrics.total("sluice_stored_jobs"), metrics.total(
                "sluice_stored_jobs", state="succeeded"
            )

        until(lambda: counts() == (len(self.acknowledged),) * 2, 0.1)
        return ran


class Wire(contextlib.ExitStack):
    """Passes connections on to the database, until it is told to lose something."""

    def __init__(self, port):
        super().__init__()
        self.target = ("127.0.0.1", port)
        self.listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = self.listener.getsockname()[1]
        self.callback(self.listener.shutdown, socket.SHUT_RDWR)
        self.era = 0
        self.doomed = None
        self.lost_replies = 0
        threading.Thread(target=self.accept, daemon=True).start()

    def go_silent(self):
        """The connections that are open stay so, and carry nothing more."""
        self.era += 1

    def lose_reply_to_commit_of(self, text):
        self.doomed = text

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.enter_context(self.listener.accept()[0])
                server = self.enter_context(socket.create_connection(self.target))
                state = {"era": self.era, "cut": False}
                for source, sink in ((client, server), (server, client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    arguments = (source, sink, state, source is client)
                    threading.Thread(target=self.carry, args=arguments, daemon=True).start()

    def carry(self, source, sink, state, from_client):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 20)) and state["era"] == self.era:
                if from_client:
                    self.inspect(data, state)
                elif state["cut"] and b"COMMIT" in data:
                    self.lost_replies += 1
                    break
                sink.sendall(data)
            if state["era"] == self.era:
                sink.shutdown(socket.SHUT_RDWR)

    def inspect(self, data, state):
        if self.doomed and self.doomed in data:
            self.doomed, state["cut"] = None, True
