"""What the tests of submit share."""

import os
import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import BUILD, FAULTS, ROOT, command, execute, exported, shakedown, wait_for

PATIENCE = 120
TRIVIAL = ["run", "test.faulty", "--backend", "cpu", "--passes", "5", *FAULTS]
# Timings on a test machine are noise.
ANY_SPEED = ["--least-effect", "100000%"]


@pytest.fixture(autouse=True)
def no_site_file(monkeypatch):
    monkeypatch.setenv("SHAKEDOWN_SITE", "")


def submit(*arguments, **options):
    return shakedown("submit", *arguments, **options)


def start_submit(*arguments, env=None):
    words = command("submit", *arguments, env=env)
    return subprocess.Popen(words, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def finish(process, code):
    with suppress(subprocess.TimeoutExpired):
        process.wait(PATIENCE)
    process.kill()
    output = process.communicate()[0]
    assert code is None or process.returncode == code, output
    return output


def stand_ins(**programs):
    """Variables that put these shell scripts first on the PATH."""
    Path("bin").mkdir(exist_ok=True)
    for name, body in programs.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("bin", name).chmod(0o755)
    return {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


def without_slurm():
    Path("bare").mkdir(exist_ok=True)
    if not Path("bare/env").exists():
        Path("bare/env").symlink_to(shutil.which("env"))
    return {"PATH": Path("bare").resolve()}


class Gate:
    """Holds a job of three cases of test.faulty in its second, which hangs on one node."""

    def __init__(self, node, fault="hang"):
        self.node = node
        self.closed = Path("gate").resolve()
        self.closed.touch()
        self.trace = Path("trace").resolve()
        Path("site.toml").write_text(
            f"setup = ['[ ! -e {self.closed} ] || export SHAKEDOWN_FAULTY={node}']"
        )
        Path("suite.toml").write_text(
            "".join(
                f"[[case]]\nbenchmark = 'test.faulty'\nset = {{id = {i}, fault = '{name}'}}\n"
                for i, name in enumerate(["none", fault, "none"], 1)
            )
        )
        self.env = {"SHAKEDOWN_SITE": "site.toml", "SHAKEDOWN_TRACE": self.trace}
        self.options = ["--suite", "suite.toml", "--backend", "cpu", "--passes", "5", *FAULTS]

    def events(self):
        return self.trace.read_text().splitlines() if self.trace.exists() else []

    def starts(self, case):
        return sum(line.startswith(f"start {case} ") for line in self.events())

    def wait_until_reached(self, ranks):
        wait_for(lambda: self.starts(2) >= ranks, PATIENCE)

    def wait_until_hung(self):
        """For nodes that take turns, so that the ranks cannot be counted."""
        mark = f"SLURMD_NODENAME={self.node}".encode()

        def is_hung(event):
            with suppress(OSError):
                variables = Path("/proc", event.split()[-1], "environ").read_bytes().split(b"\0")
                return event.startswith("start 2 ") and mark in variables

        wait_for(lambda: any(map(is_hung, self.events())), PATIENCE)

    def open(self):
        self.closed.unlink()


def cases_by_host(path):
    """How often each host has each case of test.faulty."""
    return Counter(
        (row["host"], row["params"]["id"])
        for row in exported(path)["measurements"]
        if row["benchmark"] == "test.faulty" and row["metric"] == "bandwidth"
    )


def once_each(nodes, cases=(1, 2, 3)):
    return {(node, case): 1 for node in nodes for case in cases}


def run_example(slurm, name, options, arguments):
    env = os.environ | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
    script = ROOT / "slurm" / name
    job = execute(["sbatch", "--parsable", *options, script, *arguments], env=env).stdout.strip()
    wait_for(lambda: not slurm.jobs(), PATIENCE)
    state = slurm.ask("squeue", "-h", "-tall", "-j", job, "-o", "%T")
    assert state == "COMPLETED", Path(f"slurm-{job}.out").read_text()
    return job


def requeue(slurm, job, *changes):
    """Without the two minutes that Slurm would wait."""
    slurm.ask("scontrol", "requeue", job)
    state = ["squeue", "-h", "-j", job, "-o", "%T"]
    wait_for(lambda: slurm.ask(*state) == "PENDING", PATIENCE)
    # A node refuses a job that starts again in the second in which it was ended.
    slurm.ask("scontrol", "update", f"JobId={job}", "StartTime=now+2", *changes)
