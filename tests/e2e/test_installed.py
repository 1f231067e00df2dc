"""What `cmake --install` leaves, used from outside the tree."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.protos import ROOT
from tests.harness.server import BINARY

pytestmark = pytest.mark.installs


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture
def prefix(tmp_path):
    run("cmake", "--install", Path(BINARY).parent, "--prefix", tmp_path / "prefix")
    return tmp_path / "prefix"


def build_example(name, prefix):
    source = shutil.copytree(ROOT / "examples" / name, prefix.parent / name)
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=source)
    run("cmake", "--build", "build", cwd=source)
    return source / "build"


def test_the_pool_library_needs_only_abseil(prefix):
    program = build_example("pools", prefix) / "count_primes"
    assert run(program) == "78498 primes in 100 tasks\n"
    assert "grpc" not in run("ldd", program)


def test_a_program_with_functions_is_a_whole_server(prefix, serve):
    program = build_example("functions", prefix) / "words"
    server = serve(None, binary=program)
    assert run(program, "run", "reverse", "stressed", "--addr", server.address) == "desserts"
    assert server.run("length", b"four").result == b"4"
