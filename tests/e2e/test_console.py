"""The console, in Chromium."""

import contextlib
import subprocess

import pytest
from group import Group
from helpers import FOREVER, failure, fill
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from test_access import auth
from test_backlog import CONFIG, FAILED, SUCCEEDED

from tests.harness.browser import open_browser
from tests.harness.server import BINARY, until

pytestmark = pytest.mark.once


class Console:
    def __init__(self, browser):
        self.browser = browser

    def open(self, server, place=""):
        self.browser.get(f"http://{server.http}/#/{place}")

    def patiently(self, action):
        """The page changes under the test's hands."""

        def attempt():
            with contextlib.suppress(NoSuchElementException, StaleElementReferenceException):
                return action()

        return until(attempt, 0.05)

    def find(self, selector):
        return self.patiently(lambda: self.browser.find_element(By.CSS_SELECTOR, selector))

    def sees(self, text, selector="body"):
        try:
            self.patiently(
                lambda: text in self.browser.find_element(By.CSS_SELECTOR, selector).text
            )
        except TimeoutError:
            pytest.fail(f"no {text!r} in {selector}:\n{self.find('body').text}")

    def press(self, text):
        """By keyboard."""
        path = f"//*[self::button or self::a][not(@disabled)][starts-with(., '{text}')]"
        self.patiently(
            lambda: self.browser.find_element(By.XPATH, path).send_keys(Keys.ENTER) or True
        )

    def type(self, name, *keys):
        self.find(f"[name={name}]").send_keys(Keys.CONTROL, "a", Keys.NULL, *keys)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def console(browser):
    yield Console(browser)
    browser.get("about:blank")
    assert not [line for line in browser.get_log("browser") if line["source"] != "network"]


def test_a_pool_is_seen_to_overload_is_resized_and_recovers(server, console):
    load = [BINARY, "bench", "sleep", "100ms", "--rate", "40", "--duration", "150s"]
    with subprocess.Popen([*load, "--addr", server.address]) as bench:
        try:
            console.open(server)
            console.sees("of its latest jobs: its queue was full", "tbody tr")
            console.sees("4 pools, 1 in trouble")
            console.press("work")
            console.sees("keep 95% of waits under 100ms; the pool has 2", ".advice")
            console.press("Resize to")
            console.sees("work core: 2 →", "[role=status]")
            console.find(".chart .mark")
            console.type("core", "16")
            console.type("queue_size", "500", Keys.ENTER)
            console.sees("work queue_size: 3 → 500", ".preview")
            assert server.pool("work").queue_size == 3
            console.press("Apply")
            server.await_pool("work", core=16, queue_size=500)
            console.press("Pools")
            console.sees("4 pools, none in trouble")
            console.find("svg.spark.alarm")
        finally:
            bench.kill()


def test_settings_are_checked_reverted_and_guarded(server, console):
    console.open(server, "pools/work")
    console.type("max_queue_wait", "soon", Keys.ENTER)
    console.sees("max_queue_wait", "[role=status] .error")
    console.press("Discard")
    console.find("[name=paused]").send_keys(Keys.SPACE)
    console.press("Preview")
    console.sees("paused: unset → true", ".preview")
    server.resize("wide", 3)
    console.press("Apply")
    console.sees("someone else has made a change")
    console.press("Preview")
    Select(console.find("[name=revert]")).select_by_visible_text("In 1 hour")
    console.press("Apply")
    console.sees("unless it is confirmed")
    console.press("Changes")
    console.sees("wide size: 2 → 3")
    console.press("Confirm")
    console.sees("confirm 3", "tbody tr")
    assert server.pool("work").paused


def test_a_job_is_cancelled_from_its_pool(server, console):
    stuck = fill(server, queued=0)
    console.open(server, "pools/work")
    console.press("Cancel")
    server.await_pool("work", running=1)
    until(lambda: any(each.done() for each in stuck))


