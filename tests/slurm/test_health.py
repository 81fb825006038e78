"""`health`, on stand-in GPUs."""

from pathlib import Path

import pytest
from conftest import FAULTS, shakedown, stand_in_gpus

HEALTH = ["health", "--backend", "emu", "--size", "tiny", "--least-effect", "1000%"]
PATIENT = ["--deadline", "100s"]


def suite(fault):
    Path("s.toml").write_text(f'[[case]]\nbenchmark = "test.faulty"\nset = {{ fault = "{fault}" }}')
    return ["--suite", "s.toml", *FAULTS]


def line(*options, gpus=({}, {}), code=0):
    env = stand_in_gpus(*gpus) | {"SHAKEDOWN_FAULTY": "0000:a1:00.0", "TMPDIR": Path.cwd()}
    result = shakedown(*HEALTH, *options, env=env, code=code)
    assert result.stderr == "" and not list(Path().glob("shakedown-*"))
    [only] = result.stdout.splitlines()
    return only


def test_a_healthy_node_is_one_line():
    assert line(*PATIENT) == "OK: 2 devices verified"
    on_cpu = shakedown("health", "--backend", "cpu", *PATIENT, env={"TMPDIR": "."})
    assert on_cpu.stdout == "OK: 1 device verified\n"


@pytest.mark.parametrize("options, code", [([], 1), (["--nagios"], 2)])
def test_a_wrong_result_names_its_gpu(options, code):
    said = line(*PATIENT, *suite("wrong"), *options, code=code)
    assert "CRITICAL" in said and "GPU 1: test.faulty gave a wrong result" in said


@pytest.mark.parametrize("options, code", [([], 0), (["--nagios"], 1)])
def test_a_warning_does_not_fail_a_prolog(options, code):
    gpus = [{}, {"ecc_corrected": "0 +1"}]
    assert "WARNING" in line(*PATIENT, *suite("none"), *options, gpus=gpus, code=code)


def test_a_busy_gpu_is_left_alone_and_the_others_are_tested():
    gpus = [{"processes": 0}, {"processes": 2}]
    said = line(*PATIENT, *suite("wrong"), gpus=gpus)
    assert said == "OK: 1 device verified; 1 busy and left alone"


def test_a_node_that_is_all_busy_exits_0():
    assert "none was tested" in line(*PATIENT, gpus=[{"processes": 1}] * 2)


def test_gpus_that_it_cannot_see_or_that_have_left_the_bus_are_told():
    gpu = Path("sys/bus/pci/devices/0000:17:00.0")
    gpu.mkdir(parents=True)
    (gpu / "vendor").write_text("0x10de\n")
    (gpu / "class").write_text("0x030200\n")
    env = {"SHAKEDOWN_SYSFS": Path("sys").resolve(), "CUDA_VISIBLE_DEVICES": "", "TMPDIR": "."}
    said = shakedown("health", "--size", "tiny", *PATIENT, env=env).stdout
    assert said.startswith("WARNING: only 0 of")
    assert "1 GPU on its bus, not 2" in shakedown("health", "--gpus", "2", env=env, code=1).stdout


def test_a_driver_that_hangs_fails_at_the_deadline():
    assert "did not finish in 2 s" in line("--deadline", "2s", gpus=[{"serial": "hang"}], code=1)


@pytest.mark.parametrize("options", [["--deadline", "soon"], ["--no-such-option"]])
def test_bad_usage_is_unknown_to_nagios(options):
    shakedown("health", *options, code=2)
    shakedown("health", "--nagios", *options, code=3)
