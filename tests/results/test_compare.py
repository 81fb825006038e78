"""shakedown compare."""

import json
import random
import shutil

import pytest
from conftest import BRIEF, shakedown
from fleets import write_results
from rule_helpers import COPY, STRANGE_HOSTS, devices, links, noted, write_job


def compare_files(*words):
    result = shakedown("compare", *words, "--format", "json", code=None)
    assert result.returncode != 2, result.stderr
    found = json.loads(result.stdout)
    assert result.returncode == {"pass": 0, "fail": 1, "inconclusive": 3}[found["verdict"]]
    return found


def write_nights(*nights):
    return [write_results(f"night{i}.h5", rows) for i, rows in enumerate(nights)]


def compare(*nights):
    return compare_files(*write_nights(*nights))


def named(changes):
    return [(one["subject"], one["host"], one["device"]) for one in changes]


def night(seed, factor=lambda node, device: 1, nodes=16, noise=0.005):
    """Each device has a speed of its own, far from its peers', and noise on top."""
    generator = random.Random(seed)

    def value(node, device):
        return (1000 + 20 * node + 50 * device) * factor(node, device) * generator.gauss(1, noise)

    return devices(value, nodes, 4)


@pytest.mark.parametrize("old", [1, 5])
@pytest.mark.parametrize(
    "factor, wanted",
    [
        (lambda node, device: 1, []),
        (lambda node, device: 0.97, []),
        (lambda node, device: 0.9, [("fleet", None, None)]),
        (lambda node, device: 0.9 if node == 3 else 1, [("node", "n3", None)]),
        (lambda node, device: 0.9 if (node, device) == (3, 2) else 1, [("device", "n3", 2)]),
        (
            lambda node, device: 0.5 if (node, device) == (3, 2) else 0.9,
            [("device", "n3", 2), ("fleet", None, None)],
        ),
        (
            lambda node, device: 0.8 if node <= 8 else 1,
            [("node", f"n{node}", None) for node in range(1, 9)],
        ),
    ],
)
def test_a_change_is_told_once_of_the_largest_thing_it_is_true_of(old, factor, wanted):
    found = compare(*[night(seed) for seed in range(old)], night(99, factor))
    assert sorted(named(found["regressions"]), key=str) == wanted
    assert found["improvements"] == []


def test_the_bad_side_follows_the_metric_and_the_least_effect_can_be_set():
    latency = {"metric": "latency", "unit": "us", "better": "lower"}
    paths = write_nights(*[devices(value) + devices(value, **latency) for value in [100, 108]])
    found = compare_files(*paths)
    [worse], [better] = found["regressions"], found["improvements"]
    assert (worse["metric"], better["metric"]) == ("latency", "bandwidth")
    assert (worse["old"], worse["new"], worse["change"]) == pytest.approx((100, 108, 0.08))
    assert compare_files(*paths, "--least-effect", "10%")["verdict"] == "pass"


def test_noise_is_learnt_from_the_old_nights_and_one_bad_night_does_not_widen_it():
    def verdict(*values):
        return compare(*[devices(value) for value in values])["verdict"]

    assert verdict(100, 108, 93, 104, 96, 90) == "pass"
    assert verdict(100, 100.5, 99.5, 100.2, 99.9, 90) == "fail"
    assert verdict(100, 100.5, 99.5, 60, 99.9, 90) == "fail"


def test_a_merged_file_is_several_nights():
    history = [
        row | {"step": step}
        for step, value in enumerate([100, 108, 93, 104, 96, 105])
        for row in devices(value)
    ]
    assert compare(history, devices(90))["verdict"] == "pass"
    assert compare(history, devices(50))["verdict"] == "fail"


def test_with_one_old_run_the_samples_tell_the_noise():
    for stddev, verdict in [(0.5, "fail"), (20, "pass")]:
        nights = [devices(value, 1, 1, stddev=stddev, count=10) for value in [100, 92]]
        assert compare(*nights)["verdict"] == verdict
    found = compare(devices(100, 2, 1), devices(lambda node, _: 100 / node, 2, 1))
    assert named(found["regressions"]) == [("device", "n2", 0)]


def test_the_new_run_among_the_old_ones_is_ignored():
    old, new = write_nights(devices(100), devices(80))
    shutil.copy(new, "latest.h5")
    assert compare_files(old, new, "latest.h5")["verdict"] == "fail"
    assert compare_files(new, new)["verdict"] == "pass"


def test_other_nodes_are_compared_as_a_fleet():
    for value, wanted in [(100, []), (80, [("fleet", None, None)])]:
        found = compare(devices(100), devices(value, 8)[8:])
        assert named(found["regressions"]) == wanted
        assert found["differences"][-1]["new"] == "n[5-8]"


@pytest.mark.parametrize(
    "is_slow, wanted",
    [
        (lambda a, b, rail: 3 in (a, b), [("node", "n3", None)]),
        (lambda a, b, rail: b == 3, [("node", "n3", None)]),
        (lambda a, b, rail: 3 in (a, b) and rail == 1, [("device", "n3", 1)]),
        (lambda a, b, rail: (a, b, rail) == (3, 5, 1), [("link", "n3", 1)]),
    ],
)
def test_a_slow_end_is_named_and_its_partners_are_not(is_slow, wanted):
    new = links(lambda *link: 10 if is_slow(*link) else 20, 8, 4)
    assert named(compare(links(lambda *_: 20, 8, 4), new)["regressions"]) == wanted


