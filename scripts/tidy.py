"""Runs clang-tidy on each unit of a Ninja build whose inputs have not passed before.

Nearly all of its time goes on headers, so it wants a build with SLUICE_UNITY.

Usage: tidy.py BUILD_DIRECTORY CACHE_DIRECTORY
"""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Unit:
    sources: list[Path]
    flags: list[str]
    stamp: Path


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def read_inputs(build: Path) -> dict[str, list[Path]]:
    """Maps each object file to all that the compiler read for it."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    blocks = [block.splitlines() for block in listing.strip().split("\n\n")]
    return {
        head.partition(":")[0]: [(build / line.strip()).resolve() for line in lines]
        for head, *lines in blocks
    }


def settings_of(path: Path) -> list[Path]:
    return [file for folder in path.parents for file in folder.glob(".clang-tidy")]


def read_units(build: Path, cache: Path) -> list[Unit]:
    inputs = read_inputs(build)
    version = subprocess.check_output(["clang-tidy", "--version"])
    units, seen = [], set[Path]()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        is_unity = path.parent.name == "Unity"
        sources = (
            [Path(name) for name in re.findall(r'"(.*)"', path.read_text())] if is_unity else [path]
        )
        sources = [each for each in sources if not each.is_relative_to(build) and each not in seen]
        if not sources:
            continue
        seen.update(sources)
        _, *flags, _, output, _, _ = shlex.split(entry["command"])  # It ends: -o OBJECT -c FILE.
        key = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
        for file in [Path(__file__), *settings_of(sources[0]), *inputs[output]]:
            if file != path or not is_unity:  # That holds the checkout's path.
                key.update(digest(file))
        units.append(Unit(sources, flags, cache / key.hexdigest()))
    return sorted(units, key=lambda unit: len(unit.sources), reverse=True)


def passes(unit: Unit) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        # It is nested as the settings are, so that clang-tidy finds the same ones.
        place = Path(folder)
        for file in reversed(settings_of(unit.sources[0])):
            (place := place / "within").mkdir()
            shutil.copy(file, place)
        whole = place / "UnifiedSource.cc"  # By this name the analyser follows included sources.
        whole.write_text("".join(f'#include "{path}"  // NOLINT\n' for path in unit.sources))
        target = whole if len(unit.sources) > 1 else unit.sources[0]
        command = ["clang-tidy", "--quiet", str(target), "--", *unit.flags]
        run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode == 0:
        unit.stamp.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    units = read_units(build, cache)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        verdicts = list(threads.map(passes, [unit for unit in units if not unit.stamp.exists()]))
    print(f"clang-tidy: {verdicts.count(False)} of {len(units)} units have findings")
    return 0 if units and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
