"""What level1.sort dumps agrees with NumPy's stable sort."""

import numpy as np
import pytest
from conftest import dump, rows, shakedown, work_done


@pytest.mark.parametrize("backend, n, least_duplicates", [("cpu", 500009, 10), ("emu", 7001, 0)])
def test_the_pairs_are_in_numpys_stable_order(backend, n, least_duplicates):
    found = dump("sort", backend, n=n)
    assert set(found) == {"input", "input_values", "output", "output_values"}
    assert all(array.dtype == np.uint32 and array.shape == (n,) for array in found.values())
    assert least_duplicates <= n - len(np.unique(found["input"])) < 100
    order = np.argsort(found["input"], kind="stable")
    np.testing.assert_array_equal(found["output"], found["input"][order])
    np.testing.assert_array_equal(found["output_values"], found["input_values"][order])
    assert n == work_done("rate")


def test_the_vendor_variant_is_skipped_on_the_cpu():
    shakedown("run", "sort", "--backend", "cpu", "--size", "tiny", "-o", "r.h5")
    assert [row["status"] for row in rows("r.h5")] == ["ok", "skipped"]


def test_more_pairs_than_there_are_values_are_refused():
    result = shakedown("run", "sort", "--backend", "cpu", "--set", f"n={2**32 + 1}", code=2)
    assert str(2**32) in result.stderr
