"""Export and import as a round trip, merging, JUnit and Prometheus."""

import csv
import io
import json
import random
import shutil
from math import nan
from pathlib import Path
from xml.etree import ElementTree

import h5py
import pytest
from conftest import BRIEF, ROOT, exported, shakedown
from fleets import verdict_of, write_results

STORED = ROOT / "tests/results/stored"
ODD = ["<b>", "=1+1", 'a"b', "$(x)", "'", "''x", "'=", "-", " x ", "a,b;c\t|", "\r", "a\r\nb\n"]
ODD += ["“q”", "#x", "\\n", "\x1b[2J", "]]>&", "\uffff", "\u00a0é𝄞", "host", "\ufeffx", "NaN"]


def export(path, form, output="out"):
    shakedown("export", path, "--format", form, "-o", output, "--force")
    return Path(output).read_bytes().decode()


def reimport(path, form):
    export(path, form)
    shakedown("import", "out", "-o", "back.h5", "--force")
    return "back.h5"


def random_rows(generator):
    def text():
        return "".join(generator.choices(ODD, k=generator.randrange(1, 3)))

    def number():
        any_size = generator.uniform(-1, 1) * 10.0 ** generator.randrange(-300, 300)
        return generator.choice([any_size, 0.0, 1.234, 5e-324, nan])

    rows = []
    for case in range(25):
        shared = dict(benchmark=f"{text()}{case}", params=f"n={case},s=%2C", backend=text())
        shared |= dict(attempt=generator.randrange(3), metric=text(), unit=text())
        for _ in range(generator.randrange(1, 8)):
            scope = generator.choice(["device", "node", "link", "job"])
            row = shared | dict(scope=scope, host="" if scope == "job" else text())
            row |= {name: text() for name in ["device_name", "peer_host", "link", "message"]}
            for name in ["rank", "device", "peer_rank", "peer_device"]:
                row[name] = generator.randrange(-1, 4)
            row |= {name: number() for name in ["value", "min", "max", "stddev"]}
            row["count"] = generator.randrange(9)
            row["better"] = generator.choice(["higher", "lower", "none"])
            row["status"] = generator.choice(["ok", "ok", "wrong", "timeout", "skipped"])
            rows += [row] * generator.choice([1, 1, 2])
    return rows


@pytest.mark.parametrize("seed", range(4))
def test_export_then_import_loses_nothing(seed):
    generator = random.Random(seed)
    names = generator.sample(ODD, 3)
    paths = [write_results(f"{i}.h5", random_rows(generator), id=names[i]) for i in range(3)]
    shakedown("merge", *paths, "-o", "all.h5")
    expected = export("all.h5", "csv")
    assert len({row["run"] for row in csv.DictReader(io.StringIO(expected, newline=""))}) == 3
    for form in ["csv", "json"]:
        assert export(reimport("all.h5", form), "csv") == expected


def test_a_real_run_comes_back_whole():
    selected = ["parallel.latency", "parallel.links", "parallel.collectives", "bus"]
    shakedown(*BRIEF, *selected, "--passes", 2, "-o", "r.h5", ranks=2)
    assert export(reimport("r.h5", "csv"), "csv") == export("r.h5", "csv")
    assert exported(reimport("r.h5", "json")) == exported("r.h5")
    assert shakedown("show", "back.h5").stdout == shakedown("show", "r.h5").stdout


def test_exports_of_version_1_import_whole():
    shakedown("import", STORED / "v1.csv", "-o", "a.h5")
    assert export("a.h5", "csv") == (STORED / "v1.csv").read_text()
    expected = json.loads((STORED / "v1-series.json").read_text())
    Path("sorted.json").write_text(json.dumps(expected, indent=1, sort_keys=True))
    for path in [STORED / "v1-series.json", "sorted.json"]:
        shakedown("import", path, "-o", "b.h5", "--force")
        assert exported("b.h5") == expected
    for path in [STORED / "v1.csv", "sorted.json"]:
        shakedown("import", path, path, "-o", "c.h5", code=2)


def test_json_that_is_not_a_whole_export_is_refused():
    whole = (STORED / "v1-series.json").read_text()
    for text, cause in [
        (whole.replace('"format_version":1', '"format_version":2'), "format_version 2"),
        (whole[:2000], "parse error at line"),
        (whole.replace('"status":"ok",', "", 1), "item 1 of `measurements`: it has no `status`"),
        (whole.replace('"status":"ok"', '"status":null', 1), "`status` cannot be"),
        (whole.replace('"count":2', '"count":9', 1), "number of its `samples`"),
        (whole.replace('"id":"2', '"id":"3'), "lacks the run"),
        ('{"a":' + "[" * 100000, "not what `shakedown export` writes"),
        ('{"node": "n1"}', "not what `shakedown export` writes"),
    ]:
        Path("in.json").write_text(text)
        assert cause in shakedown("import", "in.json", "-o", "r.h5", code=2).stderr


