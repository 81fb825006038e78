"""parallel.qtc finds the clusters of level2.qtc on any number of ranks."""

import numpy as np
import pytest
from conftest import BUILD, dump, exported, rows, shakedown

BRIEF = ["--size", "tiny", "--passes", 1, "--set", "threshold=3", "-o", "r.h5", "--force"]


@pytest.fixture(autouse=True)
def waiting_ranks_yield(monkeypatch):
    monkeypatch.setenv("OMPI_MCA_mpi_yield_when_idle", "1")


def samples(*metrics):
    found = exported("r.h5")["measurements"]
    assert {row["status"] for row in found} == {"ok"}
    return np.array([[row["samples"][0] for row in found if row["metric"] == m] for m in metrics])


@pytest.mark.parametrize(
    "backend, n, counts", [("cpu", 401, [1, 2, 5]), ("emu", 2, [3]), ("emu", 37, [2, 3])]
)
def test_every_count_of_ranks_finds_the_same_clusters_with_the_same_work(backend, n, counts):
    labels = dump("level2.qtc", "cpu", n=n, threshold=3)["labels"]
    [updates] = samples("rate", "time").prod(0)
    shakedown(
        *["scale", "qtc", *BRIEF, "--backend", backend, "--mode", "strong", "--set", f"n={n}"],
        *["--ranks", ",".join(map(str, counts))],
        ranks=max(counts),
        env={"SHAKEDOWN_EMU_DEVICES": max(counts)},
    )
    checksum = ((2 * np.arange(n) + 1) * labels).sum() % 999_999_937
    checksums, rates, times = samples("checksum", "rate", "time")
    assert list(checksums) == [checksum] * len(counts)
    assert rates * times == pytest.approx(updates)


@pytest.mark.parametrize("fault, complaint", [("twice", "seed"), ("wild", "which is no point")])
def test_a_damaged_cluster_is_wrong(fault, complaint):
    env = {"LD_PRELOAD": BUILD / "lib/libsick_clusters.so", "SICK_CLUSTERS": fault}
    arguments = ["run", "parallel.qtc", *BRIEF, "--backend", "cpu", "--set", "n=200"]
    shakedown(*arguments, ranks=3, env=env, code=1)
    [row] = rows("r.h5")
    assert row["status"] == "wrong"
    assert complaint in row["message"]
