"""shakedown baseline, and check --baseline."""

import random
import re
import tomllib
from pathlib import Path

import pytest
from conftest import BRIEF, ROOT, shakedown
from fleets import verdict_of, write_results
from rule_helpers import COPY, STRANGE_HOSTS, devices, links, noted, write_job

STREAM = 'benchmark = "level0.stream"\n'


def write_rules(*rules):
    Path("b.toml").write_text("".join(f"[[rule]]\n{rule}\n" for rule in rules))


def check(rows, *rules, **more):
    """Peers are kept out of it, so that every finding is the baseline's."""
    if rules:
        write_rules(*rules)
    write_results("new.h5", rows, **more)
    return verdict_of("new.h5", "--baseline", "b.toml", "--least-effect", "99%")


def named(verdict, severity="fail"):
    findings = [one for one in verdict["findings"] if one["severity"] == severity]
    return [(one["subject"], one["host"], one["device"]) for one in findings]


def learn(*runs, options=()):
    paths = [write_results(f"good{i}.h5", rows) for i, rows in enumerate(runs)]
    said = shakedown("baseline", *paths, "-o", "b.toml", *options).stderr
    return tomllib.loads(Path("b.toml").read_text())["rule"], said


def noisy(centre, sigma, seed=1):
    generator = random.Random(seed)
    return lambda *place: centre * generator.gauss(1, sigma)


def test_a_baseline_passes_its_runs_and_fails_a_fleet_that_is_slow_all_over():
    runs = [devices(noisy(1000, 0.02, seed), 32, 8) for seed in range(3)]
    [rule], _ = learn(*runs)
    assert float(rule["expected"].removesuffix(" GB/s")) == pytest.approx(1000, rel=0.005)
    assert rule["tolerance"] in ["12%", "13%"]
    for rows in runs:
        assert check(rows)["verdict"] == "pass"
    assert len(check(devices(800))["failed_hosts"]) == 4


def test_one_device_alone_is_judged_by_a_baseline():
    learn(devices(1000))
    assert check(devices(960, 1, 1))["verdict"] == "pass"
    [finding] = check(devices(940, 1, 1))["findings"]
    assert (finding["value"], finding["expected"]) == (940, 1000)
    assert "at least 950 (b.toml:" in finding["reason"]


def test_outliers_failed_devices_the_emulator_and_repeats_are_not_learnt():
    rows = devices(lambda node, _: 500 if node <= 2 else 1000, 10)
    rows += devices(1, 10, metric="time", unit="s", better="lower")
    rows += devices(70, 10, metric="temperature", unit="C", better="lower")
    rows += devices(5, 10, backend="emu")
    rows += [{"host": "n9", "device": 1, "params": COPY, "value": 990, "attempt": 1}]
    rows += [{"host": "n9", "device": 1, "benchmark": "level1.gemm", "status": "wrong"}]
    [rule], said = learn(rows)
    assert (rule["expected"], rule["tolerance"]) == ("1000 GB/s", "5%")
    assert "from 15 measurements" in said
    assert "failed a case: n9 device 1" in said and "baseline: n1 device 0" in said


@pytest.mark.parametrize("values", [[1000, 500], [1000, 1000, 500, 500], [1000, 995, 800]])
def test_a_few_devices_do_not_teach_the_fault_of_one(values):
    [rule], _ = learn(devices(lambda node, _: values[node - 1], len(values), 1))
    assert (rule["expected"], rule["tolerance"]) == ("1000 GB/s", "10%")