def healthy(hosts, **fields):
    return [dict(rank=i, host=host, device=0, value=100) | fields for i, host in enumerate(hosts)]


def cut_short(path):
    hosts = [f"n{i}" for i in range(8)]
    plan = [dict(step=step, benchmark=name, last_rank=7) for step, name in enumerate("ab")]
    ranks = [dict(host=host, device=0) for host in hosts]
    return write_results(path, healthy(hosts, benchmark="a"), ranks, plan=plan)


def test_a_partial_run_does_not_come_back_as_a_pass():
    assert verdict_of(reimport(cut_short("r.h5"), "json"))["verdict"] == "inconclusive"
    assert "partial" in shakedown("export", "r.h5", "--format", "csv").stderr


def test_a_merged_file_holds_all_of_each_run_once():
    shutil.copy(STORED / "v1.journal", "live.h5.journal")
    paths = [STORED / "v1-series.h5", "live.h5", cut_short("cut.h5")]
    shakedown("merge", *paths, STORED / "v1.h5", reimport(paths[0], "csv"), "-o", "all.h5")
    merged, parts = exported("all.h5"), [exported(path) for path in paths]
    for name in ["runs", "ranks", "measurements", "inventory", "series"]:
        assert merged[name] == [item for part in parts for item in part[name]]
    assert merged["status"] == "partial"
    lines = [export(path, "csv").splitlines()[1:] for path in ["all.h5", *paths]]
    assert lines[0] == sum(lines[1:], [])
    shown = shakedown("show", "all.h5").stdout
    assert shown.startswith("3 runs") and "not run: b" in shown
    with h5py.File("all.h5") as file:
        strings = file["strings"].asstr()[:]
        assert set(strings[file["summary"]["run"]]) == {run["id"] for run in merged["runs"]}
        assert sum(file["summary"]["count"]) == sum(
            row["status"] == "ok" for row in merged["measurements"]
        )


def test_the_fuller_copy_of_a_run_is_kept_and_runs_that_share_an_id_all_are():
    for name, hosts in dict(part=["n1"], whole=["n1", "n2"], other=["n3"]).items():
        write_results(name, healthy(hosts), id="x")
    shakedown("merge", "part", "whole", "other", "-o", "a.h5")
    shakedown("merge", "a.h5", "other", "part", "-o", "b.h5")
    for path in ["a.h5", "b.h5"]:
        found = [(row["run"], row["host"]) for row in exported(path)["measurements"]]
        assert found == [("x", "n1"), ("x", "n2"), ("x~2", "n3")]


def test_merge_replaces_no_input_and_no_unfinished_run():
    for name in ["a.h5", "b.h5"]:
        write_results(name, healthy(["n1"]))
    before = Path("b.h5").read_bytes()
    assert "--force" in shakedown("merge", "a.h5", "-o", "b.h5", code=2).stderr
    assert "inputs" in shakedown("merge", "a.h5", "b.h5", "-o", "b.h5", "--force", code=2).stderr
    shakedown("merge", "a.h5", "absent.h5", "-o", "b.h5", "--force", code=2)
    shutil.copy(STORED / "v1.journal", "b.h5.journal")
    assert "unfinished" in shakedown("merge", "a.h5", "-o", "b.h5", "--force", code=2).stderr
    assert Path("b.h5").read_bytes() == before


def junit_cases(text):
    """Also holds the counts to the test cases, whose names must differ."""
    root = ElementTree.fromstring(text)
    for element in [root, *root]:
        for count, tag in dict(tests="testcase", failures="failure", errors="error").items():
            assert int(element.get(count)) == len(list(element.iter(tag)))
    cases = {
        (case.get("classname"), case.get("name")): next(
            (child.tag for child in case if child.tag != "system-out"), "passed"
        )
        for case in root.iter("testcase")
    }
    assert len(cases) == int(root.get("tests"))
    return cases


def samples_of(path):
    parser = pytest.importorskip("prometheus_client.parser")
    text = export(path, "prometheus")
    families = list(parser.text_string_to_metric_families(text))
    assert len({family.name for family in families}) == len(families)
    assert all(family.type == "gauge" and family.documentation for family in families)
    samples = [sample for family in families for sample in family.samples]
    assert len({(one.name, *one.labels.items()) for one in samples}) == len(samples)
    assert text.endswith("\n") and all(one.timestamp is None for one in samples)
    return lambda name, label=None: {
        one.labels.get(label): one.value for one in samples if one.name == "shakedown_" + name
    }


