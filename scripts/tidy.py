"""Runs clang-tidy on each file of a Ninja build whose inputs have not passed before.

Nearly all of its time goes on headers, so the files of one target are checked together, as one
source. A group that fails is checked again a file at a time, and only that verdict counts.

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
LARGEST_GROUP = 12
# What a line at the left margin declares. Two files that share such a name cannot be one source.
DECLARED = re.compile(
    r"^(?:(?:class|struct|using) (\w+)|(?!TEST)\w[^(=\n]* (\w+)(?:\(| =))", re.MULTILINE
)


@dataclass
class Source:
    path: Path
    flags: list[str]
    stamp: Path

    @functools.cached_property
    def names(self) -> set[str]:
        return {a or b for a, b in DECLARED.findall(self.path.read_text())}


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def read_inputs(build: Path) -> dict[Path, list[Path]]:
    """Maps each source file to all that the compiler read for it, starting with itself."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    blocks = [block.splitlines()[1:] for block in listing.split("\n\n")]
    inputs = [[(build / line.strip()).resolve() for line in block] for block in blocks]
    return {next(p for p in paths if p.suffix == ".cc"): paths for paths in inputs if paths}


def settings_of(path: Path) -> list[Path]:
    return [file for folder in path.parents for file in folder.glob(".clang-tidy")]


def read_sources(build: Path, cache: Path) -> list[Source]:
    inputs = read_inputs(build)
    version = subprocess.check_output(["clang-tidy", "--version"])
    sources = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        if path.is_relative_to(build):
            continue
        key = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
        for file in settings_of(path) + inputs[path]:
            key.update(digest(file))
        flags = shlex.split(entry["command"])[1:-4]  # Without the compiler, and -o OBJECT -c FILE.
        sources.append(Source(path, flags, cache / key.hexdigest()))
    return sources


def make_groups(sources: list[Source]) -> list[list[Source]]:
    groups: list[list[Source]] = []
    for source in sources:
        for group in groups:
            alike = (group[0].path.parent, group[0].flags) == (source.path.parent, source.flags)
            if (
                alike
                and len(group) < LARGEST_GROUP
                and not any(source.names & other.names for other in group)
            ):
                group.append(source)
                break
        else:
            groups.append([source])
    return sorted(groups, key=len, reverse=True)


def tidy(path: Path, flags: list[str]) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        ["clang-tidy", "--quiet", path, "--", *flags], capture_output=True, text=True
    )


def passes_together(group: list[Source]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        # It is nested as the settings are, so that clang-tidy finds the same ones.
        place = Path(folder)
        for file in reversed(settings_of(group[0].path)):
            (place := place / "within").mkdir()
            shutil.copy(file, place)
        whole = place / "UnifiedSource.cc"  # By this name the analyser follows included sources.
        whole.write_text("".join(f'#include "{source.path}"  // NOLINT\n' for source in group))
        run = tidy(whole, group[0].flags)
    if run.returncode != 0:
        print(
            f"clang-tidy: checking {group[0].path.parent} a file at a time, after:",
            *re.findall(r".*error.*", run.stdout)[:9],
            sep="\n",
            flush=True,
        )
    return run.returncode == 0


def count_failures(group: list[Source]) -> int:
    together = len(group) > 1 and passes_together(group)
    failures = 0
    for source in group:
        if together or (run := tidy(source.path, source.flags)).returncode == 0:
            source.stamp.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
            failures += 1
    return failures


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    sources = read_sources(build, cache)
    groups = make_groups([source for source in sources if not source.stamp.exists()])
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        failures = sum(threads.map(count_failures, groups))
    print(f"clang-tidy: {failures} of {len(sources)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
