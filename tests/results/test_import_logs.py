"""The output of nccl-tests and OSU."""

from pathlib import Path

import pytest
from conftest import DATA, exported, needs_data, shakedown
from fleets import verdict_of

SIZES = [2**20, 2**24, 2**28]


def nccl_log(hosts=("n1",) * 4, rate=100, wrong=("0", "0"), bounds="0 OK", old=False):
    lines = ["# nThread 1 nGpus 4 minBytes 1048576 maxBytes 268435456 step: 16(factor)", "#"]
    for rank, host in enumerate(hosts):
        lines.append(f"#  Rank {rank} Group 0 Pid 77 on {host} device {rank} [0x07] NVIDIA H100")
    half = f"time algbw busbw {'error' if old else '#wrong'}"
    lines.append(f"# size count type redop {'' if old else 'root'} {half} {half}")
    for size in SIZES:
        errors = wrong if size == SIZES[1] else ("0", "0")
        lines.append(
            f"  {size} {size // 4} float sum {'' if old else -1} {size / rate / 1e3:.2f} {rate:.2f}"
            f" {rate * 1.5:.2f} {errors[0]} 1.00 7.00 7.00 {errors[1]}"
        )
    return "\n".join([*lines, f"# Out of bounds values : {bounds}", "# Avg bus bandwidth : 1", ""])


def osu_log(title="MPI Bandwidth", columns="Size Bandwidth (MB/s)", cells="12000.00", notes=""):
    rows = "".join(f"{size}   {cells}\n" for size in SIZES)
    return f"\n# OSU {title} Test v7.4\n{notes}# Datatype: MPI_CHAR.\n# {columns}\n{rows}"


def imported(text, *options):
    Path("in.log").write_text(text)
    shakedown("import", "in.log", "-o", "r.h5", "--force", *options)
    return [row | {"run": None} for row in exported("r.h5")["measurements"]]


def failures(rows):
    return [(row["status"], row["params"].get("bytes")) for row in rows if row["status"] != "ok"]


def folder_of(logs, *options):
    for name, text in logs.items():
        Path(name).write_text(text)
    shakedown("import", *logs, "-o", "r.h5", "--force", *options)
    return verdict_of("r.h5")


@pytest.mark.parametrize("old", [False, True])
def test_nccl_has_our_names_and_its_figures_out_of_place(old):
    rows = imported(nccl_log(old=old, wrong=("2e-07", "1e-06") if old else ("0", "N/A")))
    assert len(rows) == 9 and not failures(rows)
    assert [(row["metric"], row["value"], row["unit"]) for row in rows[:3]] == [
        ("bandwidth", 150, "GB/s"),
        ("algorithm_bandwidth", 100, "GB/s"),
        ("latency", 10.49, "us"),
    ]
    params = dict(buffer="device", bytes=2**20, group="node", op="allreduce", variant="vendor")
    subject = dict(benchmark="parallel.collectives", params=params, scope="node", host="n1")
    assert rows[0].items() >= (subject | dict(backend="cuda", device_name="NVIDIA H100")).items()
    assert [rank["device"] for rank in exported("r.h5")["ranks"]] == [0, 1, 2, 3]


def test_nccl_across_nodes_blames_none():
    row = imported(nccl_log(["n1", "n1", "n2", "n2"]))[0]
    assert (row["scope"], row["host"], row["params"]["group"]) == ("job", None, "job")


def test_a_rate_that_is_printed_too_coarsely_is_worked_out_from_the_time():
    rows = imported(nccl_log(rate=0.014))
    assert [row["value"] for row in rows[:2]] == pytest.approx([0.021, 0.014])


def test_nccl_is_read_through_labels_debugging_and_more_columns():
    clean = nccl_log()
    expected = imported(clean)
    stamped = clean.replace("#wrong\n", "#wrong timestamp\n")
    stamped = stamped.replace(" 0\n", " 0 2026-01-01 10:00:00\n")
    noise = "n1:77:80 [0] NCCL INFO Launch mode Parallel\n"
    for text in [
        "".join(f" 0: {line}\r\n" for line in clean.splitlines()),
        "".join(f"[1,0]<stdout>:{line}\n" for line in clean.splitlines()),
        noise * 200 + clean.replace("sum -1", "sum -1" + noise + noise),
        "# Collective test starting: all_reduce_perf\n" + stamped,
    ]:
        assert imported(text) == expected


def test_the_collective_is_never_guessed():
    text = nccl_log().replace("float sum", "int8 none")
    Path("in.log").write_text(text)
    assert "--op" in shakedown("import", "in.log", "-o", "r.h5", code=2).stderr
    assert imported(text, "--op", "alltoall")[0]["params"]["op"] == "alltoall"
    both = f"# Collective test starting: all_gather_perf\n{text}{nccl_log()}"
    assert {row["params"]["op"] for row in imported(both)} == {"allgather", "allreduce"}


def test_wrong_results_have_no_speed():
    for wrong in [("3", "0"), ("0", "1e+06")]:
        rows = imported(nccl_log(wrong=wrong, bounds="1 FAILED"))
        assert failures(rows) == [("wrong", SIZES[1])] and len(rows) == 7
    rows = imported(nccl_log(old=True, bounds="8 FAILED"))
    assert failures(rows) == [("wrong", size) for size in SIZES] and len(rows) == 3
    rows = imported(osu_log(columns="Size Bandwidth (MB/s) Validation", cells="1.00 Fail"))
    assert failures(rows) == [("wrong", size) for size in SIZES]


def test_an_nccl_log_that_is_cut_anywhere_is_no_success():
    text = nccl_log()
    for end in range(20, text.index("0 OK") + 4, 67):
        assert failures(imported(text[:end])) == [("crashed", None)], end


