"""`accept` in an allocation of a real Slurm."""

import json
from pathlib import Path

from cluster import running_cluster, slurm  # noqa: F401
from conftest import FAULTS, PROGRAM, wait_for

SUITE = """
[[case]]
benchmark = "test.faulty"
set = { seconds = 0.5 }
[[case]]
benchmark = "test.faulty_rank"
set = { id = [2, 3], seconds = 1 }
"""


def start(cluster, monkeypatch, *options):
    Path("suite.toml").write_text(SUITE)
    monkeypatch.setitem(cluster.environment, "SHAKEDOWN_TRACE", str(Path("trace").resolve()))
    monkeypatch.setitem(cluster.environment, "OMPI_MCA_btl", "self,tcp")
    accept = f"{PROGRAM} accept --backend cpu --suite suite.toml {FAULTS[0]} {FAULTS[1]} -o out"
    limits = "--budget 10s --timeout 15s --least-effect 1000%"
    cluster.ask("sbatch", "--no-kill", *options, "--wrap", f"{accept} {limits}")


def verdict():
    wait_for(Path("out/verdict.json").exists, 300)
    return json.loads(Path("out/verdict.json").read_text())


def test_a_node_that_dies_in_an_mpi_stage_costs_the_others_nothing(slurm, monkeypatch):  # noqa: F811
    start(slurm, monkeypatch, "--nodes=4", "--exclusive")
    wait_for(lambda: Path("trace").exists() and "start 2" in Path("trace").read_text(), 200)
    slurm.kill_node("n3")
    assert (verdict()["failed_hosts"], verdict()["passed_hosts"]) == (["n3"], ["n1", "n2", "n4"])


def test_a_node_that_dies_alone_costs_the_others_nothing(slurm, monkeypatch):  # noqa: F811
    start(slurm, monkeypatch, "--nodes=4", "--exclusive")
    wait_for(lambda: Path("trace").exists() and Path("trace").read_text().count("start") > 1, 200)
    slurm.kill_node("n2")
    assert (verdict()["failed_hosts"], verdict()["passed_hosts"]) == (["n2"], ["n1", "n3", "n4"])


def test_a_node_that_is_partly_allocated_is_inconclusive(slurm, monkeypatch):  # noqa: F811
    start(slurm, monkeypatch, "--nodes=2", "--ntasks-per-node=1", "--cpus-per-task=2")
    assert verdict()["verdict"] == "inconclusive"
    assert "2 of the node's 4 CPUs" in verdict()["untested"][0]["reason"]
