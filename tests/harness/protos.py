"""The API as any Python user gets it: generated from the .proto files by protoc."""

import atexit
import importlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


def _generate() -> None:
    out = tempfile.mkdtemp(prefix="sluice-protos-")
    atexit.register(shutil.rmtree, out)
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    files = (ROOT / "proto/sluice").rglob("*.proto")
    flags = [f"-I{ROOT / 'proto'}", f"--python_out={out}", f"--grpc_out={out}", plugin]
    subprocess.run(["protoc", *flags, *files], check=True)
    sys.path.insert(0, out)


_generate()
jobs: Any = importlib.import_module("sluice.v1.jobs_pb2")
jobs_grpc: Any = importlib.import_module("sluice.v1.jobs_pb2_grpc")
admin: Any = importlib.import_module("sluice.v1.admin_pb2")
admin_grpc: Any = importlib.import_module("sluice.v1.admin_pb2_grpc")
wire: Any = importlib.import_module("sluice.wire.v1.status_pb2")
