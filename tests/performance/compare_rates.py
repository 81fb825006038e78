"""How often `compare` and a learnt baseline are wrong, on seeded fleets: compare_rates.py [FLEETS].

docs/compare.md has the model and the figures."""

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import h5py
import numpy

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from conftest import shakedown  # noqa: E402
from fleets import write_results  # noqa: E402

METRICS, NODES, DEVICES = 40, 32, 8
HISTORIES = [1, 3, 7]
OLD = [f"old{night}.h5" for night in range(max(HISTORIES))]


def write_blanks():
    rows = [
        {"params": f"n={metric}", "host": f"n{node}", "device": device, "count": 10}
        for metric in range(METRICS)
        for node in range(NODES)
        for device in range(DEVICES)
    ]
    for path in [*OLD, "healthy.h5", "faulty.h5"]:
        write_results(path, rows)


def fill(path, values, sigmas):
    with h5py.File(path, "r+") as file:
        table = file["measurements"][:]
        table["value"] = values.ravel()
        table["stddev"] = (values * sigmas).ravel()
        file["measurements"][:] = table


def regressions(old, new):
    found = json.loads(shakedown("compare", *old, new, "--format=json", code=None).stdout)
    return {(one["params"]["n"], one["host"], one["device"]) for one in found["regressions"]}


def try_fleet(seed, tally):
    random = numpy.random.default_rng(seed)
    sigmas = numpy.exp(random.uniform(numpy.log(0.0005), numpy.log(0.02), (METRICS, 1, 1)))
    usual = 1000 * (1 + 0.01 * random.normal(size=(METRICS, NODES, DEVICES)))

    def night():
        shapes = [(METRICS, 1, 1), (METRICS, NODES, 1), (METRICS, NODES, DEVICES)]
        fleet, nodes, devices = (random.normal(size=shape) for shape in shapes)
        return usual * (1 + sigmas * (fleet / 2 + nodes / 2 + devices))

    for path in [*OLD, "healthy.h5"]:
        fill(path, night(), sigmas)
    faulty, planted = night(), {}
    for metric in range(12):
        node, device = int(random.integers(NODES)), int(random.integers(DEVICES))
        subject, place, name = [
            ("fleet", (metric,), (metric, None, None)),
            ("node", (metric, node), (metric, f"n{node}", None)),
            ("device", (metric, node, device), (metric, f"n{node}", device)),
        ][metric % 3]
        percent = 10 if metric < 6 else 20
        faulty[place] *= 1 - percent / 100
        planted[name] = f"{subject} {percent}% slower, found"
    fill("faulty.h5", faulty, sigmas)

    for nights in HISTORIES:
        found = regressions(OLD[:nights], "faulty.h5")
        outcomes = [(label, name in found) for name, label in planted.items()]
        outcomes += [("healthy nights that fail", bool(regressions(OLD[:nights], "healthy.h5")))]
        outcomes += [("faulty nights that also name something else", bool(found - set(planted)))]
        for label, happened in outcomes:
            tally[label, nights, happened] += 1
        shakedown("baseline", *OLD[:nights], "-o", "b.toml", "--force")
        words = ["check", "healthy.h5", "--baseline", "b.toml", "--least-effect", "99%"]
        failed = shakedown(*words, code=None).returncode != 0
        tally["healthy nights that miss a baseline of the old ones", nights, failed] += 1


def main():
    tally = Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_blanks()
        for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 100):
            try_fleet(seed, tally)
    print("| old runs |", " | ".join(map(str, HISTORIES)), "|")
    for label in sorted({key[0] for key in tally}):
        counts = [(tally[label, k, True], tally[label, k, False]) for k in HISTORIES]
        print("|", label, "|", " | ".join(f"{yes} of {yes + no}" for yes, no in counts), "|")


if __name__ == "__main__":
    main()
