"""Every kind of call and handler at once, with all that can go wrong.

SLUICE_SOAK_SECONDS sets how long it lasts, and SLUICE_SOAK_SEED its choices.

Categories that end in `.sure` are only called by clients that wait for their replies. Those that
end in `.rash` are called with deadlines, cancels and disconnects.
"""

import collections
import contextlib
import json
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import ThreadingHTTPServer
from pathlib import Path

import grpc
import pytest
from helpers import Stream, children, job
from service import Service
from test_http import Handler
from test_json import RUN, answer, send
from test_json import job as json_job

from tests.harness.protos import admin, jobs, jobs_grpc
from tests.harness.server import BUILT, PATIENCE, connect, until

SECONDS = float(os.environ.get("SLUICE_SOAK_SECONDS", "8"))
SEED = int(os.environ.get("SLUICE_SOAK_SEED", "1"))
BINARY = BUILT / "odd_functions"
PUPPET = f"worker: [{sys.executable}, {Path(__file__).with_name('puppet.py')}], idle_timeout: 300ms"
KILLS = [b"os.kill(os.getpid(), 9)", b"import signal; signal.setitimer(0, 0.02)"]
POOLS = ("a", "b", "c")
# Each handler's pool, keys and payloads.
WORK = {
    "direct": ("same", "builtin: echo", [b"", b"x" * 100_000]),
    "echo": ("a", "builtin: echo", [b"", b"x", b"x" * 300_000]),
    "sleep": ("a", "builtin: sleep", [b"1ms", b"9ms", b"1h", b"bad"]),
    "command": ("b", "command: [sh]", [b"echo", b"exit 1", b"sleep 9 & sleep 9"]),
    "worker": ("b", PUPPET, [b"", b"", b"time.sleep(0.01)"] * 9 + KILLS),
    "batch": ("c", PUPPET + ", batch_size: 8", [b""] * 50 + KILLS),
    "http": ("c", "http: 'http://127.0.0.1:WEB/'", [b"x", b'{"status": 500}', b'{"drop": 1}']),
    "function": ("a", "function: one", [b"", b"throw", b"wait"]),
    "functions": ("b", "function: many, batch_size: 4", [b"", b"", b"forget"]),
}
OUTCOMES = {
    "OK": "succeeded",
    "UNKNOWN": "failed",
    "RESOURCE_EXHAUSTED": "rejected",
    "DEADLINE_EXCEEDED": "timed_out",
}
CODE_NAMES = {code.value[0]: code.name for code in grpc.StatusCode}


def configuration(web, service, edition):
    """Another edition replaces every handler."""
    text = "retention: 10s\npools:\n  same: {type: direct}\n"
    for pool, extra in zip(POOLS, ("", "fair: true", "max_queue_wait: 200ms"), strict=True):
        text += f"  {pool}: {{type: scaling, max: 4, keep_alive: 100ms, queue_size: 30, {extra}}}\n"
    text += "categories:\n"
    for name, (pool, keys, _) in WORK.items():
        for use in ("sure", "rash", "stored"):
            terms = f"timeout: {300 + edition}ms, max_attempts: 2, retry_backoff: 1ms"
            text += f"  {name}.{use}: {{pool: {pool}, {keys.replace('WEB', str(web))}, {terms}}}\n"
    text += f"  /shop.Shop/Echo: {{pool: c, grpc: '{service}'}}\n"
    return text + f"  /shop.Shop/Hang: {{pool: c, grpc: '{service}'}}\n"


