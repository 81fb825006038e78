"""The demo plants faults, `check` finds those and no other, and all is marked as made up."""

import re
from pathlib import Path

import h5py
import pytest
from conftest import shakedown
from fleets import verdict_of


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "new folder"
    return folder, shakedown("demo", "-o", folder)


def blame(finding):
    hosts = " ".join(sorted(filter(None, [finding["host"], finding["peer_host"]])))
    device = f" {finding['device']}" if finding["subject"] == "device" else ""
    return f"{finding['severity']} {finding['subject']} {hosts}{device}"


def test_check_finds_exactly_the_planted_faults(demo):
    verdict = verdict_of(demo[0] / "run.h5")
    planted = {
        "fail link n005 n051": "link bandwidth",
        "fail device n009 5": "wrong result",
        "fail device n017 3": "PCIe link is x8 of x16",
        "fail node n033": "mlx5_2",
        "fail device n042 6": "held its clock down",
        "fail node n058": "7 GPUs",
        "warn device n012 1": "memory bandwidth",
        "warn node n026": "driver",
    }
    reasons = {blame(found): found["reason"] for found in verdict["findings"]}
    assert len(verdict["findings"]) == len(planted) and set(reasons) == set(planted)
    assert all(words in reasons[fault] for fault, words in planted.items())
    assert verdict["failed_hosts"] == ["n009", "n017", "n033", "n042", "n058"]
    assert verdict["inconclusive_hosts"] == ["n005", "n051"]  # the ends of the bad link


def test_the_first_night_is_healthy_but_for_what_was_always_so(demo):
    findings = verdict_of(demo[0] / "night-1.h5")["findings"]
    assert [found["host"] for found in findings] == ["n033", "n026"]


def test_it_prints_the_verdict_and_is_marked_everywhere(demo):
    folder, result = demo
    assert result.stdout.startswith("FAIL: 5 of 64 nodes") and "SYNTHETIC" in result.stdout
    assert "SYNTHETIC DATA." in (folder / "report.html").read_text()
    files = list(folder.glob("*.h5"))
    assert len(files) == 6
    for path in files:
        with h5py.File(path) as file:
            texts = file["strings"].asstr()[:]
            assert all(label.startswith("SYNTHETIC") for label in texts[file["runs"]["label"]])
            models = set(texts[file["measurements"]["device_name"]])
            assert models <= {"Synthetic GPU", "Synthetic CPU"}


def test_show_takes_the_runs_together(demo):
    shown = shakedown("show", demo[0] / "run.h5").stdout
    assert shown.startswith('3 runs "SYNTHETIC') and shown.count("level0.bus ") == 1
    assert re.search(r"268435456 +h2d +bandwidth .* 511 +n017 device 3\n", shown)


def test_it_replaces_nothing_unasked():
    Path("d").mkdir()
    Path("d/run.h5").write_text("mine")
    assert "--force" in shakedown("demo", "-o", "d", code=2).stderr
    assert [path.read_text() for path in Path("d").iterdir()] == ["mine"]
    assert "not a folder" in shakedown("demo", "-o", "d/run.h5", code=2).stderr
