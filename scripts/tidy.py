#!/usr/bin/env python3
"""Runs clang-tidy on every source of a Ninja build tree: tidy.py BUILD [FILE...]

A file that passed is not checked again until it, a header that it includes, its flags or the
checks change. That is remembered by content, outside the tree, so it holds for any checkout.
GPU sources are checked as the emulator compiles them.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "shakedown-tidy"
# The flags are g++'s, and libstdc++ 12 uses what it has itself deprecated.
EXTRA_FLAGS = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
# omp.h is g++'s too, with a form of one attribute that clang lacks.
GCC_HEADERS = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
EXTRA_FLAGS += ["-idirafter", GCC_HEADERS, "-D__malloc__(...)=__malloc__"]


@dataclass
class Unit:
    source: str
    output: str
    flags: list[str]


def parse_command(source: str, command: str) -> Unit:
    unit = Unit(source, "", list(EXTRA_FLAGS))
    words = iter(shlex.split(command)[1:])
    for word in words:
        if word == "-o":
            unit.output = next(words)
        elif word in ("-c", "-include"):  # clang cannot read g++'s precompiled header
            next(words)
        else:
            unit.flags.append(word)
    return unit


def units_of(build: Path) -> list[Unit]:
    units: dict[str, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = entry["file"]
        if source.endswith(".cpp") and "emu64" not in entry["command"]:
            units.setdefault(source, parse_command(source, entry["command"]))
    return list(units.values())


def headers_of(build: Path) -> dict[str, list[str]]:
    """What each object file was made from, as the compiler told Ninja."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    made_from: dict[str, list[str]] = {}
    for block in listing.split("\n\n"):
        if lines := block.strip().splitlines():
            paths = [line.strip() for line in lines[1:]]
            made_from[lines[0].split(": ")[0]] = [path for path in paths if "cmake_pch" not in path]
    return made_from


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def check(unit: Unit, build: Path, inputs: list[str], version: str) -> bool:
    parts = [version, digest(ROOT / ".clang-tidy"), " ".join(unit.flags).replace(str(ROOT), "")]
    parts += sorted(digest(build / path) for path in inputs)
    passed = CACHE / hashlib.sha256("\n".join(parts).encode()).hexdigest()
    if inputs and passed.exists():
        return True
    command = [TIDY, "--quiet", f"--config-file={ROOT}/.clang-tidy", unit.source, "--", *unit.flags]
    result = subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    passed.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = sys.argv[2:] or [""]
    units = [
        unit
        for unit in units_of(build)
        if any(name in os.path.relpath(unit.source, ROOT) for name in wanted)
    ]
    made_from = headers_of(build)
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(
            pool.map(
                lambda unit: check(unit, build, made_from.get(unit.output, []), version), units
            )
        )
    print(f"clang-tidy: {len(results)} files, {results.count(False)} with findings")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
