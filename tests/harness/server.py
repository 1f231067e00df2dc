"""Starts a server on ports of its own choosing, and talks to it."""

import http.client
import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import grpc

from tests.harness.metrics import Metrics
from tests.harness.protos import ROOT, admin, admin_grpc, jobs, jobs_grpc

BINARY = os.environ.get("SLUICE_BINARY", str(ROOT / "build/sluice"))
BUILT = Path(BINARY).parent / "tests"
ANY_PORTS = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
PATIENCE = 30.0
T = TypeVar("T")


def until(probe: Callable[[], T | None], interval: float = 0.005) -> T:
    """Waits for `probe` to return something true, and returns that."""
    give_up = time.monotonic() + PATIENCE
    while not (value := probe()):
        if time.monotonic() > give_up:
            raise TimeoutError("the awaited state never came")
        time.sleep(interval)
    return value


def sluice(*arguments: object, stdin: bytes = b"", **options: Any) -> Any:
    """Runs one command to its end. Its standard error is text, and its output bytes."""
    done = subprocess.run(
        [BINARY, *map(str, arguments)], input=stdin, capture_output=True, timeout=150, **options
    )
    done.stderr = done.stderr.decode()
    if "Sanitizer" in done.stderr or "runtime error" in done.stderr:
        raise AssertionError(done.stderr)
    return done


def connect(address: str, *options: tuple[str, object], credentials: Any = None) -> Any:
    """A connection of its own, with a stock client's limits."""
    private = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    if credentials:
        return grpc.secure_channel(address, credentials, [*private, *options])
    return grpc.insecure_channel(address, [*private, *options])


def http_get(address: str, path: str) -> tuple[int, str]:
    connection = http.client.HTTPConnection(address, timeout=PATIENCE)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class Server:
    def __init__(
        self,
        directory: Path,
        config: str | None,
        flags: Sequence[str] = ANY_PORTS,
        launcher: Sequence[str] = (),
        credentials: Any = None,
        binary: str | Path = BINARY,
        preamble: str = "",
        **options: Any,
    ) -> None:
        command = [*launcher, str(binary), "serve", "--log-format", "json", *flags]
        self.config_file = directory / "sluice.yaml"
        self.preamble = preamble
        if config is not None:
            self.rewrite(config)
            command += ["-c", str(self.config_file)]
        self.log_file = directory / f"log-{time.monotonic_ns()}"
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(command, stderr=log, cwd=directory, **options)
        ready = until(self._ready, interval=0.001)
        self.address: str = ready["grpc"]
        self.http: str = ready["http"]
        self.channel = connect(self.address, credentials=credentials)
        self.jobs = jobs_grpc.JobServiceStub(self.channel)
        self.admin = admin_grpc.AdminServiceStub(self.channel)

    def rewrite(self, config: str) -> None:
        self.config_file.write_text(self.preamble + config)

    def _ready(self) -> Any:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server did not start: {self.log_file.read_text()}")
        found = re.search(r'^.*"message":"serving".*\n', self.log_file.read_text(), re.MULTILINE)
        return found and json.loads(found[0])

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        """Stops the server if it still runs. A sanitizer's finding shows in its exit status."""
        self.channel.close()
        if self.process.returncode is None:
            self.process.terminate()
            try:
                self.await_clean_exit()
            finally:
                self.process.kill()

    def await_clean_exit(self) -> None:
        if (status := self.process.wait(PATIENCE + 10)) != 0:
            raise RuntimeError(f"the server exited with {status}: {self.log_file.read_text()}")

    def log(self) -> list[dict[str, str]]:
        return [json.loads(line) for line in self.log_file.read_text().splitlines()]

    def run(self, category: str, payload: bytes = b"", timeout: Any = None, **fields: Any) -> Any:
        return self.start(category, payload, timeout, **fields).result()

    def start(self, category: str, payload: bytes = b"", timeout: Any = None, **fields: Any) -> Any:
        """Returns a future. Keep it: a future that is dropped cancels its call."""
        request = jobs.RunRequest(category=category, payload=payload, **fields)
        return self.jobs.Run.future(request, timeout=timeout)

    def submit(self, category: str, payload: bytes = b"", **fields: Any) -> str:
        request = jobs.SubmitRequest(category=category, payload=payload, **fields)
        return str(self.jobs.Submit(request, timeout=PATIENCE).id)

    def job(self, job_id: str) -> Any:
        return self.jobs.GetJob(jobs.GetJobRequest(id=job_id), timeout=PATIENCE).job

    def wait(self, job_id: str) -> Any:
        return self.jobs.WaitJob(jobs.WaitJobRequest(id=job_id), timeout=PATIENCE).job

    def cli(self, *arguments: object, stdin: bytes = b"") -> Any:
        return sluice(*arguments, "--addr", self.address, stdin=stdin)

    def bench(self, *arguments: object) -> Any:
        done = self.cli("bench", *arguments, "--json")
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)

    def pool(self, name: str) -> Any:
        return self.admin.ListPools(admin.ListPoolsRequest(pattern=name), timeout=PATIENCE).pools[0]

    def await_pool(self, name: str, **fields: int) -> None:
        def matches() -> bool:
            pool = self.pool(name)
            return all(getattr(pool, field) == value for field, value in fields.items())

        until(matches)

    def resize(self, pool: str, core: int | None = None, most: int | None = None) -> Any:
        return self.admin.UpdateCorePoolSize(
            admin.UpdateCorePoolSizeRequest(pool=pool, core_pool_size=core, max_pool_size=most)
        )

    def metrics(self) -> Metrics:
        """Every scrape is checked for the balance that the docs promise."""
        metrics = Metrics(http_get(self.http, "/metrics")[1])
        if unbalanced := metrics.unbalanced_pools():
            raise AssertionError(f"the counts of {unbalanced} do not add up")
        return metrics

    def resident_mib(self) -> float:
        return self.metrics().total("process_resident_memory_bytes") / 2**20
