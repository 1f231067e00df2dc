"""Runs clang-tidy on each file of a Ninja build whose inputs have not passed before.

Usage: tidy.py BUILD_DIRECTORY CACHE_DIRECTORY
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def read_inputs(build: Path) -> dict[Path, list[Path]]:
    """Maps each source file to all that the compiler read for it, starting with itself."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    blocks = [block.splitlines()[1:] for block in listing.split("\n\n")]
    inputs = [[(build / line.strip()).resolve() for line in block] for block in blocks]
    return {next(p for p in paths if p.suffix == ".cc"): paths for paths in inputs if paths}


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    inputs = read_inputs(build)
    version = subprocess.check_output(["clang-tidy", "--version"])

    def passes(entry: dict[str, str]) -> bool:
        source = Path(entry["file"])
        settings = [path for folder in source.parents for path in folder.glob(".clang-tidy")]
        key = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
        for path in settings + inputs[source]:
            key.update(digest(path))
        stamp = cache / key.hexdigest()
        if stamp.exists():
            return True
        run = subprocess.run(
            ["clang-tidy", "--quiet", "-p", build, source], capture_output=True, text=True
        )
        if run.returncode != 0:
            print(run.stdout or run.stderr, flush=True)
            return False
        stamp.touch()
        return True

    entries = json.loads((build / "compile_commands.json").read_text())
    ours = [entry for entry in entries if not Path(entry["file"]).is_relative_to(build)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        failures = list(threads.map(passes, ours)).count(False)
    print(f"clang-tidy: {failures} of {len(ours)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
