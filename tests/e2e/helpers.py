import contextlib
import queue
import socket
import subprocess
from pathlib import Path

from tests.harness.protos import jobs, wire
from tests.harness.server import PATIENCE, until

FOREVER = b"1h"
MAX_PAYLOAD = 4 * 2**20 - 16 * 2**10


def failure(future):
    error = future.exception(PATIENCE)
    assert error is not None, "the call succeeded"
    return error


def details(error):
    """The error's google.rpc details, by type."""
    status = wire.Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"])
    assert (status.code, status.message) == (error.code().value[0], error.details())
    types = {f"type.googleapis.com/google.rpc.{name}": name for name in ("ErrorInfo", "RetryInfo")}
    return {
        types[detail.type_url]: getattr(wire, types[detail.type_url]).FromString(detail.value)
        for detail in status.details
    }


def reason(error):
    return details(error)["ErrorInfo"].reason


def fill(server, running=2, queued=3):
    """Fills the pool `work` with jobs that end only when they are cancelled."""
    stuck = [server.start("sleep", FOREVER) for _ in range(running)]
    server.await_pool("work", running=running)
    stuck += [server.start("sleep", FOREVER) for _ in range(queued)]
    server.await_pool("work", queue=queued)
    return stuck


def job(tag, category="echo", payload=b"", **fields):
    return jobs.StreamJob(tag=tag, category=category, payload=payload, **fields)


class Stream:
    """A RunStream call that the test feeds by hand."""

    def __init__(self, stub, **options):
        self.requests = queue.Queue()
        self.call = stub.RunStream(iter(self.requests.get, None), **options)

    def send(self, batch, **fields):
        self.requests.put(jobs.RunStreamRequest(jobs=batch, **fields))
        return self

    def take(self, count):
        results = []
        while len(results) < count:
            results += next(self.call).results
        return results

    def finish(self):
        self.requests.put(None)
        return [result for response in self.call for result in response.results]


def alive(pid):
    """False for a zombie too: whoever adopted it may be slow to reap it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children(pid):
    """The name of each child, zombies included, by its id."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, _, rest = path.read_text().partition(" (")[2].rpartition(") ")
        except (FileNotFoundError, ProcessLookupError):
            continue
        if int(rest.split()[1]) == pid:
            found[int(path.parent.name)] = name
    return found


def read_pids(path):
    """Waits for a job to write a line of process ids."""
    until(lambda: path.exists() and path.read_text().endswith("\n"))
    return [int(pid) for pid in path.read_text().split()]


def run_together(server, pool, category, payloads):
    """Has the jobs all wait before any starts. Returns their stream."""
    assert server.cli("update", pool, "paused=true").returncode == 0
    stream = Stream(server.jobs).send([job(i, category, text) for i, text in enumerate(payloads)])
    server.await_pool(pool, queue=len(payloads))
    assert server.cli("update", pool, "paused=false").returncode == 0
    return stream


def in_order(results):
    return sorted(results, key=lambda result: result.tag)


def free_ports(count):
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def daemon(directory, *command):
    """Yields a function that waits for a probe, and shows the log if the program ends first."""
    log = directory / f"{command[0]}.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=directory, stdout=output, stderr=output) as process,
    ):

        def alive():
            assert process.poll() is None, log.read_text()[-4000:]
            return True

        try:
            yield lambda probe: until(lambda: alive() and probe(), interval=0.2)
        finally:
            process.kill()