@pytest.mark.parametrize("switches", [[8, 8], [4, 4, 4, 4], [14, 2]])
def test_links_that_cross_a_switch_pass_and_bad_ones_are_not_learnt(switches):
    switch = [None] + [i for i, size in enumerate(switches) for _ in range(size)]
    noise = noisy(1, 0.005)

    def healthy(sender, receiver, rail):
        return noise() * (24 if switch[sender] == switch[receiver] else 16)

    def faulty(sender, receiver, rail):
        if {sender, receiver} & {3, 6}:
            return noise() * 10
        return 12 if {sender, receiver} == {1, 15} else healthy(sender, receiver, rail)

    [rule], _ = learn(links(faulty, 16))
    assert float(rule["expected"].split()[0]) == pytest.approx(16, rel=0.01)
    assert check(links(healthy, 16))["verdict"] == "pass"
    verdict = check(links(faulty, 16))
    assert verdict["failed_hosts"] == ["n3", "n6"]
    assert ("link", "n1", 0) in named(verdict)


def test_a_collective_is_held_only_to_jobs_of_its_size():
    shakedown("baseline", write_job("4.h5", 100, 4), write_job("8.h5", 70, 8), "-o", "b.toml")
    for value, ranks, wanted in [(70, 8, "pass"), (70, 4, "fail"), (70, 2, "inconclusive")]:
        path = write_job("new.h5", value, ranks)
        assert verdict_of(path, "--baseline", "b.toml")["verdict"] == wanted


def test_a_learnt_rule_leaves_a_case_with_more_parameters_alone():
    learn(devices(50, benchmark="level0.bus", params="bytes=8"))
    rows = devices(50, benchmark="level0.bus", params="bytes=8")
    rows += devices(20, benchmark="level0.bus", params="bytes=8,numa=1")
    assert check(rows)["verdict"] == "pass"


def test_strange_names_and_imported_spellings_survive():
    rows = [
        {"host": host, "benchmark": benchmark, "params": params, "value": 10, "scope": "node"}
        | {"metric": 'a"\\\nb', "unit": "1/s", "device_name": "X [rev *]\n[[rule]]"}
        for host in STRANGE_HOSTS
        for benchmark, params in [("stream", "N.x=007,k=a%2Cb"), ("level0.bus", "bytes=1MiB")]
    ]
    assert len(learn(rows)[0]) == 2
    assert check(rows)["verdict"] == "pass"
    assert len(check([row | {"value": 5} for row in rows])["failed_hosts"]) == 4


def test_a_real_run_passes_its_own_baseline():
    shakedown(*BRIEF, "-o", "run.h5")
    shakedown("baseline", "run.h5", "-o", "b.toml")
    assert verdict_of("run.h5", "--baseline", "b.toml")["verdict"] == "pass"


def test_outputs_are_guarded():
    [rule], _ = learn(devices(1000), options=["--tolerance", "20%"])
    assert rule["tolerance"] == "20%"
    assert "--force" in shakedown("baseline", "good0.h5", "-o", "b.toml", code=2).stderr
    shakedown("baseline", "good0.h5", "-o", "b.toml", "--force")
    shakedown("baseline", "good0.h5", "-o", "good0.h5", "--force", code=2)
    write_results("emu.h5", devices(1, backend="emu"))
    assert "no speed" in shakedown("baseline", "emu.h5", "-o", "c.toml", code=3).stderr
    assert not Path("c.toml").exists()


@pytest.mark.parametrize(
    "unit, better, limit, value",
    [
        ("GB/s", "higher", 'floor = "400 Gbit/s"', 50),
        ("GB/s", "higher", 'floor = "400Gb/s"', 50),
        ("GB/s", "higher", 'floor = "400 Gbps"', 50),
        ("GB/s", "higher", 'floor = 48_000\nunit = "MB/s"', 48),
        ("GB/s", "higher", 'floor = "1 GiB/s"', 1.073741824),
        ("GB/s", "higher", 'expected = "50 GB/s"\ntolerance = "500 MB/s"', 49.5),
        ("GFLOP/s", "higher", 'floor = "29.25 TFLOPS"', 29250),
        ("GTEPS", "higher", 'floor = "300 MTEPS"', 0.3),
        ("1", "higher", 'floor = "90%"', 0.9),
        ("us", "lower", 'ceiling = "0.002 ms"', 2),
        ("s", "lower", 'expected = "100 µs"\ntolerance = "10 %"', 110e-6),
    ],
)
def test_units_are_converted(unit, better, limit, value):
    worse = value * (0.999 if better == "higher" else 1.001)
    rows = devices(lambda node, _: [value, worse][node - 1], 2, 1, unit=unit, better=better)
    assert check(rows, STREAM + limit)["failed_hosts"] == ["n2"]


