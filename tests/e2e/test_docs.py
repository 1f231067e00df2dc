"""The examples in the README and the docs, as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.certificates import Authority
from tests.harness.protos import ROOT
from tests.harness.server import BINARY, sluice

pytestmark = pytest.mark.once

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What the pages' commands take for granted.
SETTING = """
pools:
  orders: {type: consumer}
  backlog: {type: consumer}
  reports: {type: fixed}
  search: {type: fixed, size: 9}
categories:
  echo: {pool: orders, builtin: echo}
  sleep: {pool: orders, builtin: sleep}
  export: {pool: reports, builtin: echo}
  compress: {pool: orders, command: [gzip, -c]}
  sort: {pool: orders, command: [sort]}
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def shell(server, directory, script):
    """Runs it against `server`, in place of one on the usual ports."""
    (directory / "build").mkdir(exist_ok=True)
    (directory / "build/sluice").symlink_to(BINARY)
    (directory / "README.md").symlink_to(ROOT / "README.md")
    (directory / "inputs").write_text("b\na\n")
    environment = {
        "SLUICE_ADDR": server.address,
        "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}",
        "no_proxy": "*",
    }
    script = "trap 'jobs -rp | xargs -r kill' EXIT\n" + script.replace(
        "127.0.0.1:9464", server.http
    )
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readmes_commands(serve, tmp_path):
    server = serve(
        (ROOT / "examples/sluice.yaml").read_text().replace("workers/", f"{ROOT}/examples/workers/")
    )
    printed = shell(server, tmp_path, blocks("README.md", "sh")[1])
    assert printed.startswith((ROOT / "README.md").read_text())
    assert re.search(r'queue_depth{pool="backlog"} [1-9]', printed)
    assert server.pool("backlog").core == 32


@pytest.mark.parametrize(
    ("page", "index"),
    [("background", 0), ("changes", 0), ("scaling", 0), ("api", 1), ("security", 0)],
)
def test_a_pages_commands(serve, tmp_path, page, index):
    script = blocks(f"docs/{page}.md", "sh")[index].replace("curl ", "curl --fail ")
    shell(serve(SETTING), tmp_path, script)


def test_every_configuration_loads(tmp_path):
    Authority(tmp_path).issue("server")
    files = [text for page in PAGES for text in blocks(page, "yaml")]
    ours = [text for text in files if not text.startswith(("resources:", "- seriesQuery"))]
    assert len(ours) > 10
    for text in ours:
        (tmp_path / "file").write_text(text)
        done = sluice("check", "-c", tmp_path / "file")
        assert done.returncode == 0, text + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings
            ], path


def test_the_chart_shows_the_table():
    drawn = subprocess.check_output([sys.executable, ROOT / "scripts/chart.py"], text=True)
    assert drawn == (ROOT / "docs/performance.svg").read_text()
