"""What the tests that drive the built program share."""

import json
import os
import resource
import shutil
import subprocess
import time
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SHAKEDOWN_BUILD", ROOT / "build/release"))
PROGRAM = BUILD / "bin/shakedown"
DATA = Path(os.environ.get("SHAKEDOWN_TEST_DATA", ROOT.parent / "shared/data"))
MPIEXEC = os.environ.get("SHAKEDOWN_MPIEXEC", "mpirun")
FAULTS = ["--plugin", BUILD / "lib/libfaults.so"]
# The shortest run there is.
BRIEF = ["run", "stream", "--backend", "cpu", "--size", "tiny", "--set", "kernel=copy"]

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is absent")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    for name in list(os.environ):
        if name.startswith("SLURM"):
            monkeypatch.delenv(name)
    for name in ["ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"]:
        monkeypatch.setenv("OMPI_" + name, "1")
    monkeypatch.setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")


def command(*arguments, ranks=0, env=None):
    """The variables reach the program alone, and not its launcher."""
    launcher = [MPIEXEC, "-n", ranks] if ranks else []
    variables = ["env", *(f"{name}={value}" for name, value in (env or {}).items())]
    return [str(word) for word in [*launcher, *variables, PROGRAM, *arguments]]


def execute(words, code=0, timeout=120, **options):
    result = subprocess.run(
        [str(word) for word in words],
        stdin=subprocess.DEVNULL,
        text=True,
        capture_output=True,
        timeout=timeout,
        **options,
    )
    assert code is None or result.returncode == code, result.stdout + result.stderr
    return result


def shakedown(*arguments, code=0, ranks=0, env=None, **options):
    return execute(command(*arguments, ranks=ranks, env=env), code, **options)


def exported(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(shakedown("export", path, "--format", "json").stdout, parse_constant=refuse)


def rows(path):
    """The first row of each case on each rank, which has the main metric."""
    measurements = exported(path)["measurements"]
    cases = groupby(measurements, lambda row: (row["benchmark"], row["params"], row["rank"]))
    return [next(of_case) for _, of_case in cases]


def dump(benchmark, backend, *inputs, **settings):
    arguments = [f"--set={key}={value}" for key, value in settings.items()]
    arguments += [f"--input={path}" for path in inputs]
    shakedown(
        "run",
        benchmark,
        "--backend",
        backend,
        "--size",
        "tiny",
        "--dump",
        "d.h5",
        "-o",
        "r.h5",
        *arguments,
    )
    assert len(rows("r.h5")) == 1
    with h5py.File("d.h5") as file:
        return {name: file[name][:] for name in file}


def work_done(metric):
    """The metric times the time: what one repetition is counted as."""
    first = {row["metric"]: row["samples"][0] for row in exported("r.h5")["measurements"]}
    return pytest.approx(first[metric] * 1e9 * first["time"])


def stand_in_gpus(*gpus):
    for index, files in enumerate(gpus):
        folder = Path(f"driver/0000:a{index}:00.0")
        folder.mkdir(parents=True)
        for name, content in files.items():
            (folder / name).write_text(f"{content}\n")
    return {
        "SHAKEDOWN_NVML": BUILD / "lib/libstand_in_drivers.so",
        "SHAKEDOWN_STAND_IN": Path("driver").resolve(),
        "SHAKEDOWN_SYSFS": Path("no-sysfs").resolve(),
        "SHAKEDOWN_EMU_DEVICES": len(gpus),
    }


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def skip_unless_allowed(*words):
    if not shutil.which(words[0]) or execute(words, code=None).returncode != 0:
        pytest.skip(f"not allowed here: {' '.join(words)}")


@dataclass
class Hosts:
    """Host i is node{i} at 10.78.0.i, with eth0 on port p{i} of the switch, which is number 0."""

    mpirun: list
    prefix: str

    def configure(self, number, tool, words):
        """Runs ip or tc in the namespace of one host, or of the switch."""
        execute([tool, "-n", f"{self.prefix}{number}", *words.split()])


@pytest.fixture
def hosts():
    """Four hosts, each a network namespace on a private bridge."""
    skip_unless_allowed("unshare", "--net", "--uts", "ip", "link", "add", "br0", "type", "bridge")
    if "Open" not in execute([MPIEXEC, "--version"]).stdout:
        pytest.skip("the stand-in for ssh is for Open MPI")
    prefix = f"sdtest{os.getpid()}-"
    switch = prefix + "0"
    steps = [
        f"netns add {switch}",
        f"-n {switch} link set lo up",
        f"-n {switch} link add br0 type bridge",
        f"-n {switch} addr add 10.78.0.254/24 dev br0",
        f"-n {switch} link set br0 up",
    ]
    for i in range(1, 5):
        host = f"{prefix}{i}"
        steps += [
            f"netns add {host}",
            f"-n {switch} link add p{i} type veth peer name eth0 netns {host}",
            f"-n {switch} link set p{i} master br0 up",
            f"-n {host} addr add 10.78.0.{i}/24 dev eth0",
            f"-n {host} link set eth0 up",
            f"-n {host} link set lo up",
        ]
    agent = Path("agent")
    agent.write_text(
        f"#!/bin/sh\nnumber=${{1##*.}}\nshift\n"
        f'exec ip netns exec {prefix}$number unshare --uts sh -c "hostname node$number; $*"\n'
    )
    agent.chmod(0o755)
    settings = {
        "plm_rsh_agent": agent.resolve(),
        "plm_rsh_no_tree_spawn": 1,
        "btl": "self,tcp",
        "btl_tcp_if_include": "10.78.0.0/24",
        "oob_tcp_if_include": "10.78.0.0/24",
        "mpi_yield_when_idle": 1,
    }
    try:
        for step in steps:
            execute(["ip", *step.split()])
        mpirun = [
            "ip",
            "netns",
            "exec",
            switch,
            MPIEXEC,
            "--bind-to",
            "none",
            *(word for name, value in settings.items() for word in ("--mca", name, value)),
            "--host",
            ",".join(f"10.78.0.{i}" for i in range(1, 5)),
        ]
        yield Hosts(mpirun, prefix)
    finally:
        for i in range(5):
            execute(["ip", "netns", "del", f"{prefix}{i}"], code=None)
