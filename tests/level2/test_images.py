"""srad, backprop and leukocyte, and the PGM images that they read."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from batches import solve
from conftest import DATA, needs_data, rows, shakedown, work_done
from scipy import ndimage
from scipy.special import expit

BACKENDS = ["cpu", "emu"]
PICTURE = np.array([[10, 35, 13], [32, 0, 200]])  # as bytes: a line feed, '#', a return, a blank


def run(benchmark, backend, *inputs, **settings):
    """What it dumps, in one pass."""
    return solve(benchmark, *inputs, backend=backend, **settings)


def pgm(image, white=255):
    header = b"P5 %d %d %d\n" % (image.shape[1], image.shape[0], white)
    return header + image.astype("u1" if white < 256 else ">u2").tobytes()


def saved(content, name="image.pgm"):
    Path(name).write_bytes(content)
    return name


def refusal(benchmark, *paths):
    inputs = [f"--input={path}" for path in paths]
    return shakedown("run", benchmark, "--backend", "cpu", *inputs, code=2).stderr


ASCII = b"P2\n3 2\n255\n10 35 13\n32 0 200\n"


def test_an_image_is_the_same_however_it_is_saved():
    """As the frames of one video, which has no cells."""
    image = np.tile(PICTURE, (23, 15))
    lines = b"".join(b" ".join(b"%d" % pixel for pixel in row) + b"\n" for row in image)
    text, binary = b"P2\n45 46\n255\n" + lines, pgm(image)
    spellings = [
        b"P2 # by hand\n#\n45#wide\n46 255\n" + lines.replace(b"\n", b" # a row\n", 1).rstrip(),
        b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        text.replace(b" ", b","),
        binary,
        binary.replace(b"255\n", b"255\r\n") + b"\r\n",
        binary.replace(b"P5 45 46 255\n", b"P5\r45 46\r255\r"),
        gzip.compress(binary),
        pgm(image * 256, 255 * 256),
    ]
    arrays = run("leukocyte", "cpu", *(saved(one, f"{i}.pgm") for i, one in enumerate(spellings)))
    np.testing.assert_array_equal(arrays["video"], [image] * 7 + [image * 256])
    assert arrays["count"] == 0


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", ":1: the file is empty"),
        (b"P6 3 2 255\n", ":1: this is a colour PPM image"),
        (b"P2\n3 -2\n255\n", ":2: the height must be a whole number from 1 to 1048576, not '-2'"),
        (b"P2 3 2", ":1: the file ends before the value of white"),
        (b"P5 99999 99999 255\n", ":1: image 1, of 99999 x 99999, passes the limit"),
        (ASCII.replace(b"200", b"256"), ":5: a pixel must be a whole number from 0 to 255"),
        (ASCII.replace(b" 200", b""), ":5: the file ends after 5 of the 3 x 2 pixels"),
        (ASCII + b"7\n", ":6: there is more after the 3 x 2 pixels"),
        (ASCII * 2, ":6: another image begins, but the limit is 1"),
        (pgm(PICTURE, 999)[:-1], ": the file ends after 5 of the 3 x 2 pixels"),
        (pgm(PICTURE, 100), ": image 1 has 200 in row 2, column 3, but its white is 100"),
        (pgm(PICTURE) + b"#", ": there is more after the 3 x 2 pixels"),
        (b"P5 2 1 255 \nA ", ": there is more after the 2 x 1 pixels"),
        (gzip.compress(ASCII, mtime=0)[:-9], ": the gzip data is damaged"),
    ],
)
def test_a_bad_image_is_refused_with_its_place_and_cause(content, cause):
    assert "image.pgm" + cause in refusal("srad", saved(content))


def despeckled(image, steps, rate=0.5, window=None):
    """Equations 33, 35, 58 and 61 of Yu and Acton."""
    j = image.astype(float)
    for _ in range(steps):
        q0 = j[:window, :window].var() / j[:window, :window].mean() ** 2
        p = np.pad(j, 1, "edge")
        d = np.array([p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:]]) - j
        g2, laplacian = (d**2).sum(0) / j**2, d.sum(0) / j
        q = (g2 / 2 - laplacian**2 / 16) / (1 + laplacian / 4) ** 2
        c = np.clip(1 / (1 + (q - q0) / (q0 * (1 + q0))), 0, 1)
        p = np.pad(c, 1, "edge")
        j = j + rate / 4 * (c * d[0] + p[2:, 1:-1] * d[1] + c * d[2] + p[1:-1, 2:] * d[3])
    return j


@pytest.mark.parametrize("n, window", [(131, 0), (244, 50)])
def test_srad_follows_the_equations_and_is_the_same_on_each_backend(n, window):
    cpu, emu = (run("srad", on, n=n, window=window, steps=3, **{"lambda": 0.8}) for on in BACKENDS)
    assert work_done("rate") == n * n * 3
    assert np.allclose(cpu["image"], despeckled(cpu["initial_image"], 3, 0.8, window or n), 2e-6, 0)
    assert all(np.array_equal(cpu[name], emu[name]) for name in cpu)


@pytest.mark.parametrize("backend", BACKENDS)
def test_srad_leaves_a_flat_image_as_it_is(backend):
    arrays = run("srad", backend, saved(pgm(np.full((70, 5), 770), 1000)))
    assert arrays["initial_image"] == pytest.approx(np.exp(0.77), rel=1e-7)
    assert np.array_equal(arrays["image"], arrays["initial_image"])


@needs_data
def test_srad_smooths_rodinias_ultrasound_image():
    path = DATA / "images/srad.pgm"
    pixels = np.array(path.read_text().split()[4:], float).reshape(502, 458)
    arrays = run("srad", "cpu", path, steps=10)
    assert np.allclose(arrays["image"], despeckled(np.exp(pixels / 255), 10), 1e-5, 0)
    assert (np.diff(arrays["speckle"]) < 0).all()


def test_backprop_steps_down_the_gradient_of_its_error_on_each_backend():
    cpu, emu = (run("backprop", on, n=2501) for on in BACKENDS)
    assert all(np.allclose(cpu[name], emu[name], 1e-6, 1e-8) for name in cpu)
    weights = {layer: cpu[layer + "_weights"].astype(float) for layer in ["input", "hidden"]}

    def error(layer, nudge):
        nudged = {**weights, layer: weights[layer] + nudge}
        hidden = expit(cpu["inputs"] @ nudged["input"])
        return (0.1 - expit(np.append(1, hidden) @ nudged["hidden"])) ** 2 / 2

    for layer in weights:
        change = cpu[f"new_{layer}_changes"]
        assert np.allclose(cpu[f"new_{layer}_weights"], weights[layer] + change, 0, 1e-7)
        gradient = (0.3 * cpu[layer + "_changes"] - change) / 0.3
        nudge = 1e-6 * np.random.default_rng(1).normal(size=change.shape)
        slope = (error(layer, nudge) - error(layer, -nudge)) / 2
        assert abs(slope) > 1e-9 and (gradient * nudge).sum() == pytest.approx(slope, rel=1e-4)


@pytest.mark.parametrize(
    "content", [b"a,b,c\r\n0,0.2,1\r\n", b"id;x\n1;0\n2;0.2\n3;1\n", b"P2 1 3 5 0 1 5"]
)
def test_backprop_takes_a_row_a_column_or_an_image(content):
    assert run("backprop", "cpu", saved(content))["inputs"] == pytest.approx([1, 0, 0.2, 1])


def test_backprop_refuses_a_table_of_many_samples():
    assert "t.csv:2: the table has 2 rows" in refusal("backprop", saved(b".1,.2\n.3,.4", "t.csv"))


def assert_follows(paths, true_paths):
    nearest = np.linalg.norm(paths[:, None, 0] - true_paths[:, 0], axis=2).argmin(1)
    assert sorted(nearest) == list(range(len(true_paths)))
    assert np.linalg.norm(paths - true_paths[nearest], axis=2).max() < 1


def test_leukocyte_follows_each_true_path_to_within_a_pixel():
    arrays = run("leukocyte", "cpu", n=133, frames=20, flow_steps=500)
    assert (np.ptp(arrays["true_paths"][:, :, 0], axis=1) > 5).all()
    assert_follows(arrays["paths"], arrays["true_paths"])


def test_leukocyte_dilates_inverse_coefficients_of_variation_and_is_the_same_on_each_backend():
    cpu, arrays = (run("leukocyte", on, n=75, frames=2, flow_steps=500) for on in BACKENDS)
    assert all(np.allclose(cpu[name], arrays[name], 0, 1e-9) for name in cpu)
    assert_follows(arrays["paths"], arrays["true_paths"])
    down, across = np.gradient(arrays["video"][0].astype(float))
    angle = np.arange(150) * 2 * np.pi / 150
    radius = np.arange(8, 21, 2)[:, None] + 1e-9
    y, x = np.mgrid[22:53, 22:53][..., None, None]
    at = y + (radius * np.sin(angle)).astype(int), x + (radius * np.cos(angle)).astype(int)
    outward = across[at] * np.cos(angle) + down[at] * np.sin(angle)
    scores = np.pad((outward.mean(3) ** 2 / outward.var(3, ddof=1)).max(2), 22)
    assert np.allclose(arrays["scores"], scores, 1e-9, 1e-12)
    disc = np.hypot(*np.mgrid[-12:13, -12:13]) <= 12
    dilated = ndimage.grey_dilation(arrays["scores"], footprint=disc)
    assert np.array_equal(arrays["dilated"], dilated)


def dark_discs(true_paths):
    """Frames without noise, so that scores tie and the field has flat parts."""
    y, x = np.mgrid[:50, :130]
    distance = np.hypot(x - true_paths[..., 0, None, None], y - true_paths[..., 1, None, None])
    return 20000 + 40000 * np.clip((distance.min(0) - 8) / 4, 0, 1)


def test_leukocyte_takes_frames_from_one_file_or_many():
    true_paths = np.array([[[30.5 + t, 25] for t in range(5)], [[100 - t, 24] for t in range(5)]])
    frames = [pgm(frame, 65535) for frame in dark_discs(true_paths)]
    files = [saved(frame, f"{i}.pgm") for i, frame in enumerate(frames)]
    many = run("leukocyte", "emu", *files, flow_steps=20)
    assert rows("r.h5")[0]["params"]["input"].count("@") == 2  # the first, and all the others
    assert_follows(many["paths"], true_paths)
    one = run("leukocyte", "cpu", saved(b"".join(frames)), flow_steps=20)
    assert np.allclose(one["paths"], many["paths"], 0, 1e-6)


def test_leukocyte_says_so_if_there_are_no_cells():
    arrays = run("leukocyte", "emu", saved(pgm(np.zeros((45, 45))) * 2))
    assert arrays["count"] == 0 and "no cells" in rows("r.h5")[0]["message"]


def test_leukocyte_refuses_frames_that_are_too_small_or_differ_in_size():
    assert "the width must be a whole number from 45" in refusal("leukocyte", saved(ASCII))
    first, second = (saved(pgm(np.zeros((50, n))), f"{n}.pgm") for n in [50, 60])
    assert "60.pgm:1: image 2 is 60 x 50, but the first" in refusal("leukocyte", first, second)
