#!/usr/bin/python3
"""Measures the report of large synthetic fleets, for the table in docs/report.md.

Usage: report_cost.py [SHAPE...], where a shape is devices:NODES (8 devices with 200 metrics on
each), links:NODES (all pairs) or series:NODES (8 devices with 4 series of 100 points).
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from browser import chromium  # noqa: E402
from conftest import PROGRAM  # noqa: E402
from fleets import write_results  # noqa: E402

SHAPES = ["devices:625", "devices:1250", "links:256", "links:1024", "series:1000"]
DEVICES = 8
RANDOM = numpy.random.default_rng(1)
OPENED = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() / 1000)))"


def widen(file, name, repeats):
    """Each row of a table many times over, which is far quicker than making them one by one."""
    table = numpy.repeat(file[name][:], repeats)
    del file[name]
    return table, numpy.tile(numpy.arange(repeats), len(table) // repeats)


def write_fleet(path, kind, nodes):
    places = [{"host": f"n{i:04}", "device": k} for i in range(nodes) for k in range(DEVICES)]
    facts = [
        place | {"name": name, "value": f"{name}-{i if name in ('serial', 'uuid') else 0:032}"}
        for i, place in enumerate(places)
        for name in ["serial", "uuid", *(f"fact{k}" for k in range(18))]
    ]
    rows = {
        "devices": [{"benchmark": f"benchmark{i}"} for i in range(200)],
        "links": [{"benchmark": "parallel.links", "scope": "link", "link": "inter-node"}],
        "series": [{"benchmark": "level0.burn"}],
    }[kind]
    series = [{"name": name} for name in ("flops", "clock", "power", "temperature")]
    write_results(path, rows, places, facts, series=series if kind == "series" else [])
    with h5py.File(path, "r+") as file:
        hosts = file["ranks"]["host"][::DEVICES]
        if kind == "links":
            table, index = widen(file, "measurements", nodes * (nodes - 1))
            sender, step = numpy.divmod(index, nodes - 1)
            table["host"], table["peer_host"] = hosts[sender], hosts[(sender + step + 1) % nodes]
            table["device"] = table["peer_device"] = 0
            is_bad = sender % 100 == 17
        else:
            table, index = widen(file, "measurements", len(places))
            table["host"], table["device"] = hosts[index // DEVICES], index % DEVICES
            is_bad = index % 100 == 17
        table["value"] = RANDOM.normal(100, 1, len(table)) * numpy.where(is_bad, 0.6, 1)
        file["measurements"] = table
        if kind == "series":
            table, index = widen(file, "series", 100 * len(places))
            table["rank"], table["time"] = numpy.divmod(index, 100)
            table["host"] = hosts[table["rank"] // DEVICES]
            table["device"] = table["rank"] % DEVICES
            table["value"] = RANDOM.normal(100, 1, len(table))
            file["series"] = table


def busy_seconds(driver):
    """The CPU time of the page's process, which other work on the machine changes little."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")


def main():
    print("| fleet | CPU s to write | memory (MB) | page (MB) | s to open | CPU s |")
    with tempfile.TemporaryDirectory() as folder, chromium() as driver:
        for number, shape in enumerate(sys.argv[1:] or SHAPES):
            kind, nodes = shape.split(":")
            results, page = Path(folder, "run.h5"), Path(folder, f"{number}.html")
            write_fleet(results, kind, int(nodes))
            timed = ["/usr/bin/time", "-f", "%U %S %M", PROGRAM, "report", results, "-o", page]
            used = subprocess.run(timed, stderr=subprocess.PIPE, text=True, check=True).stderr
            user, system, kibibytes = map(float, used.split())
            driver.get("about:blank")
            driver.execute_cdp_cmd("Performance.enable", {})
            before = busy_seconds(driver)
            driver.get(page.as_uri())
            seconds = driver.execute_async_script(OPENED)
            busy = busy_seconds(driver) - before
            assert driver.get_log("browser") == []
            print(
                f"| {shape} | {user + system:.1f} | {kibibytes * 1024 / 1e6:.0f} "
                f"| {page.stat().st_size / 1e6:.1f} | {seconds:.2f} | {busy:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
