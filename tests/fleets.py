"""Results files made from plain rows, as another program would write them from docs/results.md."""

import json
from math import nan

import h5py
import numpy
from conftest import shakedown

TEXT = ""
RUN = dict.fromkeys(["id", "label", "version", "commit", "command_line"], TEXT) | {
    "seed": numpy.uint64(1),
    "time": "2026-01-01T00:00:00Z",
    "slurm_job": TEXT,
    "warnings": TEXT,
}
RANK = (
    {"run": TEXT, "rank": 0, "host": TEXT, "device": -1, "backend": "cuda", "device_name": "GPU"}
    | dict.fromkeys(["uuid", "pci_address", "architecture"], TEXT)
    | dict.fromkeys(["memory_bytes", "cache_bytes", "compute_units"], numpy.uint64(0))
    | dict.fromkeys(["driver", "runtime", "cpu_model", "os", "libraries", "cores"], TEXT)
    | dict.fromkeys(["bound_by", "environment", "problem"], TEXT)
)
PLAN = {"run": TEXT, "step": 0, "backend": "cuda", "benchmark": TEXT, "params": TEXT}
PLAN |= {"first_rank": 0, "last_rank": 0}
MEASUREMENT = (
    {"run": TEXT, "attempt": 0, "backend": "cuda", "benchmark": "level0.stream", "params": TEXT}
    | {"metric": "bandwidth", "unit": "GB/s", "better": "higher", "scope": "device", "rank": -1}
    | {"host": TEXT, "device": -1, "device_name": "GPU", "peer_rank": -1, "peer_host": TEXT}
    | {"peer_device": -1, "link": TEXT, "status": "ok", "message": TEXT}
    | dict.fromkeys(["value", "min", "max", "stddev"], nan)
    | {"count": numpy.uint64(0), "step": 0, "first_sample": numpy.int64(-1)}
)
FACT = {"run": TEXT, "host": TEXT, "device": -1, "component": "gpu", "name": TEXT, "value": TEXT}
POINT = {"run": TEXT, "step": 0, "rank": -1, "host": TEXT, "device": -1, "name": TEXT}
POINT |= {"unit": TEXT, "time": 0.0, "value": nan}


def write_table(file, name, blank, rows, strings):
    types = {str: numpy.int32, int: numpy.int32}
    columns = [(key, types.get(type(value), type(value))) for key, value in blank.items()]
    table = numpy.zeros(len(rows), columns)
    for key, default in blank.items():
        values = [row.get(key, default) for row in rows]
        if isinstance(default, str):
            values = [strings.setdefault(value, len(strings)) for value in values]
        table[key] = values
    file[name] = table


def write_results(path, rows, ranks=(), inventory=(), plan=(), series=(), **run):
    """Each row needs only the fields that differ from the defaults above. The rows of one case and
    attempt become one step, in the order of the first of each, unless they name their step."""
    run = {"id": str(path)} | run
    steps = {}
    cases = [(row.get("benchmark"), row.get("params"), row.get("attempt", 0)) for row in rows]
    rows = [{"step": steps.setdefault(case, len(steps))} | row for case, row in zip(cases, rows)]
    strings = {"": 0}
    with h5py.File(path, "w") as file:
        file.attrs.update(format="shakedown", format_version=numpy.int32(1), status="complete")
        write_table(file, "runs", RUN, [run], strings)
        for name, blank, table in [
            ("ranks", RANK, [{"rank": rank} | row for rank, row in enumerate(ranks)]),
            ("plan", PLAN, plan),
            ("inventory", FACT, inventory),
            ("measurements", MEASUREMENT, sorted(rows, key=lambda row: row["step"])),
            ("series", POINT, sorted(series, key=lambda row: row.get("step", 0))),
        ]:
            write_table(file, name, blank | {"run": run["id"]}, table, strings)
        file["samples"] = numpy.zeros(0)
        file.create_dataset("strings", data=list(strings), dtype=h5py.string_dtype())
    return path


def verdict_of(path, *options):
    """Also holds the exit code to the verdict."""
    result = shakedown("check", path, "--format", "json", *options, code=None)
    assert result.returncode != 2, result.stderr
    verdict = json.loads(result.stdout)
    assert result.returncode == {"pass": 0, "fail": 1, "inconclusive": 3}[verdict["verdict"]]
    return verdict