def test_a_tolerance_is_on_the_bad_side_unless_there_is_none():
    rule = STREAM + 'metric = "x"\nexpected = "100 W"'
    for better, failed in [("higher", ["n1"]), ("lower", ["n3"]), ("none", ["n1", "n3"])]:
        rows = devices(lambda node, _: 80 + 10 * node, 3, metric="x", unit="W", better=better)
        assert check(rows, rule)["failed_hosts"] == failed


def test_the_most_specific_rule_wins_in_any_order_and_equals_all_hold():
    rules = [
        STREAM + 'floor = "2000 GB/s"',
        STREAM + 'model = "gp*"\nfloor = "900 GB/s"',
        STREAM + 'model = "gp*"\nceiling = "1100 GB/s"',
        STREAM + 'hosts = "n[1-2].example.org"\nfloor = "700 GB/s"',
        STREAM + 'hosts = ["N1"]\nfloor = "500 GB/s"',
    ]
    rows = devices(lambda node, _: [600, 600, 1000, 1200, 800][node - 1], 5)
    for order in [rules, rules[::-1]]:
        assert check(rows, *order)["failed_hosts"] == ["n2", "n4", "n5"]


def test_a_rule_without_a_model_spares_the_processor_beside_gpus():
    rows = devices(1000) + devices(100, 5, 1, backend="cpu", device_name="Xeon")
    assert check(rows, STREAM + 'floor = "900 GB/s"')["failed_hosts"] == ["n5"]
    rule = STREAM + 'model = "Xeon"\nfloor = "90 GB/s"'
    assert check(rows[:-1], rule)["verdict"] == "inconclusive"


def test_rules_that_match_nothing_are_never_a_silent_pass():
    holds = STREAM + 'floor = "900 GB/s"'
    absent = STREAM + 'model = "Other"\nfloor = "2000 GB/s"'
    assert check(devices(1000), holds, absent)["findings"] == []
    assert check(devices(1000), absent)["verdict"] == "inconclusive"
    for slip in ['hosts = "m[1-4]"', 'model = "PU"']:
        verdict = check(devices(1000), holds, f'{STREAM}{slip}\nfloor = "2000 GB/s"')
        assert (verdict["verdict"], named(verdict, "warn")) == ("pass", [("fleet", None, None)])


def test_an_unmeasured_rule_blocks_only_a_host_that_met_no_rule():
    rules = [STREAM + 'floor = "900 GB/s"', 'benchmark = "gemm"\nfloor = "1 TFLOP/s"']
    verdict = check(devices(1000), *rules)
    assert verdict["verdict"] == "pass"
    assert any("level1.gemm lacks" in gap["reason"] for gap in verdict["untested"])
    rows = devices(1000, 3) + devices(5, benchmark="level0.bus", device_name="Other")[6:]
    for inventory, blocked in [([], {"n4"}), ([noted("n4", "partner")], set())]:
        gaps = check(rows, inventory=inventory)["untested"]
        gaps = [gap for gap in gaps if gap["blocks_pass"] and "baseline" in gap["reason"]]
        assert {host for gap in gaps for host in gap["hosts"]} == blocked


def test_a_miss_that_its_retest_does_not_repeat_is_a_warning():
    rows = devices(lambda node, _: 800 if node <= 2 else 1000, 4, 1)
    rows += devices(lambda node, _: [1000, 810][node - 1], 2, 1, attempt=1)
    verdict = check(rows, STREAM + 'floor = "900 GB/s"')
    assert named(verdict) == [("device", "n2", 0)]
    assert named(verdict, "warn") == [("device", "n1", 0)]


