"""The configuration file, through `sluice check` and a running server."""

import os

import pytest

from tests.harness.protos import ROOT, admin
from tests.harness.server import sluice

POOL = "pools: {p: {type: fixed}}\n"


@pytest.fixture
def check(tmp_path):
    def run(text):
        (tmp_path / "c.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return sluice("check", "-c", "c.yaml", cwd=tmp_path)

    return run


def category(settings):
    return f"{POOL}categories:\n  c: {{pool: p, {settings}}}\n"


@pytest.mark.parametrize(
    "path", ["examples/sluice.yaml", "deploy/sluice.yaml", "deploy/image.yaml"]
)
def test_shipped_files_are_valid(path):
    done = sluice("check", "-c", ROOT / path)
    assert (done.returncode, done.stderr) == (0, "")


CLEAN = """pools:
  a: {type: consumer, core: 3, max: 10, queue_size: 7}
  b: {type: consumer, core: 5, max: 10, queue_size: 7}
"""
MERGED = """x-usual: &usual {type: consumer, core: 3, max: 10, queue_size: 7}
pools:
  a: *usual
  b:
    core: 5
    <<: *usual
"""


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "---\n# note\n\n" + CLEAN.replace("}\n", "}  # note \n") + "---\n",
        CLEAN.replace("3", '"3"').replace("10", "'010'").replace("7", "+7").rstrip(),
        MERGED,
    ],
)
def test_file_as_people_save_it_loads_like_a_clean_one(serve, text):
    def pools(config):
        with serve(config) as server:
            return server.admin.ListPools(admin.ListPoolsRequest()).pools

    assert pools(text) == pools(CLEAN)


@pytest.mark.parametrize(
    ("processors", "sizes"), [(1, [2, 1, 8]), (9, [14, 5, 36]), (64, [97, 5, 256])]
)
def test_sizes_by_processor_count(serve, processors, sizes):
    server = serve(f"""
pools:
  a: {{type: fixed, size: {{per_cpu: 1.5, plus: 1}}}}
  b: {{type: fixed, size: {{per_cpu: 0.5, plus: 0.5, at_most: 5}}}}
  c: {{type: scaling, max: {{per_cpu: 4, at_least: 8}}}}
processors: {processors}
""")
    assert [server.pool(name).max for name in "abc"] == sizes


def test_processors_follow_the_affinity_mask(serve):
    one = {min(os.sched_getaffinity(0))}
    assert serve(POOL, preexec_fn=lambda: os.sched_setaffinity(0, one)).pool("p").core == 1