class Client:
    def __init__(self, server, seed, configure):
        self.server, self.chance, self.configure = server, random.Random(seed), configure
        self.sent, self.heard = collections.Counter(), collections.Counter()

    def work(self, use):
        name = self.chance.choice(list(WORK))
        self.sent[f"{name}.{use}"] += 1
        fields = {"priority": self.chance.randint(0, 3), "key": self.chance.choice(["", "", "k"])}
        return {"category": f"{name}.{use}", "payload": self.chance.choice(WORK[name][2]), **fields}

    def hear(self, category, code):
        if category.endswith(".rash") and code != "OK":
            return  # It may be the client's own.
        self.heard[category, OUTCOMES[code]] += 1

    def unary(self, use):
        with connect(self.server.address) as channel:
            run, calls = jobs_grpc.JobServiceStub(channel).Run, []
            for work in [self.work(use) for _ in range(8)]:
                timeout = self.chance.choice([None, 0.002, 0.02]) if use == "rash" else None
                calls.append(
                    (work["category"], run.future(jobs.RunRequest(**work), timeout=timeout))
                )
            if use == "rash":
                calls[0][1].cancel()
                time.sleep(self.chance.uniform(0, 0.03))
                channel.close()
            for category, call in calls:
                self.hear(category, call.code().name)

    def stream(self, use):
        batch = [job(tag, **self.work(use)) for tag in range(self.chance.randint(1, 30))]
        stream = Stream(
            self.server.jobs, timeout=self.chance.uniform(0, 0.1) if use == "rash" else None
        )
        stream.send(batch, wait_for_room=self.chance.random() < 0.5).requests.put(None)
        tags = []
        with contextlib.suppress(*[grpc.RpcError] * (use == "rash")):
            for result in (result for reply in stream.call for result in reply.results):
                tags.append(result.tag)
                self.hear(batch[result.tag].category, CODE_NAMES[result.code])
        assert len(set(tags)) == len(tags) and (use == "rash" or len(tags) == len(batch))

    def over_json(self, use):
        work = self.work(use)
        connection = send(self.server, RUN, json_job(work["category"], work["payload"]))
        if use == "rash":
            return connection.close()
        self.hear(work["category"], answer(connection)[1].get("code", "OK"))

    def forwarded(self, use):
        if use == "rash":
            self.server.channel.unary_unary("/shop.Shop/Hang").future(b"", timeout=0.01).code()
        else:
            self.hear(
                "/shop.Shop/Echo",
                self.server.channel.unary_unary("/shop.Shop/Echo")
                .future(b"x", timeout=PATIENCE)
                .code()
                .name,
            )

    def stored(self, use):
        request = jobs.SubmitBatchRequest(jobs=[self.work("stored") for _ in range(6)])
        ids = self.server.jobs.SubmitBatch(request, timeout=PATIENCE).ids
        waits = [
            self.server.jobs.WaitJob.future(jobs.WaitJobRequest(id=each), timeout=PATIENCE)
            for each in ids
        ]
        watch = self.server.jobs.WatchJob(jobs.WatchJobRequest(id=ids[0]), timeout=PATIENCE)
        cancel = use == "rash" and self.server.jobs.CancelJob.future(
            jobs.CancelJobRequest(id=ids[0])
        )
        ended = [wait.result().job for wait in waits]
        assert all(each.state >= jobs.JOB_STATE_SUCCEEDED for each in ended)
        self.heard.update(
            (each.category, "succeeded") for each in ended if each.state == jobs.JOB_STATE_SUCCEEDED
        )
        assert (ended[0].state == jobs.JOB_STATE_CANCELLED) == bool(
            cancel and cancel.code().name == "OK"
        )
        with contextlib.suppress(grpc.RpcError):  # It may have expired by now.
            assert list(watch)[-1].job.state == self.server.job(ids[0]).state == ended[0].state

    def call_someone(self):
        action = self.chance.choice(
            [self.unary, self.stream, self.over_json, self.forwarded, self.stored]
        )
        action(self.chance.choice(["sure", "rash"]))

    def meddle(self):
        server, chance = self.server, self.chance
        server.resize(chance.choice(POOLS), most=chance.randint(1, 8))
        move = {
            "category": f"{chance.choice(list(WORK))}.{chance.choice(['sure', 'rash', 'stored'])}",
            "pool": chance.choice(POOLS),
        }
        server.admin.UpdatePools(admin.UpdatePoolsRequest(moves=[move]))
        if chance.random() < 0.1:
            server.rewrite(self.configure(chance.randint(0, 9)))
            server.admin.Reload(admin.ReloadRequest())
        server.metrics()
        server.admin.ListTasks(admin.ListTasksRequest())
        server.admin.AdvisePools(admin.AdvisePoolsRequest())
        assert answer(send(server, "/sluice.v1.AdminService/ListLoads"))[0] == 200
        time.sleep(0.1)


