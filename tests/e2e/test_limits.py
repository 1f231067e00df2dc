"""The limits of docs/limits.md, just under and just over, where no other test has both."""

import grpc
import pytest
from helpers import MAX_PAYLOAD, Stream, job
from test_backlog import batch
from test_json import POOLS, send

from tests.harness.protos import admin, jobs
from tests.harness.server import sluice


def entries(section, count, text):
    return f"{section}:\n" + "".join(
        f"  n{i}: {text.replace('#', f'{i:064x}')}\n" for i in range(count)
    )


POOL = "pools: {p: {type: direct}}\n"
CATEGORY = POOL + "categories: {c: {pool: p, builtin: echo}}\n"
FILES = {
    "size": (2**20, lambda n: "store: none\n#".ljust(n, "x")),
    "nesting": (15, lambda n: "x-a: " + "[" * n + "]" * n),
    "pools": (1000, lambda n: entries("pools", n, "{type: direct}")),
    "name": (64, lambda n: f"pools: {{{'p' * n}: {{type: direct}}}}"),
    "schedules": (1000, lambda n: CATEGORY + entries("schedules", n, "{category: c, every: 1h}")),
    "categories": (10_000, lambda n: POOL + entries("categories", n, "{pool: p, builtin: echo}")),
    "callers": (
        5000,
        lambda n: "auth:\n " + entries("callers", n, "{token_sha256: '#', roles: [read]}"),
    ),
    "threads": (32_767, lambda n: f"pools: {{p: {{type: fixed, size: {n}}}}}"),
    "io_threads": (256, lambda n: f"io_threads: {n}"),
    "duration": (3650, lambda n: f"retention: {n}d"),
    "lease": (3600, lambda n: f"lease: {n}s"),
    "max_payload": (2**28, lambda n: CATEGORY.replace("echo", f"echo, max_payload: {n}")),
    "max_attempts": (1000, lambda n: CATEGORY.replace("echo", f"echo, max_attempts: {n}")),
}


@pytest.mark.parametrize("name", FILES)
def test_a_limit_of_the_file(tmp_path, name):
    limit, text_for = FILES[name]
    for size, status in ((limit, 0), (limit + 1, 1)):
        (tmp_path / "file").write_text(text_for(size))
        done = sluice("check", "-c", tmp_path / "file")
        assert done.returncode == status, done.stderr


def paging(method, request):
    return 1000, lambda server, n: method(server)(request(page_size=n))


CALLS = {
    "payload": (MAX_PAYLOAD, lambda server, n: server.run("c", bytes(n))),
    "category": (256, lambda server, n: server.run("c" * n)),
    "key": (256, lambda server, n: server.run("c", key="k" * n)),
    "idempotency_key": (256, lambda server, n: server.submit("c", idempotency_key="k" * n)),
    "headers": (64, lambda server, n: server.run("c", headers={f"h{i}": "" for i in range(n)})),
    "header_bytes": (8192, lambda server, n: server.run("c", headers={"h": "v" * (n - 1)})),
    "delay": (3650 * 86400, lambda server, n: server.submit("c", delay={"seconds": n})),
    "message": (16_384, lambda server, n: Stream(server.jobs).send([job(1)] * n).finish()),
    "batch": (10_000, lambda server, n: batch(server, "c", [b""] * n)),
    "pattern": (
        256,
        lambda server, n: server.admin.ListLoads(admin.ListLoadsRequest(pattern="p" * n)),
    ),
    "jobs_page": paging(lambda server: server.jobs.ListJobs, jobs.ListJobsRequest),
    "tasks_page": paging(lambda server: server.admin.ListTasks, admin.ListTasksRequest),
    "changes_page": paging(lambda server: server.admin.ListChanges, admin.ListChangesRequest),
    "resize": (32_767, lambda server, n: server.resize("q", n)),
}


def test_the_limits_of_calls(serve):
    server = serve(
        "pools: {p: {type: direct}, q: {type: fixed}}\ncategories: {'*': {pool: p, builtin: echo}}"
    )
    for name, (limit, call) in CALLS.items():
        call(server, limit)
        with pytest.raises(grpc.RpcError) as raised:
            call(server, limit + 1)
        assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT, name

    for size in range(3, 104):
        updates = [{"name": "q", "settings": {"size": size}}]
        request = admin.UpdatePoolsRequest(updates=updates, revert_after={"seconds": 999})
        assert server.admin.UpdatePools.future(request).code().name == (
            "OK" if size < 103 else "FAILED_PRECONDITION"
        )
    for size, status in ((32_000, 200), (33_000, 400)):
        assert send(server, POOLS, Cookie="c" * size).getresponse().status == status
