"""A start of the program costs more than a small case, so these run as many as they can."""

import h5py
import numpy as np
from conftest import shakedown


def start(benchmark, backend, inputs, settings, *options, code=0):
    arguments = [f"--set={key}={value}" for key, value in settings.items()]
    arguments += [f"--input={path}" for path in inputs]
    arguments += ["--size=tiny", "--passes=1", "-or.h5", "--force", *options]
    return shakedown("run", benchmark, "--backend", backend, *arguments, code=code)


def solve(benchmark, *inputs, backend="cpu", **settings):
    """The dumped arrays of one case."""
    start(benchmark, backend, inputs, settings, "--dump=d.h5")
    with h5py.File("d.h5") as file:
        return {name: file[name][:] for name in file}


def solve_on_both(benchmark, **settings):
    """The two back ends must solve the same problem, to the bit."""
    found = solve(benchmark, backend="emu", **settings)
    np.testing.assert_equal(solve(benchmark, **settings), found)
    return found


def verified(benchmark, *inputs, backend="cpu", **settings):
    """How many cases ran, all of which passed. It is for a second back end, once an outside answer
    has vouched for the first, and so for the verifier."""
    verdict = start(benchmark, backend, inputs, settings).stdout.splitlines()[-1]
    assert verdict.endswith(" verified, 0 failed, 0 skipped")
    return int(verdict.split()[1])


def refusal(benchmark, *inputs, **settings):
    return start(benchmark, "cpu", inputs, settings, "--dry-run", code=2).stderr
