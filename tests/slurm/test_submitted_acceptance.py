"""From an allocation to a verdict and a drained node."""

# flake8: noqa: F811
import json
from pathlib import Path

import pytest
from cluster import NODES, running_cluster, slurm  # noqa: F401
from conftest import shakedown, wait_for
from jobs import no_site_file  # noqa: F401
from jobs import ANY_SPEED, PATIENCE, Gate, cases_by_host, finish, once_each, requeue
from jobs import run_example, start_submit, submit

BRIEF = ["--budget", "10s", *ANY_SPEED]


def accept(gate):
    return ["--", "accept", *gate.options, *BRIEF, "-o", "out"]


def verdict(folder="out"):
    return json.loads(Path(folder, "verdict.json").read_text())


def test_the_faulty_node_alone_is_drained(slurm):
    gate = Gate("n3", fault="wrong")
    assert "n3" in submit("--wait", "-N4", *accept(gate), code=1, env=gate.env).stdout
    assert Path("out/failed_hosts.txt").read_text() == "n3\n"
    assert verdict()["passed_hosts"] == ["n1", "n2", "n4"]
    shakedown("drain", "out/run.h5", "--apply", *ANY_SPEED)
    assert slurm.states() == dict.fromkeys(NODES, "idle") | {"n3": "drained"}


@pytest.mark.parametrize("victim", ["n3", "n1"], ids=["any_node", "the_node_with_the_script"])
def test_a_node_that_dies_costs_no_other_its_verdict(slurm, victim):
    gate = Gate(victim)
    waiting = start_submit("--wait", "-N4", *accept(gate), env=gate.env)
    gate.wait_until_hung()
    slurm.kill_node(victim)
    output = finish(waiting, code=None)
    assert waiting.returncode in (1, 3), output
    assert verdict()["passed_hosts"] == [node for node in NODES if node != victim], output


def test_a_signalled_and_requeued_acceptance_has_each_case_once(slurm):
    gate = Gate("n2")
    job = submit("-w", "n[1-2]", *accept(gate), env=gate.env).stdout.strip()
    gate.wait_until_hung()
    slurm.ask("scancel", "--batch", "--signal=USR1", job)
    wait_for(lambda: not slurm.jobs(), PATIENCE)
    assert verdict()["verdict"] == "inconclusive"

    gate.open()
    requeue(slurm, job)
    wait_for(lambda: not slurm.jobs(), PATIENCE)
    assert verdict()["verdict"] == "pass"
    assert cases_by_host("out/run.h5") == once_each(NODES[:2])


def test_a_sweep_judges_each_node_against_the_others(slurm):
    gate = Gate("nobody")
    assert "PASS: 4 nodes" in submit("--each-node", "--wait", *accept(gate)).stdout
    assert verdict()["passed_hosts"] == NODES


def test_the_example_script_accepts_its_nodes(slurm):
    job = run_example(slurm, "acceptance.sh", ["-N2"], [*Gate("nobody").options, *BRIEF])
    assert verdict(f"accept-{job}")["passed_hosts"] == NODES[:2]
