"""submit --each-node and --group, and collect."""

# flake8: noqa: F811
import json
import shutil
from pathlib import Path

import pytest
from cluster import NODES, running_cluster, slurm  # noqa: F401
from conftest import ROOT, shakedown, wait_for
from fleets import verdict_of, write_results
from jobs import no_site_file  # noqa: F401
from jobs import ANY_SPEED, PATIENCE, TRIVIAL, Gate, cases_by_host, stand_ins, submit, without_slurm

SWEEP = ["--", *TRIVIAL, "--set", "id=1", "-o", "sweep"]
STORED = ROOT / "tests/results/stored"


def collected(code, *options, **more):
    result = shakedown("collect", "sweep", "--format", "json", *options, code=code, **more)
    verdict = json.loads(result.stdout)
    gaps = [gap for gap in reversed(verdict["untested"]) if gap["blocks_pass"]]
    return verdict, {host: gap["reason"] for gap in gaps for host in gap["hosts"]}


def groups(*options, **more):
    errors = submit("--dry-run", *options, *SWEEP, **more).stderr
    return [line.split()[-1] for line in errors.splitlines() if line.startswith("A job for")]


def test_a_sweep_with_one_node_down_is_no_pass_until_it_is_resumed(slurm):
    slurm.set_state("n3", "DOWN", "no power")
    result = submit("--each-node", "--wait", *SWEEP, code=None)
    assert result.returncode in (1, 3) and "n3: never ran" in result.stdout
    verdict, gaps = collected(3, *ANY_SPEED)
    assert verdict["passed_hosts"] == ["n1", "n2", "n4"]
    assert gaps == {"n3": "never ran: it was down (no power)"}
    assert verdict_of("sweep/run.h5", *ANY_SPEED)["verdict"] == "inconclusive"

    slurm.reset()
    assert "--resume" in submit("--each-node", *SWEEP, code=2).stderr
    other_seed = submit("--each-node", *SWEEP, "--resume", "--seed=2", code=2)
    assert "cannot be resumed" in other_seed.stderr
    assert len(submit("--each-node", *SWEEP, "--resume").stdout.split()) == 1
    wait_for(lambda: not slurm.jobs(), PATIENCE)
    assert collected(0, *ANY_SPEED)[0]["passed_hosts"] == NODES
    assert cases_by_host("sweep/run.h5") == {(node, 1): 1 for node in NODES}

    # Nor does that pass speak for a new sweep whose jobs never start.
    jobs = submit("--each-node", "--hold", *SWEEP, "--force").stdout.split()
    assert "still queued" in submit("--each-node", *SWEEP, "--force", code=2).stderr
    slurm.ask("scancel", *jobs)
    assert all("CANCELLED" in collected(3, *ANY_SPEED)[1][node] for node in NODES)


def test_a_busy_partition_is_swept_as_nodes_come_free(slurm):
    busy = slurm.ask("sbatch", "--parsable", "-w", "n4", "-o", "/dev/null", "--wrap", "sleep 600")
    wait_for(lambda: slurm.states()["n4"] != "idle", PATIENCE)
    env = {"SHAKEDOWN_FAULTY": "n2"}
    first, second = submit("--group", "2", *SWEEP, "--set", "fault=wrong", env=env).stdout.split()
    wait_for(lambda: first not in slurm.jobs(), PATIENCE)
    verdict, gaps = collected(1, *ANY_SPEED)
    assert verdict["failed_hosts"] == ["n2"]
    assert all(f"never ran: job {second} is PENDING" in gaps[node] for node in ["n3", "n4"])

    slurm.ask("scancel", busy)
    wait_for(lambda: not slurm.jobs(), PATIENCE)
    assert collected(1, *ANY_SPEED)[0]["passed_hosts"] == ["n1", "n3", "n4"]


def test_a_node_that_dies_never_came_back(slurm):
    gate = Gate("n2")
    words = ["--each-node", "-x", "n4", "--", "run", *gate.options, "-o", "sweep"]
    jobs = submit(*words, env=gate.env).stdout.split()
    gate.wait_until_reached(ranks=3)
    wait_for(lambda: slurm.jobs() == [jobs[1]], PATIENCE)
    assert "not finished" in collected(3, *ANY_SPEED)[1]["n2"]
    slurm.kill_node("n2")
    verdict, gaps = collected(3, *ANY_SPEED)
    assert verdict["passed_hosts"] == ["n1", "n3"] and "never came back" in gaps["n2"]
    assert cases_by_host("sweep/run.h5")[("n2", 1)] == 1


