"""What reduction and scan dump agrees with NumPy."""

import numpy as np
import pytest
from conftest import dump, rows, shakedown, work_done

N = 70001
on_each_backend = pytest.mark.parametrize("backend", ["cpu", "emu"])
in_each_precision = pytest.mark.parametrize(
    "precision, dtype", [("fp32", np.float32), ("fp64", np.float64)]
)


@on_each_backend
@in_each_precision
def test_reduction(backend, precision, dtype):
    found = dump("reduction", backend, n=N, precision=precision)
    assert found["input"].dtype == found["output"].dtype == dtype
    assert len(np.unique(found["input"])) > 100
    np.testing.assert_array_equal(found["output"], [found["input"].astype(np.int64).sum()])
    assert N * dtype().itemsize == work_done("bandwidth")


@on_each_backend
@in_each_precision
def test_scan(backend, precision, dtype):
    found = dump("scan", backend, n=N, precision=precision)
    assert found["input"].dtype == found["output"].dtype == dtype
    assert len(np.unique(found["input"])) > 100
    np.testing.assert_array_equal(found["output"], found["input"].astype(np.int64).cumsum())
    assert 2 * N * dtype().itemsize == work_done("bandwidth")


@pytest.mark.parametrize("benchmark", ["reduction", "scan"])
def test_the_cpu_has_no_vendor_variant(benchmark):
    shakedown(
        "run",
        benchmark,
        "--backend",
        "cpu",
        "--size",
        "tiny",
        "--set",
        "precision=fp32",
        "-o",
        "r.h5",
    )
    assert [row["status"] for row in rows("r.h5")] == ["ok", "skipped"]
