"""Tables and sheets, as people save them."""

import gzip
import random
from pathlib import Path

import h5py
import pytest
from conftest import DATA, exported, needs_data, shakedown
from fleets import verdict_of

HEADER = "host,device,benchmark,metric,unit,value\n"
TABLE = HEADER + "n1,0,bus,h2d,GB/s,25.9\nn1,1,bus,h2d,GB/s,1371.5\nné𝄞,0,bus,wait,us,1.5\n"
SHEET = "host,h2d (GB/s),wait (us)\nn1,25.9,1.5\nn2,1371.5,1.25\n"


def imported(content, *options):
    Path("in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    shakedown("import", "in.csv", "-o", "r.h5", "--force", *options)
    return [row | {"run": None} for row in exported("r.h5")["measurements"]]


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def fleet_sheet(cell):
    return "host,h2d (GB/s),wait (us)\n" + "".join(
        f"n{i},25.9,{cell if i == 3 else 1.5}\n" for i in range(8)
    )


def test_what_is_left_out_follows_from_the_rest():
    rows = imported(
        "Value,METRIC,Peer Host,Unit,Device,Hostname,benchmark,params,attempt\n"
        '1,a,,GFLOP/s,GPU 1,n10,x,"n=2, k=a",\n2,a,,ms,,n9,y,,\n3,a,n9,Gbit/s,,n10,z,,\n'
        "4,a,,s/step,,,w,,\n5,a,,GFLOP/s,1.0,n10,x,\"k=a,n=2\",1\n"
    )
    assert picked(rows, "scope", "better", "rank", "peer_rank", "link", "attempt") == [
        ("device", "higher", 1, None, None, 0),
        ("node", "lower", 0, None, None, 0),
        ("link", "higher", 1, 0, "inter-node", 0),
        ("job", "lower", None, None, None, 0),
        ("device", "higher", 1, None, None, 1),
    ]
    assert rows[0]["params"] == rows[4]["params"] == {"k": "a", "n": 2}
    assert picked(exported("r.h5")["ranks"], "host", "device") == [("n9", None), ("n10", 1)]


def test_options_say_what_a_file_does_not():
    options = ["--host", "n7", "--benchmark", "b", "--device-name", "H100", "--backend", "cuda"]
    options += ["--better", "lower", "--better", "Score=higher", "--ignore", "Date"]
    rows = imported("metric,value,unit,date\nscore,1,,x\nloss,2,,x\nbw,3,GB/s,x\n", *options)
    assert picked(rows, "better") == [("higher",), ("lower",), ("higher",)]
    names = ["host", "benchmark", "device_name", "backend"]
    assert set(picked(rows, *names)) == {("n7", "b", "H100", "cuda")}


SAVED = {
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r").rstrip(),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "utf-16 big": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "german": lambda text: text.replace(",", ";").replace(".", ",").replace("1371", "1.371"),
    "thousands": lambda text: text.replace("1371.5", '"1,371.5"'),
    "title": lambda text: "Week 5, by host,,\n\n" + text.replace("\n", ",,\n,,,\n") + "# end\n",
    "spaces": lambda text: text.replace(",", "\u00a0, "),
    "quotes": lambda text: text.replace("n1", "“n1”").replace("25.9", '"25.9 GB/s"'),
    "micro": lambda text: text.replace("us)", "µs)").replace(",us", ",μs"),
    "notes": lambda text: text.replace("\n", ",Notes\n"),
    "total": lambda text: text + "Total,3\n",
    "header again": lambda text: text + text.splitlines()[0],
    "data frame": lambda text: "".join(
        f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(text.splitlines())
    ),
}


@pytest.mark.parametrize("clean", [TABLE, SHEET], ids=["table", "sheet"])
def test_a_file_reads_alike_however_it_was_saved(clean):
    expected = imported(clean)
    assert {25.9, 1371.5, 1.5} <= {row["value"] for row in expected}
    for name, save in SAVED.items():
        assert imported(save(clean)) == expected, name


def test_a_line_ending_may_straddle_two_reads():
    text = "#" * 65535 + "\n" + TABLE + "n3,0,bus,h2d,GB/s,x\n"
    Path("in.csv").write_bytes(text.replace("\n", "\r\n").encode())
    assert "in.csv:6: " in shakedown("import", "in.csv", "-o", "r.h5", code=2).stderr


def test_a_number_that_could_be_two_is_settled_by_the_others_or_an_option():
    text = "host;h2d (GB/s)\nn1;1,234\n"
    assert imported(text + "n2;1,25\n")[0]["value"] == 1.234
    assert imported(text + "n2;1,250.5\n")[0]["value"] == 1234
    assert imported(text, "--decimal", "comma")[0]["value"] == 1.234
    assert imported(text, "--decimal", "point")[0]["value"] == 1234


ROW = "n1,0,bus,h2d,GB/s,25.9\n"
REFUSED = [
    (b"", ": is empty"),
    (b"PK\x03\x04", "save the sheet as CSV"),
    (b"\x89HDF\r\n", "shakedown merge"),
    (b"\x7fELF\0\0", "not text"),
    (gzip.compress(TABLE.encode())[:-9], "cut short"),
    ("hello\n", "has no header"),
    (HEADER, "has no measurements"),
    (HEADER + "x" * 2**21, ":2: the line is longer"),
    (HEADER + "," * 20000, ":2: it has over 16384 columns"),
    ("host,benchmark,metric,value\nn1,b,m,1\n", ":2: 'm' has no unit"),
    ("host,benchmark,metric,value,stauts\n", "did you mean 'status'"),
    ("host,benchmark,metric\nn1,b,m\n", ":1: the header has no column `value`"),
    ("benchmark,metric,value\nb,m,1\n", ":1: the header has no column `host`"),
    ("host,node,h2d (GB/s)\n", "two columns give the host"),
    ("host,h2d (GB/s),h2d (MB/s)\nn1,1,1\n", "two columns give the metric"),
    ("host,h2d (GB/s),\nn1,1,1\n", ":2: column 3 has a value and no name"),
    ("host,benchmark,metric,value,status\nn1,b,m,1,wrnog\n", "did you mean 'wrong'"),
    ("host,benchmark,metric,value,status\nn1,b,m,1", ":2: the row ends before its status"),
    ("host,benchmark,metric,value,params\nn1,b,m,1,big\n", "KEY=VALUE"),
    (HEADER + "n1,0,bus,h2d,GB/s,25,9\n", ":2: the row has 7 cells"),
    (HEADER + 'n1,0,bus,h2d,GB/s,"25.9\n' + ROW, ":2: a quote is never closed"),
    (HEADER + "n1,0,bus,h2d,GB/s,2S.9\n", ":2: '2S.9' is not a number"),
    (HEADER + "n1,A100,bus,h2d,GB/s,25.9\n", "`device_name`"),
    (HEADER + ROW + ",1,bus,h2d,GB/s,12\n", ":3: the row has no host"),
    (HEADER + ROW + "n2,,bus,h2d,GB/s,12\n", "for a device and not a node"),
    (HEADER + ROW + "n2,0,bus,h2d,MB/s,12\n", ":3: 'h2d' of 'bus' is also at in.csv:2, in 'GB/s'"),
    (HEADER + ROW.replace("25.9", "12") + ROW, "--repeats"),
    ("host;h2d (GB/s)\nn1;25.9\nn2;12,100\n", ":3: '12,100' may be 12100 or 12.1"),
    ("host;h2d (GB/s)\nn1;25,9\nn2;12.100\n", ":3: '12.100' may be 12.1 or 12100"),
    (SHEET + "Measured in week 5\n", ":4: 'Measured in week 5' is no host"),
    ("host,rack\nn1,4\n", "--ignore"),
    ("host,h2d\nn1,4GB/s\n", ":1: 'h2d' has no unit"),
]


@pytest.mark.parametrize("content, cause", REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_file_that_is_bad_or_ambiguous_is_refused(content, cause):
    Path("in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    error = shakedown("import", "in.csv", "-o", "r.h5", code=2).stderr
    assert error.startswith("shakedown: in.csv:") and cause in error
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    "header, row", [("host,t (us)\n", "n{},{}\n"), (HEADER, "n{},0,b,t,us,{}\n")]
)
def test_a_cell_with_no_result_fails_its_node(header, row):
    cells = ["", "NaN", "inf", "n/a", "#DIV/0!", "FAIL", "timeout", "0", "-1"]
    imported(header + "".join(row.format(*pair) for pair in enumerate(cells + [1.5] * 30)))
    assert verdict_of("r.h5")["failed_hosts"] == [f"n{i}" for i in range(len(cells))]


def test_a_whole_sheet_passes_and_a_column_that_is_mostly_blank_does_not():
    imported(fleet_sheet(1.5))
    assert verdict_of("r.h5")["verdict"] == "pass"
    imported(fleet_sheet(1.6).replace("1.5", ""))
    assert verdict_of("r.h5")["verdict"] == "fail"


def test_a_row_that_failed_or_is_absent_fails_its_node():
    lines = [f"n{i},b,{metric},us,1.5,PASS\n" for i in range(8) for metric in "xy"]
    lines[2] = "n1,b,x,us,1.5,Wrong\n"
    del lines[9]
    rows = imported("host,benchmark,metric,unit,value,status\n" + "".join(lines))
    assert picked(rows, "status", "value")[2] == ("wrong", None)
    assert verdict_of("r.h5")["failed_hosts"] == ["n1", "n4"]


def test_a_sheet_may_have_outcomes_remarks_and_totals():
    rows = imported(
        'Node,GPU,Model,"h2d\n[GB/s]",burn,Notes\nn1,0,H100,25.9,PASS,2 fans\nn1,1,H100,25.8,,\n'
        "n2,0,H100,25.7,PASS,Failed x2\nAverage,,,25.8\n"
    )
    assert set(picked(rows, "benchmark", "device_name")) == {("sheet", "H100")}
    assert picked([row for row in rows if row["status"] != "ok"], "host", "device", "metric") == [
        ("n1", 1, "burn"),
        ("n2", 0, "Notes"),
    ]
    assert [row["value"] for row in rows if row["unit"] == "GB/s"] == [25.9, 25.8, 25.7]
    assert "'Average' is no host" in shakedown("show", "r.h5").stdout


def test_repeats_become_samples_and_a_retest_is_one():
    (row,) = imported(HEADER + "".join(f"n1,0,b,m,s,{value}\n" for value in (3, 1, 8)), "--repeats")
    assert picked([row], "value", "min", "max", "count", "samples") == [(3, 1, 8, 3, [3, 1, 8])]
    first = "".join(f"n{i},0,{12 if i == 3 else 25.9}\n" for i in range(8))
    for retest, failed in [(25.9, []), (12, ["n3"])]:
        imported(f"host,attempt,h2d (GB/s)\nn3,1,{retest}\n{first}")
        assert verdict_of("r.h5")["failed_hosts"] == failed


def test_a_case_is_one_step_with_its_main_metric_first():
    cases = {"level0.stream": "bandwidth", "parallel.links": "bandwidth", "theirs": "images"}
    lines = [
        f"n{host},{benchmark},{metric},1/s,1\n"
        for benchmark, main in cases.items()
        for metric in ["time", main, "latency" if benchmark == "parallel.links" else "power"]
        for host in range(5)
    ]
    for seed in range(3):
        random.Random(seed).shuffle(lines)
        rows = imported("host,benchmark,metric,unit,value\n" + "".join(lines))
        with h5py.File("r.h5") as file:
            assert list(file["measurements"]["step"]) == [0] * 15 + [1] * 15 + [2] * 15
            assert list(file["summary"]["count"]) == [5] * 9 and len(file["plan"]) == 0
        assert dict(picked(rows[::15], "benchmark", "metric")) == cases
    assert "OK: 15 verified" in shakedown("show", "r.h5").stdout


def test_a_huge_case_is_cut_between_its_metrics():
    names = ",".join(f"m{i} (s)" for i in range(501))
    lines = "".join(f"n{i}{',1' * 501}\n" for i in range(999))
    Path("in.csv").write_text(f"host,{names}\n{lines}")
    shakedown("import", "in.csv", "-o", "r.h5")
    with h5py.File("r.h5") as file:
        assert list(file["measurements"][-1000:]["step"]) == [0] + [1] * 999
        assert list(file["summary"]["count"]) == [999] * 501


def test_files_share_a_run_until_one_measures_again_and_the_last_counts():
    Path("all.csv").write_text(fleet_sheet(9))
    Path("more.csv").write_text("host,h2d (GB/s),wait (us)\nn8,25.9,1.5\n")
    Path("again.csv").write_text("host,h2d (GB/s),wait (us)\nn3,25.9,1.5\n")
    shakedown("import", "all.csv", "more.csv", "again.csv", "-o", "a.h5")
    assert len(exported("a.h5")["runs"]) == 2 and verdict_of("a.h5")["verdict"] == "pass"
    shakedown("import", "again.csv", "all.csv", "-o", "b.h5")
    assert verdict_of("b.h5")["failed_hosts"] == ["n3"]


def test_a_run_that_is_named_by_its_date_has_that_time():
    imported("run,host,h2d (GB/s)\n2025-03-02,n1,1\n20250301T101112Z-ab,n1,1\n")
    times = [run["time"] for run in exported("r.h5")["runs"]]
    assert times == ["2025-03-02T00:00:00Z", "2025-03-01T10:11:12Z"]


def test_no_file_is_replaced_unasked():
    imported(SHEET)
    assert "--force" in shakedown("import", "in.csv", "-o", "r.h5", code=2).stderr
    assert "inputs" in shakedown("import", "in.csv", "-o", "./in.csv", "--force", code=2).stderr
    shakedown("import", "in.csv", "absent.csv", "-o", "r.h5", "--force", code=2)
    assert len(exported("r.h5")["measurements"]) == 4 and Path("in.csv").read_text() == SHEET


@needs_data
def test_the_public_fleets_import_whole():
    paths = sorted((DATA / "fleets").glob("*.csv"))
    assert paths
    for path in paths:
        values = [float(line.split(",")[-1]) for line in path.read_text().splitlines()[1:]]
        assert [row["value"] for row in imported(path.read_bytes())] == values
