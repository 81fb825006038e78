"""scripts/run takes the CPU for want of a toolchain, and never for want of a driver."""

import os
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, execute

RUN = [ROOT / "scripts/run", "run", "stream", "--size", "tiny"]


@pytest.fixture(autouse=True)
def a_gpu_on_the_bus(scratch_folder, monkeypatch):
    if BUILD != ROOT / "build/release" or not (BUILD / "lib/shakedown/cuda.so").exists():
        pytest.skip("this needs build/release, with the CUDA module")
    folder = Path("sys/bus/pci/devices/0000:17:00.0")
    folder.mkdir(parents=True)
    (folder / "vendor").write_text("0x10de\n")
    (folder / "class").write_text("0x030200\n")
    monkeypatch.setenv("SHAKEDOWN_SYSFS", str(Path("sys").resolve()))


def test_with_no_toolchain_it_says_so_and_runs_on_the_cpu(monkeypatch):
    monkeypatch.setenv("SHAKEDOWN_MODULE_PATH", "/absent")
    result = execute(RUN, timeout=600)
    assert "no CUDA or HIP toolchain" in result.stderr and "OK: 7 verified" in result.stdout


@pytest.mark.skipif(
    os.path.exists("/dev/nvidiactl") or os.path.exists("/dev/kfd"), reason="there is a driver"
)
def test_with_no_driver_it_does_not_pass():
    assert "cudaGetDeviceCount failed" in execute(RUN, code=3, timeout=600).stderr