BOMB = "x-0: &0 [a, a, a, a, a, a, a, a, a]\n" + "".join(
    f"x-{i}: &{i} [{', '.join([f'*{i - 1}'] * 9)}]\n" for i in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "c.yaml:1: the file is empty"),
        ("just words", "expected a map"),
        ("pools: {a: [", "c.yaml:1: "),
        ("pools:\n\ta: {type: fixed}\n", "not tabs"),
        (POOL + "---\n" + POOL, "c.yaml:3: a second YAML document"),
        (POOL + POOL, "c.yaml:2: the key 'pools' is repeated from line 1"),
        ("pool: {}", "unknown key 'pool'; did you mean 'pools'?"),
        ("pools: {p: {type: fixed, size:4}}", "put a space after the colon"),
        ("pools: {p: {size: 4}}", "type is missing"),
        ("pools: {p: {type: fixd}}", "did you mean 'fixed'?"),
        ("pools: {p: {type: fixed, core: 4}}", "a fixed pool has no 'core'; it takes size"),
        ("pools: {p: {type: fixed, size: 0}}", "size must be between 1 and 32767, not 0"),
        ("pools: {p: {type: fixed, size: 1.5}}", "'1.5' is not a whole number"),
        ("pools: {p: {type: fixed, size: 99999999999}}", "is not between"),
        ("pools: {p: {type: fixed, size: {plus: 1}}}", "per_cpu is missing"),
        ("pools: {p: {type: consumer, core: 9, max: 8}}", "between 1 and max (8), not 9"),
        ("pools: {p: {type: scaling, keep_alive: 30}}", "'30' has no unit; write it like 250ms"),
        ("pools: {p: {type: fixed, queue_bytes: lots}}", "'lots' is not a size"),
        ("pools: {'a b': {type: fixed}}", "a name is"),
        ("listen: 50051", "write it like 127.0.0.1:50051"),
        ("listen: 127.0.0.1:70000", "above 65535"),
        ("http: 127.0.0.1:50051", "the same as listen"),
        ("auth: {anonymous: [root]}", "'root' is unknown"),
        (POOL + "categories: {c: {pool: q, builtin: echo}}", "there is no pool 'q'"),
        (POOL + "categories: {c: {builtin: echo}}", "pool is missing"),
        (POOL + "categories: {a*b: {pool: p, builtin: echo}}", "only at the end"),
        (POOL + "categories:\n  *: {pool: p, builtin: echo}", "needs quotes"),
        (category("timeout: 1s"), "needs one handler"),
        (category("command: [cat], batch_size: 2"), "it is for worker and function"),
        (category("worker: [cat], batch_size: 0"), "between 1 and 4096"),
        (category("worker: [cat], start_timeout: 0s"), "write none for no limit"),
        (category("http: ftp://127.0.0.1/x"), "expected a URL"),
        (category("http: http://127.0.0.1/x, tls: true"), "with https://"),
        (category('http: http://127.0.0.1/x, headers: {a: "b\\nc"}'), "one line of text"),
        (category("grpc: http://127.0.0.1:1"), "is not HOST:PORT"),
        (category("grpc: 127.0.0.1:1"), "is named for its methods"),
        (category("function: f"), "this program has no functions"),
        (category("builtin: echo, command: [cat]"), "needs one handler"),
        (category("builtin: echo, env: {A: b}"), "'builtin' has no such setting"),
        (category("builtin: echo, timeout: 0"), "write none"),
        (category("builtin: echo, max_payload: 1GiB"), "the limit is 256MiB"),
        (category("command: gzip -c"), "expected a list, such as [gzip, -c]"),
        (category("command: [gzip -c]"), "make each argument its own item"),
        (category("command: [no-such-program]"), "c.yaml:3: command: the program 'no-such-"),
        (category("command: [./c.yaml]"), "is not executable"),
        (category("command: [cat], env: {SLUICE_JOB_ID: x}"), "is set by sluice"),
        (category("command: [cat]").replace("fixed", "direct"), "this handler can block"),
        ("x-a: &a [*a]", "an alias contains itself"),
        ("x-a: " + "[" * 50_000, "deeper than the limit of 16"),
        (BOMB, "aliases expand to more than"),
        ("#" * 2**20 + "\n", "larger than the limit of 1MiB"),
        ("pools:\n" + "".join(f"  p{i}: {{type: direct}}\n" for i in range(1001)), "limit is 1000"),
        (bytes(range(256)), "c.yaml:"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_broken_file_names_the_cause(check, text, words):
    done = check(text)
    assert (done.returncode, done.stdout) == (1, b"")
    assert words in done.stderr


def test_every_problem_is_listed_at_once_and_serve_says_the_same(check, tmp_path):
    errors = check("""shutdown_grace: 5
pools:
  a: {type: fixed, sise: 2}
  b: {type: fixed, size: -1}
categories:
  c: {pool: z, command: [no-such-program]}
""").stderr
    assert [line.split(":")[2] for line in errors.splitlines()] == ["1", "3", "4", "6", "6"]
    assert sluice("serve", "-c", "c.yaml", cwd=tmp_path).stderr == errors


def test_missing_file_and_directory(tmp_path):
    assert "No such file" in sluice("check", "-c", tmp_path / "absent").stderr
    assert "Is a directory" in sluice("check", "-c", tmp_path).stderr


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("listen: 0.0.0.0:1", ["allow_plaintext", "'auth'"]),
        ("listen: '[::]:1'\nallow_plaintext: true", ["'auth'"]),
        ("listen: 192.0.2.1:1\nauth: {anonymous: [read]}", ["allow_plaintext"]),
        ("listen: 0.0.0.0:1\nallow_plaintext: true\nauth: {anonymous: []}", []),
        ("listen: '[::1]:1'\nhttp: 0.0.0.0:2", []),
    ],
)
def test_open_address_needs_a_waiver_and_an_auth_section(check, text, missing):
    done = check(text)
    assert done.returncode == (1 if missing else 0)
    assert [word for word in ("allow_plaintext", "'auth'") if word in done.stderr] == missing


def test_listen_flag_is_held_to_the_same_rule():
    assert "allow_plaintext" in sluice("check", "--listen", "0.0.0.0:1").stderr