def test_a_reported_failure_is_kept():
    (row,) = imported("# nThread 1 nGpus 8\nn4: Test CUDA failure common.cu:9 'no device'\n")
    assert (row["status"], row["host"]) == ("crashed", "n4") and "no device" in row["message"]
    whole = osu_log()
    ended = whole + "srun: error: n1: task 0: Killed\n"
    for text in [ended, whole[:-4], whole[: whole.index("1048576")]]:
        assert failures(imported(text)) == [("crashed", None)]
    assert not failures(imported(whole.rstrip()))


def test_a_folder_of_logs_is_checked_node_by_node():
    logs = {f"{i}.log": nccl_log([f"n{i}"] * 4) for i in range(12)}
    assert folder_of(logs)["verdict"] == "pass" and len(exported("r.h5")["runs"]) == 1
    logs["2.log"] = nccl_log(["n2"] * 4, rate=60)
    logs["5.log"] = logs["5.log"].split("  16777216")[0]
    logs["7.log"] = nccl_log(["n7"] * 4, wrong=("1", "1"), bounds="2 FAILED")
    assert folder_of(logs)["failed_hosts"] == ["n2", "n5", "n7"]


def test_hosts_come_from_the_names_of_files():
    logs = {f"nccl-n-{i}.a.log": nccl_log(["localhost"] * 4, 100 if i else 50) for i in range(8)}
    assert folder_of(logs, "--host-from", "nccl-{host}.*")["failed_hosts"] == ["n-0"]
    assert "--host-from" in shakedown("import", *logs, "-o", "x.h5", code=2).stderr
    error = shakedown("import", *logs, "--host-from", "{host}.txt", "-o", "x.h5", code=2).stderr
    assert "does not match" in error
    pairs = [(a, b) for a in range(6) for b in range(6) if a != b]
    logs = {f"n{a}_n{b}": osu_log(cells="900.00" if 4 in (a, b) else "9000.00") for a, b in pairs}
    assert folder_of(logs, "--host-from", "{host}_{peer}")["failed_hosts"] == ["n4"]


def test_an_osu_log_that_ends_before_its_peers_fails():
    logs = {f"n{i}": osu_log() for i in range(8)}
    logs["n6"] = osu_log().split("268435456")[0]
    assert folder_of(logs, "--host-from", "{host}")["failed_hosts"] == ["n6"]


ON_GPUS = "# Send Buffer on DEVICE (D) and Receive Buffer on DEVICE (D)\n"
LATENCY = "Size Avg Latency(us)"
OF_A_NODE = dict(bytes=2**20, group="node", variant="native")
OSU_TESTS = [
    (osu_log(), "parallel.bandwidth", dict(direction="one_way"), "bandwidth", 12),
    (
        osu_log("MPI-CUDA Bi-Directional Bandwidth", notes=ON_GPUS),
        "parallel.bandwidth",
        dict(direction="both", buffer="device"),
        "bandwidth",
        12,
    ),
    (osu_log("MPI Latency", LATENCY, "1.25"), "parallel.latency", {}, "latency", 1.25),
    (
        osu_log(
            "MPI Multiple Bandwidth / Message Rate",
            "Size MB/s Messages/s",
            "9.00 8000000.00",
            "# [ pairs: 4 ] [ window size: 64 ]\n",
        ),
        "parallel.message_rate",
        {},
        "rate",
        2,
    ),
    (
        osu_log("MPI Allreduce Latency", LATENCY, "9.00"),
        "parallel.collectives",
        OF_A_NODE | dict(op="allreduce"),
        "latency",
        9,
    ),
    (osu_log("MPI_Put Latency", LATENCY, "2.00"), "osu.mpi_put_latency", {}, "latency", 2),
]


@pytest.mark.parametrize("text, benchmark, params, metric, value", OSU_TESTS, ids=range(6))
def test_osu_has_our_names_and_units(text, benchmark, params, metric, value):
    row = imported(text, "--host", "n1")[0]
    assert (row["benchmark"], row["metric"], row["value"]) == (benchmark, metric, value)
    assert row["params"] == dict(buffer="host", bytes=2**20) | params
    assert (row["scope"], row["host"]) == ("node", "n1")


def test_the_size_of_an_allgather_is_a_share_until_the_ranks_are_known():
    text = osu_log("MPI Allgather Latency", LATENCY, "9.00")
    assert imported(text)[0]["params"]["bytes_per_rank"] == 2**20
    ranks = "".join(f"[0] MPI startup(): {rank} 77 n{rank} {{0}}\n" for rank in range(3))
    assert imported(ranks + text)[0]["params"]["bytes"] == 3 * 2**20


@needs_data
def test_the_public_logs():
    def last(name):
        options = ["--op=alltoall"] if "alltoall" in name else []
        rows = imported((DATA / "logs" / name).read_text(), *options)
        assert not failures(rows)
        row = [row for row in rows if row["metric"] == rows[0]["metric"]][-1]
        return row["params"].get("op"), row["scope"], row["value"]

    assert last("nccl/nccl_allreduce.log") == ("allreduce", "node", 235.26)
    assert last("nccl/pkb_nccl_output.txt") == ("allreduce", "job", 0.61)
    for op in ["allgather", "alltoall", "broadcast"]:
        assert last(f"nccl/nccl_{op}.log")[0] == op
    assert last("osu/pkb_allreduce.txt") == ("allreduce", "job", 118.95)
    assert last("osu/pkb_barrier.txt") == ("barrier", "job", 41.14)
    assert last("osu/pkb_bw.txt") == (None, "link", pytest.approx(0.00119))
