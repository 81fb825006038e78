"""check --contract."""

import csv
import io
import tomllib
from pathlib import Path

import pytest
from conftest import ROOT, shakedown
from fleets import verdict_of, write_results
from rule_helpers import COPY, STRANGE_HOSTS, devices, links, noted, write_job

MEMORY = 'name = "Memory"\nbenchmark = "level0.stream"\n'
FLOOR = MEMORY + 'limit = 900\nunit = "GB/s"\n'


def write_clauses(*clauses):
    Path("c.toml").write_text("".join(f"[[clause]]\n{clause}\n" for clause in clauses))


def table(path="new.h5", contract="c.toml", code=None):
    words = ["check", path, "--contract", contract, "--format", "csv", "--least-effect", "99%"]
    result = shakedown(*words, code=code)
    assert result.returncode != 2, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def judged(rows, *clauses, code=None, **more):
    write_clauses(*clauses)
    write_results("new.h5", rows, **more)
    return {row["host"]: row["verdict"] for row in table(code=code)}


def test_every_node_has_its_value_and_margin_in_the_clauses_unit():
    rows = devices(lambda node, device: 45 + 2.5 * (node - 1) + device, 3)
    judged(rows, MEMORY + 'limit = 380\nunit = "Gbit/s"', code=1)
    assert [list(row.values()) for row in table()] == [
        ["Memory", "n1", "min", "floor", "380", "Gbit/s", "360", "-0.05263157895", "fail"],
        ["Memory", "n2", "min", "floor", "380", "Gbit/s", "380", "0", "pass"],
        ["Memory", "n3", "min", "floor", "380", "Gbit/s", "400", "0.05263157895", "pass"],
    ]
    verdict = verdict_of("new.h5", "--contract", "c.toml", "--least-effect", "99%")
    assert verdict["failed_hosts"] == ["n1"]
    assert "min 360 Gbit/s, contract at least 380 Gbit/s" in verdict["findings"][0]["reason"]


def test_statistics():
    wanted = {"min": 10, "median": 25, "mean": 40, "max": 100, "sum": 160}
    limits = dict.fromkeys(wanted, '"1 GB/s"') | {"spread": '"500%"', "count": "4"}
    clauses = [
        f'name = "{name}"\nbenchmark = "stream"\nstatistic = "{name}"\nlimit = {limit}'
        for name, limit in limits.items()
    ]
    judged(devices(lambda _, device: [10, 20, 30, 100][device], 1, 4), *clauses, code=0)
    found = {row["clause"]: float(row["value"]) for row in table()}
    assert found == wanted | {"spread": 360, "count": 4}


def test_a_latency_has_a_ceiling_and_the_worst_case_of_a_sweep_counts():
    case = {"benchmark": "level0.latency", "metric": "latency", "unit": "us", "better": "lower"}
    rows = devices(0.1, params="bytes=4096", **case)
    rows += devices(lambda node, _: node / 5, params="bytes=268435456", **case)
    clause = 'name = "L"\nbenchmark = "level0.latency"\nlimit = "500 ns"\n'
    for params, failed in [("", 2), ('bytes = "256MiB"', 2), ('bytes = "4KiB"', 0)]:
        verdicts = judged(rows, clause + f"params = {{ {params} }}")
        assert list(verdicts.values()).count("fail") == failed


def test_a_node_that_was_measured_in_part_never_passes():
    rows = [row for row in devices(1000) if row["device"] == 0 or row["host"] == "n1"]
    rows[2]["value"] = 800
    rows += [{"host": "n3", "device": 1, "params": COPY, "status": "crashed"}]
    ranks = [{"host": f"n{node}", "device": device} for node in range(1, 6) for device in [0, 1]]
    open_nodes = dict.fromkeys(["n3", "n4", "n5"], "inconclusive")
    assert judged(rows, FLOOR, ranks=ranks) == {"n1": "pass", "n2": "fail"} | open_nodes
    assert judged(rows, FLOOR + 'statistic = "mean"', ranks=ranks)["n2"] == "inconclusive"


def test_an_unmeasured_clause_is_inconclusive_and_says_what_to_run():
    gemm = 'name = "G"\nbenchmark = "gemm"\nparams = { n = "4K" }\nlimit = "1 TFLOP/s"'
    judged(devices(1000), FLOOR, gemm, code=3)
    assert [row["value"] for row in table() if row["clause"] == "G"] == [""] * 4
    said = shakedown("check", "new.h5", "--contract", "c.toml", code=3).stdout
    assert "run level1.gemm --set n=4096" in said


def test_a_node_that_no_clause_is_for_does_not_pass():
    assert judged(devices(1000), FLOOR + 'hosts = "n[1-3]"', code=3).keys() == {"n1", "n2", "n3"}
    assert judged(devices(1000), FLOOR + 'model = "Other"', code=3) == {}


