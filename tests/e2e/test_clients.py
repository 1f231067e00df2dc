"""The client examples: each waits out a refusal, and reports a failure."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import fill

from tests.harness.protos import ROOT, jobs
from tests.harness.server import BUILT, until

EXAMPLES = ROOT / "examples/clients"
CLIENTS = [
    pytest.param([sys.executable, EXAMPLES / "client.py"], id="python"),
    pytest.param(["node", EXAMPLES / "client.js"], id="node", marks=pytest.mark.extra_tools),
    pytest.param([BUILT / "clients/client"], id="c++"),
]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_retries_a_refusal_and_not_a_failure(server, client):
    options = {
        "env": {"PATH": os.environ["PATH"], "PYTHONPATH": Path(jobs.__file__).parents[2]},
        "text": True,
    }
    stuck = fill(server)
    with subprocess.Popen(
        [*client, server.address, "quick", "hello"], stdout=subprocess.PIPE, **options
    ) as retrying:
        server.await_pool("work", rejected=1)
        stuck.clear()
        assert retrying.communicate()[0] == "hello"
    failed = subprocess.run(
        [*client, server.address, "sh", "exit 3"], capture_output=True, **options
    )
    assert failed.returncode == 1 and "exited with status 3" in failed.stderr
    assert until(lambda: server.pool("elastic").completed) == 1
