"""Inventory, sensors and error counters, from a stand-in driver to the results and to `show`."""

import json

import pytest
from conftest import FAULTS, exported, rows, shakedown, stand_in_gpus

RUN = ["run", "test.faulty", *FAULTS, "--backend", "emu", "--size", "tiny", "-o", "r.h5"]
SENSORS = {"clock": 1410, "temperature": 71, "power": 300000, "pcie_width": 8, "ecc_corrected": 5}


def values(device):
    found = exported("r.h5")["measurements"]
    return {row["metric"]: row["value"] for row in found if row["device"] == device}


@pytest.mark.parametrize("ranks", [0, 2])
def test_each_gpus_serial_number_is_in_the_results_and_in_info(ranks):
    env = stand_in_gpus({"serial": "=0001"}, {"serial": "0002", "vbios": "96.00"})
    shakedown(*RUN, ranks=ranks, env=env)
    info = shakedown("info", "--backend", "emu", "--format", "json", ranks=ranks, env=env)
    for inventory in [exported("r.h5")["inventory"], json.loads(info.stdout)["inventory"]]:
        facts = [(row["device"], row["name"], row["value"]) for row in inventory]
        assert [fact for fact in facts if fact[1] in ("serial", "vbios")] == [
            (0, "serial", "=0001"),
            (1, "serial", "0002"),
            (1, "vbios", "96.00"),
        ]


def test_sensors_give_readings_and_series_and_an_absent_one_gives_none():
    shakedown(*RUN, env=stand_in_gpus(SENSORS, {}))
    read = values(0)
    assert [read[name] for name in SENSORS] == [1410, 71, 300, 8, 0]
    assert read["energy"] == pytest.approx(300 * read["time"])
    assert set(values(1)) == {"bandwidth", "time"}
    series = {(one["device"], one["name"]): one["values"] for one in exported("r.h5")["series"]}
    assert set(series[0, "clock"]) == {1410} and {device for device, _ in series} == {0}
    shown = shakedown("show", "r.h5").stdout
    assert "energy" in shown and "Telemetry, over all cases" in shown and "71.00" in shown


@pytest.mark.parametrize("fault, code, start", [("none", 0, "warning: "), ("wrong", 1, "wrong: ")])
def test_new_errors_are_told_whatever_became_of_the_case(fault, code, start):
    env = {**stand_in_gpus({"ecc_uncorrected": "0 +2"}), "SHAKEDOWN_FAULTY": "0000:a0:00.0"}
    lines = shakedown(*RUN, f"--set=fault={fault}", env=env, code=code).stdout.splitlines()
    [told] = [line for line in lines if "2 uncorrected ECC errors" in line]
    assert told.startswith(start) and "device 0" in told


def test_show_gives_the_fraction_of_a_peak_that_is_known():
    copy = ["run", "stream", "--size", "tiny", "--set=kernel=memcpy", "--set=n=1M", "--force"]
    shown = shakedown(*copy, "--backend", "emu", "-o", "r.h5").stdout
    # The emulator claims 2048 GB/s.
    assert values(0)["fraction_of_peak"] == pytest.approx(rows("r.h5")[0]["value"] / 2048)
    assert "of peak" in shown and f"{100 * values(0)['fraction_of_peak']:.1f}%" in shown
    assert "of peak" not in shakedown(*copy, "--backend", "cpu", "-o", "r.h5").stdout


def test_the_errors_of_a_case_whose_worker_died_are_kept():
    env = stand_in_gpus({"ecc_uncorrected": "0 +3", "xids": "48 79"})
    shakedown(*RUN, "--set=fault=crash", env={**env, "SHAKEDOWN_FAULTY": "0000:a0:00.0"}, code=1)
    [row] = rows("r.h5")
    assert row["status"] == "crashed" and "3 uncorrected ECC errors" in row["message"]


def test_errors_in_an_mpi_case_are_rows_of_the_device_that_had_them():
    env = stand_in_gpus({"ecc_corrected": 9}, {"ecc_corrected": "0 +4"})
    run = ["run", "parallel.latency", "--set=bytes=8", *RUN[4:]]
    shown = shakedown(*run, ranks=2, env=env).stdout
    [row] = [row for row in exported("r.h5")["measurements"] if row["metric"] == "ecc_corrected"]
    assert (row["scope"], row["device"], row["value"]) == ("device", 1, 4)
    assert "4 corrected ECC errors" in shown and "OK: 2 verified" in shown


def test_a_gpu_that_is_known_to_be_sick_is_a_warning():
    hardware_slowdown = 8
    env = stand_in_gpus({"serial": "error 15"}, {"throttle_reasons": hardware_slowdown})
    shown = shakedown(*RUN, env=env).stdout
    assert "device 0: problem: NVML says that the GPU is lost" in shown
    assert "held the clock down for 100% of the load" in shown