def test_partners_are_not_judged():
    rows = devices(lambda node, _: 1000 if node == 1 else 800, 2)
    assert judged(rows, FLOOR, code=0, inventory=[noted("n2", "partner")]) == {"n1": "pass"}


def test_a_retest_that_meets_the_clause_leaves_a_warning():
    rows = devices(800, 1) + devices(1000, 1, attempt=1)
    assert judged(rows, FLOOR, code=0) == {"n1": "pass"}
    findings = verdict_of("new.h5", "--contract", "c.toml")["findings"]
    assert any("its retest met it" in one["reason"] for one in findings)


def test_judging_each_port_by_its_best_link_spares_the_partners_of_a_bad_one():
    rows = links(lambda a, b, rail: 20 if 2 in (a, b) and rail == 1 else 49, 4, 2)
    clause = 'name = "Port"\nbenchmark = "parallel.links"\nlimit = "380 Gbit/s"\n'
    assert set(judged(rows, clause).values()) == {"fail"}
    verdicts = judged(rows, clause + 'per_device = "max"')
    assert [host for host in verdicts if verdicts[host] != "pass"] == ["n2"]
    rows[0] |= {"status": "wrong"}
    assert judged(rows, clause + 'per_device = "max"')["n1"] == "inconclusive"


def test_a_case_of_the_job_is_reported_once():
    write_clauses('name = "All"\nbenchmark = "collectives"\nlimit = "100 GB/s"')
    for value, code in [(110, 0), (90, 1)]:
        [row] = table(write_job("job.h5", value, 4), code=code)
        assert (row["host"], row["value"]) == ("", str(value))
    assert verdict_of("job.h5", "--contract", "c.toml")["failed_hosts"] == []
    [row] = table(write_results("other.h5", devices(1000)), code=3)
    assert (row["host"], row["verdict"]) == ("", "inconclusive")


def test_names_stay_text():
    rows = [{"host": host, "device": 0, "value": 1000} for host in STRANGE_HOSTS]
    verdicts = judged(rows, FLOOR.replace("Memory", "=A1,\\\"x"), code=0)
    assert verdicts.keys() == {"<b>", "'=1+1", 'a"b', "$(x)"}
    assert table()[0]["clause"] == "'=A1,\"x"


@pytest.mark.parametrize(
    "clauses, message",
    [
        ([FLOOR, FLOOR], "c.toml:7: 'Memory' is also the name at c.toml:1"),
        ([FLOOR + 'statistic = "meadian"'], "c.toml:6: unknown statistic 'meadian'; did you"),
        ([FLOOR + 'statistic = "spread"'], "c.toml:1: write the limit of a spread"),
        ([FLOOR + 'stagger = "yes"'], "c.toml:6: expected true or false"),
        ([FLOOR + "floor = 1"], "one of limit, floor and ceiling"),
        ([FLOOR + 'metric = "time"'], "the metric is in s"),
        ([FLOOR.replace("stream", "memory") + 'metric = "working_set"'], "floor or ceiling"),
        ([FLOOR.replace('name = "Memory"', "")], "the clause has no 'name'"),
        ([], "needs a [[clause]]"),
    ],
)
def test_a_fault_is_named(clauses, message):
    write_clauses(*clauses)
    path = write_results("new.h5", devices(1000))
    assert message in shakedown("check", path, "--contract", "c.toml", code=2).stderr


def test_the_first_format_is_read():
    write_results("new.h5", devices(1000) + links(lambda *_: 20, 4))
    rows = table(contract=ROOT / "tests/results/stored/v1-contract.toml", code=0)
    assert [row["value"] for row in rows[::4]] == ["1", "0", "160"]


@pytest.mark.parametrize("name", ["h100", "mi300x"])
def test_each_clause_of_an_example_names_one_case_that_exists(name):
    contract = ROOT / f"contracts/{name}.toml"
    clauses = tomllib.loads(contract.read_text())["clause"]
    rows = table(write_results("new.h5", devices(1000, 1)), contract, code=3)
    assert [row["clause"] for row in rows] == [clause["name"] for clause in clauses]
    suite = "".join(
        f'[[case]]\nbenchmark = "{clause["benchmark"]}"\n[case.set]\n'
        + "".join(f'{key} = "{value}"\n' for key, value in clause["params"].items())
        for clause in clauses[1:]
    )
    Path("s.toml").write_text(suite)
    plan = shakedown("run", "--suite", "s.toml", "--backend", "cpu", "--dry-run").stdout
    assert sum("=" in line for line in plan.splitlines()) == len(clauses) - 1
