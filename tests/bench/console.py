"""The console on a server with 200 pools, each of which has had work."""

import contextlib
import http.client
import json
import threading
from collections.abc import Iterator
from pathlib import Path

from tests.bench.report import ROUNDS, in_turn, require, show, show_ratio
from tests.bench.rpc import calls_a_second, require_only_successes
from tests.harness.browser import open_browser
from tests.harness.server import Server

POOLS = 200
CONFIG = json.dumps(
    {
        "pools": {"p": {"type": "fixed", "size": 2}}
        | {f"p{i}": {"type": "fixed"} for i in range(1, POOLS)},
        "categories": {"echo": {"pool": "p", "builtin": "echo"}}
        | {f"c{i}": {"pool": f"p{i}", "builtin": "echo"} for i in range(1, POOLS)},
        "schedules": {f"s{i}": {"category": f"c{i}", "every": "1s"} for i in range(1, POOLS)},
    }
)
UNTIL_DRAWN = f"""
const done = arguments[0];
const look = () => document.querySelectorAll("tbody tr").length === {POOLS}
  ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
  : setTimeout(look);
look();
"""


@contextlib.contextmanager
def open_consoles(server: Server, count: int) -> Iterator[None]:
    """They ask what the overview asks, as often. Browsers would take the server's processors."""
    closed = threading.Event()

    def poll(number: int) -> None:
        with contextlib.closing(http.client.HTTPConnection(server.http)) as connection:
            pause = 2 * number / count
            while not closed.wait(pause):
                path = "/sluice.v1.AdminService/ListLoads"
                connection.request("POST", path, b"{}", {"Content-Type": "application/json"})
                answers.append(connection.getresponse().read().count(b'"use_trend":"A'))
                pause = 2

    answers: list[int] = []
    threads = [threading.Thread(target=poll, args=(number,)) for number in range(count)]
    for thread in threads:
        thread.start()
    yield
    closed.set()
    for thread in threads:
        thread.join()
    require(len(answers) >= count and min(answers) == POOLS, "the consoles were not served")


def console(scratch: Path) -> None:
    """The overview of 200 pools, and the cost of ten of them to `unary`"""
    with Server(scratch, CONFIG) as server:

        def alone() -> float:
            return calls_a_second(scratch, server.address, 4, 32)

        def watched() -> float:
            with open_consoles(server, 10):
                return alone()

        alone()
        rates = in_turn({"ten consoles": watched, "none": alone}, "jobs/s")
        show_ratio(rates, "ten consoles", "none", at_least=0.98)
        require_only_successes(server)

        before = server.metrics().total("process_cpu_seconds_total")
        threading.Event().wait(10)
        between = server.metrics().total("process_cpu_seconds_total")
        with open_consoles(server, 10):
            threading.Event().wait(10)
        after = server.metrics().total("process_cpu_seconds_total")
        show("their cost in the server's CPU", [10 * (after - 2 * between + before)], "% core")

        with open_browser() as browser:
            times = []
            for _ in range(ROUNDS):
                browser.get("about:blank")
                browser.get(f"http://{server.http}/")
                times.append(browser.execute_async_script(UNTIL_DRAWN))
        show("from navigation to drawn", times, "ms", at_most=300)