def troubled():
    rows = healthy(["n1", "n2", "n3", "n4", "n5"], params="n=1")
    for row, status in zip(rows[1:], ["wrong", "timeout", "skipped", "ok"]):
        row.update(status=status, value=nan)
    rows += [row | dict(metric="time") for row in rows[:1]]
    rows += healthy(["n1", "n2"], params="n=1", attempt=1, value=90)
    write_results("a.h5", rows, [dict(host="n6", problem="no driver")])
    write_results("b.h5", healthy(["n1"], params="n=1", value=80), time="2026-02-01T00:00:00Z")
    shakedown("merge", "b.h5", "a.h5", "-o", "r.h5")
    return "r.h5"


def test_junit_has_a_test_case_for_each_case_and_place():
    on = "cuda n=1 on "
    assert {name: kind for (_, name), kind in junit_cases(export(troubled(), "junit")).items()} == {
        on + "n1 device 0": "passed",
        on + "n1 device 0, retest 1": "passed",
        on + "n1 device 0 #2": "passed",
        on + "n2 device 0": "failure",
        on + "n2 device 0, retest 1": "passed",
        on + "n3 device 0": "error",
        on + "n4 device 0": "skipped",
        on + "n5 device 0": "error",
        "n6": "error",
    }


def test_prometheus_has_the_latest_values_and_every_failure():
    family = samples_of(troubled())
    assert family("value", "metric")["time"] == 100
    assert family("case_failed", "host") == dict(n1=0, n2=1, n3=1, n5=1)
    assert family("results", "status") == dict(
        ok=1, wrong=1, crashed=0, timeout=1, error=1, skipped=1
    )
    assert family("problem", "host") == {"n6": 1} and family("ok") == {None: 0}
    assert family("last_run_timestamp_seconds") == {None: 1769904000}
    lines = export("r.h5", "prometheus").splitlines()
    assert [line.split()[-1] for line in lines if 'metric="bandwidth"' in line] == ["80", "90"]


def test_a_run_that_is_partial_or_all_skipped_looks_like_no_pass():
    skipped = write_results("s.h5", healthy(["n1"], status="skipped"))
    for path, not_run in [(cut_short("c.h5"), 1), (skipped, 0)]:
        assert list(junit_cases(export(path, "junit")).values()).count("error") == 1
        family = samples_of(path)
        assert (family("ok")[None], family("cases_not_run")[None]) == (0, not_run)
    assert samples_of(write_results("ok.h5", healthy(["n1"])))("ok") == {None: 1}


def test_any_text_stays_text_in_junit_and_prometheus():
    rows = [row | dict(benchmark=row["host"], metric=row["host"]) for row in healthy(ODD)]
    rows += [row | dict(status="wrong", message=row["host"]) for row in healthy(ODD)]
    cases = junit_cases(export(write_results("r.h5", rows), "junit"))
    assert len(cases) == 2 * len(ODD)
    assert all((host, f"cuda on {host} device 0") in cases for host in ODD[:4])
    assert set(samples_of("r.h5")("value", "host")) == set(ODD)


def checked(rows, code, **tables):
    write_results("r.h5", rows, **tables)
    return junit_cases(shakedown("check", "r.h5", "--format", "junit", code=code).stdout)


def test_a_verdict_has_a_test_case_for_each_host():
    rows = healthy([f"n{i}" for i in range(7)] + ["<b>"])
    assert list(checked(rows, 0).values()) == ["passed"] * 8
    rows[7]["value"] = 50
    partner = dict(host="n0", component="acceptance", name="partner")
    cases = checked(rows, 1, inventory=[partner])
    assert (cases["node", "<b>"], cases["node", "n0"], len(cases)) == ("failure", "skipped", 8)


def test_a_verdict_that_blames_no_host_still_shows():
    assert checked(healthy(["n1"]), 3) == {("node", "n1"): "error"}
    assert checked([dict(scope="job", value=1)], 3) == {("fleet", "evidence"): "error"}
    hosts = [f"n{i}" for i in range(8)]
    link = dict(scope="link", host="n1", peer_host="n2", link="inter-node", status="wrong")
    job = dict(scope="job", benchmark="all", status="wrong")
    for row, subject in [(link, "link"), (job, "fleet")]:
        cases = checked([*healthy(hosts), dict(benchmark="pair") | row], 1)
        assert [group for (group, _), kind in cases.items() if kind == "failure"] == [subject]
        assert cases["node", "n1"] == "error"