def test_a_speed_that_falls_to_nothing_is_a_regression():
    changes = compare(devices(1), devices(lambda node, _: node != 2))["regressions"]
    assert {change["host"] for change in changes} == {"n2"}
    assert "its bandwidth is 0" in str(changes)


def test_a_new_failure_is_a_regression_and_an_old_one_is_listed():
    wrong = devices(100)
    wrong[3] = {"host": "n2", "device": 1, "params": COPY, "status": "wrong", "message": "NaN"}
    [change] = compare(devices(100), wrong)["regressions"]
    assert (change["host"], change["status"], change["message"]) == ("n2", "wrong", "NaN")
    found = compare(wrong, wrong)
    assert (found["verdict"], named(found["still_failing"])) == ("pass", [("device", "n2", 1)])
    write_results("lost.h5", devices(100, 3), inventory=[noted("n4", "lost")])
    assert named(compare_files("night0.h5", "lost.h5")["regressions"]) == [("node", "n4", None)]


def test_what_has_gone_is_not_a_pass():
    bus = devices(50, benchmark="level0.bus")
    skipped = [row | {"status": "skipped", "message": "no driver"} for row in bus]
    found = compare(devices(100) + bus, devices(100) + skipped)
    assert found["verdict"] == "inconclusive"
    assert [(one["benchmark"], one["reason"]) for one in found["gone"]] == [
        ("level0.bus", "skipped: no driver")
    ]
    found = compare(devices(100), devices(100)[1:])
    assert (found["verdict"], found["gone"][0]["places"]) == ("inconclusive", ["n1 device 0"])
    assert compare(devices(100) + bus, devices(101), devices(99), devices(100))["verdict"] == "pass"
    assert compare(devices(100), devices(100) + bus)["verdict"] == "pass"


def test_nothing_in_common_is_inconclusive():
    paths = write_nights(devices(100), devices(100, device_name="Other"))
    assert "nothing could be compared" in shakedown("compare", *paths, code=3).stdout
    assert compare_files(write_job("4.h5", 100, 4), write_job("8.h5", 70, 8))["metrics"] == 0
    shakedown("compare", paths[0], code=2)


def test_differences_come_first():
    def write(path, value, driver, setting, firmware):
        hosts = dict(zip(["n1", "n2", "n3", "n4"], STRANGE_HOSTS))
        ranks = [
            {"host": host, "device": 0, "driver": driver, "environment": setting}
            for host in STRANGE_HOSTS
        ]
        facts = [
            {"host": "<b>", "component": "nic eth0", "name": "firmware", "value": firmware},
            {"host": "<b>", "name": "pcie_generation", "value": firmware},
        ]
        rows = [row | {"host": hosts[row["host"]]} for row in devices(value, 4, 1)]
        return write_results(path, rows, ranks, facts)

    paths = [write("a.h5", 100, "550", "", "1"), write("b.h5", 80, "570", "NCCL_ALGO=Ring", "2")]
    said = shakedown("compare", *paths, code=1).stdout
    lines = [" ".join(line.split()) for line in said.splitlines()]
    assert lines[1:5] == [
        "NCCL_ALGO (none) -> Ring",
        "cuda driver 550 -> 570",
        "nic eth0 firmware 1 -> 2 on <b>",
        "",
    ]
    assert sum("level0.stream" in line for line in lines) == 1


def test_real_runs_are_compared():
    for path in ["a.h5", "b.h5"]:
        shakedown(*BRIEF, "-o", path)
    found = compare_files("a.h5", "b.h5")
    assert (found["metrics"], found["differences"], found["gone"]) == (1, [], [])


def test_back_ends_at_equal_sizes():
    def rows(backend, bandwidth, latency):
        own = {"backend": backend, "device_name": backend.upper()}
        return (
            devices(bandwidth, **own)
            + devices(latency, metric="latency", unit="us", better="lower", **own)
            + devices(1, params=f"n={bandwidth}", **own)
        )

    each = [rows("hip", 4000, 8), rows("cpu", 100, 1), rows("cuda", 2000, 5)]
    for paths in [write_nights(*each), [write_results("all.h5", sum(each, []))]]:
        found = json.loads(shakedown("compare", *paths, "--by", "backend", "--format=json").stdout)
        ratios = {
            (one["metric"], one["backend"], one["reference_backend"]): one["speedup"]
            for one in found["ratios"]
        }
        assert len(ratios) == 6 and found["unmatched"] == 3
        assert ratios["bandwidth", "hip", "cuda"] == 2
        assert ratios["latency", "cuda", "cpu"] == pytest.approx(0.2)
        assert found["means"][0]["speedup"] == pytest.approx(2)
    assert "hip (HIP) against cuda (CUDA)" in shakedown("compare", *paths, "--by=backend").stdout


def test_back_ends_at_unequal_sizes_get_advice():
    paths = write_nights(devices(1, params="n=1"), devices(1, params="n=2", backend="cpu"))
    said = shakedown("compare", *paths, "--by", "backend", code=3).stdout
    assert "n=1 on cuda, and n=2 on cpu" in said and "--size" in said
    assert "another --backend" in shakedown("compare", paths[0], "--by", "backend", code=3).stdout