@pytest.mark.parametrize(
    "rule, message",
    [
        (STREAM + 'flor = "1 GB/s"', ":3: unknown key 'flor'; did you mean 'floor'?"),
        ('benchmark = "level0.strem"\nfloor = 1', ":1: unknown benchmark 'level0.strem'; did"),
        (STREAM + 'metric = "bandwith"\nfloor = 1', "did you mean 'bandwidth'?"),
        (STREAM + 'params = { kernal = "copy" }\nfloor = 1', "did you mean 'kernel'?"),
        (STREAM + 'params = { kernel = "cpy" }\nfloor = 1', "did you mean 'copy'?"),
        (STREAM + 'backend = "cudda"\nfloor = 1', "did you mean 'cuda'?"),
        (STREAM + 'model = "Absent"\nfloor = "1 TFLOP/s"', "the metric is in GB/s"),
        (STREAM + "floor = 900", "900 has no unit"),
        (STREAM + 'floor = "9 gb/s"', "may be bits or bytes"),
        (STREAM + 'floor = "4,177 GB/s"', ":3: '4,177 GB/s' is ambiguous"),
        (STREAM + "floor = 48 GB/s", "goes in quotes"),
        (STREAM + "floor = 48,5", "decimal point"),
        (STREAM + "floor = nan", "not a number"),
        (STREAM + "floor = “9 GB/s”", "straight quotes"),
        (STREAM + 'floor = "1 GB/s"\nFloor = "2 GB/s"', "also written"),
        (STREAM + 'floor = "2 GB/s"\nceiling = "1 GB/s"', "above the ceiling"),
        (STREAM + 'expected = "2 GB/s"\ntolerance = 5', "write the tolerance as"),
        (STREAM + 'floor = "2 GB/s"\ntolerance = "5%"', "goes with expected"),
        (STREAM + 'hosts = "n[1-99999999999]"\nfloor = 1', "over 1000000 hosts"),
        (STREAM, "either expected"),
        ("floor = 1", "the rule has no 'benchmark'"),
    ],
)
def test_a_fault_is_named_with_its_line(rule, message):
    write_rules(rule)
    path = write_results("new.h5", devices(1000))
    said = shakedown("check", path, "--baseline", "b.toml", code=2).stderr
    assert message in said and re.search(r"b\.toml:\d+: ", said)


def test_a_file_as_people_save_it():
    Path("b.toml").write_bytes(
        "\ufeff# Ours\r\n\r\n[[Rule]]\r\n\tBenchmark='Stream' \r\nMETRIC='Bandwidth'\r\n"
        "Floor=' .9\u00a0TB/S'\r\n[Rule.Params]\r\nKernel='Copy'\r\nN='1KiB'".encode()
    )
    assert check(devices(lambda node, _: 890 + 5 * node))["failed_hosts"] == ["n1"]


def test_the_first_format_is_read_and_a_newer_one_refused():
    stored = (ROOT / "tests/results/stored/v1-baseline.toml").read_text()
    Path("b.toml").write_text(stored)
    assert check(devices(900))["failed_hosts"] == ["n3", "n4"]
    Path("b.toml").write_text(stored.replace("format_version = 1", "format_version = 2\nnew = 1"))
    said = shakedown("check", "new.h5", "--baseline", "b.toml", code=2).stderr
    assert "format_version 2 is newer" in said


def test_the_examples_in_the_docs_are_read():
    page = (ROOT / "docs/baselines.md").read_text()
    baseline, contract = re.findall(r"^```toml\n(.*?)^```", page, re.M | re.S)
    path = write_results("new.h5", devices(1000))
    for option, text in [("--baseline", baseline), ("--contract", contract)]:
        Path("x.toml").write_text(text)
        assert verdict_of(path, option, "x.toml")["verdict"] == "inconclusive"