def run_all(clients, seconds):
    end = time.monotonic() + seconds
    failed = threading.Event()

    def repeat(action):
        try:
            while time.monotonic() < end and not failed.is_set():
                action()
        except BaseException:
            failed.set()
            raise

    with ThreadPoolExecutor(len(clients)) as threads:
        list(threads.map(repeat, [clients[0].meddle] + [each.call_someone for each in clients[1:]]))


def open_at_the_clients_end(server):
    """Python's gRPC sometimes keeps the connection of a channel that has been closed."""
    port, established = int(server.address.split(":")[1]), "01"
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return len(
        {each[2] for each in sockets if each[1].endswith(f":{port:04X}") and each[3] == established}
    )


def footprint(server):
    """Once all is quiet. gRPC's own threads come and go as it sees fit, and are left out."""

    def is_quiet():
        metrics = server.metrics()
        gauges = (
            "pool_threads",
            "pool_running_jobs",
            "pool_queue_depth",
            "pool_queue_bytes",
            "pool_backlog_jobs",
        )
        return not any(metrics.total(f"sluice_{name}") for name in gauges)

    until(is_quiet, 0.1)
    process = Path(f"/proc/{server.process.pid}")
    names = []
    for path in process.glob("task/*/comm"):
        with contextlib.suppress(OSError):
            names.append(path.read_text())
    return {
        "threads": sum(
            not name.startswith(("default-", "resolver-", "event_", "grpc_", "timer_", "life"))
            for name in names
        ),
        "children": len(children(server.process.pid)),
        "descriptors": len(os.listdir(process / "fd")) - open_at_the_clients_end(server),
    }


def check_tally(server, clients):
    metrics = server.metrics()
    sent = sum((each.sent for each in clients), collections.Counter())
    heard = sum((each.heard for each in clients), collections.Counter())
    for category in ["/shop.Shop/Echo", *(f"{name}.sure" for name in WORK)]:
        counted = {
            labels["outcome"]: value
            for name, labels, value in metrics.samples
            if name == "sluice_jobs_total" and labels["category"] == category and value
        }
        assert counted == {outcome: n for (of, outcome), n in heard.items() if of == category}, (
            category
        )
    assert heard.total() > 0
    for category in (f"{name}.stored" for name in WORK):
        succeeded = metrics.total("sluice_jobs_total", category=category, outcome="succeeded")
        assert heard[category, "succeeded"] <= succeeded <= sent[category]
    for category in (f"{name}.rash" for name in WORK):
        assert heard[category, "succeeded"] <= metrics.total(
            "sluice_jobs_total", category=category, outcome="succeeded"
        )
        assert metrics.total("sluice_jobs_total", category=category) <= sent[category]
    return sent.total()


@pytest.mark.timeout(SECONDS + 200)
@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_soak(serve, postgres, store):
    url = postgres.url(postgres.new_database()) if store == "postgresql" else store
    with Service() as service, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as web:
        web.requests = collections.deque(maxlen=1)
        web.handle_error = lambda *_: None
        web.socket.listen(128)
        threading.Thread(target=web.serve_forever, daemon=True).start()

        def configure(edition):
            return configuration(web.server_port, service.address, edition)

        def rest():
            """New handlers have no connections and no workers."""
            server.rewrite(configure(next(editions)))
            server.admin.Reload(admin.ReloadRequest())

        editions = iter([10, 11])
        server = serve(configure(0), binary=BINARY, preamble=f"store: {url}\n")
        clients = [Client(server, 100 * SEED + i, configure) for i in range(7)]
        run_all(clients, SECONDS / 4)
        rest()
        before = footprint(server)
        for _ in range(30):
            time.sleep(0.1)
            before = {name: min(value, before[name]) for name, value in footprint(server).items()}
        memory = server.resident_mib()

        run_all(clients, SECONDS * 3 / 4)
        rest()
        after = {}

        def is_back():
            after.update(footprint(server))
            return all(after[name] <= before[name] for name in before)

        with contextlib.suppress(TimeoutError):
            until(is_back, 0.2)
        total = check_tally(server, clients)
        web.shutdown()
    print(json.dumps([store, total, before, after, memory, server.resident_mib()]))
    assert all(after[name] <= before[name] for name in before) and after["children"] == 1
    if b"__asan_init" not in BINARY.read_bytes():
        assert server.resident_mib() < memory + 48
