"""drain and undrain, on a real Slurm."""

# flake8: noqa: F811
import shlex
import time
from pathlib import Path

import pytest
from cluster import NODES, running_cluster, slurm  # noqa: F401
from conftest import execute, shakedown
from fleets import write_results
from jobs import stand_ins, without_slurm

MINUTE = 60
HOUR = 3600


def results(bad=(), hosts=NODES, age=0, message="c[5] is 7", name="r.h5", **run):
    """Each host has two GPUs, and a bad one has a wrong result on its second."""
    wrong = {"status": "wrong", "message": message}
    rows = [
        {"host": host, "device": gpu} | (wrong if host in bad and gpu == 1 else {"value": 100.0})
        for host in hosts
        for gpu in range(2)
    ]
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))
    return write_results(name, rows, time=when, **run)


def drained(slurm):
    return [node for node, state in slurm.states().items() if state.startswith("drain")]


def test_only_apply_drains_and_only_the_failed_node(slurm):
    printed = shakedown("drain", results(["n3"])).stdout
    assert shlex.split(printed)[:4] == ["scontrol", "update", "NodeName=n3", "State=DRAIN"]
    assert drained(slurm) == []
    assert shakedown("drain", "r.h5", "--apply").stdout == printed
    assert drained(slurm) == ["n3"]
    assert slurm.reason("n3").startswith("shakedown: GPU 1") and "c[5] is 7" in slurm.reason("n3")


def test_a_reason_is_one_short_line_of_text(slurm):
    message = "a\"b's $(touch pwned)\n|é State=RESUME " + "long " * 99
    printed = shakedown("drain", results(["n3"], message=message)).stdout
    execute(["sh", "-c", printed])
    reason = slurm.reason("n3")
    assert "$(touch pwned)" in reason and len(reason) <= 120 and printed.count("\n") == 1
    assert drained(slurm) == ["n3"] and not Path("pwned").exists()


@pytest.mark.parametrize("state, reason", [("DRAIN", "bad fan"), ("DOWN", "none")])
def test_another_reason_is_neither_overwritten_nor_cleared(slurm, state, reason):
    slurm.set_state("n3", state, reason)
    result = shakedown("drain", results(["n3"]), "--apply")
    assert result.stdout == "" and reason in result.stderr
    assert shakedown("undrain", results(age=-MINUTE), "--apply").stdout == ""
    assert slurm.reason("n3") == reason and slurm.states()["n3"] != "idle"


def test_too_large_a_share_drains_nothing(slurm):
    assert "2 of 4 nodes" in shakedown("drain", results(["n1", "n2"]), "--apply", code=2).stderr
    assert drained(slurm) == []
    shakedown("drain", "r.h5", "--apply", "--only", "n[2-4]")
    assert drained(slurm) == ["n2"]
    # Nor one node at a time.
    assert "of the cluster" in shakedown("drain", results(["n1"], ["n1"]), "--apply", code=2).stderr
    shakedown("drain", "r.h5", "--apply", "--max-share", "50%")
    assert drained(slurm) == ["n1", "n2"]
    shakedown("drain", "r.h5", "--max-share", "50", code=2)


@pytest.mark.parametrize("host", ["ALL", "n[1-4]", "n1,n2", "n*", "$(x)", 'a"b', "<b>", "=1+1"])
def test_a_strange_host_drains_no_node(slurm, host):
    results([host], [*NODES, host])
    assert "no node of that name" in shakedown("drain", "r.h5", "--apply", code=3).stderr
    assert shakedown("drain", "r.h5", code=3, env=without_slurm()).stdout == ""
    assert drained(slurm) == []


def test_a_full_host_name_finds_its_node(slurm):
    shakedown("drain", results(["N4.example.org"], ["N4.example.org"]), "--apply")
    assert drained(slurm) == ["n4"]


def test_synthetic_results_change_nothing(slurm):
    results(["n3"], label="SYNTHETIC demo")
    for command in ["drain", "undrain"]:
        assert "SYNTHETIC" in shakedown(command, "r.h5", "--apply", code=2).stderr
    assert drained(slurm) == []


def test_a_silent_or_refusing_slurm_is_no_success(slurm):
    results(["n3"])
    shakedown("drain", "r.h5", "--apply", code=3, env=stand_ins(scontrol="exit 1"))
    assert shakedown("drain", "r.h5", "--apply", code=3, env=without_slurm()).stdout == ""
    assert "could overwrite" in shakedown("drain", "r.h5", env=without_slurm()).stderr


def test_undrain_needs_a_pass_that_is_newer_than_the_drain(slurm):
    def undrain(path, code):
        errors = shakedown("undrain", path, "--apply", code=code, env={"TZ": "Asia/Tokyo"}).stderr
        assert drained(slurm) == ([] if code == 0 else ["n3"])
        return errors

    shakedown("drain", results(["n3"]), "--apply")
    assert "it failed" in undrain(results(["n3"], age=-MINUTE), 1)
    assert "not newer" in undrain(results(age=HOUR), 3)
    assert "in the future" in undrain(results(age=-HOUR), 3)
    write_results("alone.h5", [{"host": "n3", "device": 0, "value": 1.0}])
    assert "has not passed" in undrain("alone.h5", 3)

    assert "NodeName=n3" in shakedown("undrain", results(["n1"], age=-MINUTE)).stdout
    assert drained(slurm) == ["n3"]
    undrain("r.h5", 0)
    assert slurm.reason("n3") == "none"
