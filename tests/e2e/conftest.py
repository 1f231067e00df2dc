import contextlib
import resource

import pytest

from tests.harness.postgres import Postgres
from tests.harness.server import Server

STANDARD = """
pools:
  work: {type: consumer, core: 2, max: 16, queue_size: 3}
  wide: {type: fixed, size: 2}
  elastic: {type: scaling, core: 1, max: 8}
  same: {type: direct}
categories:
  sleep: {pool: work, builtin: sleep}
  quick: {pool: work, builtin: echo}
  bulky: {pool: work, command: [sh]}
  echo: {pool: wide, builtin: echo}
  sha256: {pool: wide, builtin: sha256}
  spin: {pool: wide, builtin: spin}
  nap: {pool: elastic, builtin: sleep}
  compress: {pool: elastic, command: [gzip, -c]}
  sh: {pool: elastic, command: [sh]}
  ping: {pool: same, builtin: echo}
"""


@pytest.fixture
def serve(tmp_path):
    """Starts servers, and checks at the end that each stops cleanly."""
    with contextlib.ExitStack() as servers:
        yield lambda config=STANDARD, **options: servers.enter_context(
            Server(tmp_path, config, **options)
        )


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="session")
def postgres():
    """For tests that leave the server itself alone. Each makes a database of its own."""
    with Postgres(fsync="off") as postgres:
        yield postgres


@pytest.fixture
def full_disk():
    """Within the context, the server can write to no file."""

    @contextlib.contextmanager
    def no_room(server):
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        yield
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)

    return no_room