def test_a_dead_letter_shows_its_errors_as_text_and_is_retried(serve, console, tmp_path):
    server = serve(CONFIG)
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    script = f"test -e mended && echo '{markup}' && exit; echo '{markup}' >&2; exit 1"
    job = server.wait(server.submit("sh.x", script.encode(), key=markup))
    assert job.state == FAILED
    console.open(server, "jobs")
    console.press("Dead letters")
    console.sees(markup, "tbody")
    console.press(job.id)
    console.sees(markup, ".facts")
    assert console.find("tbody").text.count(markup) == 3
    (tmp_path / "mended").touch()
    console.press("Retry")
    console.sees(markup, "section > pre")
    assert server.job(job.id).state == SUCCEEDED
    assert not console.browser.find_elements(By.CSS_SELECTOR, "main img, main b")


def test_a_read_token_sees_and_is_refused_a_change(serve, console):
    server = serve(CONFIG + auth())
    console.open(server, "pools/wide")
    console.sees("This needs a token", "[role=alert]")
    console.type("token", "sluice_read", Keys.ENTER)
    console.type("size", "9", Keys.ENTER)
    console.sees("Refused: this call needs the role 'admin'", "[role=status]")
    console.press("Token")
    console.type("token", "sluice_wrong", Keys.ENTER)
    console.sees("not one that this server knows", "[role=alert]")


def test_it_says_when_the_server_is_lost_and_finds_it_again(serve, console):
    server = serve()
    console.open(server)
    console.sees("4 pools")
    server.process.terminate()
    server.await_clean_exit()
    console.sees("Lost the server", "[role=alert]")
    serve(CONFIG, flags=("--listen", "127.0.0.1:0", "--http", server.http))
    console.sees("3 pools")
    assert console.find("[role=alert]").text == ""


def test_replicas_are_listed(console, postgres, tmp_path):
    with Group(tmp_path, postgres.url(postgres.new_database())) as group:
        first, _ = group.start(), group.start()
        console.open(first)
        console.press("Replicas")
        console.sees("2 replicas")
        console.sees("r0 (this one)", "tbody tr")


def test_two_hundred_pools_fit_a_phone_and_typing_survives_a_refresh(serve, console):
    pools = "".join(
        f"  {'long_name_' * 6}{i}: {{type: fixed, size: 1, queue_size: 0}}\n" for i in range(200)
    )
    last = "long_name_" * 6 + "199"
    server = serve(f"pools:\n{pools}categories: {{sleep: {{pool: {last}, builtin: sleep}}}}")
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    console.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        console.open(server)
        console.find("[type=search]").send_keys("_19")
        _stuck = server.start("sleep", FOREVER)
        server.await_pool(last, running=1)
        failure(server.start("sleep"))
        console.sees(last, "tbody tr")
        assert console.browser.switch_to.active_element.get_property("value") == "_19"
        assert len(console.browser.find_elements(By.CSS_SELECTOR, "tbody tr")) == 11
        for place in ("", f"pools/{last}", "jobs", "changes"):
            console.open(server, place)
            console.find("h1")
            assert (
                console.browser.execute_script("return document.documentElement.scrollWidth") <= 360
            )
    finally:
        console.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_another_site_can_neither_change_nor_read(server, console):
    port = server.http.split(":")[1]
    console.browser.get(f"http://other.test:{port}/metrics")
    console.sees("could be another site's")
    attempts = """
        const [ours, done] = arguments, path = "/sluice.v1.AdminService/UpdateCorePoolSize";
        const post = {method: "POST", body: '{"pool": "work", "core_pool_size": 9}'};
        const json = {...post, headers: {"Content-Type": "application/json"}};
        const calls = [[path, json], [ours + path, json], [ours + path, {...post, mode: "no-cors"}],
                       [ours + "/metrics"]];
        const works = (call) => fetch(...call).then((reply) => reply.ok, () => false);
        Promise.all(calls.map(works)).then(done);
    """
    assert console.browser.execute_async_script(attempts, f"http://{server.http}") == [False] * 4
    assert server.pool("work").core == 2
    assert console.browser.get_log("browser")