def test_groups_are_of_like_nodes_and_leave_none_alone():
    nodes = [(f"a{i}", 8) for i in range(1, 12, 2)] + [(f"a{i}", 4) for i in [2, 4, 6, 8]]
    lines = "".join(f"{name}|p*|infinite|idle|gpu:{gpus}||Unknown|none\n" for name, gpus in nodes)
    env = stand_ins(sinfo=f"printf '{lines}'", srun="exit 1")
    assert groups("--group=3", env=env) == ["a[1,3,5]", "a[2,4,6,8]", "a[7,9,11]"]
    assert groups("--each-node", "-w", "a[9,11,1]", "-x", "a1", env=env) == ["a9", "a11"]
    assert not Path("sweep").exists()


def test_a_reservation_is_swept_alone(slurm):
    details = ["Nodes=n[2-3]", "StartTime=now", "Duration=5", "Users=root"]
    slurm.ask("scontrol", "create", "ReservationName=new", *details)
    try:
        assert groups("--each-node", "--reservation=new") == ["n2", "n3"]
    finally:
        slurm.ask("scontrol", "delete", "ReservationName=new")


def test_a_job_that_sbatch_refuses_leaves_its_node_untested(slurm):
    refuse_n2 = 'case "$*" in *=n2*) echo "job limit" >&2; exit 1;; esac'
    env = stand_ins(sbatch=f'{refuse_n2}; exec {shutil.which("sbatch")} "$@"')
    assert "1 of 4 jobs" in submit("--each-node", "--hold", *SWEEP, code=3, env=env).stderr
    assert collected(3)[1]["n2"] == "never ran: job limit"
    assert len(submit("--each-node", "--hold", *SWEEP, "--resume").stdout.split()) == 1


@pytest.fixture
def stored_sweep():
    Path("sweep/jobs/n1").mkdir(parents=True)
    shutil.copy(STORED / "v1.sweep.toml", "sweep/sweep.toml")
    shutil.copy(STORED / "v1.job.state", "sweep/jobs/n1/job.state")
    return Path("sweep/jobs/n1")


def test_a_stored_sweep_is_read_without_slurm(stored_sweep):
    gaps = collected(3, env=without_slurm())[1]
    assert "never came back: job 7" in gaps["n2"] and "no power" in gaps["n3"]

    (stored_sweep / "job.state").write_text("1 7 ended 0 0 n[1-2]\n")
    assert "left no results" in collected(3, env=without_slurm())[1]["n1"]
    (stored_sweep / "run.h5").write_text("damaged")
    assert "cannot be read" in collected(3, env=without_slurm())[1]["n1"]


def test_collect_judges_as_the_sweep_was_submitted(stored_sweep):
    (stored_sweep / "job.state").write_text("1 7 ended 0 0 n[1-2]\n")
    rows = [
        {"host": host, "device": gpu, "value": 50.0 if (host, gpu) == ("n2", 0) else 100.0}
        for host in ["n1", "n2"]
        for gpu in range(8)
    ]
    write_results(stored_sweep / "run.h5", rows)
    sweep = Path("sweep/sweep.toml")
    sweep.write_text(sweep.read_text().replace("10%", "900%"))
    assert collected(3, env=without_slurm())[0]["failed_hosts"] == []
    assert collected(1, "--least-effect=5%", env=without_slurm())[0]["failed_hosts"] == ["n2"]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("version = 1", "version = 2", "sweep.toml:2: its format_version is 2"),
        ('name = "n3"', 'name = "../n3"', "sweep.toml:11: "),
        ("n[1-2]", "n[1-", "sweep.toml:8: host list"),
    ],
)
def test_a_fault_in_the_sweep_file_is_named(stored_sweep, old, new, message):
    sweep = Path("sweep/sweep.toml")
    sweep.write_text(sweep.read_text().replace(old, new))
    assert message in shakedown("collect", "sweep", code=2, env=without_slurm()).stderr


def test_another_folder_is_refused():
    assert "shakedown merge" in shakedown("collect", ".", code=2, env=without_slurm()).stderr
