"""Which device each rank takes, and that nothing falls back silently."""

import json
import os
from pathlib import Path

import pytest
from conftest import BRIEF, MPIEXEC, command, execute, exported, rows, shakedown

ON_EMULATOR = [word if word != "cpu" else "emu" for word in BRIEF] + ["-o", "r.h5"]
FOUR = {"SHAKEDOWN_EMU_DEVICES": 4}


def stand_in_sysfs(addresses, near="0"):
    for address in addresses:
        folder = Path("sys/bus/pci/devices") / address
        folder.mkdir(parents=True)
        for name, text in {"vendor": "0x10de", "class": "0x030200", "local_cpulist": near}.items():
            (folder / name).write_text(text + "\n")
    return Path("sys").resolve()


def devices():
    return [(rank["device"], rank["uuid"][-2:]) for rank in exported("r.h5")["ranks"]]


@pytest.mark.parametrize("ranks", [0, 4])
def test_each_gpu_gets_a_worker_with_or_without_a_launcher(ranks):
    result = shakedown(*ON_EMULATOR, ranks=ranks, env=FOUR)
    assert devices() == [(0, "00"), (1, "01"), (2, "02"), (3, "03")]
    assert "not tested" not in result.stdout and len(rows("r.h5")) == 4


def test_under_per_task_binding_no_rank_lands_on_another_ranks_device():
    words = [MPIEXEC]
    for device in [2, 0, 3, 1]:
        words += [
            "-n",
            1,
            *command(*ON_EMULATOR, env={**FOUR, "CUDA_VISIBLE_DEVICES": device}),
            ":",
        ]
    execute(words[:-1])
    assert devices() == [(2, "02"), (0, "00"), (3, "03"), (1, "01")]


def test_shared_and_idle_devices_are_reported():
    shakedown(*ON_EMULATOR, "--device", "3,1", ranks=3, env=FOUR)
    assert devices() == [(3, "03"), (1, "01"), (3, "03")]
    shown = shakedown("show", "r.h5").stdout
    assert "device 3 (0000:a3:00.0) is shared by ranks 0, 2" in shown
    assert "device 0 (0000:a0:00.0) is not tested" in shown


def test_a_rank_whose_gpu_is_gone_fails_and_the_others_run():
    healthy, gone = (
        command(*ON_EMULATOR, "parallel.latency", env={"SHAKEDOWN_EMU_DEVICES": n}) for n in (1, 0)
    )
    execute([MPIEXEC, "-n", 1, *healthy, ":", "-n", 1, *gone], code=1)
    assert [row["status"] for row in rows("r.h5")] == ["ok", "error"] + ["ok"] * 4


def test_a_rank_without_its_gpu_fails_a_run_of_mpi_cases_too():
    arguments = ["run", "parallel.latency", "--backend", "emu", "--size", "tiny"]
    healthy, gone = (command(*arguments, env={"SHAKEDOWN_EMU_DEVICES": n}) for n in (1, 0))
    assert (
        "(rank 1): no GPU can be used"
        in execute([MPIEXEC, "-n", 1, *healthy, ":", "-n", 1, *gone], code=1).stdout
    )


@pytest.mark.parametrize("ranks", [0, 4])
def test_a_granted_gpu_that_has_vanished_fails(ranks):
    shakedown(
        *ON_EMULATOR,
        ranks=ranks,
        code=1,
        env={"SHAKEDOWN_EMU_DEVICES": 3, "CUDA_VISIBLE_DEVICES": "0,1,2,3"},
    )
    assert [row["status"] for row in rows("r.h5")] == ["ok", "ok", "ok", "error"]
    assert "3 of the 4 GPUs" in rows("r.h5")[3]["message"]


def test_a_gpu_that_cannot_be_used_is_not_replaced_by_the_cpu_or_by_an_earlier_pass():
    env = {"SHAKEDOWN_SYSFS": stand_in_sysfs(["0000:17:00.0"]), "SHAKEDOWN_MODULE_PATH": "/absent"}
    shakedown(*BRIEF, "-o", "r.h5", env=env)
    result = shakedown("run", "-o", "r.h5", "--force", env=env, code=3)
    assert "cuda module was not built" in result.stderr and "--backend cpu" in result.stderr
    assert "INCOMPLETE: 0 verified" in shakedown("show", "r.h5").stdout


def test_a_job_that_was_given_none_of_the_nodes_gpus_says_that_it_tests_the_cpu():
    env = {"SHAKEDOWN_SYSFS": stand_in_sysfs(["0000:17:00.0"]), "SHAKEDOWN_MODULE_PATH": "/absent"}
    result = shakedown("run", "stream", "--size", "tiny", env={**env, "SLURM_JOB_ID": 1})
    assert "only the CPU is tested" in result.stdout


def test_a_worker_is_bound_to_the_cores_near_its_gpu():
    cores = json.loads(shakedown("info", "--backend", "cpu", "--format", "json").stdout)["ranks"][
        0
    ]["cores"]
    last = cores.replace("-", ",").split(",")[-1]
    shakedown(*ON_EMULATOR, env={"SHAKEDOWN_SYSFS": stand_in_sysfs(["0000:a0:00.0"], near=last)})
    assert exported("r.h5")["ranks"][0]["cores"] == last


def test_cpu_ranks_divide_the_cores_whatever_openmp_is_told():
    def threads(words):
        return [rank["compute_units"] for rank in json.loads(execute(words).stdout)["ranks"]]

    info = ["info", "--backend", "cpu", "--format", "json"]
    [cores] = threads(command(*info))
    assert threads(command(*info, env={"OMP_PROC_BIND": "true", "OMP_NUM_THREADS": 1})) == [cores]
    assert (
        threads([MPIEXEC, "--bind-to", "none", "-n", 2, *command(*info)])
        == [max(1, cores // 2)] * 2
    )


@pytest.mark.parametrize("pmi", [{}, {"PMI_JOBID": "1"}])
def test_srun_that_starts_worlds_of_one_is_refused_with_the_cure(pmi):
    step = {"SLURM_STEP_NUM_TASKS": 4, "SLURM_LOCALID": 0, **pmi}
    result = shakedown(*BRIEF, env={**step, "SLURM_PROCID": 0}, code=2)
    assert (
        "started 4 tasks, but MPI's world has 1" in result.stderr and "--mpi=pmix" in result.stderr
    )
    assert shakedown(*BRIEF, env={**step, "SLURM_PROCID": 3}, code=2).stderr == ""
    assert os.listdir() == []
