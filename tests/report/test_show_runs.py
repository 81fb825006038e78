"""`show` on a file that has a run for each node."""

import re

from conftest import shakedown
from fleets import write_results


def node(number, value, attempt=0):
    host = f"n{number}"
    ranks = [{"host": host, "device": device} for device in range(3)]
    rows = [rank | {"rank": rank["device"], "value": value, "attempt": attempt} for rank in ranks]
    rows += [row | {"benchmark": "level1.fft", "status": "skipped"} for row in rows]
    rows += [
        rank | {"benchmark": "level0.peer", "scope": "link", "link": "intra-node", "value": 300}
        | {"peer_host": host, "peer_device": peer}
        for rank in ranks
        for peer in range(3)
        if peer != rank["device"]
    ]
    time = f"2026-01-01T00:0{attempt}:00Z"
    return write_results(f"{host}-{attempt}.h5", rows, ranks, time=time, warnings="no clock")


def test_like_devices_of_all_runs_are_one_row_and_a_retest_counts_once():
    files = [node(1, 100), node(2, 90), node(3, 40), node(3, 110, attempt=1)]
    shakedown("merge", *files, "-o", "all.h5")
    shown = shakedown("show", "all.h5").stdout
    assert shown.startswith("4 runs: 9 devices on 3 hosts")
    assert re.findall(r"^  bandwidth +(.*?) +GB/s +(\d+) +(n\d)", shown, re.M) == [
        ("100.0  90.00  110.0", "9", "n2"),
        ("300.0  300.0  300.0", "18", "n1"),
    ]
    assert "from \\ to" not in shown and "on every rank" in shown
    assert shown.count("warning: no clock") == 1
